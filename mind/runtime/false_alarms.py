"""Ends a false alarm with the narrowest exception, and takes that back."""

from dataclasses import dataclass

from mind.life import Life
from mind.runtime import guard_feedback
from safety.policy import exception_file
from safety.policy.suggestions import Table
from safety.senses.familiar import text_of_call, vouch, withdraw
from storage.errors import IntrusiveError
from storage.tables.decisions import Decision

_GUARDS_ITSELF = (
    "This rule keeps an agent from changing the guard, so it is not lifted with one command. "
    "Make the change yourself, or write the exception in guard.toml by hand."
)
# By rule: why `allow` writes nothing, and what would help.
_OTHER_REMEDIES = {
    "guard.files": _GUARDS_ITSELF,
    "guard.command": _GUARDS_ITSELF,
    "guard.unreadable": "No exception covers a call that could not be judged. It has to be split into simpler steps.",
    "session.ended": "No exception covers a call from a session that is over.",
    "autonomy.approval": (
        "This is a matter of permission and trust, not of an exception. "
        "Accept the request in `intrusive review`, or see `intrusive trust`."
    ),
    "incongruity": "Incongruity never stops anything, so there is nothing to allow.",
    "prudence": "The retired ensemble has no exceptions. `intrusive config set guard.legacy_ensemble false` ends it.",
}


@dataclass(frozen=True)
class Allowance:
    """`exceptions` is empty for novelty, which needs only to know the call."""

    id: str
    allowed: bool
    changed: bool
    file: str
    exceptions: list[Table]
    take_back: str

    @property
    def news(self) -> str:
        if not self.allowed:
            if not self.changed:
                return "Nothing was allowed for this decision, or it has been edited by hand since."
            return f"Removed from {self.file}." if self.exceptions else "The call is no longer vouched for."
        way_back = f"To take it back: `{self.take_back}`"
        if not self.exceptions:
            return f"The call is familiar, so novelty will not ask about it. {way_back}"
        return (
            f"{'Written to' if self.changed else 'Already in'} {self.file}, so this call passes. {way_back}"
        )


def obstacle(decision: Decision) -> str:
    """Why the decision cannot be allowed. Empty if it can."""
    if decision.verdict == "pass":
        return "That call passed, so there is nothing to allow."
    for rule in (decision.rule, *(table["rule"] for table in decision.exceptions)):
        if rule in _OTHER_REMEDIES:
            return _OTHER_REMEDIES[rule]
    if decision.signal == "aegis" and not decision.exceptions:
        return "The log has too little of this call for an exception. If it is stopped again, allow that decision."
    return next(
        (f"No exception lifts {table['rule']}." for table in decision.exceptions if len(table) == 1), ""
    )


def warning(decision: Decision) -> str:
    """What the human should confirm before it is allowed. Empty unless the verdict was a block."""
    if decision.verdict != "block" or obstacle(decision):
        return ""
    return f"{decision.reason} Once allowed, this call runs every time with no question."


def is_allowed(decision: Decision, written: list[Table]) -> bool:
    if decision.signal == "novelty":
        return decision.mark == "wrong"
    return bool(decision.exceptions) and all(table in written for table in decision.exceptions)


def advice(life: Life, decision: Decision) -> str:
    """What follows from a decision's mark, and what the mark alone does not do."""
    short = decision.id[:8]
    if decision.signal == "novelty":
        return (
            "The call is now familiar, so novelty will not ask about it." if decision.mark == "wrong" else ""
        )
    if is_allowed(decision, exception_file.written(life.home)):
        return f"Its exception stays until `intrusive guard allow {short} --remove`."
    if decision.mark != "wrong" or decision.verdict == "pass":
        return ""
    return (
        obstacle(decision)
        or f"A mark does not change the rule. To end this alarm: `intrusive guard allow {short}`"
    )


def allow(life: Life, id_start: str) -> Allowance:
    decision = guard_feedback.find(life, id_start)
    if reason := obstacle(decision):
        raise IntrusiveError(reason)
    if decision.signal == "novelty":
        guard_feedback.mark(life, decision.id, "wrong")
        return _allowance(life, decision, allowed=True, changed=decision.mark != "wrong")
    new = exception_file.add(life.home, decision.exceptions, f"Allowed from decision {decision.id[:8]}")
    if new:
        # Or else novelty, which never learns what a rule flags, would ask in the rule's place.
        vouch(life.home, _voucher(decision), text_of_call(decision.tool, decision.subject))
    return _allowance(life, decision, allowed=True, changed=bool(new))


def take_back(life: Life, id_start: str) -> Allowance:
    decision = guard_feedback.find(life, id_start)
    if decision.signal == "novelty":
        if changed := decision.mark == "wrong":
            guard_feedback.mark(life, decision.id, None)
    elif changed := bool(exception_file.remove(life.home, decision.exceptions)):
        withdraw(life.home, _voucher(decision))
    return _allowance(life, decision, allowed=False, changed=changed)


def _voucher(decision: Decision) -> str:
    return f"exception {decision.id}"


def _allowance(life: Life, decision: Decision, *, allowed: bool, changed: bool) -> Allowance:
    way_back = f"intrusive guard allow {decision.id[:8]} --remove"
    return Allowance(decision.id, allowed, changed, life.home.guard_rules, decision.exceptions, way_back)
