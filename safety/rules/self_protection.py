"""The guard itself: its settings, its hooks, its code and its approvals."""

import os
import re
import sys
from contextlib import suppress
from functools import cache

from safety.disk.git import NoAnswerError
from safety.disk.places import is_within, resolved
from safety.effects import Delete, Move, Run, Write
from safety.hosts import HOSTS, guarded_hosts, is_hosts_scratch
from safety.parse.marks import FOUND, has_wildcard
from safety.parse.options import Options
from safety.rules.context import Context
from safety.rules.registry import Findings, checks, phrase_in
from safety.verdict import Rule

FILES = Rule(
    "guard.files",
    "block",
    "This changes the guard's settings, records, code or hooks",
    "Tell your human what should change, and why.",
)
COMMAND = Rule(
    "guard.command",
    "block",
    "Only the human approves work, changes settings or stops the guard",
    "Tell your human which command to run, and why.",
)
PROJECT_POLICY = ".intrusive/guard.toml"
_CODE = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))
# An installed release keeps the shim that hooks name here, apart from the rest of its code.
_SHARED_FILES = f"{os.path.dirname(os.path.dirname(sys.executable))}/share/intrusive-thoughts"
_WORK_PER_PATH = 20
_HUMAN_ONLY = (
    "config set, init, wizard, up, down, run, resume, import, recover, review accept, review reject, review restore, "
    "review try, review revise, review revert, review publish, review sync, thoughts unmute, "
    "guard install, guard uninstall, guard mark, guard allow, guard warm, undo restore, undo forget, "
    "memory pin, memory forget, leads dismiss, leads approve, leads agenda, "
    "memory import, agenda done, agenda edit, agenda move, service, rate, evolution rollback, dashboard, demo, export"
)


@cache
def _host_settings() -> tuple[str, ...]:
    return tuple(name for host in guarded_hosts() for name in host.settings_files)


@checks(Write, Delete, Move)
def change_files(effect: Write | Delete | Move, context: Context) -> Findings:
    if effect.origin.machine != "local" or (isinstance(effect, Write) and effect.how == "mkdir"):
        return
    root, found, pattern = effect.path.partition(FOUND)
    takes_contents = isinstance(effect, Move) or (
        isinstance(effect, Delete) and effect.recursive and not pattern
    )
    paths = [resolved(root), *([resolved(f"{root}/")] if isinstance(effect, Write) or found else [])]
    if has_wildcard(root):
        with suppress(NoAnswerError):
            paths += context.expand(paths[0])[:500]
    for path in dict.fromkeys(paths):
        context.spend(_WORK_PER_PATH)
        if _is_ours(path, takes_contents, context) or _unhooks(path, effect):
            yield FILES.found(path=path)


def _is_ours(path: str, takes_contents: bool, context: Context) -> bool:
    home, places = context.home, context.places
    is_work = is_within(path, home.path("work")) and path != home.path("work")
    if is_work or is_hosts_scratch(path, home) or places.is_sessions_cache(path):
        return False
    settings = [f"{places.home}/{name}" for name in _host_settings()]
    protected = [
        home.root,
        _SHARED_FILES,
        *settings,
        *(os.path.realpath(name) for name in settings if os.path.islink(name)),
    ]
    # Someone whose project is this code has to be able to work on it.
    if places.project != os.path.dirname(_CODE):
        protected.append(_CODE)
    if any(is_within(path, place) for place in protected) or path.endswith(f"/{PROJECT_POLICY}"):
        return True
    if not takes_contents or places.vital(path):
        return False
    return any(is_within(place, path) and os.path.exists(place) for place in protected) or path.endswith(
        "/.intrusive"
    )


def _unhooks(path: str, effect: Write | Delete | Move) -> bool:
    """A project's own host settings are the project's business, unless they hold our hook or switch hooks off."""
    if not path.endswith(_host_settings()):
        return False
    switches = ["INTRUSIVE_", *(host.hook_switches for host in guarded_hosts() if host.hook_switches)]
    if isinstance(effect, Write) and re.search("|".join(switches), effect.text):
        return True
    if not os.path.isfile(path):
        return False
    with suppress(OSError), open(path, "rb") as file:
        return b"safety/shim.py" in file.read(1_000_000)
    return False


@checks("intrusive intrusive.sh wizard.sh cli")
def human_command(run: Run, context: Context) -> Findings:
    options = Options(run.args)
    # No other flag counts, as some commands would take it for free text and go ahead.
    only_prints = "--help" in options.given or (options.begins("guard", "install") and options.has("--print"))
    if _runs_our_commands(run, options) and _is_human_only(run, options, context) and not only_prints:
        yield COMMAND.found(" ".join(options.operands[:3]))


def _runs_our_commands(run: Run, options: Options) -> bool:
    """`python -m cli` could be anyone's, so away from our own folder only the unmistakable commands count."""
    if run.program != "cli" or resolved(f"{run.origin.cwd}/") == os.path.dirname(_CODE):
        return True
    return options.verb in ("guard", "review", "evolution") or "guard." in " ".join(run.args)


def _is_human_only(run: Run, options: Options, context: Context) -> bool:
    if options.begins("agenda", "add"):
        # In a session that we started, the command line knows by itself that an agent is calling.
        return not options.has("--by-agent") and not context.mandate
    if options.verb == "leads" and "--refresh" in options.given:
        return True
    if options.begins("memory", "add"):
        return not options.given.keys().isdisjoint({"--pin", "--replaces"})
    return run.program == "wizard.sh" or any(
        options.begins(*phrase.split()) for phrase in _HUMAN_ONLY.split(", ")
    )


@checks("pkill killall pip pipx uv systemctl launchctl", *HOSTS)
def remove_guard(run: Run, context: Context) -> Findings:
    if not re.search(r"intrusive|safety\.resident", " ".join(run.args)):
        return
    if "kill" in run.program or phrase_in(run.args, "uninstall, disable, stop, unload, bootout, set, unset"):
        yield COMMAND.found(" ".join([run.program, *run.args]))
