"""The agent hosts, one module each."""

from importlib import import_module

from storage.host_names import guarded_host_names, host_names
from world.hosts.contract import Host, HostError


def host_named(name: str) -> Host:
    if name not in host_names():
        raise HostError(f"There is no host named {name}: world/hosts/{name}.py is missing.")
    host: Host = import_module(f"world.hosts.{name}").HOST
    if host.is_always_guarded and name not in guarded_host_names():
        raise HostError(f"The guard does not know the host {name}: safety/hosts/{name}.py is missing.")
    return host


def all_hosts() -> list[Host]:
    """As they are offered: the one that starts nothing, the agents, and last the user's own program."""
    hosts = map(host_named, sorted({*host_names(), *guarded_host_names()}))
    return sorted(hosts, key=lambda host: (host.starts_agent, not host.is_always_guarded))
