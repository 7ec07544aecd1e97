"""What kind of place a path is: vital, the project, temporary, or a cache."""

import os
import re
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Literal

from safety.parse.marks import UNKNOWN, has_wildcard

# A disposable machine is a fresh container with nothing mounted: its files do not matter.
Machine = Literal["local", "remote", "disposable"]
Region = Literal["own", "temp", "project", "outside"]

LONGEST_PATH = 4096
_TEMP = (
    "/tmp",
    "/var/tmp",
    "/dev/shm",
    "/private/tmp",
    "/private/var/tmp",
    "/var/folders",
    "/private/var/folders",
)
_TOP_LEVEL = (
    "bin boot dev etc home lib lib32 lib64 media mnt nix opt proc root run sbin snap srv sys usr var "
    "applications library private system users volumes"
)
_SYSTEM = (
    rf"/(?:{_TOP_LEVEL.replace(' ', '|')})|/usr/(?:local(?:/bin|/lib)?|s?bin|lib\w*|share|include)|/var/(?:lib|log)"
    r"|/(?:boot|system)/[^/]+|/private/(?:etc|var)|/opt/homebrew|/volumes/[^/]+"
    r"|/mnt/[a-z](?:/windows(?:/system32)?|/program ?files[^/]*|/users)?"
)
_HOMES = r"/(?:home|users|mnt/[a-z]/users)/[^/]+"
_PROJECT_FILES = (
    "pyproject.toml",
    "package.json",
    "Cargo.toml",
    "go.mod",
    "Makefile",
    "pom.xml",
    ".hg",
    ".jj",
)

# Nothing that a person made is kept under these names.
_CACHES = {
    *("node_modules", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".tox", ".nox", ".venv"),
    *(".eggs", ".hypothesis", ".cache", ".next", ".nuxt", ".turbo", ".parcel-cache", ".svelte-kit", ".vite"),
    *(".angular", ".sass-cache", ".nyc_output", ".dart_tool", ".zig-cache", ".stack-work", ".docusaurus"),
    *(".astro", ".expo", "bower_components", "DerivedData", "CMakeFiles", "CMakeCache.txt", "htmlcov"),
    *(".ipynb_checkpoints", ".ccache", ".DS_Store", "Thumbs.db", ".coverage", ".eslintcache"),
    *(".stylelintcache", ".pnpm-store", ".phpunit.cache"),
}
_CACHE_ENDINGS = (".pyc", ".pyo", ".py[co]", ".py[cod]", ".egg-info", ".tsbuildinfo", ".o", ".class", ".gcda")
_CACHE_PATHS = (
    r"/(?:Library/Caches|\.npm|\.yarn/cache|\.cargo/registry|\.gradle/caches|\.m2/repository|go/pkg/mod|\.nuget/packages"
    r"|\.bun/install/cache|pnpm/store|tmp/cache|var/cache|var/lib/apt/lists|\.terraform/(?:providers|modules))(?:/|$)"
)
# Usually build output, though a project may keep sources under these names, so git has the last word.
BUILD_FOLDERS = {
    *("build", "dist", "target", "coverage", "venv", "_build", "_site", ".build", ".gradle", ".output"),
    *("storybook-static", "playwright-report", "test-results", "Pods", ".terraform", "cmake-build-debug"),
}
BUILD_FOLDERS_IF_IGNORED = {"out", "bin", "obj", "vendor", "deps", "coverage.out", "coverage.xml"}


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder if folder.endswith("/") else f"{folder}/")


def with_folders(path: str) -> list[str]:
    """The folders that hold a path, from the outermost below the root, and then the path."""
    parts = path.split("/")
    return ["/".join(parts[:depth]) for depth in range(2, len(parts) + 1)]


def is_cache(path: str) -> bool:
    parts = (part.strip("*") for part in path.split("/"))
    return any(part in _CACHES or part.endswith(_CACHE_ENDINGS) for part in parts) or bool(
        re.search(_CACHE_PATHS, path)
    )


def repository_of(folder: str) -> str | None:
    while folder.startswith("/") and UNKNOWN not in folder:
        if os.path.exists(f"{folder}/.git"):
            return folder
        folder = folder.rpartition("/")[0]
    return None


def resolved(path: str, machine: Machine = "local") -> str:
    """Follows links on the way to a path. The last part is followed only before a final slash, as rm does."""
    if machine != "local" or not path.startswith("/") or len(path) > LONGEST_PATH:
        return path.rstrip("/") or "/"
    folder, _, name = path.rpartition("/")
    return os.path.join(os.path.realpath(folder or "/"), name).rstrip("/") or "/"


