"""Errors that are meant for people. The faces print these without a traceback."""


class IntrusiveError(Exception):
    """Something that the user can put right, described in a sentence or two."""


class BadFileError(IntrusiveError):
    """A file that the user edits or brings cannot be used as it is."""


class DatabaseError(IntrusiveError):
    """The database is busy, unreadable or from a newer release."""


class DatabaseLostError(DatabaseError):
    """The database is missing or damaged. Waiting will not help, but a backup will."""

    WAY_BACK = (
        "put the file right, or run `intrusive recover` to go back to the latest backup "
        "(with --empty, to start again without one)"
    )

    @property
    def cause(self) -> str:
        return str(self.args[0])

    def __str__(self) -> str:
        return f"{self.cause.rstrip('.')}.\nNo session starts until you {self.WAY_BACK}."
