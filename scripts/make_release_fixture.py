"""Writes tests/fixtures/VERSION: a small home of this release and its export, for later releases to open.

Run it before a release, and never again for a version that is out.
"""

import json
import os
import shutil
import tarfile
import tempfile
from datetime import UTC, datetime, timedelta
from importlib.metadata import version
from pathlib import Path

from mind.life import Life
from mind.memory import remembering
from mind.transfer.export import export
from mind.transfer.manifest import checksum
from safety.effects.calls import ToolCall
from safety.guard import Guard, Judgement
from safety.log import record_decision
from safety.senses.familiar import remember
from safety.senses.novelty_file import SNAPSHOT_AFTER_BYTES, NoveltyFile
from storage.db import database
from storage.db.database import Connection
from storage.db.imports import record_imported
from storage.home import Home
from storage.pause import Pause, write_pause
from storage.settings.config_file import set_value
from storage.setup import create_home
from storage.tables import decisions, wal
from storage.tables.adaptations import ADAPTATIONS, Adaptation
from storage.tables.agenda import AGENDA, AgendaItem
from storage.tables.awards import AWARDS, Award
from storage.tables.days import DAYS, PLAN, Day, Planned
from storage.tables.forgotten import FORGOTTEN, Trace
from storage.tables.goals import ATTEMPTS, GOALS, Goal, GoalAttempt
from storage.tables.heartbeats import FLOW_FINISHES, HEARTBEATS, FlowFinish, Heartbeat
from storage.tables.incidents import INCIDENTS, Incident
from storage.tables.journal_pages import JOURNAL_PAGES, JournalPage
from storage.tables.leads import LEADS, SURVEYS, Lead, Survey
from storage.tables.mutes import MUTES, Mute
from storage.tables.outbox import OUTBOX, Message
from storage.tables.remarks import REMARKS, Remark
from storage.tables.reviews import REVIEWS, Review
from storage.tables.sessions import SESSIONS, Session
from storage.tables.steps import STEPS, Step
from storage.tables.trust import TRUST_EVENTS, TrustEvent
from storage.tables.work import WORK, Work
from storage.undo.records import Copy, Point
from storage.undo.store import open_store
from world.workspaces.scratch import Scratch

FIXTURES = Path(__file__).parents[1] / "tests" / "fixtures"
AT = datetime(2026, 6, 10, 1, 17, tzinfo=UTC)
DAY = AT.date() - timedelta(days=1)
WORKSPACE = "work/1-write-a-haiku"
USERS_FILES = {
    "moods.toml": '[meticulous]\nname = "Meticulous"\nemoji = "🔬"\nleanings = { tidy = 1.5 }\n',
    "thoughts.toml": '[write-a-haiku]\nslot = "night"\nproduces = "change"\nprompt = "Write a haiku."\n',
    "achievements.toml": '[poet]\nname = "Poet"\nwhere = { thought = "write-a-haiku" }\n',
    "guard.toml": '[[rule]]\nid = "no-publishing"\nverdict = "block"\ncommand = "npm publish"\nreason = "CI does"\n',
}


def write_records(db: Connection) -> None:
    folder = f"/fixture/{WORKSPACE}"
    DAYS.insert(
        db, Day(DAY, "meticulous", "a quiet Tuesday", "Sharp pencils.", 0.25, [], AT - timedelta(hours=20))
    )
    PLAN.insert(db, Planned(AT, DAY, "night"))
    session = Session(
        1, DAY, "night", "done", AT, "command", AT, "write-a-haiku", "meticulous", folder=folder
    )
    session.summary, session.changes, session.tags = "Wrote a haiku on snø.", "1 file, +1 -0", ["verse"]
    session.started_at, session.duration_seconds, session.cost_usd, session.cap_usd = AT, 61.5, 0.12, 0.75
    session.work = 1
    SESSIONS.insert(db, session)
    REVIEWS.insert(db, Review(1, "work", AT, "A haiku", session=1))
    WORK.insert(db, Work(1, 1, "A haiku", folder))
    STEPS.insert(
        db, Step(1, 1, "build", AT, AT, "done", session.summary, "Write a haiku.", "build", "claude", 0.12)
    )
    REMARKS.insert(db, Remark(1, 1, AT, "instruction", "you", "Make it colder.", session=1))
    TRUST_EVENTS.insert(db, TrustEvent(1, AT, "browse_web", 0.5, 0.55, "request 7 was granted"))
    INCIDENTS.insert(db, Incident(1, "disk", AT, "only 0.05 GB free", AT + timedelta(hours=1)))
    OUTBOX.insert(db, Message(1, f"brief {DAY}", "desktop", "Good morning.", AT, AT, 1, "", AT))
    AGENDA.insert(db, AgendaItem(1, "Mend the footer", "human", AT, "open", "high"))
    GOALS.insert(db, Goal(1, "grep -c 2019 footer.html", until=0))
    ATTEMPTS.insert(db, GoalAttempt(1, 1, AT, "a-commit", "another", "set-aside", 2, 2, "A haiku", "no gain"))
    wal.write(db, AT, 1, "plan", "Count the syllables")
    learned = {"write-a-haiku": {"weight": 1.2, "evidence": "3 accepted"}}
    change = {"area": "night", "name": "write-a-haiku", "before": 1.0, "after": 1.2, "evidence": "3 accepted"}
    ADAPTATIONS.insert(db, Adaptation(1, AT, "applied", [change], {"night": learned}))  # type: ignore[dict-item, list-item]
    FLOW_FINISHES.insert(db, FlowFinish("consolidation", AT))
    HEARTBEATS.insert(db, Heartbeat(AT, "green", 0.25, 120.5, None, 41.0))
    AWARDS.insert(db, Award("poet", AT, "Poet", ""))
    JOURNAL_PAGES.insert(db, JournalPage(DAY - timedelta(days=1), "A page from before."))
    LEADS.insert(
        db,
        Lead(
            1, "/fixture/shop", "todo", "a-key", "comments", "footer.html", 3, "TODO: the year", "", 0.4, AT
        ),
    )
    SURVEYS.insert(db, Survey("/fixture/shop", AT, "a-commit", "a-digest", targets={"code": ["footer.html"]}))
    MUTES.insert(db, Mute(7, "make-a-toy", "/fixture/shop", AT, "No toys"))
    FORGOTTEN.insert(db, Trace("a-digest", 3, []))
    record_imported(db, ["a-digest"])


