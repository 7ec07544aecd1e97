"""Which checks look at which effects."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from safety.effects import Effect, Run
from safety.rules.context import Context
from safety.verdict import Finding

Findings = Iterator[Finding]
Check = TypeVar("Check", bound=Callable[[Any, Context], Iterable[Finding]])

_CHECKS: dict[object, list[Callable[[Any, Context], Iterable[Finding]]]] = {}

# Programs whose first words are names or free text, so that a verb among them says nothing.
_TAKE_TEXT = (
    "git echo printf cat ls cd pushd grep egrep rg ag find fd mkdir rm cp mv ln touch chmod head tail wc which man "
    "test [ stat du tree diff sed awk pytest type command read tar zip less file dotnet kubectl oc k gh glab docker "
    "podman aws gcloud az helm sudo env time nohup timeout id su chown groups ssh sort basename dirname realpath "
    "redis-cli valkey-cli nats"
)
TAKE_TEXT = frozenset(_TAKE_TEXT.split())


def checks(*subjects: type | str) -> Callable[[Check], Check]:
    """A subject is a type of effect, or the names of programs separated by spaces."""

    def register(check: Check) -> Check:
        for subject in subjects:
            for key in subject.split() if isinstance(subject, str) else [subject]:
                _CHECKS.setdefault(key, []).append(check)
        return check

    return register


def has_own_check(program: str) -> bool:
    return program in _CHECKS


def findings_for(effect: Effect, context: Context) -> Findings:
    if effect.origin.script:
        from safety.rules.in_scripts import as_judged

        if (judged := as_judged(effect, context)) is None:
            return
        effect = judged
    for key in (type(effect), effect.program) if isinstance(effect, Run) else (type(effect),):
        for check in _CHECKS.get(key, ()):
            yield from check(effect, context)


def phrase_in(words: list[str], phrases: str) -> str | None:
    """The first of the comma-separated phrases whose words stand together. Values of options may surround it."""
    line = f" {' '.join(word for word in words if ' ' not in word)} "
    return next((phrase for phrase in phrases.split(", ") if f" {phrase} " in line), None)
