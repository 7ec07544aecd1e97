"""Errors that are meant for people. The faces print these without a traceback."""


class IntrusiveError(Exception):
    """Something that the user can put right, described in a sentence or two."""


class BadFileError(IntrusiveError):
    """A file that the user edits or brings cannot be used as it is."""


class DatabaseError(IntrusiveError):
    """The database is busy, unreadable or from a newer release."""
