"""Which hosts there are. Read from two folders' listings, as the settings and the command line cannot load them."""

import os

_SOURCE = os.path.dirname(os.path.dirname(__file__))


def _names_in(package: str) -> tuple[str, ...]:
    """Apart from the contract, a module whose name is one word describes a host."""
    files = map(os.path.splitext, os.listdir(os.path.join(_SOURCE, package, "hosts")))
    names = {name for name, ending in files if ending == ".py" and name.isalnum()}
    return tuple(sorted(names - {"contract"}))


def host_names() -> tuple[str, ...]:
    """What `agent.host` may be."""
    return _names_in("world")


def guarded_host_names() -> tuple[str, ...]:
    """The hosts whose hooks the guard can answer."""
    return _names_in("safety")
