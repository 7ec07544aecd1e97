"""Which checks look at which effects."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from safety.effects import Effect, Run
from safety.rules.context import Context
from safety.verdict import Finding

Findings = Iterator[Finding]
Check = TypeVar("Check", bound=Callable[[Any, Context], Iterable[Finding]])

_CHECKS: dict[object, list[Callable[[Any, Context], Iterable[Finding]]]] = {}


def checks(*subjects: type | str) -> Callable[[Check], Check]:
    """A subject is a type of effect, or the names of programs separated by spaces."""

    def register(check: Check) -> Check:
        for subject in subjects:
            for key in subject.split() if isinstance(subject, str) else [subject]:
                _CHECKS.setdefault(key, []).append(check)
        return check

    return register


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
