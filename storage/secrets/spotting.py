"""Finds secrets in text by their own form, or by what stands before them. The time taken is linear."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

from storage.secrets.catalogue import FORMS, KEY_MARKER
from storage.secrets.names import STEMS, could_be_secret, looks_random, sense_of
from storage.secrets.scanning import quick_matches

# As in "Authorization: required on every route".
_PROSE = r"(?<=: )(?-i:[a-z]{1,12} [a-z]{1,12} [a-z]{1,12}\b)"
# What is enough to mask, though too little for the scanner to report. By their hints, as in the catalogue.
_SUSPECTS = {
    "-----begin": rf"(?s)({KEY_MARKER.format('BEGIN')}.*?(?:{KEY_MARKER.format('END')}|\Z))",
    "eyj": r"(?<![\w-])(eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]{8,})",
    ":": r"(?<!\d)(\d{6,12}:[\w-]{30,})",
    "@tcp @unix": r"(?<![\w.-])(?<!://)[\w.-]{1,100}+:(?!//)([^\s\"']{1,200}?)@(?:tcp[46]?|unix)\(",
    "://": r"://[^\s/:@]{0,200}+:([^\s/]{1,500})(?=@)",
    "@": r"(?i)https?://([^\s/:@\"']{1,500}+)(?:@|:(?:x-oauth-basic)?@)",
    "authorization cookie": (
        r"(?i)(?:authorization|cookie)\\?[\"']?:\s{0,3}+\\?[\"']?+(?:(?:basic|bearer|token) )?+"
        rf"(?!{_PROSE})"
        r"([^\s\"'][^\"'\n\\]*)"
    ),
    "bearer": r"\bBearer (?!(?i:auth[a-z]+|credentials)\b)([\w.~+/=-]{12,}|\$\{?\w+\}?)",
    "password identified": r"(?i)\b(?:password|identified(?: with \w{1,40})? by)[ (]{1,3}('(?:[^'\n]|''){1,200}')",
    "pass:": r"-pass(?:in|out|word)? {1,3}[\"']?pass:([^\s\"']+)",
    "htpasswd": (
        r"\bhtpasswd(?: -\w{1,9}(?: \d{1,2})?){0,4}? -\w{0,5}b\w{0,5}(?: [^\s|;&>]{1,200}){1,6}? "
        r"""('[^'\n]{1,200}'|"[^"\n]{1,200}"|[^\s|;&>]{1,200})(?= {0,9}(?:$|[\n|;&>]))"""
    ),
    "curl": r"""\s(?:-b|--cookie)[ =]["']?[\w.-]{1,80}=([^"'\n]{1,2000}(?=["'])|[^\s"']{1,2000})""",
    "machine": r"\bmachine \S{1,100}\s{1,9}login \S{1,100}\s{1,9}password ([^\s\"']+)",
}
_PATTERNS = [
    *((form.hints, form.pattern) for form in FORMS),
    *((tuple(hints.split()), pattern) for hints, pattern in _SUSPECTS.items()),
]
# `user/password@host`. A package or an action is named alike, so the host or the password has to look like one.
_SERVER = r"//|[\w.-]{1,200}+:\d{2,5}\b|(?:\d{1,3}\.){3}\d|(?!v\d)(?:[A-Za-z][\w-]{0,60}+\.){1,9}[a-z]{2,}\b"
_CHOSEN = r"(?=[^\s/@]{0,200}?[A-Z!#$%^&*+=])(?=[^\s/@]{0,200}?\d)[^\s/@]{1,200}+@(?!v\d|main|master|latest)[A-Za-z]"
_SLASHED_LOGIN = rf"(?<![^\s\"'=:(])[\w$#]{{1,40}}+/(?=[^\s/@]{{1,200}}+@(?:{_SERVER})|{_CHOSEN})([^\s/@]++)"
# What stands before the secret in these programs' commands.
_LOGIN = r"[ =]*+(?=[\"']?[^\s:]{1,200}:)"
_OPTIONS = {
    "mysql mysqldump mysqladmin mysqlimport mysqlcheck mysqlsh mariadb mariadb-dump 7z 7za unrar": r"-p(?=\S)",
    "mongo mongosh mongodump mongorestore mongoexport mongoimport login cqlsh cypher-shell": r"-p *+",
    "sqlcmd bcp osql zip unzip mosquitto_pub mosquitto_sub ipmitool": r"-P *+",
    "redis-cli valkey-cli": r"(?:-a|AUTH|auth) ++",
    "vercel doctl fly flyctl influx": r"-t[ =]++",
    "ldapsearch ldapadd ldapmodify ldapdelete add-generic-password": r"-w ++",
    "enc": r"-[kK] ++",
    "secret": r"(?:-b|--body|--value)[ =]++|--from-literal[ =]++[\"']?[\w.-]{1,200}=",
    "smbclient": r"-U ?[^\s%]{1,100}%",
    "curl http https xh": rf"(?P<login>-[A-Za-z]{{0,5}}u|-[Ua]|--(?:proxy-)?user|--auth){_LOGIN}",
    "sshpass": r"(?<=sshpass )-p *+",
}
_OPTIONS_OF = {program: option for programs, option in _OPTIONS.items() for program in programs.split()}
_READS_A_SECRET = (
    r"sudo(?: {1,3}-(?:[ugp] \S{1,40}|[\w=-]{1,40})){0,4}? {1,3}(?:-[A-Za-z]{0,5}S|--stdin)"
    r"|--(?:password|token)-stdin|--with-token"
    r"|--passphrase-fd|\b(?:ch)?passwd\b(?<!/passwd)|\bsecrets? (?:put|set|create)\b|\benv add\b"
)
_FILES_OF_SECRETS = (".env", ".dev.vars", ".tfvars", ".npmrc", ".pypirc", ".netrc", "credentials", "secrets")
_READER_HINTS = ("sudo", "-stdin", "-token", "pass", "secret", "env add")

