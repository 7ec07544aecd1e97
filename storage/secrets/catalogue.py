"""The secrets that are known by their form. The scanner and the masker both read this table.

Group 1 of each pattern is the secret. Kingfisher runs these too, so none may look ahead or behind.
"""

import re
from typing import NamedTuple

MASK = "[masked]"
PRIVATE_KEY, TOKEN, WEBHOOK, IN_URL = "private key", "access token", "webhook address", "password in a URL"
KEY_MARKER = r"-----{} [A-Z ]{{0,30}}PRIVATE KEY(?: BLOCK)?-----"

# By what follows the prefix.
TOKEN_PREFIXES = {
    r"[\w-]{16,}": "sk- sk_live_ sk_test_ rk_live_ rk_test_ ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- "
    "xoxa- xoxb- xoxc- xoxd- xoxe- xoxo- xoxp- xoxr- xoxs- AIza ya29. pypi-",
    r"[\w-]{20,}": "whsec_ shpat_ shpss_ shpca_ dop_v1_ doo_v1_ dor_v1_ sbp_ sb_secret_ gsk_ r8_ xai- pplx- "
    "lin_api_ ntn_ dckr_pat_ hvs. dp.st. GOCSPX- sntrys_ sntryu_ glsa_ PMAK- ATATT xapp- xkeysib- tskey- "
    "sq0atp- sq0csp- AGE-SECRET-KEY-",
    r"[A-Za-z0-9]{20,}": "hf_ npm_ pnu_",
    r"[A-Z0-9]{16}\b": "AKIA ASIA",
    r"[\w-]{20,}\.[\w-]{20,}": "SG.",
}


class Form(NamedTuple):
    kind: str
    # Text that matches holds one of these, in lower case. No other text is worth compiling the pattern for.
    hints: tuple[str, ...]
    pattern: str


def _token(rest: str, prefixes: str) -> Form:
    choices = "|".join(map(re.escape, prefixes.split()))
    return Form(TOKEN, tuple(prefixes.lower().split()), rf"\b((?:{choices}){rest})")


FORMS = (
    *(_token(rest, prefixes) for rest, prefixes in TOKEN_PREFIXES.items()),
    Form(TOKEN, (":aa",), r"\b(\d{8,10}:AA[\w-]{33})\b"),
    Form(
        WEBHOOK,
        ("hook",),
        r"(?:hooks\.slack\.com/\w+|discord(?:app)?\.com/api/webhooks|webhook\.office\.com/\w+)/([\w/@-]{20,})",
    ),
    Form(IN_URL, ("@",), r"://[^\s/:@]{0,100}:([^\s/@\"']{1,200})@"),
    # Go's MySQL driver: user:password@tcp(host)/name.
    Form(IN_URL, ("@tcp", "@unix"), r"\w:([^\s:\"'/][^\s:\"']{0,200})@(?:tcp[46]?|unix)\("),
    # Oracle's clients: user/password@host.
    Form(
        IN_URL,
        ("@",),
        r"(?:\b(?i:sqlplus|sqlldr|sqlcl|expdp|impdp|rman|conn|connect|userid|oracle\w{0,20})\b[^\n/]{0,80}"
        r"[\s\"'=:])[\w$#]{1,40}/([^\s/@]{1,200})@",
    ),
)
