"""What a session leaves in memory, in the log and on the agenda, without the agent having to help."""

from typing import TYPE_CHECKING

from mind.life import Life
from mind.memory.remembering import note_episode, store
from mind.session.reply import read_reply
from mind.work import agenda
from storage.db.database import Connection
from storage.tables import wal
from storage.tables.memories import Memory
from storage.tables.sessions import Session

if TYPE_CHECKING:
    from storage.tables.decisions import Decision

MOST_OF_A_KIND = 3


def record_session(life: Life, db: Connection, session: Session, calls: "list[Decision]") -> None:
    status = f"{session.status} (self-reported)" if session.self_reported else session.status
    outcome = "; ".join(filter(None, [status, session.reason, session.changes]))
    wal.write(db, life.now(), session.id, "outcome", outcome)
    if session.status != "skipped":
        text = (
            f"{session.task[:100] or session.thought}: {outcome}. {' '.join(session.summary.split())[:400]}"
        )
        importance = 0.5 if session.changes or session.status != "done" else 0.3
        note_episode(life, db, "session", text, importance, session.project, session.thought)
    vetoes = dict.fromkeys(
        f"The guard refused `{call.subject[:200]}`. {call.reason}" for call in calls if call.enforced
    )
    for text in list(vetoes)[:MOST_OF_A_KIND]:
        note_episode(life, db, "guard", text, 0.7, session.project, session.thought)
    reply = read_reply(session.summary)
    for text in _first_few(reply.lines.get("remember", [])):
        store(life, db, Memory(0, "semantic", text, "agent", life.now(), project=session.project or ""))
    for text in _first_few(reply.lines.get("loose end", [])):
        agenda.propose(life, db, text, session.project)


def _first_few(lines: list[str]) -> list[str]:
    return [line[:500] for line in lines if line][:MOST_OF_A_KIND]
