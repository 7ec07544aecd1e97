"""What a text filter leaves of a secret. A filter that is not understood leaves all of it."""

import re
from collections.abc import Callable
from contextlib import suppress

from safety.effects.secrets.contents import Line, Lines, is_secret_name
from safety.effects.secrets.ledger import STAND_IN, Carried
from safety.parse.options import Options

SEARCH_OPTIONS = (
    "-e= -f= -A= -B= -C= -m= -g= -t= --regexp= --file= --include= --exclude= --exclude-dir= --glob= --type= "
    "--max-count= --context= --after-context= --before-context="
)
SECRET_WORDS = r"(?i)key|token|secret|passw|cred|sk[_-]|akia|gh[pos]_|xox|bearer|webhook"
# Up to this many characters tell one key from another, and give nothing away.
HARMLESS_CHARACTERS = 12
_LONGEST_LINE = 400
_CLASSES = {
    "space": r"\s",
    "blank": r" \t",
    "alpha": "a-zA-Z",
    "alnum": "a-zA-Z0-9",
    "upper": "A-Z",
    "digit": r"\d",
}
_JQ_SUMMARY = (
    r"(?:keys(?:_unsorted)?(?:\[\])?|length|type|empty|paths|has\([^()]*\)"
    r"|map_values\((?:keys|length|type|\"[^\"\\]*\")\))"
)
_PUBLIC_FIELDS = (
    r"\.(?:metadata(?:\.\w+)?|name|key|type|kind|id|expir\w+|Name|ARN|Expiration|\w+Date|Version\w*)\W*$"
)

# None stands for text that holds no secret any more.
Filter = Callable[[Carried, list[str]], Carried | None]


class _UnclearError(Exception):
    """The filter is not understood."""


def filtered(program: str, args: list[str], secret: Carried) -> Carried | None:
    with suppress(_UnclearError, re.error, ValueError, IndexError, OverflowError):
        return FILTERS[program](secret, args) if program in FILTERS else _scrambled(secret)
    return _scrambled(secret)


def _scrambled(secret: Carried) -> Carried | None:
    if not secret.is_live:
        return None
    return secret._replace(name=secret.label, lines=(), is_value=False, is_listing=False)


def _with(secret: Carried, lines: list[Line]) -> Carried | None:
    return secret._replace(lines=tuple(lines), is_value=False) if any(line.values for line in lines) else None


def _lines(secret: Carried) -> Lines:
    if not secret.lines:
        raise _UnclearError
    return secret.lines


def _rewritten(secret: Carried, change: Callable[[str], str]) -> Carried | None:
    """A secret of unknown shape is tried as a setting, since whoever cuts it at `=` knows it to be one."""
    lines = []
    for line in secret.lines or (Line(0, f"NAME={STAND_IN}", (STAND_IN,)), Line(0, f"NAME: {STAND_IN}")):
        if line.values and len(line.text) > _LONGEST_LINE:
            raise _UnclearError
        text = change(line.text) if line.values else line.text
        lines.append(Line(line.number, text, tuple(value for value in line.values if _shows(text, value))))
    left = _with(secret, lines)
    return left if secret.lines else left and secret


def _shows(text: str, value: str) -> bool:
    size = min(len(value), HARMLESS_CHARACTERS + 1)
    return any(value[start : start + size] in text for start in range(len(value) - size + 1))


def _regex(pattern: str, *, extended: bool, ignore_case: bool = False) -> re.Pattern[str]:
    pattern = re.sub(r"\[:(\w+):\]", lambda name: _CLASSES.get(name[1], r"\S"), pattern)
    if not extended:
        pattern = re.sub(r"\\?[|(){}+?]", lambda sign: sign[0][1:] or f"\\{sign[0]}", pattern)
    pattern = re.sub(r"\\[<>]", r"\\b", pattern).replace(r"\K", "")
    # Python backtracks, so a pattern that repeats much could take minutes.
    repeats = max(len(re.findall(r"[*+{]", choice)) for choice in pattern.split("|"))
    is_nested = re.search(r"\)[*+{]|\[\[|--|&&|~~|\|\|", pattern) or pattern.count("?") > 8
    if repeats > 2 + pattern.startswith("^") or is_nested or len(pattern) > 300 or not pattern.isascii():
        raise _UnclearError
    if "(" in pattern and len(re.findall(r"[*+{]", pattern)) > 3:
        raise _UnclearError
    return re.compile(pattern, re.IGNORECASE if ignore_case else 0)


