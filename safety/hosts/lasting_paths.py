"""Names for the interpreter and the shim that still hold once the environment is rebuilt on another Python."""

import sys
from pathlib import Path

from safety import shim


def lasting_python() -> str:
    """`sys.executable` may have the version in its name, as in bin/python3.11."""
    running = Path(sys.executable)
    plain = running.with_name("python")
    is_the_same = plain.exists() and (Path(shim.PREFIX, "pyvenv.cfg").exists() or plain.samefile(running))
    return str(plain if is_the_same else running)


def lasting_shim() -> str:
    """The path to site-packages has the version in it, so the wheel brings a second copy. A checkout needs none."""
    in_package, shared = Path(shim.__file__).resolve(), Path(shim.SHARED_FOLDER, "shim.py")
    is_installed = in_package.is_relative_to(Path(shim.PREFIX).resolve())
    return str(shared if is_installed and shared.exists() else in_package)
