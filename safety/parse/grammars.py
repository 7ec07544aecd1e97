"""Loads tree-sitter's grammars, each only when it is first needed."""

from functools import cache
from importlib.machinery import ExtensionFileLoader, PathFinder

from tree_sitter import Language


@cache
def grammar(name: str, function: str = "language") -> Language:
    """Loads the compiled module alone. Its package's own imports would be a fifth of a call with no resident."""
    package = PathFinder.find_spec(f"tree_sitter_{name}")
    spec = package and PathFinder.find_spec(
        f"tree_sitter_{name}._binding", package.submodule_search_locations
    )
    if not spec or not isinstance(spec.loader, ExtensionFileLoader):
        raise ImportError(f"tree-sitter-{name} is not installed")
    binding = spec.loader.create_module(spec)
    spec.loader.exec_module(binding)
    return Language(getattr(binding, function)())