_QUOTED = r"""\"(?:[^"\\]|\\.){0,4000}+"|'[^']{0,4000}+'"""
_ON_A_LINE = r"""\"(?:[^"\\\n]|\\.){0,4000}+"|'[^'\n]{0,4000}+'"""
_EXPANSION = r"\$\{[^}\n]{0,200}+\}\}?|\$\([^)\n]{0,200}+\)"
# An `&` ends a value only where a command or another field follows.
_AND = r"&(?![&\s\"']|[\w.\[\]-]{1,40}=|$)"
_COMMAND = rf"(?s)(?:{_QUOTED}|\\.|[^\n|;&])*+"
_REFERENCE = r"\$\{?([A-Za-z_]\w*|[\d@*])(?:\[\w*\])?\}?"
_SEPARATOR = (
    r"""(?:\\?["']\]?)?(?:[ \t]{0,20}+(?:=>|:=|[=:](?![=:]))[ \t]{0,20}+|, ?(?=["'])|(?:[ \t]|\\\n){1,40}+)"""
)
_TAKES_A_PAIR = r"(?:\s-e|\s--(?!command)[\w-]+|\s-var|\b(?:export|env|echo|set))[ =][\"']$"
# Anything longer is taken for a secret unseen, so that no text is read over and over.
_LONGEST_EXAMINED = 300
_LONGEST_CACHED = 2000


class Spot(NamedTuple):
    """`value` is what a program would get: the text from `start` to `end` without its quoting."""

    start: int
    end: int
    value: str


def spots_in(text: str) -> tuple[Spot, ...]:
    """They may overlap."""
    return _spots_in_short(text) if len(text) <= _LONGEST_CACHED else tuple(_Search(text).spots())


@lru_cache(256)
def _spots_in_short(text: str) -> tuple[Spot, ...]:
    """One tool call has its command, folder and words masked many times over."""
    return tuple(_Search(text).spots())


def _unquoted(word: str) -> str:
    if word.startswith('\\"'):
        return word[2:-2]
    if not any(sign in word for sign in "\"'\\"):
        return word
    return re.sub(
        rf"(?s)\$?({_QUOTED})|\\(.)",
        lambda found: (
            found[2]
            or (found[1][1:-1] if found[1][0] == "'" else re.sub(r'\\([$`"\\])', r"\1", found[1][1:-1]))
        ),
        word,
    )


