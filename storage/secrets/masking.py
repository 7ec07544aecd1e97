"""Hides credentials in text before it is stored or shown."""

import re

MASK = "[masked]"

_SECRET_NAME = r"(?:secret|token|passw(?:or)?d|passphrase|_pass|_pwd|credentials?|auth_string|[_-]key|apikey)"
_VALUE = r"""(?:"[^"\n$][^"\n]{0,500}"|'[^'\n]{1,500}'|[^\s"'$&;|,)\\][^\s"'&;|]*)"""

PREFIXED_TOKENS = (
    r"\b(?:sk-|[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|AIza|ya29\.|pypi-)[\w-]{16,}",
    r"\b(?:(?:hf|npm|pnu)_[A-Za-z0-9]{20,}|(?:AKIA|ASIA)[A-Z0-9]{16}\b)",
)
# In each pattern, group 1 is the part to keep.
_PATTERNS = [
    r"(?s)()-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----.*?(?:-----END [A-Z ]{0,30}PRIVATE KEY-----|\Z)",
    *(f"(){pattern}" for pattern in PREFIXED_TOKENS),
    r"()(?<![\w-])eyJ[\w-]{8,2000}\.[\w-]{8,}\.[\w-]{8,}",
    r"()(?<!\d)\d{6,12}:[\w-]{30,}",
    r"(://[^\s/:@]{0,100}:)[^\s/$][^\s/]{0,200}(?=@)",
    r"(?i)((?:authorization|cookie)[\"']?:\s{0,3}[\"']?(?:(?:basic|bearer|token) )?+)[^\s\"'$][^\"'\n]*",
    r"(\bBearer )[\w.~+/=-]{12,}",
    rf"(?i)({_SECRET_NAME}(?:=|[\"']:\s{{0,3}}|\s=\s(?=[\"'])|:\s(?=[^\s\"']{{0,40}}\d))){_VALUE}",
    rf"(?i)(--[\w-]{{0,20}}(?:password|token|secret|api-key) +)(?!-){_VALUE}",
    rf"(\b(?:aws_secret_access_key|aws_session_token|_authToken)[ =]+){_VALUE}",
    r"(?i)(\b(?:password|identified by) +)'[^'\n]{1,200}'",
    r"(\bcurl\b[^\n|;]{0,300}? (?:-u ?|--user[ =])[\"']?[^\s:]{1,100}:)[^\s\"'$]+",
    rf"(\b(?:mysql\w*|mariadb)\b[^\n|;]{{0,300}}? -p){_VALUE}",
    rf"(\b(?:(?:sshpass|login|mongosh)\b[^\n|;]{{0,100}}? -p|redis-cli\b[^\n|;]{{0,100}}? -a) ?){_VALUE}",
]
# Most text holds none of these, which saves compiling the patterns in a short-lived process.
_HINTS = (
    *("key", "secret", "token", "pass", "pwd", "credential", "auth", "bearer", "cookie", "identified"),
    *("sk-", "k_", "gh", "github_", "glpat", "xox", "aiza", "ya29", "pypi-", "hf_", "npm_", "pnu_"),
    *("akia", "asia", "eyj", ":", "mysql", "mariadb", "login", "mongosh", "redis-cli"),
)


def without_escapes(text: str) -> str:
    """Drops a terminal's colour, cursor and title codes. Any other control character becomes a visible mark."""
    if text.replace("\n", "").replace("\t", "").isprintable():
        return text
    text = re.sub(
        r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\)|[()][A-Z0-9])", "", text
    )
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "\ufffd", re.sub(r"\r\n?", "\n", text))


def mask_secrets(text: str) -> str:
    """Also takes out terminal codes, which could split a secret."""
    return mask_verbatim(without_escapes(text))


def mask_verbatim(text: str) -> str:
    """For a record that must stay as it was written. Only secrets go, and lone surrogates, which cannot be stored."""
    text = text.encode("utf-8", "replace").decode()
    lowered = text.lower()
    if any(hint in lowered for hint in _HINTS):
        for pattern in _PATTERNS:
            text = re.sub(pattern, rf"\1{MASK}", text)
    return text


def masked_start(text: str, characters: int) -> str:
    """Masked before the cut, which could take away the part that a secret is known by."""
    return mask_secrets(text[: 2 * characters])[:characters]


def masked_end(text: str, characters: int) -> str:
    """As `masked_start`. All of it is read, since a key's heading may lie far before the cut."""
    return mask_secrets(text.rstrip())[-characters:]
