"""Names for the interpreter and the shim that still hold once the environment is rebuilt on another Python."""

import os
import sys

from safety import protocol
from storage.home import Home


def lasting_python() -> str:
    """`sys.executable` may have the version in its name, as in bin/python3.11."""
    plain = os.path.join(os.path.dirname(sys.executable), "python")
    is_the_same = os.path.exists(plain) and (
        os.path.exists(f"{protocol.PREFIX}/pyvenv.cfg") or os.path.samefile(plain, sys.executable)
    )
    return plain if is_the_same else sys.executable


def lasting_shim() -> str:
    """The path to site-packages has the version in it, so the wheel brings a second copy. A checkout needs none."""
    in_package, shared = (
        os.path.realpath(f"{os.path.dirname(protocol.__file__)}/shim.py"),
        f"{protocol.SHARED_FOLDER}/shim.py",
    )
    is_installed = in_package.startswith(os.path.join(os.path.realpath(protocol.PREFIX or "/"), ""))
    return shared if is_installed and os.path.exists(shared) else in_package


def shim_argv(host: str, home: Home) -> list[str]:
    return [lasting_python(), "-I", "-S", lasting_shim(), host, home.root]
