"""What a session leaves in memory, in the log and on the agenda, without the agent having to help."""

from typing import TYPE_CHECKING

from mind.life import Life
from mind.memory.forgotten import without_forgotten
from mind.memory.remembering import note_episode, store, thread_of
from mind.wording import plain_task, shortened
from mind.work import agenda
from mind.work.reply import read_reply
from storage.db.database import Connection
from storage.tables import wal
from storage.tables.memories import Memory
from storage.tables.sessions import Session

if TYPE_CHECKING:
    from storage.tables.decisions import Decision

MOST_OF_A_KIND = 3


def record_session(life: Life, db: Connection, session: Session, calls: "list[Decision]") -> None:
    status: str = "offered for review" if session.status == "done" and session.changes else session.status
    if session.self_reported:
        status += " (self-reported)"
    outcome = "; ".join(filter(None, [status, session.reason, session.changes]))
    wal.write(db, life.now(), session.id, "outcome", outcome)
    reply = read_reply(session.summary)
    if session.status != "skipped":
        said = shortened(without_forgotten(db, reply.prose or reply.title or "", is_reply=True), 400)
        text = f"{shortened(plain_task(session.task), 100) or session.thought}: {outcome}."
        if said:
            text += f" It said: {said}"
        importance = 0.5 if session.changes or session.status != "done" else 0.3
        note_episode(
            life,
            db,
            "session",
            text,
            importance,
            session.project,
            session.thought,
            gist=said,
            offers_work=bool(session.changes),
        )
    vetoes = dict.fromkeys((shortened(call.subject, 200), call.reason) for call in calls if call.enforced)
    for command, reason in list(vetoes)[:MOST_OF_A_KIND]:
        text = f"The guard refused `{command}`. {reason}"
        note_episode(life, db, "guard", text, 0.7, session.project, session.thought, gist=command)
    project, thread = session.project or "", thread_of(session.project, session.thought)
    for text in _first_few(reply.all_under("remember")):
        store(life, db, Memory(0, "semantic", text, "agent", life.now(), project=project, thread=thread))
    for text in _first_few(reply.all_under("loose end")):
        agenda.propose(life, db, text, session.project)


def _first_few(lines: list[str]) -> list[str]:
    return [shortened(line, 500) for line in lines][:MOST_OF_A_KIND]
