"""One bounded download, for sources that may be down, slow or enormous."""

import asyncio

import httpx

from storage.errors import IntrusiveError
from world.proxies import REQUEST_FAULTS, proxy_problem

DEADLINE_SECONDS = 10.0
MAX_REPLY_BYTES = 3_000_000


class SourceError(IntrusiveError):
    """An outside source gave nothing usable. Never holds the address, which may carry a key."""


class SourceUnreachableError(SourceError):
    """A fault that a second try may cure."""


def download(url: str, deadline_seconds: float = DEADLINE_SECONDS) -> bytes:
    if problem := proxy_problem():
        raise SourceError(problem)
    try:
        # httpx's own timeout is per read, so a server that drips bytes would never trip it.
        return asyncio.run(asyncio.wait_for(_read(url), deadline_seconds))
    except TimeoutError:
        raise SourceError(f"no full reply within {deadline_seconds:g} s") from None
    except REQUEST_FAULTS as error:
        raise SourceUnreachableError(f"could not be reached ({type(error).__name__})") from None


async def _read(url: str) -> bytes:
    client = httpx.AsyncClient(follow_redirects=True, max_redirects=4, timeout=None)
    async with client, client.stream("GET", url, headers={"User-Agent": "intrusive-thoughts"}) as reply:
        if not reply.is_success:
            fault = SourceUnreachableError if reply.is_server_error else SourceError
            raise fault(f"answered with status {reply.status_code}")
        body = bytearray()
        async for chunk in reply.aiter_bytes():
            body += chunk
            if len(body) > MAX_REPLY_BYTES:
                raise SourceError(f"the reply is larger than {MAX_REPLY_BYTES:,} bytes")
        return bytes(body)
