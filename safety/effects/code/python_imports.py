"""What the names in a Python module stand for, and which local files they come from."""

import ast
import os
import re
import sys

from safety.effects.scripts.following import module_path
from safety.effects.shell.interpreter import Shell


class Imports:
    def __init__(self, shell: Shell, path: str) -> None:
        self._shell, self._path = shell, path
        # The full name of each, by the name that the module knows it under.
        self.names: dict[str, str] = {}
        self._files: dict[tuple[str, ...], str] = {}

    def note(self, node: ast.Import | ast.ImportFrom) -> None:
        package = ""
        if isinstance(node, ast.ImportFrom):
            package = "." * node.level + f"{node.module}." * bool(node.module)
        self.names |= {name.asname or name.name: package + name.name for name in node.names}

    def name_of(self, node: ast.AST) -> str:
        match node:
            case ast.Name(id=name):
                return self.names.get(name, name)
            case ast.Attribute(value=owner, attr=attribute):
                return f"{self.name_of(owner)}.{attribute}"
            case ast.Call(func=ast.Name(id="__import__"), args=[ast.Constant(value=str() as module)]):
                return module
        return "?"

    def file_of(self, name: str) -> str:
        """Empty unless the full name comes from a local module."""
        if not self._path or not re.fullmatch(r"[\w.]+", name) or not self._is_imported(name):
            return ""
        module, folders = name.rpartition(".")[0], self._folders_for(name)
        if (key := (module, *folders)) not in self._files:
            self._files[key] = module_path(self._shell, folders, module.lstrip("."), ".py", "/__init__.py")
        return self._files[key]

    def _folders_for(self, name: str) -> list[str]:
        folder, cwd = os.path.dirname(self._path), self._shell.cwd
        if level := len(name) - len(name.lstrip(".")):
            return [os.path.normpath(os.path.join(folder, *[".."] * (level - 1)))]
        top = f"/{name.partition('.')[0]}/"
        return [*dict.fromkeys([folder, f"{folder}/".rpartition(top)[0] or cwd, cwd])]

    def _is_imported(self, name: str) -> bool:
        is_standard = name.partition(".")[0] in sys.stdlib_module_names
        return not is_standard and any(
            name == whole or name.startswith(f"{whole}.") for whole in self.names.values()
        )
