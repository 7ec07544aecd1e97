"""Lets nothing through without the token, but for the empty page, its scripts and the check that the server is up."""

import re
from functools import cache
from pathlib import Path
from urllib.parse import unquote

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from streamlit.file_util import get_static_dir

from storage.home import Home
from world import dashboard

REFUSAL = "This needs the token. Open the link that `intrusive dashboard` prints."
_PUBLIC = rf"/static/.+|/favicon\.png|/_stcore/host-config|{dashboard.READY_PATH}"
_PAGE = r"/[a-z]*"
# A browser can add nothing to a websocket's request but its list of protocols.
_PROTOCOLS, _TOKEN_PROTOCOL = "sec-websocket-protocol", "token."


def guarded(app: ASGIApp, home: Home) -> ASGIApp:
    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "websocket":
            await _open_websocket(app, home, scope, receive, send)
        elif scope["type"] == "http" and (response := _own_response(home, HTTPConnection(scope))):
            await response(scope, receive, send)
        else:
            await app(scope, receive, send)

    return guard


def _own_response(home: Home, request: HTTPConnection) -> Response | None:
    """None for a request that may go on to Streamlit."""
    path = request.scope["path"]
    if re.fullmatch(_PAGE, path):
        page = _empty_page(dashboard.is_token(home, request.query_params.get("token", "")))
        return HTMLResponse(page, headers={"Cache-Control": "no-store", "X-Frame-Options": "DENY"})
    given = unquote(request.headers.get("authorization", "").removeprefix("Bearer "))
    if re.fullmatch(_PUBLIC, path) or dashboard.is_token(home, given):
        return None
    return PlainTextResponse(REFUSAL, 403)


async def _open_websocket(app: ASGIApp, home: Home, scope: Scope, receive: Receive, send: Send) -> None:
    headers = MutableHeaders(scope=scope)
    others, _, given = headers.get(_PROTOCOLS, "").rpartition(f", {_TOKEN_PROTOCOL}")

    async def receive_while_valid() -> Message:
        """A tab that is open loses its access when the token is replaced."""
        message = await receive()
        if message["type"] != "websocket.receive" or dashboard.is_token(home, unquote(given)):
            return message
        await send({"type": "websocket.close", "code": 1008})
        return {"type": "websocket.disconnect", "code": 1008}

    if dashboard.is_token(home, unquote(given)):
        headers[_PROTOCOLS] = others
        await app(scope, receive_while_valid, send)
    else:
        await send({"type": "websocket.close", "code": 1008})


@cache
def _empty_page(link_has_token: bool) -> str:
    script = Path(__file__).with_name("page.js").read_text(encoding="utf-8")
    own = f"<script>{{const linkHasToken = {str(link_has_token).lower()};\n{script}}}</script>"
    return (
        Path(get_static_dir(), "index.html").read_text(encoding="utf-8").replace("</title>", f"</title>{own}")
    )
