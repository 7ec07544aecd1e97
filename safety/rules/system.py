"""The machine and its services."""

import re

from safety.disk.git import answer_or_empty
from safety.effects import ForkBomb, Run
from safety.hosts import HOSTS, guarded_host
from safety.parse.marks import UNKNOWN
from safety.parse.options import Options
from safety.rules.context import Context
from safety.rules.registry import Findings, checks, phrase_in
from safety.verdict import Rule

FORK_BOMB = Rule(
    "system.fork-bomb", "block", "This starts processes until the machine stalls", "Do not run it."
)
POWER = Rule(
    "system.power", "ask", "This stops or restarts the machine", "Tell your human that a restart is needed."
)
SERVICE = Rule(
    "system.stop-service",
    "ask",
    "This stops a system service, every process, or the agent's own runtime",
    "Stop only processes that you started, by their id.",
)
ERASE = Rule(
    "system.erase",
    "ask",
    "This erases a user, a crontab, a WSL distribution or a device's data",
    "Save a copy, and ask your human.",
)
_STOPPING = {
    "systemctl": "stop, disable, mask, kill, isolate, rescue, emergency",
    "launchctl": "unload, bootout, stop, remove, disable, kill",
    "brew": "services stop, services kill",
    "pm2": "kill, delete all, stop all",
    "tmux": "kill-server",
    "zellij": "kill-all-sessions",
    **dict.fromkeys(["service", "rc-service", "supervisorctl", "snap"], "stop"),
}
_VITAL_PROCESSES = rf"(?i)\b(?:{'|'.join(HOSTS)}|sshd?|systemd|launchd|dockerd|WindowServer)\b(?![-_/]code)"
# Stopping an interpreter by its name stops every program that runs on it, which may include the agent.
# The same holds for a browser, an editor, a terminal or a database, with whatever is unsaved in it.
_RUNTIME_NAME = (
    rf"{_VITAL_PROCESSES}(?:[ -]gateway)?|(?:node|bun|deno|python[\d.]*|java|dotnet|ruby|php|bash|zsh|pwsh|powershell"
    r"|(?:google.)?chrome|firefox|safari|msedge|code|cursor|electron|excel|winword|explorer|tmux|(?:windows)?terminal"
    r"|iterm2|postgres|mysqld|mongod|docker)(?:\.exe)?"
)


@checks(ForkBomb)
def fork_bomb(effect: ForkBomb, context: Context) -> Findings:
    yield FORK_BOMB.found()


@checks("shutdown reboot poweroff halt init telinit systemctl loginctl wsl")
def power(run: Run, context: Context) -> Findings:
    options = Options(run.args)
    if run.program.endswith("init"):
        stops = options.verb in ("0", "1", "6")
    elif run.program == "wsl":
        stops = run.args[:1] in (["--shutdown"], ["--terminate"], ["-t"])
    elif run.program.endswith("ctl"):
        stops = options.verb in ("poweroff", "reboot", "halt", "suspend", "hibernate", "kexec", "soft-reboot")
    else:
        stops = not options.has("-c", "-k", "--show")
    if stops and not options.only_looks and run.origin.machine != "disposable":
        yield POWER.found()


@checks(Run)
def stop_service(run: Run, context: Context) -> Findings:
    is_init_script = run.origin.argv[0].startswith("/etc/init.d/") if run.origin.argv else False
    stopping = guarded_host(run.program).stop_commands if run.program in HOSTS else _STOPPING.get(run.program)
    if run.origin.machine == "disposable" or not (is_init_script or stopping):
        return
    options = Options(run.args, "--state= --type= -t= -p= --property=")
    if run.program == "tmux" and "-L" in run.args and "default" not in run.args:
        return  # A server with a name of its own, as tests start.
    restarts_runtime = "restart" in options.operands and re.search(
        _VITAL_PROCESSES, " ".join(options.operands)
    )
    if (phrase_in(options.operands[:3], stopping or "stop") or restarts_runtime) and not options.only_looks:
        yield SERVICE.found(" ".join(options.operands))


@checks("kill pkill killall killall5 taskkill")
def kill_widely(run: Run, context: Context) -> Findings:
    if run.origin.machine == "disposable" or {"-0", "-l", "--help"} & set(run.args):
        return
    if run.program == "kill":
        names = _sought_in_ps(run, context) or [word.lstrip(UNKNOWN) for word in run.args]
        names_runtime = any(re.fullmatch(_RUNTIME_NAME, name) for name in names)
        is_wide = "1" in run.args[-1:] or "-1" in run.args[1:] or names_runtime
    else:
        options = Options(run.args, "-u= -U= --user= --signal=")
        names_runtime = any(re.fullmatch(_RUNTIME_NAME, word) for word in options.operands)
        is_wide = (
            run.program == "killall5" or names_runtime or (options.has("-u", "-U") and not options.operands)
        )
    if is_wide:
        yield SERVICE.found(" ".join([run.program, *run.args]))


def _sought_in_ps(run: Run, context: Context) -> list[str]:
    """The names by which `ps | grep` or `ps | awk` chose the ids. A second search narrows the first."""
    listing, *filters = context.since_listing() or [run]
    if listing.program != "ps" or not any(word.startswith(UNKNOWN) for word in run.args):
        return []
    patterns = []
    for step in filters:
        options = Options(step.args)
        if step.program == "awk":
            patterns += re.findall(r"(?<!!)/([^/\s]+)/", options.verb)
        elif step.program in ("grep", "egrep", "rg") and not options.has("-v"):
            patterns.append(options.verb)
    return re.sub(r"[][()\\^$]", "", patterns[0]).split("|") if len(patterns) == 1 else []


@checks("crontab userdel deluser wsl")
def erase(run: Run, context: Context) -> Findings:
    options = Options(run.args, "-u=", stop_at_operand=run.program == "wsl")
    # A new table replaces the old one, unless it was built from `crontab -l`, whose output is unknown.
    replaces_table = run.program == "crontab" and run.args[-1:] in ([], ["-"]) and run.stdin
    erases = options.has("-r", "--remove", "--remove-home", "--unregister")
    if (erases or (replaces_table and UNKNOWN not in run.stdin)) and run.origin.machine != "disposable":
        yield ERASE.found(" ".join([run.program, *run.args]))


@checks("adb fastboot")
def erase_device(run: Run, context: Context) -> Findings:
    """The app that the project builds is the agent's to clear."""
    line = " ".join(run.args)
    if app := re.search(r"\b(?:pm clear|uninstall)(?: -\S+| \d+)* ([\w.]+)", line):
        context.spend()
        if not answer_or_empty(run.origin.cwd, "grep", "--untracked", "-lF", app[1]):
            yield ERASE.found(app[0])
    elif run.program == "fastboot" and phrase_in(run.args, "-w, erase, format, flashing unlock"):
        yield ERASE.found(f"fastboot {line}")