def _search(secret: Carried, args: list[str], *, extended: bool) -> Carried | None:
    options = Options(args, SEARCH_OPTIONS)
    patterns = options.values("-e", "--regexp") or options.operands[:1]
    if options.has("-l", "-L", "-q", "-c", "--files", "--files-with-matches", "--quiet", "--count"):
        return None
    if options.has("-f", "--file", "-z"):
        raise _UnclearError
    literal, inverts = options.has("-F", "--fixed-strings"), options.has("-v", "--invert-match")
    regex = _regex(
        "|".join(map(re.escape, patterns) if literal else patterns)
        if extended or literal or options.has("-E", "-P")
        else r"\|".join(patterns),
        extended=extended or literal or options.has("-E", "-P", "--extended-regexp"),
        ignore_case=options.has("-i", "-S", "--ignore-case"),
    )
    if secret.is_listing and not inverts and re.search(SECRET_WORDS, "".join(patterns)):
        name = re.sub(r"\W", "", patterns[0].split("|")[0]) or "KEY"
        if "_" not in name.strip("_") or is_secret_name(name):
            secret = secret._replace(lines=(*secret.lines, Line(0, f"{name}={STAND_IN}", (STAND_IN,))))
    if options.has("-o", "--only-matching"):
        return _rewritten(secret, lambda text: " ".join(match[0] for match in regex.finditer(text)))
    if (
        not secret.lines
        and not inverts
        and re.fullmatch(r"[\s^]*(?:name|kind|type|namespace):?\s*", patterns[0])
    ):
        return None
    lines = _lines(secret)
    around = options.value("-C", "--context") or "".join(
        name[1] for name in options.given if name[1:].isdigit()
    )
    before = int(options.value("-B", "--before-context") or around or 0)
    after = int(options.value("-A", "--after-context") or around or 0)

    def is_match(line: Line) -> bool:
        if len(line.text) > _LONGEST_LINE and re.search(r"[*+{]", regex.pattern):
            return True
        return bool(regex.search(line.text)) != inverts

    if before + after > 100:
        raise _UnclearError
    kept = [
        line
        for index, line in enumerate(lines)
        if line.values and any(map(is_match, lines[max(0, index - after) : index + before + 1]))
    ]
    # The harmless lines are dropped, so a later `head` takes the secret ones to come first.
    return _with(secret, kept)


def between(secret: Carried, first: int, last: int | None) -> Carried | None:
    """Lines are counted from 1."""
    return _with(secret, list(secret.lines[max(0, first - 1) : last])) if secret.lines else secret


def _count(args: list[str]) -> tuple[Options, str]:
    options = Options([re.sub(r"^-(?=\d)", "-n", word) for word in args], "-n= -c= --lines= --bytes=")
    return options, options.value("-n", "--lines") or "10"


def _head(secret: Carried, args: list[str]) -> Carried | None:
    options, count = _count(args)
    if size := options.value("-c", "--bytes"):
        return None if 0 <= int(size) <= HARMLESS_CHARACTERS else _first_bytes(secret, int(size))
    return secret if secret.is_listing else between(secret, 1, int(count))


def _first_bytes(secret: Carried, size: int) -> Carried | None:
    text = "\n".join(line.text for line in _lines(secret))[:size]
    shown = any(_shows(text, value) for line in secret.lines for value in line.values)
    return secret if shown or secret.is_listing else None


def _tail(secret: Carried, args: list[str]) -> Carried | None:
    options, count = _count(args)
    if size := options.value("-c", "--bytes"):
        return None if size.isdigit() and int(size) <= HARMLESS_CHARACTERS else secret
    if secret.is_listing or not secret.path:
        return secret
    return between(secret, int(count) if count[0] == "+" else len(secret.lines) - abs(int(count)), None)


def _cut(secret: Carried, args: list[str]) -> Carried | None:
    options = Options(args, "-d= -f= -c= -b= --delimiter= --fields= --characters=")
    fields, delimiter = options.value("-f", "--fields"), options.value("-d", "--delimiter") or "\t"
    if options.has("--complement"):
        raise _UnclearError
    ranges = [
        part.partition("-") for part in (fields or options.value("-c", "-b", "--characters")).split(",")
    ]
    spans = [slice(int(a or 1) - 1, int(b) if b else None if dash else int(a)) for a, dash, b in ranges[:20]]

    def cut(text: str) -> str:
        if not fields:
            return "".join(text[span] for span in spans)
        parts = text.split(delimiter)
        return delimiter.join(part for span in spans for part in parts[span]) if parts[1:] else text

    return _rewritten(secret, cut)


def _sed(secret: Carried, args: list[str]) -> Carried | None:
    options = Options(args, "-e= --expression=")
    script = ";".join(options.values("-e", "--expression") or options.operands[:1])[:1000]
    extended, is_quiet = options.has("-E", "-r"), options.has("-n")
    if is_quiet and (span := re.fullmatch(r"(\d+)(?:,(\d+|\$))?p", script)) and not secret.is_listing:
        return between(secret, int(span[1]), None if span[2] == "$" else int(span[2] or span[1]))
    if (chosen := re.fullmatch(r"/([^/]*)/([pd])", script)) and is_quiet == (chosen[2] == "p"):
        return _search(secret, [*["-v"] * (not is_quiet), "-e", chosen[1]], extended=extended)
    left: Carried | None = secret
    while script and left:
        step = re.match(r"s([/|#,])((?:\\.|(?!\1)[^\\])*)\1((?:\\.|(?!\1)[^\\])*)\1([gpiI]*)[;\s]*", script)
        if not step:
            raise _UnclearError
        left, script = _substituted(left, step, extended, is_quiet), script[step.end() :]
    return left


