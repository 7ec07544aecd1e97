"""Takes the credentials out of a settings file that is about to leave the home."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tomlkit

from storage.files import parse_toml, read_text
from storage.secrets.masking import MASK, mask_secrets
from storage.secrets.names import sense_of

# A shorter one could be an ordinary word, which must not be struck from the records.
SHORTEST_DISTINCTIVE = 12
_RANDOM = r"(?=[\w-]*\d)(?=[\w-]*[A-Za-z])[\w-]*(?:[A-Za-z0-9]{16}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3})[\w-]*"
_ADDRESS = re.compile(r"""(\b[a-z][a-z+]*://)(?:([^\s/"']*)@)?([^\s/?"']+)([^\s"']*)""", re.IGNORECASE)
_STRING_OR_COMMENT = re.compile(
    r'''"""(?:\\.|[^\\])*?"{3,5}|\'\'\'.*?'{3,5}|"(?:\\.|[^"\\])*"|'[^']*'|#[^\n]*''', re.S
)


def _masked_by_name(found: re.Match[str]) -> str:
    """Even after a doubtful name: a settings file has no prose or code to keep readable."""
    return f"{found[1]}{MASK}" if sense_of(found[1]) else found[0]


class Redactor:
    """Remembers the credentials that it has met, so that they can be struck from other text too."""

    def __init__(self, known: list[str]) -> None:
        self._known = {secret for secret in known if len(secret) >= SHORTEST_DISTINCTIVE}

    @property
    def known(self) -> list[str]:
        """Longest first, as one may be part of another."""
        return sorted(self._known, key=len, reverse=True)

    def strike(self, text: str) -> str:
        for secret in self.known:
            text = text.replace(secret, MASK)
        return text

    def settings_file(self, path: Path) -> tuple[str, list[str]]:
        """The text with its layout and comments kept, and the keys that lost something."""
        text = read_text(path)
        parse_toml(text, path)
        document = tomlkit.parse(text)
        keys = list(dict.fromkeys(self._redact(document, "")))
        with_comments = tomlkit.dumps(document)
        text = _STRING_OR_COMMENT.sub(
            lambda found: self._text(found[0]) if found[0].startswith("#") else found[0], with_comments
        )
        return text, [*keys, "a comment"] if text != with_comments else keys

    def _redact(self, holder: Any, name: str) -> Iterator[str]:
        is_table = isinstance(holder, dict)
        for place, value in list(holder.items() if is_table else enumerate(holder)):
            key = f"{name}.{place}".lstrip(".") if is_table else name
            if isinstance(value, dict | list):
                yield from self._redact(value, key)
            elif isinstance(value, str):
                is_argument = not is_table and place > 0 and key.lower().endswith("command")
                kept = self._argument(holder, place) if is_argument else self._text(str(value))
                if kept != value:
                    holder[place] = kept
                    yield key

    def _argument(self, command: list[str], place: int) -> str:
        """Whether it is a credential may depend on the program, and on the option before it."""
        argument, before = str(command[place]), str(command[place - 1])
        option = f"{before} " if re.fullmatch(r"--?[\w-]+", before) else ""
        is_named = sense_of(option) and not argument.startswith(("-", "/", "~", "./", "$"))
        if is_named or re.fullmatch(_RANDOM, argument):
            self._learn(argument, MASK)
            return MASK
        context = f"{Path(command[0]).name} {option}"
        return self._text(context + argument).removeprefix(context)

    def _text(self, text: str) -> str:
        kept = _ADDRESS.sub(self._address, text)
        masked = re.sub(r"(?<![\w-])(\w+-[\w-]+: ?)(?!\$)[^\s\"']+", _masked_by_name, mask_secrets(kept))
        # A pattern such as `--token *` in a guard rule hides nothing, and must keep its meaning.
        if re.findall(r"\w", masked.replace(MASK, "")) == re.findall(r"\w", kept.replace(MASK, "")):
            return self.strike(kept)
        self._learn(kept, masked)
        return self.strike(masked)

    def _address(self, found: re.Match[str]) -> str:
        scheme, login, host, rest = found.groups()
        kept = re.sub(r"([?&][\w-]+=)(?!\$)[^&#]+", _masked_by_name, rest)
        kept = re.sub(rf"(?<=[/=]){_RANDOM}", MASK, kept)
        self._learn(rest, kept)
        if login and login != "git" and "$" not in login:
            # Dropped whole, since a mask in its place would not be a valid address.
            self._learn(login.rpartition(":")[2], MASK)
            login = ""
        return f"{scheme}{f'{login}@' if login else ''}{host}{kept}"

    def _learn(self, original: str, masked: str) -> None:
        parts = re.fullmatch("(.*?)".join(map(re.escape, masked.split(MASK))), original, re.S)
        hidden = (part.strip("\"'") for part in (parts.groups() if parts else ()))
        # What looks like a commit id may be one, and the records need theirs.
        self._known |= {
            part
            for part in hidden
            if len(part) >= SHORTEST_DISTINCTIVE and not re.fullmatch("[0-9a-f]{40}", part)
        }
