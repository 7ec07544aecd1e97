"""What goes back to the guard: the human's marks, the status file and the nudge."""

import json
import os
from pathlib import Path

from mind.health.hooks import try_hooks
from mind.life import Life
from mind.reports.alarms import GuardReport, report_view
from mind.session.nudge import nudge
from safety.senses.familiar import text_of_call, vouch, withdraw
from storage.errors import IntrusiveError
from storage.files import write_atomically
from storage.home import NUDGE_FILE
from storage.tables import decisions
from storage.tables.decisions import DECISIONS, Decision, Mark

STATUS_FILE = "status.json"


def find(life: Life, id_start: str) -> Decision:
    decisions.load_spool(life.database)
    with life.database.lease() as db:
        found = decisions.with_id_starting(db, start) if (start := id_start.strip().lower()) else []
    if len(found) != 1:
        problem = "More than one decision's id starts" if found else "No decision's id starts"
        raise IntrusiveError(f"{problem} with {id_start}. `intrusive guard log` shows the ids.")
    return found[0]


def mark(life: Life, id_start: str, opinion: Mark | None) -> Decision:
    """None clears the mark. Everything but familiarity is worked out from the marks as they stand."""
    decision = find(life, id_start)
    if decision.signal == "novelty":
        if opinion == "wrong":
            vouch(life.home, decision.id, text_of_call(decision.tool, decision.subject))
        elif decision.mark == "wrong":
            withdraw(life.home, decision.id)
    decision.mark = opinion
    with life.database.lease() as db:
        DECISIONS.update(db, decision, ["mark"])
    publish(life)
    return decision


def is_stale(life: Life) -> bool:
    """Whether the decisions or the settings may have changed since the last `publish`."""
    published = Path(life.home.path("guard", STATUS_FILE))
    sources = (life.home.database, life.home.config)
    return not published.exists() or any(
        not os.path.exists(path) or os.path.getmtime(path) >= published.stat().st_mtime for path in sources
    )


def publish(life: Life) -> GuardReport:
    """Writes the files that other tools and the hooks read, and returns the report."""
    decisions.load_spool(life.database)
    try_hooks(life)
    report, mode = report_view(life), life.config.guard.mode.for_hooks(life.home)
    status = {
        "updated_at": life.local(life.now()).isoformat(),
        "enforces_aegis": mode.enforces_aegis,
        "enforces_learned": mode.enforces_learned,
        "calls": report.calls,
        "alarms": {row.rule: row.alarms for row in report.rules},
        "ready": {name: entry.ready for name, entry in report.readiness.items()},
    }
    folder = Path(life.home.folder("guard"))
    write_atomically(folder / STATUS_FILE, json.dumps(status), durable=False)
    if text := nudge(life):
        write_atomically(folder / NUDGE_FILE, text, durable=False)
    else:
        (folder / NUDGE_FILE).unlink(missing_ok=True)
    return report
