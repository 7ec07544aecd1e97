"""Reads a refusal out of a host's own account of why its run failed. Never give these what a tool printed."""

import re
import time
from typing import Literal

from world.hosts.contract import Refusal

Kind = Literal["usage-limit", "rate-limit", "overloaded", "no-credits", "login"]

_STATUSES: dict[int, Kind] = {
    401: "login",
    402: "no-credits",
    429: "rate-limit",
    503: "overloaded",
    529: "overloaded",
}
# The narrower kinds come first, since providers give most of them the status 429.
_PHRASES: dict[Kind, str] = {
    "no-credits": r"insufficient.(?:\w+.)?(?:quota|credits?|balance|funds)|out of credits|credit balance is too low"
    r"|credits.depleted|billing.error|spending cap",
    "usage-limit": r"usage.limit|hit your (?:[\w-]+ )?limit|daily quota|quota.exhausted",
    "overloaded": r"overloaded|at capacity|capacity.(?:exhausted|exceeded)",
    "rate-limit": r"rate.?limit(?:ed|_error|_exceeded|s)?\b|too many requests|resource.exhausted",
    "login": r"authentication.(?:failed|error)|unauthenticated|invalid.api.key|api.key.(?:not valid|invalid|expired)"
    r"|token.(?:has |is )?expired|token could not be refreshed|no api key found",
}
_STATUS = r"(?i)(?:^|\b(?:error|status|code|http)\W{0,3})(\d{3})\b"
_WAIT = r"(?i)(?:retry.after|retry in|try again in)\W{1,3}(\d{1,7}(?:\.\d+)?) ?(ms|s|m|h)"
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}


def kind_of_status(status: object) -> Kind | None:
    return _STATUSES.get(status) if isinstance(status, int) else None


def refusal_in(error: str, status: object = None) -> Refusal | None:
    """The HTTP status decides where the words name no kind."""
    named = [kind for kind, phrases in _PHRASES.items() if re.search(phrases, error, re.IGNORECASE)]
    statuses = [status, *map(int, re.findall(_STATUS, error))]
    if not (kinds := [*named, *filter(None, map(kind_of_status, statuses))]):
        return None
    wait = re.search(_WAIT, error)
    return Refusal(kinds[0], time.time() + float(wait[1]) * _SECONDS[wait[2].lower()] if wait else None)
