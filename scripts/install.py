"""Installs a requirement into a virtual environment: with uv, which is many times quicker, or else with pip.

Usage: python scripts/install.py VENV REQUIREMENT. `scripts/setup` runs it, and it needs only the standard library.
"""

import ast
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

# uv reads none of pip's settings. Each becomes a variable, which keeps a password out of the list of processes.
# The second value joins a list, where the setting is one.
FOR_UV = {
    "index-url": (["UV_INDEX_URL"], None),
    "extra-index-url": (["UV_EXTRA_INDEX_URL"], " "),
    "find-links": (["UV_FIND_LINKS"], ","),
    "constraint": (["UV_CONSTRAINT"], " "),
    "trusted-host": (["UV_INSECURE_HOST"], " "),
    "cert": (["SSL_CERT_FILE"], None),
    "client-cert": (["SSL_CLIENT_CERT"], None),
    "proxy": (["HTTPS_PROXY", "HTTP_PROXY"], None),
}
# These limit what may be installed, and would not reach uv.
ONLY_FOR_PIP = {"no-index", "no-binary", "only-binary", "require-hashes", "uploaded-prior-to"}


def answer(*argv: str) -> str | None:
    """None if the program fails."""
    try:
        done = subprocess.run(argv, capture_output=True, text=True)
    except OSError:
        return None
    return None if done.returncode else done.stdout


def find_pip(python: str) -> tuple[list[str], str]:
    """A command that installs into the environment, and its settings. Giving that its own pip takes seconds."""
    own = [python, "-I", "-m", "pip"]
    for pip in (own, [sys.executable, "-I", "-m", "pip", "--python", python]):
        if (listing := answer(*pip, "config", "list")) is not None:
            return pip, listing
    answer(python, "-I", "-m", "ensurepip")
    listing = answer(*own, "config", "list")
    return ([], "") if listing is None else (own, listing)


def settings_in(listing: str) -> dict[str, str]:
    """From the lines of `pip config list`, with pip's own order of precedence."""
    given = dict(line.split("=", 1) for line in listing.splitlines() if "=" in line)
    return {
        key.removeprefix(section): ast.literal_eval(value)
        for section in ("global.", "install.", ":env:.")
        for key, value in given.items()
        if key.startswith(section)
    }


def uv_environment(settings: dict[str, str]) -> dict[str, str]:
    """What the user has set for uv itself comes first."""
    env = dict(os.environ)
    for key, (names, joint) in FOR_UV.items():
        for name in names if settings.get(key) else ():
            if not (name.startswith("UV_") and name in env):
                env[name] = joint.join(settings[key].split()) if joint else settings[key]
    if settings.get("extra-index-url"):
        # As pip does. Otherwise an old release on an extra index would hide every newer one.
        env.setdefault("UV_INDEX_STRATEGY", "unsafe-best-match")
    return env


def install_with_uv(python: str, pip: list[str], settings: dict[str, str], requirement: str) -> bool:
    uv = shutil.which("uv") or shutil.which("uv", path=os.path.dirname(python))
    if uv is None:
        if (
            not pip
            or answer(*pip, "install", "--disable-pip-version-check", "--only-binary=uv", "uv") is None
        ):
            return False
        uv = str(Path(python).with_name("uv"))
    # Python compiles a module when it is first imported. Compiling them all would take longer than installing.
    argv = [uv, "pip", "install", "--quiet", "--python", python, "pip", "--editable", requirement]
    return subprocess.run(argv, env=uv_environment(settings)).returncode == 0


def install(folder: str, requirement: str) -> int:
    python = os.path.join(folder, "bin", "python")
    # After an upgrade of Python, the environment's packages are in a folder that it no longer reads.
    if answer(python, "-I", "-c", "import os, site; os.stat(site.getsitepackages()[0])") is None:
        venv.create(folder, clear=True, symlinks=True)
    pip, listing = find_pip(python)
    settings = settings_in(listing)
    if ONLY_FOR_PIP.isdisjoint(settings) and install_with_uv(python, pip, settings, requirement):
        return 0
    if not pip:
        sys.exit("Nothing could install it. Install uv, or pip, which on Debian comes with python3-venv.")
    print("uv could not be used, so pip installs it. That takes a minute or two.", flush=True)
    options = ["--quiet", "--disable-pip-version-check", "--no-compile"]
    return subprocess.run([*pip, "install", *options, "pip", "--editable", requirement]).returncode


if __name__ == "__main__":
    sys.exit(install(*sys.argv[1:]))
