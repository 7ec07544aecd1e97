"""Awards the achievements whose goal has been reached."""

from mind.life import Life
from mind.messages import tell
from mind.reports.achievements import achievements_view
from storage.tables.awards import AWARDS, Award


def award(life: Life) -> None:
    due = [entry for entry in achievements_view(life) if not entry.earned_at and entry.best >= entry.goal]
    for entry in due:
        with life.database.lease() as db:
            if AWARDS.get(db, entry.id):  # Another process was quicker.
                continue
            AWARDS.insert(db, Award(entry.id, life.now(), entry.name, entry.description))
            if life.config.notify.achievements:
                news = f"{entry.emoji} {life.config.agent.name} earned {entry.name}: {entry.description}"
                tell(life, db, f"achievement {entry.id}", news)
