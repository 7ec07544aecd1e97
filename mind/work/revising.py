"""Sends work back with an instruction, or answers its question. It costs no trust."""

from mind.life import Life
from mind.work import agenda, directing, verdicts, workspaces
from storage.db.database import Connection
from storage.errors import IntrusiveError
from storage.locks import lock
from storage.secrets.masking import mask_secrets
from storage.tables.remarks import REMARKS, Remark
from storage.tables.work import WORK
from world.hosts import host_named

MAX_TEXT_CHARACTERS = 20_000
YOU = "you"


def revise(life: Life, item_id: int, text: str) -> str:
    if not 0 < len(text.strip()) <= MAX_TEXT_CHARACTERS:
        limit = f", in at most {MAX_TEXT_CHARACTERS:,} characters" if text.strip() else ""
        raise IntrusiveError(f"Say what should change{limit}.")
    if moved := directing.follow_answer(life, item_id, text):
        return moved
    with lock(life.home, "review"), life.database.lease() as db:
        item, work = verdicts.decidable(db, item_id, "pending"), WORK.get(db, item_id)
        if item.kind == "agenda" and item.agenda_item:
            agenda.amend(db, item.agenda_item, text)
            verdicts.accept(life, db, item, None)
            return "It is on the agenda, with your words."
        if work is None:
            raise IntrusiveError(f"Item {item_id} is a {item.kind}, which can only be accepted or rejected.")
        instruct(life, db, item_id, YOU, text)
    if life.home.is_demo:
        return "Noted. In a home of your own the next session would take it up, but none runs in a demo."
    if not host_named(life.config.project(work.project).agent.host).starts_agent:
        return "Noted. It waits until you name an agent, as agent.host starts none."
    if checkout := workspaces.users_checkout_of(work):
        return f"Noted. It waits until {checkout} is on another branch than {work.branch}."
    return "The next session takes it up, ahead of other work. `intrusive run night` does so at once."


def instruct(
    life: Life, db: Connection, work_id: int, author: str, text: str, source: str | None = None
) -> None:
    work = WORK.get(db, work_id)
    assert work, "only work is revised"
    if work.question:
        add_remark(db, Remark(0, work.id, life.now(), "question", life.config.agent.name, work.question))
    add_remark(db, Remark(0, work.id, life.now(), "instruction", author, text, source))
    work.question, work.revised_from = None, work.tip
    WORK.save(db, work)


def add_remark(db: Connection, remark: Remark) -> None:
    remark.id, remark.author = REMARKS.next_id(db), mask_secrets(remark.author)
    remark.text = mask_secrets(remark.text.strip())
    REMARKS.insert(db, remark)
