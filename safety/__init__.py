"""The amygdala: judges an agent's tool calls by what would be lost. These two names are its public API."""

from safety.guard import Guard
from safety.verdict import Verdict

__all__ = ["Guard", "Verdict"]
