"""Why input cannot be judged."""


class UnreadableError(Exception):
    """The input cannot be judged, for a reason that the agent may be told."""


class LimitError(UnreadableError):
    """The input is too large or too deeply nested."""
