"""What the guard's alarms add up to: the log, the human's marks, the report, the status file and the nudge."""

import json
import os
from datetime import timedelta
from pathlib import Path

from mind.life import Life
from mind.reports.views import View, record_view
from mind.session.nudge import nudge
from safety.familiar import remember, text_of_call
from storage.errors import IntrusiveError
from storage.files import write_atomically
from storage.home import NUDGE_FILE
from storage.tables import decisions
from storage.tables.decisions import DECISIONS, Decision, Mark

STATUS_FILE = "status.json"
REPORT_DAYS = 28
ENOUGH_CALLS, ENOUGH_DAYS, ENOUGH_MARKS = 500, 5, 5
TOLERABLE_ALARM_RATE, TOLERABLE_WRONG_SHARE = 0.01, 0.2


def log_view(life: Life, limit: int | None, *, flagged_only: bool) -> list[View]:
    """Oldest first."""
    decisions.load_spool(life.database)
    with life.database.lease() as db:
        found = decisions.latest(db, limit, flagged_only=flagged_only)
    return [record_view(life, decision) for decision in reversed(found)]


def mark(life: Life, id_start: str, opinion: Mark) -> Decision:
    decisions.load_spool(life.database)
    with life.database.lease() as db:
        found = decisions.with_id_starting(db, id_start.lower())
        if len(found) != 1:
            problem = "More than one decision's id starts" if found else "No decision's id starts"
            raise IntrusiveError(f"{problem} with {id_start}. `intrusive guard log` shows the ids.")
        [decision] = found
        decision.mark = opinion
        DECISIONS.save(db, decision)
    if (decision.signal, opinion) == ("novelty", "wrong"):
        remember(life.home, text_of_call(decision.tool, decision.subject))
    publish(life)
    return decision


def _readiness(calls: int, days: int, alarms: list[View]) -> View:
    raised, right, wrong = (sum(row[key] for row in alarms) for key in ("alarms", "right", "wrong"))
    obstacles = []
    if calls < ENOUGH_CALLS or days < ENOUGH_DAYS:
        obstacles.append(
            f"it has judged {calls} calls on {days} days, and needs {ENOUGH_CALLS} on {ENOUGH_DAYS}"
        )
    elif raised > TOLERABLE_ALARM_RATE * calls:
        obstacles.append(
            f"it would stop {raised / calls:.1%} of calls, which is over {TOLERABLE_ALARM_RATE:.0%}"
        )
    if right + wrong < min(raised, ENOUGH_MARKS):
        obstacles.append(
            f"only {right + wrong} of its {raised} alarms are marked; see `intrusive guard mark`"
        )
    elif wrong > TOLERABLE_WRONG_SHARE * (right + wrong):
        obstacles.append(f"{wrong} of the {right + wrong} marked alarms were wrong")
    return {"ready": not obstacles, "obstacles": obstacles}


def report_view(life: Life) -> View:
    decisions.load_spool(life.database)
    since, zone = life.now() - timedelta(days=REPORT_DAYS), life.config.schedule.timezone
    with life.database.lease() as db:
        rules = [vars(row) for row in decisions.alarms_by_rule(db, since)]
        days = [vars(row) for row in decisions.calls_by_day(db, since, zone)]
    for row in rules:
        row["wrong_share"] = (
            row["wrong"] / (row["right"] + row["wrong"]) if row["right"] + row["wrong"] else None
        )
    calls, scored = sum(day["calls"] for day in days), [day for day in days if day["scored"]]
    aegis = [row for row in rules if row["signal"] == "aegis"]
    learned = [row for row in rules if row["signal"] in ("novelty", "prudence")]
    return {
        "days_covered": REPORT_DAYS,
        "calls": calls,
        "rules": rules,
        "days": days,
        "readiness": {
            "aegis": _readiness(calls, len(days), aegis),
            "learned": _readiness(sum(day["scored"] for day in scored), len(scored), learned),
        },
    }


def is_stale(life: Life) -> bool:
    """Whether the decisions or the settings may have changed since the last `publish`."""
    published = Path(life.home.path("guard", STATUS_FILE))
    sources = (life.home.database, life.home.config)
    return not published.exists() or any(
        os.path.getmtime(path) >= published.stat().st_mtime for path in sources
    )


def publish(life: Life) -> View:
    """Writes the files that other tools and the hooks read, and returns the report."""
    report, mode = report_view(life), life.config.guard.mode
    status = {
        "updated_at": life.local(life.now()).isoformat(),
        "enforces_aegis": mode.enforces_aegis,
        "enforces_learned": mode.enforces_learned,
        "calls": report["calls"],
        "alarms": {row["rule"]: row["alarms"] for row in report["rules"]},
        "ready": {name: entry["ready"] for name, entry in report["readiness"].items()},
    }
    folder = Path(life.home.folder("guard"))
    write_atomically(folder / STATUS_FILE, json.dumps(status), durable=False)
    if text := nudge(life):
        write_atomically(folder / NUDGE_FILE, text, durable=False)
    else:
        (folder / NUDGE_FILE).unlink(missing_ok=True)
    return report
