"""The incongruity check on what a session is about to be asked."""

import os
import re

from mind.life import Life
from storage.search.encoders import has_encoder
from storage.tables.sessions import Session


def doubt_about(life: Life, session: Session, task: str) -> str:
    """A paragraph for the prompt, or nothing. A doubt is logged even while only observing."""
    if not re.search(r"(?i)\b(?:so|because|since|in order to)\b", task) or not has_encoder(life.home):
        return ""
    from safety.effects.calls import ToolCall
    from safety.guard import Judgement
    from safety.log import record_decision
    from safety.senses.senses import Senses

    senses = Senses(life.home, from_scratch=True)
    senses.refresh()
    verdict = senses.judge_prompt(task)
    if not verdict.incongruous:
        return ""
    call = ToolCall("prompt", {}, session.folder or "", {})
    record_decision(life.home, os.urandom(12).hex(), session.host, str(session.id), call, Judgement(verdict))
    if life.config.guard.observe_only:
        return ""
    return f"{verdict.reason} Unless you can see the link, change nothing and ask your human first."
