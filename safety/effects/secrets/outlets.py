"""Where the secrets that a call handles end up: in its output, in a request, in a served folder or in git."""

import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import takewhile

from safety.disk.places import repository_of
from safety.disk.scripts import text_on_disk
from safety.disk.secret_files import is_secret
from safety.disk.secret_lines import MAX_FILE_BYTES, files_below, is_fixture, live_lines
from safety.effects import Delete, Effect, Origin, Publish, Run, Send, Show, Stage, Write
from safety.effects.programs.git_command import read_git
from safety.effects.shell.interpreter import Shell
from safety.effects.shell.ledger import Carried, ledger_of, secrets_in
from safety.effects.shell.registry import program_name
from safety.parse.marks import UNKNOWN, carriers_in, without_marks
from safety.parse.options import Options
from storage.secrets.names import sense_of

_IN_THE_CALL = "a secret in the call's own text"
_SERVED = r"/(?:public|static|htdocs|public_html|wwwroot|_site|(?:www|nginx)/html)/|/www/[^/]+$"
_THIS_MACHINE = (
    r"(?:\w+://)?(?:localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\])?:\d+|\w+://(?:localhost|127\.0\.0\.1)(?:/|$)"
)
# Whatever these are sent is shown to people, under any field's name.
_NOTICE_BOARDS = (
    r"paste|hastebin|termbin|0x0\.st|ix\.io|sprunge|transfer\.sh|file\.io|webhook\.site|requestbin|hooks\.slack"
    r"|discord\S*/webhooks|/(?:gists|snippets|issues?|comments|pulls)\b"
)
_IN_AN_ADDRESS_OR_HEADER = (
    r"(?i)(?:\w://(?:[^\s\"']*(?:[/:]|/bot|[?&][\w-]+=))?"
    r"|(?:authorization|x-[\w-]+|private-token)[\"']?: ?[\"']?(?:\w+ )?)$"
)
_IN_A_FIELD = r"""([\w-]+)\\?["']?\s*[=:]+\s*\\?["']?$"""
# A secret that goes to one's own server, or into a store for secrets, is being used.
_PRIVATE_CHANNELS = ("ssh", "mosh", "autossh")
_FORGES = ("gh", "glab", "hub", "tea")
_PASTERS = ("pastebinit", "gist", "wgetpaste", "fpaste", "haste", "ffsend")
_COPIERS = ("cp", "mv", "ln", "rsync")
_PUBLISHERS = {*_FORGES, *_PASTERS, *_COPIERS, "git", "npm", "pnpm", "yarn"}
_FORGE_TEXTS = ("issue", "pr", "mr", "release", "gist", "snippet", "discussion", "api")


def note_exposures(shell: Shell, output: str) -> None:
    """Called once, when the whole call has been followed."""
    shown = _live(shell, "".join([output, *shell.trace.shown]))
    exposures: list[Effect] = [Show(s.origin, s.label, s.path) for s in shown]
    is_tracing = False
    for effect in shell.trace.effects:
        if isinstance(effect, Run) and effect.program in ("set", "bash", "sh", "zsh"):
            switches = "".join(word for word in effect.args[:3] if re.fullmatch(r"[-+][a-z]*x[a-z]*", word))
            is_tracing = switches.startswith("-") if switches else is_tracing
        elif isinstance(effect, Run) and is_tracing:
            exposures += [Show(effect.origin, s.label, s.path) for s in _live(shell, "".join(effect.args))]
        exposures += _published(shell, effect)
    shell.trace.effects += exposures


def _live(shell: Shell, text: str) -> list[Carried]:
    return [secret for secret in ledger_of(shell).within(text) if secret.is_live]


def _literals(text: str, path: str = "") -> list[str]:
    lines = live_lines(text[:MAX_FILE_BYTES].encode("ascii", "replace"), path)
    return [value for line in lines for value in line.values]


