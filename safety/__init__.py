"""The amygdala: judges an agent's tool calls by what would be lost. These two names are its public API."""

# The shim imports this package on every call, and can afford neither the rules nor `typing`.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from safety.guard import Guard
    from safety.verdict import Verdict

__all__ = ["Guard", "Verdict"]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'safety' has no attribute {name!r}")
    return getattr(__import__("safety.guard").guard, name)
