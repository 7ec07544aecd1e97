"""The labelled lines in an agent's reply. They work on every host, since a sandboxed agent cannot reach the home."""

import re
import shutil
from dataclasses import dataclass

from mind.wording import LIST_ITEMS, shortened

MAX_TITLE_CHARACTERS = 100
_LABEL = r"(?im)^[-*# ]*({})\**:[* ]*"
AUTHORS_LABELS, CHALLENGERS_LABELS = "title|unfinished|question|remember|loose end|same|faster", "fault"
_COMMAND_LABELS = ("same", "faster", "fault")
_FENCED = re.compile(r"(?ms)^```[^\n]*\n(.*?)^```")
_SHELL_START = r"[({!\[$\"']|\w+=|\S*/|(?:cd|for|if|while|time|export|set|source|\.) "
_SHELL_MARK = r" --?[a-zA-Z]|[|;&$<]|\w/\w|\w\.[a-z]{1,4}\b|\w="
_ENGLISH = r"(?i)(?:^| )(?:yes|about|the|is|are|was|now|than|as|on|from|to|of|with|faster|same)\b(?![./-]\w)"
_NOTHING = r"(?i)(?:no|none|nothing|n/a|false|-|no questions?|nothing(?: is)? left)?\.?"


@dataclass(frozen=True)
class Reply:
    # The reply without its labelled lines.
    prose: str
    # By label, what follows each use of it.
    lines: dict[str, list[str]]

    def says(self, label: str) -> str | None:
        """The last line with that label."""
        text = self.lines.get(label, [""])[-1]
        return None if re.fullmatch(_NOTHING, text) else text

    def all_under(self, label: str) -> list[str]:
        return [text for text in self.lines.get(label, ()) if not re.fullmatch(_NOTHING, text)]

    def commands(self, label: str) -> list[str]:
        """One in backticks may be followed by a remark."""
        quoted = (
            re.fullmatch(r"(`+)(.+?)\1(?:[.,;:]?|[.,;:]?\s.*)", text) or text
            for text in self.all_under(label)
        )
        bare = (found if isinstance(found, str) else found[2] for found in quoted)
        return [*dict.fromkeys(command.strip().replace("\0", "") for command in bare)]

    @property
    def title(self) -> str | None:
        # The stars that opened it went with the label.
        title = re.sub(r"^([^*]+)\*+$", r"\1", self.says("title") or "")
        # Only marks around all of it go, as it may start or end with a name in backticks.
        while wrapped := re.fullmatch(r"""([`"])\1*((?:(?!\1).)+)\1+""", title):
            title = wrapped[2]
        return shortened(title, MAX_TITLE_CHARACTERS) or None

    @property
    def question(self) -> str | None:
        """Every question in the reply, joined."""
        return "\n\n".join(dict.fromkeys(self.all_under("question"))) or None

    @property
    def as_message(self) -> str:
        """The reply for the human to read, without its `Remember:` and `Loose end:` lines."""
        left, title = self.says("unfinished"), self.says("title")
        # With a full stop, as a list shows all of it on one line.
        if title and self.prose and title[-1] not in ".!?":
            title += "."
        parts = [
            title,
            self.prose,
            left and f"Still to do: {left}",
            self.question,
        ]
        return "\n\n".join(filter(None, parts))


def read_reply(text: str, known: str = AUTHORS_LABELS) -> Reply:
    """A question runs to the next label, and what is unfinished to the end of its paragraph.

    The rest take one line, or each item of a list below them. A command may be in a code block instead.
    """
    labels = _labels_in(text, re.compile(_LABEL.format(known)))
    ends = [*(found.start() for found in labels), len(text)]
    prose, lines = [text[: ends[0]]], dict[str, list[str]]()
    for found, until in zip(labels, ends[1:], strict=True):
        label, after = found[1].lower(), text[found.end() : until]
        end = {"question": "\0", "unfinished": "\n\n"}.get(label, "\n")
        own, _, rest = after.partition(end)
        if (
            label == "question"
            and re.fullmatch(_NOTHING, (line := after.partition("\n"))[0].strip())
            and line[0]
        ):
            own, rest = line[0], line[2]
        items = [own]
        if end == "\n" and not own.strip() and (listed := re.match(LIST_ITEMS, rest)):
            items, rest = re.findall(r"[-*] (.*)", listed[0]), rest[listed.end() :]
        elif label in _COMMAND_LABELS and not own.strip() and (fence := _FENCED.match(rest := rest.lstrip())):
            items, rest = [fence[1]], rest[fence.end() :]
        lines.setdefault(label, []).extend(map(str.strip, items))
        prose.append(rest)
    return Reply("\n\n".join(filter(None, map(str.strip, prose))), lines)


def _labels_in(text: str, label: re.Pattern[str]) -> list[re.Match[str]]:
    """The labels outside quoted code, such as a `title:` in YAML. A fence with only labelled lines is not code."""

    def blanked(fence: re.Match[str]) -> str:
        is_code = not all(label.match(line) for line in fence[1].splitlines() if line.strip())
        return "`" * len(fence[0]) if is_code else fence[0]

    return [
        found
        for found in label.finditer(_FENCED.sub(blanked, text))
        if found[1].lower() not in _COMMAND_LABELS
        or not _is_a_remark(text[found.end() :].partition("\n")[0].strip())
    ]


def _is_a_remark(text: str) -> bool:
    """Whether what follows a command's label is words, as in `Faster: about 3x`."""
    if text.startswith("`") or re.fullmatch(_NOTHING, text):
        return False
    first, unquoted = text.split()[0], re.sub(r"""'[^']*'|"[^"]*\"""", "", text)
    signs = [
        re.match(_SHELL_START, text) or shutil.which(first),
        re.search(_SHELL_MARK, text),
        not re.search(_ENGLISH, unquoted),
    ]
    return bool(re.match(r"[~\d]\d*\W*[\dx× ]", text)) or sum(map(bool, signs)) < 2
