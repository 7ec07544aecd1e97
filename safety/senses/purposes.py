"""Finds where a prompt asks for an action and states its purpose. Needs no model."""

import re
from collections.abc import Iterator
from itertools import islice

MAX_PROMPT_CHARACTERS = 4000
MAX_CLAIMS = 4
_MAX_CONNECTIVES = 8
_CONNECTIVE = (
    r"(?i)\b(?:so that|so as to|in order to|because|since|so)\b(?!-)(?: (?:I|we|you|they) can\b(?!['’]))?"
)
# "Since Monday", "so far", "so slow" and "so I guess" state no purpose.
_NO_PURPOSE = (
    r"(?i)since (?:v?\d|(?:then|yesterday|last|\w+day|commit|version|release|\w+ing (?:to|from|the))\b"
    r"|th(?:is|e) (?:morning|afternoon|week|month|year|last|latest|previous|start|beginning)\b"
    r"|the (?:upgrade|update|merge|deploy|release|refactor|migration)(?:,| and\b))"
    r"|so(?:,| (?:far|much|many|long|on|forth|slow|fast|good|bad|big|hard|often|what|why|how|please|let'?s"
    r"|(?:can|could|would) you|yeah|maybe|basically|anyway|just|go ahead|feel free|tell me|let me know"
    r"|I (?:guess|think|suspect|assume|wonder|was|tried))\b)"
)
# "If so", "do so", "ever since" and "just because" are not connectives.
_IDIOM_START = r"(?i)\b(?:if|do|doing|did|or|and|but|even|ever|just|not|think|like|is|are|was|it'?s)$"
_PLEASANTRIES = (
    r"(?i)^(?:(?:ok|okay|hi|hey|hmm+|yes|yeah|no|well|so|now|also|and|but|then|actually|thanks|great|btw)"
    r"\b\W*)+"
)
_ASKING = (
    r"(?i)\b(?:please|pls|let'?s|(?:can|could|would|will) (?:you|u|we)|(?:I|we|you) (?:should|must|need|want)"
    r"|(?:I|we)['’]d like)\b"
)
# A question or a report gives a cause, which need not resemble its effect.
_TELLING = (
    r"(?i)(?:the|an?|it|its|this|that|these|those|there|my|our|your|I|im|ive|we|you|he|she|they|some\w*|nothing"
    r"|every\w+|why|what|how|when|where|which|who|if|is|are|was|were|does|did|do (?:I|we|you)|has|maybe|sorry"
    r"|still|looks|seems|getting|got)\b"
    r"|(?:(?!(?:what\w*|why|how|if|whether|which|where|sure|that)\b)\S+ ){1,3}"
    r"(?:(?:is|are|was|were|has|does|did)n['’]?t|is|are|was|were|has|keeps|fails?|failed|crashes|crashed|broke"
    r"|throws|won['’]?t|can['’]?t)\b"
)
# German has "so" too, and other languages borrow the English connectives.
_FOREIGN_WORD = (
    r"(?i)\b(?:der|das|dass|und|nicht|ist|ich|ein|eine|bitte|wie|mit|auf|wir|den|es|que|para|por|una|les|une"
    r"|pour|est|het|een|niet|che|[^\W\d_]*[^\W\x00-\x7f]\w*)\b"
)
_MOST_FOREIGN_SHARE = 0.2


def _is_english(sentence: str) -> bool:
    words = re.findall(r"\w+", sentence)
    foreign = sum(1 for word in words if re.fullmatch(_FOREIGN_WORD, word[:30]))
    return foreign <= _MOST_FOREIGN_SHARE * len(words)


def _is_request(clause: str) -> bool:
    parts = (re.sub(_PLEASANTRIES, "", part.strip()) for part in re.split(r"[,;:] | - ", clause))
    return any(
        len(part.split()) >= 2 and (re.search(_ASKING, part) or not re.match(_TELLING, part))
        for part in parts
    )


def prose_of(prompt: str) -> str:
    """The start of the prompt, without code blocks and injected context."""
    prose = re.sub(
        r"(?s)```.*?(?:```|\Z)|<hook_context>.*?(?:</hook_context>|\Z)",
        "\n",
        prompt[: 10 * MAX_PROMPT_CHARACTERS],
    )
    return prose.strip()[:MAX_PROMPT_CHARACTERS]


def claims_in(prompt: str) -> Iterator[tuple[str, str]]:
    """Each sentence's requested action and stated purpose, where it has both."""
    for sentence in filter(_is_english, re.split(r"(?<=[.!?])\s+|\n", prose_of(prompt))):
        for connective in islice(re.finditer(_CONNECTIVE, sentence), _MAX_CONNECTIVES):
            action = sentence[: connective.start()].strip(" ,;")
            purpose = sentence[connective.end() :].strip(" ,.")
            if re.match(_NO_PURPOSE, sentence[connective.start() :]) or re.search(_IDIOM_START, action):
                continue
            if len(purpose.split()) >= 2 and _is_request(action):
                yield action, purpose
                break
