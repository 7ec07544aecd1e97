"""Enters the sandbox and runs a program: `python -m world.sandbox.entry SPEC_FILE PROGRAM...`.

It starts before every command, so it imports little.
"""

import json
import os
import sys
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from typing import Any

# The exit code when the sandbox itself fails, as with `env` and `chroot`.
COULD_NOT_CONFINE = 125
_CAPABILITY_VERSION_3 = 0x20080522


def nono() -> Any:
    """Only its compiled part. The package also imports pydantic, which would add 0.2 s to each command."""
    package = find_spec("nono_py")
    spec = package and PathFinder.find_spec("_nono_py", list(package.submodule_search_locations or ()))
    if not (spec and spec.loader):
        raise RuntimeError("nono-py is not installed")
    spec.loader.exec_module(module := module_from_spec(spec))
    return module


def capabilities(spec: dict[str, Any]) -> Any:
    library = nono()
    allowed, modes = library.CapabilitySet(), library.AccessMode
    for path, access in spec["allowed"].items():
        allow = allowed.allow_path if os.path.isdir(path) else allowed.allow_file
        if os.path.exists(path):
            allow(path, modes.READ_WRITE if access == "write" else modes.READ)
    for rule in spec.get("seatbelt", ()):
        allowed.platform_rule(rule)
    if spec.get("blocks_network"):
        allowed.block_network()
    return library, allowed


def drop_privileges() -> None:
    """With Linux's capabilities, root reads other processes' environments in spite of Landlock.

    Landlock has set no_new_privs, so running a program does not bring them back.
    """
    import ctypes

    header, empty_sets = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION_3, 0), (ctypes.c_uint32 * 6)()
    if ctypes.CDLL(None, use_errno=True).capset(header, empty_sets):
        raise OSError(ctypes.get_errno(), "capabilities could not be dropped")


def main(spec_file: str, argv: list[str]) -> None:
    with open(spec_file, encoding="ascii") as file:
        spec = json.load(file)
    if "watch" in spec:
        from world.sandbox.connections import watch_child

        watch_child(**spec["watch"])
    if "allowed" in spec:
        library, allowed = capabilities(spec)
        library.apply(allowed)
        if sys.platform == "linux":
            drop_privileges()
    import signal

    # Python ignores these, and a program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execvp(argv[0], argv)


if __name__ == "__main__":
    try:
        main(sys.argv[1], sys.argv[2:])
    except (OSError, RuntimeError, ValueError) as error:
        print(f"The sandbox could not start: {error}", file=sys.stderr)
        sys.exit(COULD_NOT_CONFINE)