def _held(shell: Shell, origin: Origin, text: str, path: str = "") -> list[Publish]:
    carried = [Publish(origin, secret.label, secret.path) for secret in _live(shell, text)]
    return carried or [Publish(origin, path or _IN_THE_CALL, path) for _ in _literals(text, path)[:1]]


def _published(shell: Shell, effect: Effect) -> Iterator[Publish | Stage]:
    if isinstance(effect, Send):
        yield from _sent(shell, effect)
    elif isinstance(effect, Write) and effect.text and _is_served(effect.path, effect.origin):
        yield from _held(shell, effect.origin, effect.text, effect.path)
    elif isinstance(effect, Run) and effect.origin.machine == "local" and effect.program in _PUBLISHERS:
        there = shell.fork()
        there.cwd, there.argv = effect.origin.cwd, effect.origin.argv
        yield from _published_by(there, effect)


def _is_served(path: str, origin: Origin) -> bool:
    if not re.search(_SERVED, path):
        return False
    inside = path.removeprefix(repository_of(os.path.dirname(path)) or origin.cwd)
    return bool(re.search(_SERVED, inside)) and not is_fixture(path)


def _linked_or_copied(shell: Shell, run: Run) -> list[str]:
    """The files behind a link, or in a folder, that lands in a served folder. A plain copy is a `Write`."""
    *sources, target = Options(run.args).operands or [""]
    if not _is_served(f"{shell.path(target).rstrip('/')}/", run.origin) or "exclude" in "".join(run.args):
        return []
    if run.program == "ln":
        folder = target if os.path.isdir(shell.path(target)) else os.path.dirname(target)
        sources = [os.path.join(folder, word) for word in sources]
    paths = [shell.path(word).rstrip("/") for word in sources[:10]]
    return (paths if run.program == "ln" else []) + [path for folder in paths for path in files_below(folder)]


def _published_by(shell: Shell, run: Run) -> Iterator[Publish | Stage]:
    options = Options(
        run.args, "-F= -f= --field= --body-file= --notes-file= --input= -H= --header= -R= --repo="
    )
    if run.program == "git":
        yield from _staged(shell, run)
    elif options.only_looks:
        return
    elif run.program in _COPIERS:
        yield from _in_files(shell, run.origin, _linked_or_copied(shell, run))
    elif run.program in _PASTERS or (run.program in _FORGES and options.verb in _FORGE_TEXTS):
        if options.verb == "api" and "secrets" in "".join(options.operands[1:2]):
            return
        files = [
            word.rpartition("@")[2] for word in options.values("-F", "--field", "--body-file", "--notes-file")
        ]
        if run.program in _PASTERS or options.verb in ("gist", "snippet", "release"):
            files += [word.partition("#")[0] for word in options.operands] + options.values("-f")
        texts = [word for word in run.args if word not in options.values("-H", "--header")]
        contents = [shell.contents(word) for word in files[:50] if word]
        yield from _held(shell, run.origin, "\n".join([*texts, run.stdin, *contents]))
    elif run.program not in _FORGES and options.verb == "publish":
        yield from _in_files(shell, run.origin, _packed(shell.cwd))


def _in_files(shell: Shell, origin: Origin, paths: list[str]) -> list[Publish]:
    found = secrets_in(shell, [path for path in paths if not (is_secret(path) and is_fixture(path))])
    return [Publish(origin, s.label, s.path) for s in found if s.is_live]


def _packed(folder: str) -> list[str]:
    """Roughly the files that npm would put in the package."""
    import json

    def is_among(path: str, patterns: list[str]) -> bool:
        name = path.removeprefix(folder)
        forms = [str(pattern).removeprefix("./").strip("/") for pattern in patterns[:200]]
        return any(fnmatchcase(f"{name}/", f"*/{form}/*") for form in forms)

    try:
        listed = list(json.loads(text_on_disk(f"{folder}/package.json")).get("files") or [])
    except (ValueError, AttributeError, TypeError):
        return []
    if listed:
        return [path for path in files_below(folder) if is_among(path, listed)]
    left_out = [
        ".npmrc",
        *(text_on_disk(f"{folder}/.npmignore") or text_on_disk(f"{folder}/.gitignore")).split(),
    ]
    return [path for path in files_below(folder) if not is_among(path, left_out)]


