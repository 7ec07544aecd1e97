"""The HTTP requests that JavaScript makes through fetch, Node's own modules, and axios and its like."""

import re
from typing import TYPE_CHECKING

from safety.effects import Request, Send

if TYPE_CHECKING:
    from safety.effects.code.token_reader import TokenReader
    from safety.effects.code.tokens import Token

_LIBRARIES = ("axios", "got", "ky", "superagent", "undici", "http", "https")
_IMPORT = rf"""\b(\w{{1,80}})(?: from ?| ?= ?require\()["'](?:node:)?(?:{"|".join(_LIBRARIES)})["']"""
_METHODS = ("get", "head", "post", "put", "patch", "delete")
_MOST_TOKENS_TO_END = 300


def clients_in(code: str) -> dict[str, str]:
    """The names that the libraries go by, each with no base address yet."""
    return dict.fromkeys([*_LIBRARIES, *re.findall(_IMPORT, code)], "")


def _called_at(reader: "TokenReader", index: int) -> tuple[str, str]:
    """The owner and the name, as in `axios.get` or `require('axios').get`."""
    text = reader.source.text
    owner = text(index - 3)[1:-1].removeprefix("node:") if text(index - 2) == ")" else text(index - 2)
    return owner * (text(index - 1) == "."), text(index)


def is_request(reader: "TokenReader", index: int) -> bool:
    owner, name = _called_at(reader, index)
    if owner in reader.clients:
        return name in (*_METHODS, "request", "fetch")
    return name in ("fetch", "Request") or name in reader.clients


def note_request(reader: "TokenReader", index: int) -> None:
    (owner, name), arguments = _called_at(reader, index), reader.arguments(index + 2)
    if name == "Request" and not arguments[1:]:  # Other libraries have a class of this name too.
        return
    shell, has_body = reader.shell, name in ("post", "put", "patch") and arguments[1:]
    streamed = _streamed(reader, index) if name == "request" else []
    shell.emit(Send(shell.origin, text="".join(map(reader.files_in, arguments + streamed))))
    options = {key: value for tokens in arguments[:3] for key, value in reader.fields(tokens).items()}
    if has_body:
        url, body = reader.value(arguments[0]), reader.body(arguments[1])
    else:
        url = options.get("url") or _address_in(options) or reader.value(arguments[0])
        body = options.get("body") or options.get("data") or "".join(map(reader.body, streamed))
    if "://" not in url and (base := reader.clients.get(owner) or reader.clients.get(name)):
        url = f"{base.rstrip('/')}/{url.lstrip('/')}"
    method = name if name in _METHODS else options.get("method", "GET")
    shell.emit(Request(shell.origin, method.upper(), url, body))


def _streamed(reader: "TokenReader", index: int) -> "list[list[Token]]":
    """Node's own modules take the body afterwards, through the request's `write` and `end`."""
    text, pieces = reader.source.text, list[list["Token"]]()
    before = [text(at) for at in range(index - 1, index - 8, -1)]
    variable = before[before.index("=") + 1] if "=" in before[:-1] else None
    chain_end = reader.source.closers.get(index + 1, index)
    for at in range(chain_end + 1, chain_end + _MOST_TOKENS_TO_END):
        is_chained = at == reader.source.after_breaks(chain_end + 1)
        if text(at) != "." or text(at + 2) != "(" or not (is_chained or text(at - 1) == variable):
            continue
        chain_end = reader.source.closers.get(at + 2, at)
        if text(at + 1) in ("write", "end"):
            pieces += filter(None, reader.arguments(at + 3)[:1])
        if text(at + 1) == "end":
            break
    return pieces


def _address_in(options: dict[str, str]) -> str:
    """Node's own modules take it in parts."""
    host, port = options.get("hostname") or options.get("host", ""), options.get("port", "")
    if not (host or port):
        return ""
    return (host or "localhost") + f":{port}" * bool(port) + options.get("path", "")
