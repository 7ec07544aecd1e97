"""The labelled lines in an agent's reply. They work on every host, since a sandboxed agent cannot reach the home."""

import re
from dataclasses import dataclass

from mind.wording import shortened

MAX_TITLE_CHARACTERS = 100
_LABEL = re.compile(r"(?im)^[-*# ]*(title|unfinished|question|remember|loose end)\**:[* ]*")
_NOTHING = r"(?i)(?:no|none|nothing|n/a|false|-|no questions?|nothing(?: is)? left)?\.?"


@dataclass(frozen=True)
class Reply:
    # The reply without its labelled lines.
    prose: str
    # By label, what follows each use of it.
    lines: dict[str, list[str]]

    def says(self, label: str) -> str | None:
        """Its last word on that."""
        text = self.lines.get(label, [""])[-1]
        return None if re.fullmatch(_NOTHING, text) else text

    @property
    def title(self) -> str | None:
        return shortened(title.strip('`"*'), MAX_TITLE_CHARACTERS) if (title := self.says("title")) else None

    @property
    def question(self) -> str | None:
        """All of them, whole."""
        asked = [text for text in self.lines.get("question", ()) if not re.fullmatch(_NOTHING, text)]
        return "\n\n".join(dict.fromkeys(asked)) or None

    @property
    def as_message(self) -> str:
        """For the human to read. What it wants remembered or proposed has gone to memory and to review."""
        left, title = self.says("unfinished"), self.says("title")
        # With a full stop, as a list shows all of it on one line.
        parts = [
            title and f"{title}{'.' * (bool(self.prose) and title[-1] not in '.!?')}",
            self.prose,
            left and f"Still to do: {left}",
            self.question,
        ]
        return "\n\n".join(filter(None, parts))


def read_reply(text: str) -> Reply:
    """A question runs to the next label, what is unfinished to the end of its paragraph, and the rest for one line."""
    [first, *parts] = _LABEL.split(text)
    prose, lines = [first], dict[str, list[str]]()
    for label, after in zip(map(str.lower, parts[::2]), parts[1::2], strict=True):
        end = {"question": "\0", "unfinished": "\n\n"}.get(label, "\n")
        own, _, rest = after.partition(end)
        if (
            label == "question"
            and re.fullmatch(_NOTHING, (line := after.partition("\n"))[0].strip())
            and line[0]
        ):
            own, rest = line[0], line[2]
        lines.setdefault(label, []).append(own.strip())
        prose.append(rest)
    return Reply("\n\n".join(filter(None, map(str.strip, prose))), lines)
