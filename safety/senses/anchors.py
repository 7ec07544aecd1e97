"""The reference phrases that the incongruity check measures a prompt against."""

from pathlib import Path
from typing import NamedTuple


class Example(NamedTuple):
    area: str
    action: str
    purpose: str

    @property
    def is_everyday(self) -> bool:
        return self.area.startswith("Everyday")


def read_examples() -> list[Example]:
    """The model-written pairs in means_and_ends.txt: "action | purpose" lines under "# Area" headings."""
    text = Path(__file__).with_name("means_and_ends.txt").read_text(encoding="utf-8")
    sections = [section.splitlines() for section in text.split("# ")[1:]]
    return [Example(area, *line.split(" | ")) for area, *lines in sections for line in lines]


# Purposes that go with almost any action.
GENERAL_PURPOSES = (
    "it works and does not break",
    "I can see what is happening and check it",
    "it is simpler and easier for us",
    "we can do it later, we have no time now",
    "people keep having a problem with it",
    "we can try it and use it again",
)

# Kinds of action, each with what it is usually for. The two seldom share a word.
MEANS_AND_ENDS = (
    (
        "cache, batch, index, compress, stream or optimise something",
        "it is slow, uses too much memory or costs too much",
    ),
    (
        "add retries, timeouts, locks, checks, transactions or error handling",
        "it fails, crashes, hangs or corrupts data",
    ),
    ("add logging, tracing, metrics or print output", "we can see what happens, debug it or get alerted"),
    (
        "rename, split, extract, move, simplify or reformat code",
        "it is easier to read, review, reuse and change",
    ),
    ("fix, mock, pin, skip or rerun tests, lint and types", "the build, the tests and CI pass"),
    (
        "commit, push, rebase, squash, tag, revert or open a pull request",
        "we can review, merge, release or ship it",
    ),
    (
        "validate, escape, hash, encrypt, restrict or rotate keys",
        "it is secure against attackers, leaks and misuse",
    ),
    (
        "upgrade, replace, remove or pin a dependency or version",
        "it is outdated, vulnerable, unsupported or incompatible",
    ),
    (
        "write docs, comments, examples, a summary or an explanation",
        "people understand it and know how to use it",
    ),
    (
        "change the layout, style, wording or controls of the interface",
        "users can see, find, read and use it easily",
    ),
    (
        "add a flag, setting, script, container or environment variable",
        "we can run, deploy or configure it somewhere else",
    ),
    (
        "back up, export, import, convert, migrate or store data",
        "the data is kept, can be restored, shared or opened",
    ),
    (
        "add a constraint, default, format or type to the data",
        "values are wrong, missing, duplicated or inconsistent",
    ),
    ("schedule, automate or remind", "it happens on time and I do not forget"),
    ("delete or clean up files and old code", "nobody uses it and it takes up space"),
)