def write_guards_files(life: Life) -> None:
    """One decision is in the database and one in the spool. So too with the familiar calls and their snapshot."""
    for name, command in (("loaded", "npm publish"), ("spooled", "ls docs")):
        decisions.load_spool(life.database)
        verdict = Guard(life.home.root).check_command(command, "/fixture/shop")
        call = ToolCall("Bash", {"command": command}, "/fixture/shop", {})
        record_decision(life.home, name, "claude", "1", call, Judgement(verdict), AT.timestamp())
    for _ in range(SNAPSHOT_AFTER_BYTES // 40):
        remember(life.home, "make test")
    NoveltyFile(life.home, None).save_if_due()
    remember(life.home, "cargo build")


def write_undo_store(home: Home) -> None:
    with open_store(home) as store:
        digest, size = store.objects.put([b"My only copy.\n"], 14)
        copy = Copy("/fixture/shop/notes.md", "file", "1:2 3", 0o644, 0, 14, digest)
        store.add(
            Point(0, AT.timestamp(), "rm notes.md", "Bash", "/fixture/shop"), [copy], {}, {digest: size}
        )


def fill(home: Home) -> Life:
    create_home(home, "tinkerer", "Europe/Oslo")
    set_value(home, "agent.name", "Fossil")
    for name, text in USERS_FILES.items():
        Path(home.path(name)).write_text(text, encoding="utf-8")
    life = Life(home, lambda: AT)
    with life.database.lease() as db:
        write_records(db)
    remembering.pin(life, remembering.add(life, "Never touch the billing code.", source="human"), True)
    workspace = Scratch(home.path(WORKSPACE))
    workspace.open()
    workspace.begin()
    Path(workspace.folder, "haiku.txt").write_text("Snow on the commit\n")
    workspace.save("")
    write_pause(home, Pause("you paused it"))
    write_guards_files(life)
    write_undo_store(home)
    return life


def _anonymous(entry: tarfile.TarInfo) -> tarfile.TarInfo | None:
    if entry.name in ("home/run", "home/index"):
        return None
    return entry.replace(uid=0, gid=0, uname="", gname="", mtime=int(AT.timestamp()), deep=False)


def main() -> None:
    target = FIXTURES / version("intrusive-thoughts")
    target.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        life = fill(Home(os.path.join(scratch, "home")))
        # From a copy, because exporting empties the spool.
        twin = Home(shutil.copytree(life.home.root, os.path.join(scratch, "twin")))
        manifest = export(Life(twin, life.now), Path(scratch, "export"))
        if empty := [table for table, count in manifest.rows.items() if not count]:
            raise SystemExit(f"write_records has no row for {', '.join(empty)}")
        with tarfile.open(target / "data.tar.xz", "w:xz") as archive:
            for name in ("home", "export"):
                archive.add(os.path.join(scratch, name), name, filter=_anonymous)
    migrations = {script.name: checksum(script) for script in database.MIGRATIONS}
    (target / "migrations.json").write_text(json.dumps(migrations, indent=2) + "\n")
    print(f"Wrote {target}")


if __name__ == "__main__":
    main()
