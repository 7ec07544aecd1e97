"""Finds where a prompt states a purpose. Needs no model."""

import re
from collections.abc import Iterator

MAX_PROMPT_CHARACTERS = 4000
MAX_CLAIMS = 4
_CONNECTIVE = r"(?i)\b(?:so that|so as to|in order to|because|since|so)\b(?: (?:I|we|you|they) can\b)?"
# "Since Monday", "so far" and "so slow" state no purpose.
_NO_PURPOSE = (
    r"(?i)since (?:\d|v\d|then\b|yesterday|last |this |\w+day\b|the (?:last|latest|previous|start|beginning)\b)"
    r"|so (?:far|much|many|long|on|forth|slow|fast|good|bad|big|hard|often|what|why|how|please|let's|can you)\b"
)


def claims_in(prompt: str) -> Iterator[tuple[str, str]]:
    """Each sentence's action and stated purpose, where it has both."""
    prose = re.sub(
        r"(?s)```.*?(?:```|\Z)|<hook_context>.*?(?:</hook_context>|\Z)",
        "\n",
        prompt[: 10 * MAX_PROMPT_CHARACTERS],
    )
    for sentence in re.split(r"(?<=[.!?])\s+|\n", prose.strip()[:MAX_PROMPT_CHARACTERS]):
        for connective in re.finditer(_CONNECTIVE, sentence):
            action, purpose = (
                sentence[: connective.start()].strip(" ,;"),
                sentence[connective.end() :].strip(" ,."),
            )
            is_purpose = not re.match(_NO_PURPOSE, sentence[connective.start() :])
            if is_purpose and len(action.split()) >= 2 and len(purpose.split()) >= 2:
                yield action, purpose
                break
