"""A commit's subject for work that the agent gave no title, in the style of the project's own."""

import re
import textwrap

from mind.wording import shortened

SUBJECT_CHARACTERS = 72
_CONVENTIONAL = r"[a-z]+(?:\([^)]*\))?!?: "
_TYPES = {"fix": "fix", "build": "feat", "tidy": "refactor"}
_SENTENCE_END = r"(?<=[a-z0-9)`'\"]{2})[.!?]\s+(?=[A-Z])|\n"
# The verbs that an account of a change starts with, by their type in Conventional Commits.
_VERBS = {
    "fix": "fix correct repair prevent guard handle resolve stop avoid",
    "feat": "add implement introduce support create allow",
    "docs": "document explain describe clarify",
    "refactor": "refactor simplify extract rename move split remove delete drop tidy clean rewrite",
    "test": "test cover",
    "": "update change replace make write use improve upgrade bump convert switch",
}
_TYPE_OF = {verb: kind for kind, verbs in _VERBS.items() for verb in verbs.split()}
_PAST = {
    "made": "make",
    "wrote": "write",
    "rewrote": "rewrite",
    "stopped": "stop",
    "dropped": "drop",
    "split": "split",
}
_PAST |= {re.sub("e?$", "", re.sub("y$", "i", verb)) + "ed": verb for verb in _TYPE_OF}


def action_in(account: str) -> str:
    """The first sentence that says what was done, as an order: "I fixed the parser" gives "Fix the parser"."""
    sentences = [sentence.strip("-*# .:") for sentence in re.split(_SENTENCE_END, account)]
    for sentence in sentences:
        word, _, rest = re.sub(r"^(?:I|We)(?:['’]ve| have)?(?: also)? ", "", sentence).partition(" ")
        if rest and (verb := _PAST.get(word.lower())):
            return f"{verb.capitalize()} {rest}"
    # One such as "Done" names nothing.
    return next((sentence for sentence in sentences if len(sentence.split()) > 3), "")


def of_question(question: str) -> str:
    """A question with no change is no commit, so it is named in its own words."""
    return shortened(question.strip().partition("\n")[0], SUBJECT_CHARACTERS)


def derived_from(task: str, kind: str, recent_subjects: list[str]) -> str:
    sentence = re.split(_SENTENCE_END, task.strip())[0].rstrip(". ")

    def is_usual(pattern: str) -> bool:
        return 2 * sum(bool(re.match(pattern, subject)) for subject in recent_subjects) > len(recent_subjects)

    # A first word with a capital or punctuation inside is a name, and stays as it is.
    if re.match(r"[A-Za-z][a-z]*(?: |$)", sentence):
        # One commit is too few to call a habit.
        is_lower = is_usual(_CONVENTIONAL) or (len(recent_subjects) > 2 and is_usual("[a-z]"))
        sentence = (sentence[0].lower() if is_lower else sentence[0].upper()) + sentence[1:]
    if is_usual(_CONVENTIONAL) and not re.match(_CONVENTIONAL, sentence):
        is_a_test = re.match(r"(?:add|write)(?: \S+){0,3}? tests?\b", sentence)
        by_verb = "test" if is_a_test else _TYPE_OF.get(sentence.partition(" ")[0])
        sentence = f"{by_verb or _TYPES.get(kind, 'chore')}: {sentence}"
    subject = textwrap.shorten(sentence, SUBJECT_CHARACTERS, placeholder="…")
    # A cut must not leave a name in backticks open.
    if subject.count("`") % 2 and subject.endswith("…"):
        subject = f"{subject.rpartition('`')[0].rstrip()}…"
    return subject if len(subject) > 1 else sentence[:SUBJECT_CHARACTERS]
