"""Looks for a lead again in the work that was done on it. The answer is evidence for the review."""

import re
from functools import partial

from mind.evidence.checking import Checker
from mind.evidence.examining import Examination
from mind.scout import sources, tool_runs, untested
from mind.wording import as_clause, shortened
from storage.check_results import Checked
from storage.sightings import Sighting
from storage.tables.leads import CHECK, FILES, RERUNS, Lead
from storage.tables.work import Work
from world.scout import tools
from world.scout.tree import Tree
from world.workspaces.changes import FileChange

_NAMES = {
    "failing-check": "failure",
    "todo": "comment",
    "broken-link": "broken link",
    "uncovered": "gap in the coverage",
    "outdated": "outdated dependency",
    "backlog": "backlog item",
}
_SILENCES = re.compile(
    r"(?im)^\+.*(?:filterwarnings|simplefilter|catch_warnings|disable[-_]warnings|no[-:]warnings|-W ?ignore|-Wno-"
    r"|no-?deprecation|\bnoqa\b|\bno(?:lint|sec|semgrep)\b|[-: ]disable\b|[-: ]ignore[ds]?\b|#!?\[allow\(|Suppress"
    r"|pragma: no cover)"
)


def what_became_of(
    lead: Lead,
    checker: Checker,
    work: Work,
    changes: list[FileChange],
    before: Checked | None,
    examination: Examination | None,
) -> str:
    name = _NAMES.get(lead.kind, lead.kind.replace("-", " "))
    place = f" at {lead.place}" if lead.place else ""
    if lead.kind == "untested":
        verdict = _of_the_mutant(lead, work, examination)
    else:
        after = examination.after if examination else None
        verdict = _verdict(lead, name, _look_again(lead, checker, work, before, after), changes, after)
    return f"It took lead {lead.id}{place}, “{as_clause(shortened(lead.text))}”. {verdict}"


def _of_the_mutant(lead: Lead, work: Work, examination: Examination | None) -> str:
    if examination and examination.kills_its_mutant is not None:
        return "The mutant is killed." if examination.kills_its_mutant else "The mutant still survives."
    if untested.mutant_of(lead, work.tip) is None:
        return "That code has changed, so the mutant could not be tried."
    return "Whether the tests now kill the mutant could not be checked."


def _look_again(
    lead: Lead, checker: Checker, work: Work, before: Checked | None, after: Checked | None
) -> tuple[list[Sighting], list[Sighting]] | None:
    """What its source shows at the base and at the tip. None if the source is beyond the work's reach."""
    readings, commits = sources.Readings(), {"base": str(work.base), "tip": work.tip}
    if lead.source == CHECK:
        # A check that stops early prints no warning either.
        if not (before and after and after.sightings is not None and work.check != "failed"):
            return None
        return before.sightings or [], after.sightings
    for name, commit in commits.items():
        if lead.source == FILES:
            readings.read(name, partial(sources.in_files, Tree(lead.project, commit)))
        elif lead.source == sources.BACKLOG and checker.project.backlog:
            readings.read(name, partial(sources.in_backlog, checker.project, commit))
        elif (tool := tools.table().get(lead.source)) and not tool.needs_network:
            readings.read(name, partial(tool_runs.run, checker, Tree(lead.project, commit), lead.source))
    return (readings.seen["base"], readings.seen["tip"]) if len(readings.seen) == len(commits) else None


def _verdict(
    lead: Lead,
    name: str,
    seen: tuple[list[Sighting], list[Sighting]] | None,
    changes: list[FileChange],
    after: Checked | None,
) -> str:
    if lead.is_red_base and after:
        return "The failure is gone: the check passes." if after.passed else "The check still fails."
    if lead.source == RERUNS:
        return "A flaky test may pass by luck, so the check does not show whether it is steady now."
    if seen is None:
        return f"Whether that settles the {name} could not be checked."
    then, now = ({s.key: s for s in sightings if s.kind == lead.kind} for sightings in seen)
    if still := now.get(lead.key):
        change = f", now as “{shortened(still.text)}”" if still.text != lead.text else ""
        return f"The {name} is still there{change}."
    if lead.key not in then:
        return f"The {name} was not there when the work began."
    if new := [sighting for key, sighting in now.items() if key not in then]:
        return f"The {name} is gone as it was, but there is a new one: “{shortened(new[0].text)}”."
    is_from_a_run = lead.source == CHECK or lead.source in tools.table()
    if is_from_a_run and (path := next((c.path for c in changes if _SILENCES.search(c.diff)), None)):
        return f"The {name} no longer shows, but a new line in {path} may only silence it."
    if lead.kind == "todo" and not any(change.added for change in changes):
        return "The comment is gone, but the work only takes lines out."
    return f"The {name} is ticked off." if lead.kind == "backlog" else f"The {name} is gone."
