"""Whether a name announces a secret, and whether a value could be one."""

import re
from functools import lru_cache
from typing import Literal

# From the surest. `key` is a key of some kind, and a `mention` has a secret's word before its last.
# After a `doubtful` name, only a value that looks random counts.
Sense = Literal["password", "secret", "key", "mention", "doubtful"]
# Every name that `sense_of` knows holds one of these.
STEMS = ("key", "secret", "token", "pass", "pw", "cred", "auth", "sig", "_pat", "salt", "session")

_PASSWORD = r".*(?:password|passwd|passphrase|passcode)|(?:ssh|db|pg|store|key|require|admin|root)?pass|pwd?"
_SECRET_KEYS = "api app access account auth private secret signing encryption master license"
_SECRET = rf".*(?:secret|token)|credentials?|(?:{_SECRET_KEYS.replace(' ', '|')})key"
# Last in a name, these only say which of several it is, or how it is written.
_VARIANT = r"prod\w*|live|staging|dev|test|b|base|json|string|value|old|new|v"
# Names whose value has a login inside it.
_HOLDS_A_LOGIN = (
    r"(?:^|_)(?:dsn|webhook|connection_string|auth_header|secrets|creds|pat)$"
    r"|(?:database|db|postgres\w*|mysql|mongo\w*|redis|amqp|webhook)_ur[li]$"
)
_DOUBTFUL = "key keys secrets tokens auth creds sig signature pat salt sessionid"
# Last in a name, these make it a fact about a secret.
_ABOUT = (
    "file files path dir folder name names id ids url uri endpoint type kind count length len size limit budget "
    "usage used stdin fd ttl expiry expires lifetime timeout env var prefix header field policy format mode "
    "store helper provider source enabled required rate at command cmd version algorithm arn ref"
)
_SWITCHES = "no ask with use show skip has is max min num prompt generate"
_OPEN_KEYS = "primary foreign sort cache public pub partition row group object hash range map host s3 lookup"
# Before a secret's word, these make it one that is meant to be seen, or a mere label.
_PUBLIC = "publishable anon site idempotency gpg issue project page next require existing"
_NO_SECRET = (
    r"(?i)\W*|\d{1,3}|true|false|yes|no|on|off|null|none|nil|undefined|str|string|int|number|bool|boolean|bytes|any"
    r"|\[masked\].*|<[\w -]+>|\$?\{\{.*|\{[\w.]*\}|%\(?\w*\)?s(?:\\n)?|(?:~|\.\.?)/[\w./-]*|(?:/[a-z_.-]+){2,}"
)
# Defaults that everyone knows, and that are also the names of programs, users and databases.
_STOCK = (
    "postgres mysql redis root admin user guest test testing dev local example password pass secret token key"
)


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name[-100:])]


@lru_cache(1024)
def sense_of(name: str) -> Sense | None:
    words = _words(name)
    if not words or words[-1] in _ABOUT.split() or words[0] in _SWITCHES.split() or name in ("PWD", "OLDPWD"):
        return None
    for place, word in reversed([*enumerate(words)]):
        before = words[place - 1] if place else ""
        if word == "key" and before in _OPEN_KEYS.split():
            return None
        sense: Sense
        if re.fullmatch(_PASSWORD, word):
            sense = "password"
        elif re.fullmatch(_SECRET, word) or words[place:] == ["auth", "string"]:
            sense = "secret"
        elif word == "key" and before:
            sense = "secret" if before in _SECRET_KEYS.split() else "key"
        else:
            continue
        if not all(re.fullmatch(_VARIANT, later) for later in words[place + 1 :]):
            # `TOKEN_FOR_CI` is a setting, but `token_parser` is more likely code.
            return "mention" if name.isupper() else "doubtful"
        return "mention" if _is_public(words[:place]) and sense != "password" else sense
    if name.isupper() and words[1:] and words[-1] in ("auth", "pat"):
        return "mention"
    return "doubtful" if set(_DOUBTFUL.split()).intersection(words) else None


def is_secret_name(name: str) -> bool:
    """Such as STRIPE_KEY, clientSecret or DATABASE_URL, and not TOKEN_FILE or PUBLIC_KEY."""
    if re.search(_HOLDS_A_LOGIN, "_".join(words := _words(name))):
        return not _is_public(words[:-1])
    return sense_of(name) in ("password", "secret", "key")


def _is_public(words: list[str]) -> bool:
    """Front-end builds publish the variables that begin with VITE_ or REACT_APP_."""
    return bool(words) and (
        "public" in words or words[0] in ("vite", "react") or words[-1] in _PUBLIC.split()
    )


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
