"""The HTTP requests that JavaScript makes through fetch, Node's own modules, and axios and its like."""

import re
from typing import TYPE_CHECKING

from safety.effects import Request, Send

if TYPE_CHECKING:
    from safety.languages.token_reader import TokenReader

_LIBRARIES = ("axios", "got", "ky", "superagent", "undici", "http", "https")
_IMPORT = rf"""\b(\w{{1,80}})(?: from ?| ?= ?require\()["'](?:node:)?(?:{"|".join(_LIBRARIES)})["']"""
_METHODS = ("get", "head", "post", "put", "patch", "delete")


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
    shell.emit(Send(shell.origin, text="".join(map(reader.files_in, arguments))))
    options = {key: value for tokens in arguments[:3] for key, value in reader.fields(tokens).items()}
    if has_body:
        url, body = reader.value(arguments[0]), reader.body(arguments[1])
    else:
        url = options.get("url") or _address_in(options) or reader.value(arguments[0])
        body = options.get("body") or options.get("data", "")
    if "://" not in url and (base := reader.clients.get(owner) or reader.clients.get(name)):
        url = f"{base.rstrip('/')}/{url.lstrip('/')}"
    method = name if name in _METHODS else options.get("method", "GET")
    shell.emit(Request(shell.origin, method.upper(), url, body))


def _address_in(options: dict[str, str]) -> str:
    """Node's own modules take it in parts."""
    host, port = options.get("hostname") or options.get("host", ""), options.get("port", "")
    if not (host or port):
        return ""
    return (host or "localhost") + f":{port}" * bool(port) + options.get("path", "")
