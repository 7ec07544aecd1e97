"""The proxy variables, as our HTTP client takes them."""

import os

import httpx
from socksio import SOCKSError

# What a request can raise when the network, the address or the proxy is at fault.
REQUEST_FAULTS = (httpx.HTTPError, httpx.InvalidURL, SOCKSError)


def proxy_problem() -> str:
    """Never holds the address, which may carry a password."""
    for name, value in os.environ.items():
        if value and name.lower() in ("http_proxy", "https_proxy", "all_proxy"):
            try:
                httpx.Proxy(value if "://" in value else f"http://{value}")
            except (ValueError, httpx.InvalidURL):
                return (
                    f"{name} must be an address that begins with http://, https://, socks5:// or socks5h://"
                )
    return ""
