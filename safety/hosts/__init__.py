"""All that the guard knows of each host, one module each. A tool call loads only those that it needs."""

from collections.abc import Iterator
from functools import cache, lru_cache
from importlib import import_module

from safety.hosts.contract import GuardedHost, ToolKind
from storage.home import Home
from storage.host_names import guarded_host_names

HOSTS = guarded_host_names()
# The dialect for a program that has none of its own.
COMMON_DIALECT = "claude"


@cache
def guarded_host(name: str) -> GuardedHost:
    host: GuardedHost = import_module(f"safety.hosts.{name}").HOST
    return host


def guarded_hosts() -> Iterator[GuardedHost]:
    return map(guarded_host, HOSTS)


def is_hosts_scratch(path: str, home: Home) -> bool:
    return path.startswith(home.path("hosts")) and any(
        host.is_scratch(path, home) for host in guarded_hosts()
    )


@lru_cache(256)
def kind_of_tool(tool: str) -> ToolKind | None:
    """On any host, since a transcript or a caller of `Guard` does not say whose tool it is."""
    name = tool.lower()
    kinds = (kind for host in guarded_hosts() for kind, names in host.tools.items() if name in names.split())
    return next(kinds, None)