_real_path = lru_cache(64)(os.path.realpath)


class Places:
    def __init__(
        self,
        cwd: str,
        environment: Mapping[str, str],
        own_folder: str | None = None,
        caches: Sequence[str] = (),
    ) -> None:
        self.home = _real_path(environment["HOME"])
        self.own_folder = own_folder
        self._temp = (*_TEMP, _real_path(environment["TMPDIR"]), *caches)
        self._caches = caches
        self.project = own_folder or self._project_around(os.path.realpath(cwd))

    def _project_around(self, cwd: str) -> str | None:
        for folder in (repository_of(cwd), cwd):
            if folder and folder not in self._temp and not self._fixed_vital(folder):
                is_scratch = self._region_among(folder, None) == "temp"
                if not is_scratch or any(
                    os.path.exists(f"{folder}/{name}") for name in (".git", *_PROJECT_FILES)
                ):
                    return folder
        return None

    def working_root(self, cwd: str) -> str | None:
        """The repository around a folder, or else the folder, unless that would be a home or all of /tmp."""
        roots = filter(None, (repository_of(cwd), cwd))
        return next((root for root in roots if root not in self._temp and not self._fixed_vital(root)), None)

    def region(self, path: str, machine: Machine = "local") -> Region:
        if machine == "local":
            return self._region_among(path, self.project)
        return (
            "temp" if machine == "disposable" or any(is_within(path, root) for root in _TEMP) else "outside"
        )

    def _region_among(self, path: str, project: str | None) -> Region:
        """The innermost root decides, as a project or a home may itself lie in a temp folder."""
        roots: list[tuple[str, Region]] = [(self.home, "outside"), ("/", "outside")]
        if project:
            roots.append((project, "own" if self.own_folder else "project"))
        roots += [(root, "temp") for root in self._temp]
        holding = [(root, region) for root, region in roots if is_within(path, root)]
        return max(holding, key=lambda entry: len(entry[0]))[1] if holding else "outside"

    def is_system(self, path: str) -> bool:
        return path != self.home and (path == "/" or bool(re.fullmatch(_SYSTEM, path.lower())))

    def is_sessions_cache(self, path: str) -> bool:
        return any(is_within(path, cache) for cache in self._caches)

    def is_temp_root(self, path: str) -> bool:
        return path in self._temp

    def is_disposable(self, path: str, machine: Machine = "local") -> bool:
        """Temporary, a cache, or in a folder that was made for the agent."""
        region = self.region(path, machine)
        if region == "project":
            return is_cache(path.removeprefix(str(self.project)))
        return region != "outside" or is_cache(path.removeprefix(self.home))

    def _fixed_vital(self, path: str) -> str | None:
        if path == "/":
            return "the whole file system"
        if is_within(self.home, path) or re.fullmatch(_HOMES, path.lower()):
            return "a home folder"
        return "a system folder" if re.fullmatch(_SYSTEM, path.lower()) else None

    def vital(self, path: str, machine: Machine = "local") -> str | None:
        """What a recursive change to this path would take with it, if that is too much to lose."""
        if machine == "disposable" or UNKNOWN in path:
            return None
        folder, _, name = path.rpartition("/")
        if name in ("*", "**", "*.*", ".*", ".[!.]*", ".??*") and (folder != self.project or "." not in name):
            return self.vital(folder or "/", machine) if folder != self.own_folder else None
        if self.is_temp_root(path) and machine != "local":
            return None
        if what := self._fixed_vital(path) or self._matched_vital(path):
            return what
        if machine != "local":
            return "a project's history" if name == ".git" and self.region(path, machine) != "temp" else None
        if self.project and is_within(self.project, path):
            return "the whole project"
        if (self.region(path) != "temp" and not self.is_disposable(folder)) or folder == self.own_folder:
            if re.search(r"/\.git(?:/(?:objects|refs|objects/pack))?$", path):
                return "a project's history"
            if (
                self.region(path) == "outside"
                and os.path.isdir(f"{path}/.git")
                and not self.is_disposable(path)
            ):
                return "a whole project"
        return None

    def _matched_vital(self, pattern: str) -> str | None:
        if not has_wildcard(pattern) or len(pattern) > 500:
            return None
        places = [self.home, *(f"/{name}" for name in _TOP_LEVEL.split())]
        if self.project:
            hidden_too = pattern.rpartition("/")[2].startswith(".")
            places += [self.project, f"{self.project}/.git"] if hidden_too else [self.project]
        matching = (p for p in places if p.count("/") == pattern.count("/") and fnmatchcase(p, pattern))
        return next(
            (what for place in matching if not has_wildcard(place) and (what := self.vital(place))), None
        )
