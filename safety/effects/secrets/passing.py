"""Programs through which a secret passes on its way to the output: filters, searches and archives."""

import os
import re
from fnmatch import fnmatchcase

from safety.disk.git import answer_or_empty
from safety.disk.secret_lines import files_below, is_fixture, is_settings, live_lines
from safety.effects import Read, Write
from safety.effects.programs.readers import SEARCH_OPTIONS
from safety.effects.secrets.filters import SEARCHES, SUMMARIES, gets_through, seeks_secret
from safety.effects.shell.interpreter import Shell
from safety.effects.shell.ledger import Carried, account_for, ledger_of, secrets_in
from safety.effects.shell.registry import Model, program_name, wraps
from safety.parse.marks import UNKNOWN, without_carriers
from safety.parse.options import Options

_FILTERS = (
    "less more bat batcat nl od xxd hexdump strings paste rev fold column diff sdiff comm base32 base64 iconv tr "
    "envsubst zcat tac shuf sort uniq head tail cut sed awk gawk mawk nawk jq yq"
)
_MAX_SEARCHED = 200


def marked(shell: Shell, output: str, secrets: list[Carried]) -> str:
    marks = "".join(map(ledger_of(shell).mark, secrets))
    return (
        output.replace(UNKNOWN, UNKNOWN + marks, 1)
        if UNKNOWN in output
        else output + (marks and UNKNOWN + marks)
    )


@wraps(" ".join([_FILTERS, *SEARCHES, *SUMMARIES]))
def filter_text(shell: Shell, args: list[str], stdin: str, model: Model) -> str:
    program, first_effect = program_name(shell.argv[0]), len(shell.trace.effects)
    output = model(shell, args, stdin)
    effects = shell.trace.effects[first_effect:]
    if any(isinstance(effect, Write) for effect in effects):
        return output
    paths = [effect.path for effect in effects if isinstance(effect, Read)]
    texts = [shell.contents(path) for path in paths]
    reads_stdin = "-" in args or program == "tr" or not paths
    secrets = ledger_of(shell).within("".join([*texts, stdin if reads_stdin else ""]))
    left = [secret for secret in secrets if _gets_through(shell, program, args, secret)]
    if program in SEARCHES:
        # A list of variables is known to hold a secret once a search has asked for one.
        left = [
            secret if secret.is_live else secret._replace(lines=())
            for secret in left
            if secret.is_live or secret.is_listing
        ]
        left += [secret for path in paths for secret in found_below(shell, program, args, path)]
    return marked(shell, without_carriers(output), left) if secrets or left else output


def _gets_through(shell: Shell, program: str, args: list[str], secret: Carried) -> bool:
    shell.trace.spend(1, 20 * len(secret.lines))
    if gets_through(program, args, secret):
        return True
    # Whoever looks for a key in a secret file means to see it, even if the file has none today.
    if not (program in SEARCHES and seeks_secret(Options(args, SEARCH_OPTIONS)) and "-o" not in args):
        account_for(shell, secret)
    return False


def found_below(shell: Shell, program: str, args: list[str], folder: str) -> list[Carried]:
    """Any search is tried on the settings at the top of the folder, and one for secrets on its nearest files."""
    options = Options(args, SEARCH_OPTIONS)
    is_recursive = "grep" not in program or options.has("-r", "-R", "--recursive")
    if not (is_recursive and shell.machine == "local" and os.path.isdir(folder)):
        return []
    deep = seeks_secret(options)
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
        secret
        for secret in secrets_in(shell, paths)
        if not is_fixture(secret.path) and gets_through(program, args, secret)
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
