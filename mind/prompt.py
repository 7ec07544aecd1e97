"""What the agent is told. Weather and news are left out on purpose: only the human gives instructions."""

from mind.life import Life
from storage.catalog import Thought
from storage.config import Permission
from storage.sessions import Session

_ACTIONS: dict[Permission, str] = {
    "browse_web": "read the web",
    "install_software": "install software",
    "post_online": "post or send anything online",
    "push_code": "push code",
}
_SETTING = {
    "day": "This is a short daytime pop-in.",
    "night": "This is the night workshop. Your human is asleep, and nobody can answer questions.",
}
_DELIVERABLE = {
    "change": "Leave your work as files in the current folder, and change nothing outside it. End with two or "
    "three plain sentences on what you changed and how you checked it. If you found nothing worth changing, "
    "change nothing and say so.",
    "message": "Change no files. Your final reply is the message that your human will read, so keep it short.",
}


def compose(life: Life, session: Session, thought: Thought) -> str:
    mood = life.catalog.mood(session.mood or "")
    forbidden = [action for name, action in _ACTIONS.items() if name not in life.config.autonomy.permissions]
    paragraphs = [
        f"You are {life.config.agent.name}, an agent with a day of your own. {_SETTING[session.slot]}",
        f"Your mood is {mood.label}. {mood.description} Let it colour your choices and your tone, never your care.",
        f"The thought that came to you ({session.thought}):\n{thought.prompt}",
        _DELIVERABLE[thought.produces],
        f"You have {max(1, life.config.agent.timeout_seconds // 60)} minutes at most."
        + (f" Do not {', '.join(forbidden)}." if forbidden else ""),
    ]
    return "\n\n".join(paragraphs) + "\n"
