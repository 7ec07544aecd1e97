"""Splits an address into its parts."""

import re
from typing import NamedTuple

_LONGEST_URL = 2_000
_LOOPBACK = r"(?:.+\.)?localhost|127\.[\d.]+|\[::1?\]|0\.0\.0\.0"
# Names that lead to a developer's own server, and services that only echo.
_FOR_DEVELOPMENT = (
    r".+\.(?:test|ddev\.site|lndo\.site)|host\.docker\.internal|testserver|(?:.+\.)?(?:lvh|localtest)\.me"
    r"|httpbin\.org|httpbingo\.org|postman-echo\.com|jsonplaceholder\.typicode\.com|reqres\.in"
)


class Address(NamedTuple):
    host: str
    port: str
    path: str
    query: str

    @property
    def is_loopback(self) -> bool:
        return bool(re.fullmatch(_LOOPBACK, self.host))

    @property
    def is_own_machine(self) -> bool:
        return self.is_loopback or bool(re.fullmatch(_FOR_DEVELOPMENT, self.host))


def address_of(url: str) -> Address:
    """Lenient, as a URL may lack its scheme and hold parts that cannot be known."""
    rest, _, query = re.sub(r"^\w+://", "", url[:_LONGEST_URL]).partition("#")[0].partition("?")
    authority, slash, path = rest.partition("/")
    host, port = re.split(r":(?![^\[]*\])|$", authority.rpartition("@")[2].lower(), maxsplit=1)
    return Address(host, port, (slash + path).rstrip("/"), query)
