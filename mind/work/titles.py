"""A commit's subject for work that the agent gave no title, in the style of the project's own."""

import re
import textwrap

SUBJECT_CHARACTERS = 72
_CONVENTIONAL = r"[a-z]+(?:\([^)]*\))?!?: "
_TYPES = {"fix": "fix", "build": "feat", "tidy": "refactor"}


def derived_from(task: str, kind: str, recent_subjects: list[str]) -> str:
    sentence = re.split(r"(?<=[a-z)`'\"]{2})[.!?]\s+(?=[A-Z])|\n", task.strip())[0].rstrip(". ")

    def is_usual(pattern: str) -> bool:
        return 2 * sum(bool(re.match(pattern, subject)) for subject in recent_subjects) > len(recent_subjects)

    # A first word with a capital or punctuation inside is a name, and stays as it is.
    if re.match(r"[A-Za-z][a-z]*(?: |$)", sentence):
        # One commit is too few to call a habit.
        is_lower = is_usual(_CONVENTIONAL) or (len(recent_subjects) > 2 and is_usual("[a-z]"))
        sentence = (sentence[0].lower() if is_lower else sentence[0].upper()) + sentence[1:]
    if is_usual(_CONVENTIONAL) and not re.match(_CONVENTIONAL, sentence):
        verb = {"fix": "fix", "add": "feat", "document": "docs"}.get(sentence.partition(" ")[0])
        sentence = f"{verb or _TYPES.get(kind, 'chore')}: {sentence}"
    subject = textwrap.shorten(sentence, SUBJECT_CHARACTERS, placeholder="…")
    return subject if len(subject) > 1 else sentence[:SUBJECT_CHARACTERS]
