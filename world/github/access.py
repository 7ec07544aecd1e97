"""Who can write to a repository."""

import json
import re

from world.github.client import MayNotAskError, NotFoundError, Repository, gh


class Writers:
    """Asks about each login once. Without `must_know`, one that may not be asked about is taken for a stranger."""

    def __init__(self, repository: Repository, *, must_know: bool) -> None:
        self._repository, self._must_know = repository, must_know
        self._permissions: dict[str, str | None] = {}

    def include(self, login: str, association: str = "") -> bool:
        # A deleted account has no login, and a bot's has a mark that a person's cannot have.
        if not re.fullmatch(r"[\w-]+", login):
            return False
        if association == "OWNER":
            return True
        if login not in self._permissions:
            self._permissions[login] = self._permission(login)
        granted = self._permissions[login]
        return granted in ("admin", "maintain", "write") if granted else association == "COLLABORATOR"

    def _permission(self, login: str) -> str | None:
        host, name = self._repository
        try:
            answer = gh(host, "api", f"repos/{name}/collaborators/{login}/permission")
        except NotFoundError:
            return None
        except MayNotAskError:
            if self._must_know:
                raise
            return "unknown"
        return str(json.loads(answer)["permission"])


def login_of(account: dict[str, str] | None) -> str:
    """Empty for a deleted account. GraphQL gives an app's login without the mark that REST puts on it."""
    if not account:
        return ""
    return account["login"] + ("[bot]" if account.get("__typename") == "Bot" else "")
