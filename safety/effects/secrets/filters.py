"""Whether a secret can get through a text filter. It does, unless the filter is one of the usual ways to hide it."""

import re

from safety.effects.programs.readers import SEARCH_OPTIONS
from safety.effects.shell.ledger import Carried
from safety.parse.options import Options
from storage.secrets.names import is_secret_name

SEARCHES = ("grep", "egrep", "fgrep", "rg", "ag", "ack")
SECRET_WORDS = r"(?i)key|token|secret|passw|cred|sk[_-]|akia|gh[pos]_|xox|bearer|webhook"
SUMMARIES = ("wc", "sha256sum", "sha1sum", "shasum", "md5sum", "md5", "cmp")

# A number of characters that gives nothing away.
_FEW = r"(?:\d|1[0-2])"
_PUBLIC_FIELD = (
    r"(?i:metadata(?:\.\w+)?|name|type|kind|id|command|args|host|port|version\w*|expir\w+|arn|\w+Date)"
)
# Each is sought in the arguments. These show nothing, or too little of any value.
_HIDE_ALL = {
    "cut": rf"-[cb] ?1?-{_FEW}\b",
    **dict.fromkeys(["head", "tail"], rf"-c ?{_FEW}\b"),
    **dict.fromkeys(
        ["jq", "yq"],
        rf"^[^,]*(?:\b(?:keys\w*|length|type|empty|has\(.*\))|\.{_PUBLIC_FIELD})(?:\[\])?(?: |$)",
    ),
}
# These show only the names in lines such as NAME=value.
_HIDE_VALUES = {
    "cut": r"-d ?= -f ?1(?: |$)|-f ?1 -d ?=",
    "sed": r"(?:^| )s(.)=\.[*+]\$?\1[^&\\]*\1",
    "awk": r"-F ?= [^$]*\$1\b[^$]*$",
    **dict.fromkeys(SEARCHES, r"-\w*o\w* (?:-\w+ )?\^(?:\[(?:\^=|[\w-]+)\]|\\w)\\?[*+]=?(?: |$)"),
}
_FIRST_LINES = {"head": r"(?:^| )-n? ?(\d{1,9})\b", "sed": r"^-n \d+,(\d{1,9})p(?: |$)"}


def gets_through(program: str, args: list[str], secret: Carried) -> bool:
    line, held = " ".join(args)[:1000], [line for line in secret.lines if line.values]
    if program in SUMMARIES or (program in _HIDE_ALL and re.search(_HIDE_ALL[program], line)):
        return False
    if program in _HIDE_VALUES and re.search(_HIDE_VALUES[program], line):
        return not all("=" in entry.text.partition(entry.values[0])[0] for entry in held)
    if program in _FIRST_LINES and secret.path and (count := re.search(_FIRST_LINES[program], line)):
        return is_among_lines(secret, 1, int(count[1]))
    return program not in SEARCHES or _may_be_found(Options(args, SEARCH_OPTIONS), secret)


def is_among_lines(secret: Carried, first: int, last: float) -> bool:
    return not secret.lines or any(line.values and first <= line.number <= last for line in secret.lines)


def seeks_secret(options: Options) -> bool:
    return bool(re.search(SECRET_WORDS, _pattern(options)))


def _pattern(options: Options) -> str:
    return "|".join(options.values("-e", "--regexp") or options.operands[:1])[:1000]


def _may_be_found(options: Options, secret: Carried) -> bool:
    """By whether the pattern's plain words stand in a line with the secret. No pattern is ever run."""
    if options.has("-l", "-L", "-q", "-c", "--files", "--files-with-matches", "--quiet", "--count"):
        return False
    if options.has("-v", "--invert-match", "-f", "--file") or not secret.lines:
        return secret.is_live
    literal = re.sub(r"\\\w|\[[^\]]*\]|\w?[*?]|\{[^}]*\}", " ", _pattern(options).lower())
    choices = [re.findall(r"\w+", choice) for choice in literal.split("|")]
    if secret.is_listing and any(
        is_secret_name(word) or re.fullmatch(SECRET_WORDS, word) for words in choices for word in words
    ):
        return True
    has_context = any(re.fullmatch(r"-[ABC\d]|--\w*-?context", name) for name in options.given)
    lines = [line.text.lower() for line in secret.lines if line.values or has_context]
    return secret.is_live and any(all(word in line for word in words) for words in choices for line in lines)
