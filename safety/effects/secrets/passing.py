"""Programs through which a secret passes on its way to the output: filters, searches and inline code."""

import os
import re
from fnmatch import fnmatchcase

from safety.disk.git import answer_or_empty
from safety.effects import Read, Write
from safety.effects.secrets.contents import files_below, is_fixture, is_settings, live_lines
from safety.effects.secrets.filters import FILTERS, SEARCH_OPTIONS, SECRET_WORDS, filtered
from safety.effects.secrets.ledger import Carried, account_for, ledger_of, secrets_in
from safety.effects.shell.interpreter import Shell
from safety.effects.shell.registry import Model, program_name, wraps
from safety.parse.marks import UNKNOWN, carriers_in, without_carriers
from safety.parse.options import Options

_SEARCHES = ("grep", "egrep", "fgrep", "rg", "ag", "ack")
_SHOW_ALL = (
    "less more bat batcat nl od xxd hexdump strings paste rev fold column diff sdiff comm base32 base64 iconv tr "
    "envsubst zcat tac shuf"
)
_MAX_SEARCHED = 200


def _stream(shell: Shell, text: str) -> list[Carried]:
    """A variable's value is put in its line, so that filters see what stands around it."""
    ledger, secrets = ledger_of(shell), []
    for line in text.split("\n") if carriers_in(text) else ():
        for secret in ledger.within(line):
            if secret.is_value:
                [value], before = secret.lines, line.partition(UNKNOWN)[0]
                secret = secret._replace(lines=(value._replace(text=before + value.text),))
            secrets.append(secret)
    return secrets


def marked(shell: Shell, output: str, secrets: list[Carried]) -> str:
    marks = "".join(map(ledger_of(shell).mark, secrets))
    return (
        output.replace(UNKNOWN, UNKNOWN + marks, 1)
        if UNKNOWN in output
        else output + (marks and UNKNOWN + marks)
    )


@wraps(" ".join([*FILTERS, _SHOW_ALL]))
def filter_text(shell: Shell, args: list[str], stdin: str, model: Model) -> str:
    program, first_effect = program_name(shell.argv[0]), len(shell.trace.effects)
    output = model(shell, args, stdin)
    effects = shell.trace.effects[first_effect:]
    if any(isinstance(effect, Write) for effect in effects):
        return output
    paths = [effect.path for effect in effects if isinstance(effect, Read)]
    texts = [shell.contents(path) for path in paths]
    secrets = _stream(
        shell, "\n".join([*texts, stdin if "-" in args or program == "tr" or not paths else ""])
    )
    left = [kept for secret in secrets if (kept := _through(shell, program, args, secret))]
    if program in _SEARCHES:
        left += [secret for path in paths for secret in found_below(shell, program, args, path)]
    return marked(shell, without_carriers(output), left) if secrets or left else output


def _through(shell: Shell, program: str, args: list[str], secret: Carried) -> Carried | None:
    shell.trace.spend(1, 20 * len(secret.lines))
    left = filtered(program, args, secret)
    # Whoever looks for a key in a secret file means to see it, even if the file has none today.
    seeks_secret = program in _SEARCHES and re.search(SECRET_WORDS, " ".join(args[:-1])) and "-o" not in args
    if not left and not seeks_secret:
        account_for(shell, secret)
    return left


def found_below(shell: Shell, program: str, args: list[str], folder: str) -> list[Carried]:
    """Any search is tried on the settings at the top of the folder, and one for secrets on its nearest files."""
    options = Options(args, SEARCH_OPTIONS)
    is_recursive = "grep" not in program or options.has("-r", "-R", "--recursive")
    if not (is_recursive and shell.machine == "local" and os.path.isdir(folder)):
        return []
    patterns = "".join(options.values("-e", "--regexp") or options.operands[:1])
    deep = bool(re.search(SECRET_WORDS, patterns))
    takes_all = "grep" in program or options.has("-u", "--no-ignore", "--no-ignore-vcs")
    takes_hidden = "grep" in program or options.has("--hidden", "-.") or len(options.values("-u")) > 1
    globs = [
        *options.values("--include", "-g", "--glob"),
        *(f"*.{kind}*" for kind in options.values("-t", "--type")),
    ]
    wanted = [re.sub(r"\{.*\}", "*", glob).rpartition("/")[2] for glob in globs if glob[:1] != "!"]
    unwanted = [glob.strip("!/") for glob in globs if glob[:1] == "!"] + options.values(
        "--exclude", "--exclude-dir"
    )

    def is_searched(path: str) -> bool:
        parts = path.removeprefix(folder).strip("/").split("/")
        return (
            (takes_hidden or not any(part.startswith(".") for part in parts))
            and (not wanted or any(fnmatchcase(parts[-1], glob) for glob in wanted[:20]))
            and not any(fnmatchcase(part, glob) for part in parts for glob in unwanted[:20])
        )

    shell.trace.spend(200 if deep else 10)
    paths = sorted(files_below(folder.rstrip("/") or "/", deep=deep), key=lambda path: not is_settings(path))
    paths = [path for path in paths if (deep or is_settings(path)) and is_searched(path)][:_MAX_SEARCHED]
    found = [
        kept
        for secret in secrets_in(shell, paths)
        if not is_fixture(secret.path) and (kept := filtered(program, args, secret))
        if live_lines("\n".join(line.text for line in secret.lines).encode(), secret.path)
    ]
    if found and not takes_all:
        shell.trace.spend(500)
        ignored = answer_or_empty(folder, "check-ignore", "--", *(secret.path for secret in found)).split(
            "\n"
        )
        return [secret for secret in found if secret.path not in ignored]
    return found


@wraps("tar zip")
def pack(shell: Shell, args: list[str], stdin: str, model: Model) -> str:
    """An archive holds the secrets of its members."""
    first_effect = len(shell.trace.effects)
    output = model(shell, args, stdin)
    effects = shell.trace.effects[first_effect:]
    members = [effect.path.rstrip("/") for effect in effects if isinstance(effect, Read)]
    if shell.machine != "local" or not members:
        return output
    if not any(word == "-x" or "exclude" in word for word in args):
        members += [path for member in members[:10] for path in files_below(member) if is_settings(path)]
    secrets = [
        secret for secret in secrets_in(shell, members) if secret.is_live and not is_fixture(secret.path)
    ]
    for path in (
        effect.path for effect in effects if isinstance(effect, Write) and effect.path in shell.trace.files
    ):
        shell.trace.files[path] = marked(shell, shell.trace.files[path], secrets)
    return output and marked(shell, output, secrets)