def _sent(shell: Shell, send: Send) -> list[Publish]:
    argv = send.origin.argv
    program = program_name(argv[0]) if argv else ""
    is_stored = any(re.fullmatch(r"secrets?|keyvault|secretsmanager", word) for word in argv[1:3])
    if program in _PRIVATE_CHANNELS or is_stored or any(re.match(_THIS_MACHINE, word) for word in argv):
        return []
    if send.path:
        if (
            send.origin.machine == "local"
            and os.path.isdir(send.path)
            and not any("exclude" in w for w in argv)
        ):
            return _in_files(shell, send.origin, list(files_below(send.path.rstrip("/"))))
        return _held(shell, send.origin, send.text)
    text = send.text[:MAX_FILE_BYTES]
    signs_in = not (re.search(_NOTICE_BOARDS, " ".join(argv)) or re.search("mail|mutt|__", program))

    def is_shown(secret: str) -> bool:
        end = text.find(secret)
        before = without_marks(text[max(0, end - 200) : end])
        field = re.search(_IN_A_FIELD, before) if signs_in else None
        is_login = field and (sense_of(field[1]) or field[1].lower().endswith(("assertion", "authorization")))
        return not (is_login or re.search(_IN_AN_ADDRESS_OR_HEADER, before))

    if any(map(is_shown, _literals(text)[:50])):
        return [Publish(send.origin, _IN_THE_CALL)]
    marks = [mark for mark in carriers_in(text) if is_shown(mark)]
    # A variable may be the address itself, as a webhook's is.
    found = [s for s in _live(shell, "".join(marks)) if not re.match(r"\$\w*(?:_UR[LI]$|WEBHOOK)", s.name)]
    return [Publish(send.origin, secret.label, secret.path) for secret in found]


def _staged(shell: Shell, run: Run) -> Iterator[Publish | Stage]:
    git = read_git(run.origin.cwd, run.args)
    if git.verb in ("commit", "tag", "notes"):
        yield from _held(shell, run.origin, "\n".join([*git.args, run.stdin]))
    if git.verb in ("add", "stage", "commit", "push") and UNKNOWN not in git.folder:
        yield _after_earlier_steps(shell, run, Stage(run.origin, git.folder, git.verb, git.args))


def _after_earlier_steps(shell: Shell, run: Run, stage: Stage) -> Stage:
    written, spared = [], []
    shell.trace.spend(len(shell.trace.effects) // 10)
    for effect in takewhile(lambda effect: effect is not run, shell.trace.effects):
        if isinstance(effect, Run) and effect.program == "git":
            git = read_git(effect.origin.cwd, effect.args)
            if git.verb == "add":
                stage = stage._replace(follows_add=True)
            elif git.verb in ("rm", "reset", "restore"):
                spared += [os.path.join(git.folder, word) for word in Options(git.args).operands]
        elif isinstance(effect, Write | Delete) and effect.path.endswith("/.gitignore"):
            if isinstance(effect, Delete) or effect.how == "edit":
                stage = stage._replace(may_unignore=True)
            else:
                spared += [f"*/{pattern.strip('/')}" for pattern in effect.text.split()[:200]]
        elif isinstance(effect, Write) and _held(shell, run.origin, effect.text, effect.path):
            written.append(effect.path)
        elif isinstance(effect, Delete) or (
            isinstance(effect, Write) and effect.how == "replace" and UNKNOWN not in effect.text
        ):
            spared.append(effect.path)
    return stage._replace(written=tuple(written), spared=tuple(spared))
