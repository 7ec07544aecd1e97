"""A project's own download and build caches, in the home. The user's caches are never shown to its commands.

There are two. A set-up that has the user's logins runs code from its cache, so unaccepted code must not write there.
"""

import hashlib
import os
import shutil
from contextlib import suppress

from storage.home import Home
from world.workspaces.loose_files import remove

FOLDER = "caches"
# Each variable's folder. The first moves most tools; the others do not follow it, or not on macOS.
_PLACES = {
    "XDG_CACHE_HOME": "",
    "UV_CACHE_DIR": "uv",
    "UV_PYTHON_INSTALL_DIR": "uv-python",
    "UV_TOOL_DIR": "uv-tools",
    "PIP_CACHE_DIR": "pip",
    "POETRY_CACHE_DIR": "pypoetry",
    "PDM_CACHE_DIR": "pdm",
    "HATCH_DATA_DIR": "hatch",
    "WORKON_HOME": "virtualenvs",
    "PRE_COMMIT_HOME": "pre-commit",
    "npm_config_cache": "npm",
    "npm_config_devdir": "node-gyp",
    "pnpm_config_store_dir": "pnpm-store",
    "COREPACK_HOME": "corepack",
    "YARN_CACHE_FOLDER": "yarn",
    "YARN_GLOBAL_FOLDER": "yarn-berry",
    "BUN_INSTALL_CACHE_DIR": "bun",
    "DENO_DIR": "deno",
    "CARGO_HOME": ".cargo",
    "GOPATH": "go",
    "GOMODCACHE": "go/pkg/mod",
    "GOCACHE": "go-build",
    "GRADLE_USER_HOME": ".gradle",
    "NUGET_PACKAGES": "nuget",
    "COMPOSER_CACHE_DIR": "composer",
    "CCACHE_DIR": "ccache",
}
# Where a command's HOME links to them, for the tools that have no variable.
IN_HOME = {".cache": "", "Library/Caches": "", ".m2/repository": "maven", ".m2/wrapper": "maven-wrapper"}
# These tools keep their settings beside their downloads. By variable: the downloads, and the settings.
_TOOL_HOMES = {
    "CARGO_HOME": ("registry git", "config config.toml credentials credentials.toml"),
    "GRADLE_USER_HOME": ("caches wrapper jdks", "gradle.properties init.d init.gradle init.gradle.kts"),
}


class Caches:
    def __init__(self, home: Home, project: str | None) -> None:
        name = hashlib.sha256(os.fsencode(project or "")).hexdigest()[:12]
        self.work, self.accepted = (home.folder(FOLDER, name, kind) for kind in ("work", "accepted"))
        # Links to the user's settings, which no check may see.
        self.agent = home.folder(FOLDER, name, "agent")
        os.utime(home.path(FOLDER, name))  # Retention goes by this.

    def pass_on(self) -> None:
        """Gives the work's commands what an accepted set-up has downloaded."""
        _mirror(self.accepted, self.work)

    def for_the_agent(self) -> dict[str, str]:
        """The variables for the work's cache, for a shell that has the user's HOME and keeps their settings."""
        places = variables(self.work)
        for variable, (downloads, settings) in _TOOL_HOMES.items():
            name = _PLACES[variable]
            users = os.getenv(variable) or os.path.expanduser(f"~/{name}")
            shared, own = _real_folder(places[variable]), _real_folder(f"{self.agent}/{name}")
            links = {entry: _real_folder(f"{shared}/{entry}") for entry in downloads.split()}
            for entry, target in (links | {entry: f"{users}/{entry}" for entry in settings.split()}).items():
                remove(f"{own}/{entry}")
                if os.path.exists(target):
                    os.symlink(target, f"{own}/{entry}")
            places[variable] = own
        if " " not in self.work:  # Maven splits this at every space.
            repository = f"-Dmaven.repo.local={self.work}/{IN_HOME['.m2/repository']}"
            places["MAVEN_OPTS"] = f"{os.getenv('MAVEN_OPTS', '')} {repository}".strip()
        return places


def variables(cache: str) -> dict[str, str]:
    places = {name: os.path.normpath(os.path.join(cache, folder)) for name, folder in _PLACES.items()}
    # Through a hard link in the checkout, a check could rewrite the cache's own file.
    return places | {"UV_LINK_MODE": "copy", "pnpm_config_package_import_method": "clone-or-copy"}


def _real_folder(path: str) -> str:
    """Makes it one, in place of any link or file."""
    if os.path.islink(path) or not os.path.isdir(path):
        remove(path)
        os.mkdir(path)
    return path


def _mirror(source: str, target: str) -> None:
    """Adds and updates. Unaccepted code has written to `target`, so no link there is followed."""
    for entry in os.scandir(source):
        copy = os.path.join(target, entry.name)
        with suppress(OSError):  # What is missing from a cache is fetched or built again.
            if entry.is_dir(follow_symlinks=False):
                _mirror(entry.path, _real_folder(copy))
            elif (
                not os.path.lexists(copy)
                or os.lstat(copy).st_mtime_ns < entry.stat(follow_symlinks=False).st_mtime_ns
            ):
                remove(copy)
                shutil.copy2(entry.path, copy, follow_symlinks=False)
