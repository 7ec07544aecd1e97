"""Finds the comments and attributes that tell a tool to overlook a line, and takes new ones out of a commit."""

import re
from difflib import get_close_matches

from world.file_roles import is_program
from world.workspaces import commits

_DIRECTIVE = (
    r"no(?:qa|lint|sec|semgrep|sonar|cov|inspection)\w*|pragma: *no \w+|(?:ruff|flake8): *noqa|fmt: *(?:off|skip)"
    r"|[\w@-]+[-: ]+(?:ignore|disable|expect-error|nocheck|suppress|fixme)\b"
)
SILENCER = re.compile(
    rf"((?:#|//|/\*+|--) ?)({_DIRECTIVE})|#!?\[(?:allow|expect)\([^\]\n]*\)\]|@Suppress\w*\([^)\n]*\)"
    r"|@(?:typing\.)?no_type_check\b|#pragma +(?:warning|\w+ +diagnostic)[ (]+(?:disable|ignored).*",
    re.IGNORECASE,
)
# Longer lines are generated, and slow to compare.
_LONGEST_LINE = 1000


def without_new_silencers(project: str, base: str, commit: str) -> dict[str, str]:
    """The files that have some, as entries for `commits.with_files`. One that was moved or edited is not new."""
    old, new = (commits.files_in(project, one) for one in (base, commit))
    before, after = (_changed_texts(project, files, others) for files, others in ((old, new), (new, old)))
    earlier = [line.strip() for text in before.values() for line in text.split("\n") if _silences(line)]
    lines = {path: text.split("\n") for path, text in after.items()}
    unmatched = [(path, at) for path in lines for at, line in enumerate(lines[path]) if _silences(line)]
    for find in (
        lambda line: {line}.intersection(earlier),
        lambda line: get_close_matches(line, earlier, 1, 0.8),
    ):
        for path, at in list(unmatched):
            for match in find(lines[path][at].strip()):
                earlier.remove(match)
                unmatched.remove((path, at))
    for path, at in unmatched:
        # A comment keeps its length, which a tool may be measuring too.
        lines[path][at] = SILENCER.sub(lambda m: m[1] + "x" * len(m[2]) if m[1] else "", lines[path][at])
    return {
        path: commits.entry_for(project, "\n".join(lines[path]), mode=new[path].split()[0])
        for path in dict(unmatched)
    }


def _silences(line: str) -> bool:
    return len(line) <= _LONGEST_LINE and bool(SILENCER.search(line))


def _changed_texts(project: str, files: dict[str, str], others: dict[str, str]) -> dict[str, str]:
    changed = {
        path: entry
        for path, entry in files.items()
        if entry != others.get(path) and entry.startswith("100") and is_program(path)
    }
    return dict(zip(changed, commits.texts_of(project, list(changed.values())), strict=True))
