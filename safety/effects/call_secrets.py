"""What is secret in a tool call, as it is written and as its programs would get it."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

from safety.effects import Effect, Query, Request, Run
from safety.effects.calls import ToolCall, follow
from safety.effects.shell.interpreter import Shell
from safety.parse.marks import without_marks
from storage.secrets.masking import Secrets

MAX_STORED_CHARACTERS = 2000
_MOST_MASKED = 20_000
_LEFT_OUT = "\n[… the middle was too long to keep …]\n"
# Of the call's start, of its end, and of its commands once they are expanded.
_MOST_READ = 100_000
_LONGEST_WORD = 4000


def secrets_of(call: ToolCall, effects: Iterable[Effect]) -> Secrets:
    """The effects show what reached a program through a variable, a function, a pipe or a script."""
    subject, lines, size = call.subject, dict[str, None](), 0
    for line in (line for source in (_settings(call.arguments), _lines(effects)) for line in source):
        if line not in lines and line != subject:
            lines[line], size = None, size + len(line)
        if size > _MOST_READ:
            break
    end = subject[max(_MOST_READ, len(subject) - _MOST_READ) :]
    return Secrets(*filter(None, (subject[:_MOST_READ], end, without_marks("\n".join(lines)))))


def followed(call: ToolCall) -> list[Effect]:
    """As far as it can be."""
    shell = Shell(call.cwd, call.environment)
    with suppress(Exception):
        follow(call, shell)
    return shell.trace.effects


def masked_subject(call: ToolCall, secrets: Secrets) -> str:
    """Of a long one, both ends are kept, since what is dangerous often comes last."""
    text = secrets.mask(subject := call.subject, _MOST_MASKED)
    if len(subject) > _MOST_MASKED or len(text) == _MOST_MASKED:
        return f"{text[: MAX_STORED_CHARACTERS - 1]}…"
    if len(text) <= MAX_STORED_CHARACTERS:
        return text
    end = _LEFT_OUT + text[-MAX_STORED_CHARACTERS // 2 :]
    return text[: MAX_STORED_CHARACTERS - len(end)] + end


def _settings(arguments: object, depth: int = 0) -> Iterator[str]:
    """A tool may take a password or a token as an argument of its own."""
    for name, value in arguments.items() if isinstance(arguments, Mapping) else ():
        if isinstance(value, Mapping) and depth < 3:
            yield from _settings(value, depth + 1)
        elif isinstance(value, str) and len(value) < _LONGEST_WORD and " " not in value:
            yield _quoted(f"{name}={value}")


def _lines(effects: Iterable[Effect]) -> Iterator[str]:
    environment: Mapping[str, str] = {}
    for effect in effects:
        if isinstance(effect, Run):
            command = command_line(effect.origin.argv)
            yield (
                f"{command} <<< {_quoted(effect.stdin[:500].partition(chr(10))[0])}"
                if effect.stdin
                else command
            )
            if effect.environment != environment:
                environment = effect.environment
                yield from (_quoted(f"{name}={value}") for name, value in environment.items())
        elif isinstance(effect, Request):
            yield effect.url[:_LONGEST_WORD]
        elif isinstance(effect, Query):
            yield effect.text[:_LONGEST_WORD]


def command_line(argv: Iterable[str]) -> str:
    return " ".join(map(_quoted, argv))


def _quoted(word: str) -> str:
    """Only its value, if it has one, as people write it."""
    word = word[:_LONGEST_WORD]
    if not re.search(r"""[\s"'\\$`&;|<>()]""", word):
        return word
    name = found[0] if (found := re.match(r"[\w-]+=|-[pP](?=.)", word)) else ""
    return name + "'" + word.removeprefix(name).replace("'", "'\\''") + "'"
