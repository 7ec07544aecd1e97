"""Whether a name announces a secret, and whether a value could be one."""

import re
from functools import lru_cache
from typing import Literal

# After a `doubtful` name, only a value that looks random counts.
Sense = Literal["password", "secret", "doubtful"]
# Every name that `sense_of` knows holds one of these.
STEMS = ("key", "secret", "token", "pass", "pw", "cred", "auth", "sig", "_pat", "salt", "session")

_PASSWORD = r".*(?:password|passwd|passphrase|passcode)|(?:ssh|db|pg|store|key|require|admin|root)?pass|pwd?"
_SECRET = r".*(?:secret|token)|credentials?|(?:api|access|secret|private|auth|app|master|license)key"
_DOUBTFUL = {
    "key",
    "keys",
    "secrets",
    "tokens",
    "auth",
    "creds",
    "sig",
    "signature",
    "pat",
    "salt",
    "sessionid",
}
# Last in a name, these make it a fact about a secret.
_ABOUT = (
    "file files path dir folder name names id ids url uri endpoint type kind count length len size limit budget "
    "usage used stdin fd ttl expiry expires lifetime timeout env var prefix header field policy format mode "
    "store helper provider source enabled required rate at command cmd version algorithm arn ref"
)
_SWITCHES = (
    "no",
    "ask",
    "with",
    "use",
    "show",
    "skip",
    "has",
    "is",
    "max",
    "min",
    "num",
    "prompt",
    "generate",
)
_OPEN_KEYS = "primary foreign sort cache public pub partition row group object hash range map host s3 lookup"
_NO_SECRET = (
    r"(?i)\W*|\d{1,3}|true|false|yes|no|on|off|null|none|nil|undefined|str|string|int|number|bool|boolean|bytes|any"
    r"|\[masked\].*|<[\w -]+>|\$?\{\{.*|\{[\w.]*\}|%\(?\w*\)?s(?:\\n)?|(?:~|\.\.?)/[\w./-]*|(?:/[a-z_.-]+){2,}"
)
# Defaults that everyone knows, and that are also the names of programs, users and databases.
_STOCK = (
    "postgres mysql redis root admin user guest test testing dev local example password pass secret token key"
)


@lru_cache(1024)
def sense_of(name: str) -> Sense | None:
    parts = [part.lower() for part in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]
    if not parts or parts[-1] in _ABOUT.split() or parts[0] in _SWITCHES or name in ("PWD", "OLDPWD"):
        return None
    for place, part in reversed([*enumerate(parts)]):
        is_key = part == "key" and place > 0
        if is_key and parts[place - 1] in _OPEN_KEYS.split():
            return None
        is_password = re.fullmatch(_PASSWORD, part)
        if is_password or is_key or re.fullmatch(_SECRET, part) or parts[place:] == ["auth", "string"]:
            # `API_KEY_PROD` is a setting, but `token_parser` is more likely code.
            if place < len(parts) - 1 and not name.isupper() and parts[-1] not in ("base", "string"):
                return "doubtful"
            return "password" if is_password else "secret"
    if name.isupper() and parts[1:] and parts[-1] in ("auth", "pat"):
        return "secret"
    return "doubtful" if _DOUBTFUL.intersection(parts) else None


def could_be_secret(value: str) -> bool:
    """Not a switch, a count, a type, a placeholder or a file's path."""
    return not re.fullmatch(_NO_SECRET, value, re.S) or (
        len(value) > 5 and len(set(value)) > 4 and _is_signs(value)
    )


def _is_signs(value: str) -> bool:
    return not re.search(r"[\w\s]", value)


def looks_random(value: str) -> bool:
    """Whether it has a long run that is no word, nor a word with a number after it."""
    for run in re.findall(r"[A-Za-z0-9]{8,}", value[:500]):
        pieces = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", run)
        if (len(pieces) > 2 and len(run) < 3.5 * len(pieces)) or max(map(len, pieces)) >= 20:
            return True
    return False


def is_distinctive(value: str) -> bool:
    """Whether the same text elsewhere is likely to be the same secret."""
    return len(value) > 2 and value.lower() not in _STOCK.split()
