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


class Caches:
    def __init__(self, home: Home, project: str | None) -> None:
        name = hashlib.sha256(os.fsencode(project or "")).hexdigest()[:12]
        self.work, self.accepted = (home.folder(FOLDER, name, kind) for kind in ("work", "accepted"))
        os.utime(home.path(FOLDER, name))  # Retention goes by this.

    def pass_on(self) -> None:
        """Gives the work's commands what an accepted set-up has downloaded."""
        _mirror(self.accepted, self.work)


def variables(cache: str) -> dict[str, str]:
    places = {name: os.path.normpath(os.path.join(cache, folder)) for name, folder in _PLACES.items()}
    # Through a hard link in the checkout, a check could rewrite the cache's own file.
    return places | {"UV_LINK_MODE": "copy", "pnpm_config_package_import_method": "clone-or-copy"}


def _mirror(source: str, target: str) -> None:
    """Adds and updates. Unaccepted code has written to `target`, so no link there is followed."""
    for entry in os.scandir(source):
        copy = os.path.join(target, entry.name)
        with suppress(OSError):  # What is missing from a cache is fetched or built again.
            if entry.is_dir(follow_symlinks=False):
                if os.path.islink(copy) or not os.path.isdir(copy):
                    remove(copy)
                    os.mkdir(copy)
                _mirror(entry.path, copy)
            elif (
                not os.path.lexists(copy)
                or os.lstat(copy).st_mtime_ns < entry.stat(follow_symlinks=False).st_mtime_ns
            ):
                remove(copy)
                shutil.copy2(entry.path, copy, follow_symlinks=False)
