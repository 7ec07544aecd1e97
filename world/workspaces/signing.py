"""Makes a commit as the user makes theirs: with their identity, signature and sign-off."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from world.git import GitError, git, users_setting

# Time to type a passphrase, or to touch a key.
SIGNING_SECONDS = 120
COMMITS_FOR_A_HABIT = 5


@dataclass(frozen=True)
class User:
    project: str
    # For a user whom git does not know.
    stand_in: Mapping[str, str]

    @cached_property
    def identity(self) -> dict[str, str]:
        """As git's variables."""
        theirs = {name: os.environ[name] for name in self.stand_in if name in os.environ}
        found: dict[str, str] = {}
        for role in ("AUTHOR", "COMMITTER"):
            if not (person := git(self.project, "var", f"GIT_{role}_IDENT", env=theirs, or_exit=128)):
                return dict(self.stand_in)
            name, _, rest = person.partition(" <")
            found |= {f"GIT_{role}_NAME": name, f"GIT_{role}_EMAIL": rest.partition(">")[0]}
        return found

    def with_trailers(self, message: str, parent: str, co_author: Mapping[str, str] | None) -> str:
        trailers = []
        if co_author and co_author != self.identity:
            trailers.append(f"Co-authored-by: {_person(co_author)}")
        if self._signs_off(parent):
            trailers.append(f"Signed-off-by: {_person(self.identity)}")
        return "\n\n".join([message.strip(), "\n".join(trailers)]).strip() + "\n"

    def _signs_off(self, parent: str) -> bool:
        """Git has no setting for it but that of patches, so otherwise it goes by their latest commits."""
        if setting := users_setting(self.project, "format.signOff", "bool"):
            return setting == "true"
        address = f"<{self.identity['GIT_COMMITTER_EMAIL']}>"
        theirs = ["--no-merges", "--fixed-strings", f"--author={address}", f"-{COMMITS_FOR_A_HABIT}"]
        shape = "--format=-%(trailers:key=Signed-off-by,separator=%x20)"
        rows = git(self.project, "rev-list", "--no-commit-header", *theirs, shape, parent, "--").splitlines()
        return 2 * sum(address in row for row in rows) >= len(rows) > 0

    def commit(self, parents: list[str], content: str, message: str) -> str:
        """A commit on no branch, with the files of the commit `content`."""
        signs = users_setting(self.project, "commit.gpgSign", "bool") == "true"
        options = [f"{content}^{{tree}}", *(word for parent in parents for word in ("-p", parent))]
        options += ["--gpg-sign"] if signs else []
        try:
            return git(
                self.project,
                "commit-tree",
                *options,
                env=self.identity,
                stdin=message,
                seconds=SIGNING_SECONDS,
            )
        except GitError as error:
            if signs:
                raise GitError(
                    f"the commit could not be signed, which commit.gpgSign asks for: {error}"
                ) from None
            raise


def _person(identity: Mapping[str, str]) -> str:
    return f"{identity['GIT_COMMITTER_NAME']} <{identity['GIT_COMMITTER_EMAIL']}>"
