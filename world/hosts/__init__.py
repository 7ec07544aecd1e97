"""The agent hosts, one module each."""

from importlib import import_module

from world.hosts.contract import Host


def host_named(name: str) -> Host:
    host: Host = import_module(f"world.hosts.{name}").HOST
    return host
