"""Finds the project's own file that an import names."""

import os
import sys

from safety.effects.shell.interpreter import Shell
from safety.effects.shell.script_frames import module_path, text_at

_SAME_LIBRARY = {"fs-extra": "fs", "graceful-fs": "fs", "node-fetch": "fetch", "shelljs": "fs"}


def library_name(name: str) -> str:
    """`node:fs/promises` is fs, and `@aws-sdk/client-s3` is aws-sdk."""
    package = name.removeprefix("node:").removeprefix("@").partition("/")[0]
    return _SAME_LIBRARY.get(package, package)


def module_file(shell: Shell, language: str, name: str, importer: str) -> tuple[str, str]:
    """The file, and the name within it if the import is of less than the whole. Empty for a library."""
    folder = os.path.dirname(importer) or shell.cwd
    if language != "python":
        stem = os.path.normpath(os.path.join(folder, name))
        paths = (stem, f"{stem}.js", f"{stem.removesuffix('.js')}.ts", f"{stem}/index.js", f"{stem}/index.ts")
        is_code = name.startswith(".") and not name.endswith(".json")
        return next((path for path in paths if is_code and text_at(shell, path)), ""), ""
    top = name.partition(".")[0]
    if top in sys.stdlib_module_names:
        return "", ""
    if level := len(name) - len(name.lstrip(".")):
        folders = [os.path.normpath(os.path.join(folder, *[".."] * (level - 1)))]
    else:
        folders = [*dict.fromkeys([folder, f"{folder}/".rpartition(f"/{top}/")[0] or shell.cwd, shell.cwd])]
    if path := module_path(shell, folders, name.lstrip("."), ".py", "/__init__.py"):
        return path, ""
    module, _, attribute = name.lstrip(".").rpartition(".")
    return module_path(shell, folders, module, ".py", "/__init__.py") if module else "", attribute