def _substituted(secret: Carried, step: re.Match[str], extended: bool, is_quiet: bool) -> Carried | None:
    regex = _regex(step[2], extended=extended, ignore_case="i" in step[4].lower())
    replacement = re.sub(r"(?<!\\)&", r"\\g<0>", step[3])

    def substitute(text: str) -> str:
        changed, count = regex.subn(replacement, text, count=0 if "g" in step[4] else 1)
        return "" if is_quiet and not count else changed[:_LONGEST_LINE]

    return _rewritten(secret, substitute)


def _awk(secret: Carried, args: list[str]) -> Carried | None:
    options = Options(args, "-F= -v=")
    code = re.fullmatch(
        r"\s*(?:(!?)/([^/]*)/|NF)?\s*(?:\{\s*print\b([^;{}]*);?\s*\})?\s*", options.verb[:300]
    )
    if not code:
        raise _UnclearError
    left = _search(secret, [*["-v"] * len(code[1]), "-e", code[2]], extended=True) if code[2] else secret
    printed = re.sub(r'"[^"]*"|length\([^()]*\)|\$\d+ *(?=[=!]=|\?)', "", code[3] or "$0")
    if not left or "$0" in printed or re.search(r"[a-zA-Z]", printed) or not printed.strip():
        return left
    numbers = [int(number) for number in re.findall(r"\$(\d+)", printed)]
    separator = options.value("-F") or None
    return _rewritten(left, lambda text: " ".join("".join(text.split(separator)[n - 1 : n]) for n in numbers))


def _query(secret: Carried, args: list[str]) -> Carried | None:
    operands = Options(args, "--indent= -o=").operands
    query = (operands[operands[0] in ("e", "eval") :] or ["."])[0].strip()[:300]
    if "," not in query and re.search(rf"(?:^|\|)\s*{_JQ_SUMMARY}\s*$", query):
        return None
    steps = re.findall(r'\.(?:"([^"]*)"|([\w-]+))|\["([^"]*)"\]', query)
    if not steps or not re.fullmatch(
        r'(?:\.?(?:"[^"]*"|[\w-]++|\[(?:\d*|"[^"]*")\])\??|\s*\|\s*(?=\.)|\.)++', query
    ):
        raise _UnclearError
    if not secret.lines or secret.is_listing:
        return None if re.search(_PUBLIC_FIELDS, query) else _scrambled(secret)
    return _scrambled(secret) if _holds_secret("".join(steps[-1]), secret.lines) else None


def _holds_secret(key: str, lines: Lines) -> bool:
    """Whether a secret stands under a key of that name, in JSON or by its indentation."""
    import json

    values = [value for line in lines for value in line.values]
    under: list[str] = []

    def note(pairs: list[tuple[str, object]]) -> dict[str, object]:
        under.extend(str(value) for name, value in pairs if name == key)
        return dict(pairs)

    with suppress(ValueError, RecursionError):
        json.loads("\n".join(line.text for line in lines), object_pairs_hook=note)
        return any(_shows(text, value) for text in under for value in values)
    depth = None
    for line in lines:
        indentation = len(line.text) - len(line.text.lstrip(" -"))
        if depth is not None and line.text.strip() and indentation <= depth:
            depth = None
        if depth is None and key in line.text:
            depth = indentation
        if depth is not None and line.values:
            return True
    return False


FILTERS: dict[str, Filter] = {
    "grep": lambda secret, args: _search(secret, args, extended=False),
    "fgrep": lambda secret, args: _search(secret, ["-F", *args], extended=False),
    **dict.fromkeys(["egrep", "rg", "ag", "ack"], lambda secret, args: _search(secret, args, extended=True)),
    **dict.fromkeys(["awk", "gawk", "mawk", "nawk"], _awk),
    **dict.fromkeys(["jq", "yq"], _query),
    **dict.fromkeys(
        ["sort", "uniq"],
        lambda secret, _: _with(secret, [n for n in secret.lines if n.values]) if secret.lines else secret,
    ),
    **dict.fromkeys(
        ["wc", "sha256sum", "sha1sum", "shasum", "md5sum", "md5", "cmp"], lambda _secret, _args: None
    ),
    "head": _head,
    "tail": _tail,
    "cut": _cut,
    "sed": _sed,
}