class _Search:
    def __init__(self, text: str) -> None:
        self._text, self._lowered = text, text.lower()
        self._found: list[Spot] = []
        # The variables that stand where a secret would.
        self._variables: list[str] = []

    def spots(self) -> list[Spot]:
        for hints, pattern in _PATTERNS:
            for found in re.finditer(pattern, self._text) if self._holds(*hints) else ():
                self._take(*found.span(1))
        if "@" in self._text:
            for found in re.finditer(_SLASHED_LOGIN, self._text):
                self._take(*found.span(1))
        # Whatever the scanner reports is masked, with no second opinion.
        for match in quick_matches(self._text.encode("ascii", "replace")):
            self._found += (Spot(start, end, self._text[start:end]) for start, end in match.spans)
        if self._holds(*STEMS):
            self._named()
        if "-" in self._text:
            self._options()
        if self._holds("|", "<<") and self._holds(*_READER_HINTS):
            self._fed()
        if self._holds(*_FILES_OF_SECRETS):
            self._beside_a_file_of_secrets()
        if self._variables:
            self._assigned()
        return self._found

    def _holds(self, *hints: str) -> bool:
        return any(map(self._lowered.__contains__, hints))

    def _take(self, start: int, end: int, *, if_random: bool = False) -> bool:
        word = self._text[start:end]
        value = _unquoted(word)
        if len(word) <= _LONGEST_EXAMINED:
            is_literal = (
                word[:1] == "'" and not self._quote_at(start) and not re.fullmatch(r"\$[A-Z_]+", value)
            )
            if ("$" in word or "`" in word) and not is_literal and self._only_refers(start, word, if_random):
                return False
            if not could_be_secret(value) or (if_random and not looks_random(value)):
                return False
        self._found.append(Spot(start, end, value))
        return True

    def _only_refers(self, start: int, word: str, is_doubtful: bool) -> bool:
        """Notes the variables in it, and their defaults."""
        if not is_doubtful:
            self._variables += re.findall(_REFERENCE, word)
            for default in re.finditer(r"\$\{\w+:?[-=]([^}$]+)", word):
                self._take(start + default.start(1), start + default.end(1))
        rest = re.sub(rf"{_EXPANSION}|\$\(.*|`[^`]*`?|\\?{_REFERENCE}", "", word)
        return not re.search(r"\w\w", rest.replace("\\n", ""))

    @cached_property
    def _quotes(self) -> list[tuple[int, int]]:
        found = re.finditer(rf"(?s)\\.|(?<=[A-Za-z])'(?=(?:s|t|re|ve|ll|d|m) )|({_QUOTED})", self._text)
        return [quoted.span() for quoted in found if quoted[1]]

    def _quote_at(self, place: int) -> str:
        """The quotation mark that is open there."""
        before = bisect_left(self._quotes, (place, 0)) - 1
        return self._text[self._quotes[before][0]] if before >= 0 and place < self._quotes[before][1] else ""

    def _end_of(self, pattern: str, start: int) -> int:
        found = re.compile(pattern).match(self._text, start)
        return found.end() if found else start

    def _word_end(self, start: int) -> int:
        """Inside quotes, the shell's operators are part of a value."""
        if self._text.startswith(('"', "'"), start) or not self._quote_at(start):
            piece = rf"""{_EXPANSION}|{_AND}|\\.|[^\s"'&;|<>)\\]|\)(?=\w)"""
            # A mark that closes the quotes around the name does not open new ones.
            more = piece if self._quote_at(start) else f"{_ON_A_LINE}|{piece}"
            return self._end_of(rf"""(?:{_ON_A_LINE}|["'](?=\w))?(?:{more})*+""", start)
        other = "'" if self._quote_at(start) == '"' else '"'
        piece = rf"""{_EXPANSION}|{_AND}|[;|{other}](?![\s|"']|[\w ]{{1,40}}=|$)|\\[^n"]|[^\s"'&;|\\]"""
        return self._end_of(rf"""\\"(?:[^"\\\n]|\\[^"]){{0,4000}}+\\"|(?:{piece})*+""", start)

    def _named(self) -> None:
        """`NAME=value`, `name: value`, `--name value` and the like."""
        text, done = self._text, 0
        names = rf"(?<![\w-])(?=[\w-]{{0,80}}?(?i:{'|'.join(STEMS)}))([\w-]{{2,100}}+)(?=({_SEPARATOR}))"
        for found in re.finditer(names, text):
            name, start = found[1], found.end(2)
            if found.start() >= done and sense_of(name):
                before = text[max(0, found.start() - 40) : found.start()]
                end, if_random = self._value_after(before, name, found[2], start)
                if end > start and self._take(start, end, if_random=if_random):
                    done = end

    def _value_after(self, before: str, name: str, separator: str, start: int) -> tuple[int, bool]:
        """Where the value ends, and whether it counts only if it looks random."""
        sense, sign = sense_of(name), separator.strip("\\\"'] \t\n")
        is_doubtful, is_option = sense == "doubtful", name.startswith("-")
        if before.endswith(("$", "${")):
            return self._end_of(r"(?<=:)[-=][^}\n]{0,200}+", start), True
        if sign in ("", ","):
            is_set = re.search(r"\b(?:set|setx|setenv|ENV) (?:-\S+ )?\S*$", before) and not name.isalpha()
            is_known = name in ("aws_secret_access_key", "aws_session_token", "_authToken", "requirepass")
            if not (is_option or is_set or is_known) or self._text.startswith("-", start):
                return start, False
            return self._word_end(start), is_doubtful
        is_quoted = self._text.startswith(('"', "'", '\\"'), start)
        if is_quoted and separator != "=":
            return self._end_of(rf'{_ON_A_LINE}|\\"[^"\n]{{0,4000}}+"', start), is_doubtful
        if separator != "=":
            return self._plain_value(before, name, separator, start)
        if before.endswith(("?", "&")):
            return self._word_end(start), is_doubtful and name.lower() not in (
                "key",
                "auth",
                "sig",
                "signature",
            )
        if not is_quoted and re.search(r"\($|, $", before) and not name.isupper():
            return self._end_of(r"[^\s,)\"']{0,500}+", start), True  # A keyword argument in code.
        if not is_quoted and not is_doubtful and (quote := self._quote_at(start)):
            if re.search(r"\w; ?$", before) and not name.isupper():  # A connection string.
                return self._end_of(rf"[^;{quote}\n]*+", start), False
            if name.isupper() and re.search(_TAKES_A_PAIR, before):
                return self._end_of(rf"(?:(?! \w{{1,40}}=|\\n)(?:\\.|[^{quote}\n]))*+", start), False
        return self._word_end(start), is_doubtful

    def _plain_value(self, before: str, name: str, separator: str, start: int) -> tuple[int, bool]:
        """With no quotes, `name: value` and `name = value` may be a setting, or code, or prose."""
        sense = sense_of(name)
        end = self._end_of(r"""(?:[^\s"'\\,;]|[,;](?![\s"']|$))*+""", start)
        word, after = self._text[start : min(end, start + 200)], self._text[end : end + 8]
        if (
            re.match(r"[A-Za-z_][\w.]*[(\[<]|[A-Za-z_]+(?:\.[A-Za-z_]+)+$|[({\[/&*]", word)
            and end - start < 200
        ):
            return (end, True) if re.search(r"\d\D+\d", word) or word[0] == "/" else (start, False)
        if sense == "doubtful" or separator == ":":
            return end, True
        is_first = re.search(r"""(?:^|\n|\\n|["'{])[ \t]*(?:- )?$""", before)
        if re.match(r"""[ \t]*(?:$|[\r\n"'#>|}]|\\n)""", after):
            is_password, is_yaml = sense == "password", ":" in separator
            is_setting = (is_password and is_yaml) or (
                is_first and (is_password or is_yaml or not name.isalpha())
            )
            return end, not (is_setting or len(word) >= 12 or re.search(r"\d", word))
        if is_first and sense == "password" and separator == ": " and name.islower() and after[:1] == " ":
            if could_be_secret(word):
                return self._end_of(r"""(?:(?! #|\\n| [>|])[^\n"'])*+""", start), False
        return end, not re.search(r"\d", word)

    def _options(self) -> None:
        """Short options, whose meaning depends on the program."""
        read_to: dict[str, int] = {}
        present = [program for program in _OPTIONS_OF if program in self._lowered]
        for found in re.finditer(r"[\w-]++(?=(?:\.exe)? )", self._text) if present else ():
            option = _OPTIONS_OF.get(found[0])
            if option and found.start() >= read_to.get(option, 0):
                read_to[option], done = self._end_of(_COMMAND, found.end()), 0
                for lead in re.compile(rf"(?<=\s)(?:{option})").finditer(
                    self._text, found.end(), read_to[option]
                ):
                    if lead.end() >= done and not self._text.startswith("-", lead.end()):
                        done = self._word_end(lead.end())
                        (self._take_login if lead.lastgroup else self._take)(lead.end(), done)

    def _take_login(self, start: int, end: int) -> None:
        """`user:password`, or a token in the user's place."""
        if self._text[start] in "\"'" and self._text[end - 1] == self._text[start]:
            start, end = start + 1, end - 1
        if (colon := self._text.find(":", start, end)) >= 0:
            self._take(start, colon, if_random=colon + 1 < end)
            self._take(colon + 1, end)

    def _fed(self) -> None:
        """What is piped, or given as a here-string or a heredoc, to a program that reads a secret."""
        printed = range(0)
        for start, end in self._commands():
            command = self._text[start:end]
            if re.search(_READS_A_SECRET, command):
                if printed and self._text[start - 1] == "|":
                    self._take_words(printed.start, printed.stop)
                if given := re.search(r"<<< *+", command):
                    self._take(start + given.end(), self._word_end(start + given.end()))
                elif "<<" in command and self._text.startswith("\n", end):
                    self._take(end + 1, self._end_of(r"[^\n]*+", end + 1))
            echo = re.search(r"\b(?:echo|printf|yes) ++(?:-[neE]{1,3} ++)?", command)
            printed = range(start + echo.end(), end) if echo else range(0)

    def _beside_a_file_of_secrets(self) -> None:
        """What is looked for or replaced in such a file needs no name, as in `sed s/OLD/NEW/ .env`."""
        for command in re.finditer(_COMMAND, self._text):
            words = command[0].lower()
            if re.match(r"\s*(?:sudo )?(?:sed|perl|sd|grep|rg) ", words) and any(
                f in words for f in _FILES_OF_SECRETS
            ):
                for word in re.compile(r"[\w+-]{16,}+").finditer(self._text, *command.span()):
                    self._take(*word.span(), if_random=True)

    def _commands(self) -> Iterator[tuple[int, int]]:
        """Those inside quotes too, as in `ssh host "echo … | sudo -S …"`."""
        for pattern in (_COMMAND, r"[^\n|;&]++"):
            yield from (found.span() for found in re.finditer(pattern, self._text) if found[0])

    def _take_words(self, start: int, end: int) -> None:
        for word in re.compile(rf"(?:{_QUOTED}|\\.|[^\s\"'])++").finditer(self._text, start, end):
            if self._take(*word.span()):
                # A final line break, or the user's name before it, is no part of the secret.
                spot = self._found[-1]
                self._found.append(spot._replace(value=spot.value.removesuffix("\\n").rpartition(":")[2]))

    def _assigned(self) -> None:
        """What is assigned to a variable that stands where a secret would, at any remove."""
        assigned: dict[str, list[int]] = {}
        for found in re.finditer(r"(?<![\w-])([A-Za-z_]\w*+)\+?=", self._text):
            assigned.setdefault(found[1], []).append(found.end())
        while self._variables:
            done = 0
            for start in assigned.pop(self._variables.pop(), ()):
                if start >= done:
                    self._take(start, done := self._word_end(start))
