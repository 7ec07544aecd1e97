"""A pull request's body. Our parts stand between markers, and the rest is the template's and the team's."""

import re

from mind.wording import as_text
from storage.text import cut
from world.github.pulls import BODY_CHARACTERS
from world.workspaces import commits

ACCOUNT, CI, EVIDENCE = "account", "ci", "evidence"
CLOSING = "Made by an agent, with Intrusive Thoughts. A request by someone with write access sends it back."
_MARKER = "<!-- intrusive:"
_FOLDERS = (".github/", "", "docs/")
_DESCRIPTION = re.compile(r"(?im)^#{1,6} .*\b(?:summary|description|describe|what|changes?|overview)\b.*$")
# What a pull request has if it was opened before there were markers.
_UNMARKED = re.compile(
    r"(?s)### Evidence\s+```.*Made by an agent, with Intrusive Thoughts\.[^\n]*?sends it back\."
)


def template_in(project: str, commit: str) -> str:
    """The one that GitHub would offer, or the only one in a folder of templates. Empty if there is none."""
    files = {
        path: entry for path, entry in commits.files_in(project, commit).items() if entry.startswith("100")
    }
    for ending in (r"(?:\.\w+)?", r"/[^/]+"):
        for folder in _FOLDERS:
            pattern = re.compile(f"{re.escape(folder)}pull_request_template{ending}", re.IGNORECASE)
            if len(found := [path for path in files if pattern.fullmatch(path)]) == 1:
                return commits.text_of(project, files[found[0]]).strip()
    return ""


def from_template(template: str) -> str:
    """The template, with the place for the account at the end of the section that asks for a description."""
    template = cut(template, BODY_CHARACTERS // 2)
    visible = re.sub(r"(?ms)<!--.*?-->|^```.*?^```", lambda hidden: " " * len(hidden[0]), template)
    at = 0
    if heading := _DESCRIPTION.search(visible):
        following = re.compile(r"(?m)^#{1,6} ").search(visible, heading.end())
        at = following.start() if following else len(template)
    return "\n\n".join(filter(None, [template[:at].rstrip(), _marked(ACCOUNT, ""), template[at:]]))


def with_parts(body: str, parts: dict[str, str]) -> str:
    """Replaces each part by name, or appends it. If the whole is too long, only these parts are cut."""
    if _MARKER not in body:
        body = _UNMARKED.sub(lambda old: _marked(EVIDENCE, old[0]), body)
    for name in parts:
        body = _put(body, name, "")
    for number, (name, text) in enumerate(sorted(parts.items(), key=lambda part: len(part[1]))):
        text, room = text.replace(_MARKER, "<!-- "), (BODY_CHARACTERS - len(body)) // (len(parts) - number)
        if len(text) > room:
            # A cut may fall inside a code block, so what is left goes into a block of its own.
            fence = len(as_text(text)) - len(text)
            text = as_text(cut(text, room - fence)) if room > fence else ""
        body = _put(body, name, text)
    return body


def _put(body: str, name: str, text: str) -> str:
    start, end = (re.escape(marker) for marker in _marked(name, "").split("\n\n"))
    # If someone deleted the end marker, what follows the start is theirs.
    if found := re.search(rf"(?s){start}(?:(?!{start}).)*?{end}", body):
        return body[: found.start()] + _marked(name, text) + body[found.end() :]
    return f"{body}\n\n{_marked(name, text)}" if body else _marked(name, text)


def _marked(name: str, text: str) -> str:
    return f"{_MARKER}{name} -->\n{text}\n{_MARKER}/{name} -->"
