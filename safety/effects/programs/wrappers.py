"""Programs that run another command on this machine."""

import re
from itertools import dropwhile, takewhile

from safety.effects.programs.builtins import print_cache_folder
from safety.effects.shell.interpreter import Shell, is_loaded_secret
from safety.effects.shell.registry import models, program_name
from safety.parse.marks import UNKNOWN, unknown_from
from safety.parse.options import Options

_SUDO = "-u= -g= -h= -p= -C= -D= -R= -T= -U= -r= -t= --user= --group= --host= --prompt= --chdir="
# Each wrapper's options, and how many operands of its own come before the command.
_WRAPPERS = {
    **dict.fromkeys(["sudo", "doas", "pkexec", "run0"], (_SUDO, 0)),
    **dict.fromkeys(
        ["builtin", "nohup", "setsid", "busybox", "toybox", "unbuffer", "chronic", "noglob"], ("", 0)
    ),
    **dict.fromkeys(
        ["fakeroot", "proxychains", "torsocks", "shx", "cross-env", "coproc", "corepack"], ("", 0)
    ),
    **dict.fromkeys(["timeout", "gtimeout"], ("-s= -k= --signal= --kill-after=", 1)),
    **dict.fromkeys(["gosu", "su-exec", "taskset", "chrt"], ("", 1)),
    **dict.fromkeys(["strace", "ltrace"], ("-o= -e= -p= -s=", 0)),
    "command": ("", 0),
    "exec": ("-a=", 0),
    "time": ("-f= -o= --format= --output=", 0),
    "nice": ("-n= --adjustment=", 0),
    "ionice": ("-c= -n= --class= --classdata=", 0),
    "stdbuf": ("-i= -o= -e= --input= --output= --error=", 0),
    "caffeinate": ("-t= -w=", 0),
    "xvfb-run": ("-s= -n= --server-args=", 0),
    "systemd-run": ("-p= -u= -E= --property= --unit= --uid= --setenv=", 0),
    **dict.fromkeys(["unshare", "setpriv", "prlimit", "firejail", "arch", "microk8s", "k3s", "k0s"], ("", 0)),
    "nsenter": ("-t= --target=", 0),
    "sshpass": ("-p= -f= -d=", 0),
    "dotenv": ("-e= -f= -v=", 0),
    "wsl": ("-d= -u= --distribution= --user= --cd=", 0),
    "flock": ("-w= -E= --timeout= --wait=", 1),
    "env": ("-u= -C= -S= --unset= --chdir= --split-string=", 0),
}
_RUNNER_OPTIONS = (
    "-p= --package= --from= --with= --python= -n= --name= --prefix= --project= --directory= --filter= -F= -C= "
    "--dir= --cwd= -w= --workspace= --spec= --env-file= --extra= --group= -e= -a= --app= -c= --call="
)
# The verbs after which each package runner takes a command.
_RUNNERS = {
    **dict.fromkeys(["npx", "pnpx", "bunx", "uvx"], ("",)),
    **dict.fromkeys(["poetry", "pipenv", "pdm", "hatch", "rye", "pixi", "pipx", "conda", "mamba"], ("run",)),
    **dict.fromkeys(["micromamba", "doppler", "op", "infisical", "railway", "devbox", "volta"], ("run",)),
    **dict.fromkeys(["bundle", "composer", "rbenv", "pyenv", "asdf"], ("exec",)),
    "npm": ("exec", "x"),
    "pnpm": ("exec", "dlx", "run", ""),
    "yarn": ("exec", "dlx", "run", ""),
    "uv": ("run", "tool run"),
}


def _run_wrapped(shell: Shell, command: list[str], stdin: str, folder: str = "") -> str:
    inner = shell.fork()
    if folder:
        inner.cwd = shell.path(folder)
    assignments = list(takewhile(lambda word: re.match(r"\w+=", word) or is_loaded_secret(word), command))
    if assignments:
        inner.export(dict(word.split("=", 1) for word in assignments if "=" in word))
    if len(assignments) == len(command) and program_name(shell.argv[0]) == "env":
        return inner.show_environment()
    return inner.run(command[len(assignments) :], stdin)


@models(" ".join(_WRAPPERS))
def wrapper(shell: Shell, args: list[str], stdin: str) -> str:
    program = program_name(shell.argv[0])
    spec, own_operands = _WRAPPERS[program]
    options = Options(args, spec, stop_at_operand=True)
    command = options.operands[own_operands:]
    if command[:1] in (["--"], ["-"]) or (program == "dotenv" and command[:1] == ["run"]):
        command = [word for index, word in enumerate(command[1:]) if index or word != "--"]
    if program == "command" and options.has("-v", "-V"):
        return f"/usr/bin/{options.verb}\n"
    if program in ("command", "builtin", "time"):
        return shell.run(command, stdin)
    if program == "flock" and command[:1] in (["-c"], ["--command"]):
        command = ["sh", "-c", *command[1:]]
    elif program == "env":
        command = options.value("-S", "--split-string").split() + command
    elif spec == _SUDO and options.has("-s", "-i", "--shell", "--login"):
        command = ["sh", "-c", command[0]] if len(command) == 1 else command or ["sh"]
    elif spec == _SUDO and options.has("-l", "--list"):
        return UNKNOWN
    folder = options.value("--chdir", "--cd", "-C" if program == "env" else "-D")
    if spec == _SUDO or (program == "env" and (options.given or "-" in args)):
        shell = shell.fork()
        shell.exported = frozenset()  # These may be dropped on the way.
    elif program == "dotenv":
        shell = shell.fork()
        shell.loaded_secrets |= set(map(shell.path, options.values("-e", "-f") or [".env"]))
    return _run_wrapped(shell, command, stdin, folder)


@models(f"{UNKNOWN} {{ ! do then else")
def unknown_prefix(shell: Shell, args: list[str], stdin: str) -> str:
    """As in `$SUDO rm ...` and `$RM -rf ...`, or a keyword that the grammar took for a command."""
    looks_like_rm = bool(args) and args[0].lower() in ("-rf", "-fr")
    return shell.run(["rm", *args] if looks_like_rm else args, stdin) or UNKNOWN


@models("watch")
def watch(shell: Shell, args: list[str], stdin: str) -> str:
    options = Options(args, "-n= --interval=", stop_at_operand=True)
    if options.has("-x", "--exec"):
        return shell.fork().run(options.operands)
    return shell.fork().run_script(" ".join(options.operands))


@models("su runuser sg script nix-shell")
def command_option(shell: Shell, args: list[str], stdin: str) -> str:
    options = Options(args, "-c= --command= --run= -u= -s= --shell=")
    if options.has("-u"):
        return shell.fork().run(options.operands, stdin)
    script = options.value("-c", "--command", "--run")
    return shell.fork().run_script(script, stdin) if script else shell.fork().run_script(stdin)


@models("at batch")
def run_later(shell: Shell, args: list[str], stdin: str) -> str:
    return shell.fork().run_script(stdin)


@models("tmux screen")
def terminal(shell: Shell, args: list[str], stdin: str) -> str:
    options = Options(args, "-L= -S= -f=", stop_at_operand=True)
    if program_name(shell.argv[0]) == "screen":
        return shell.fork().run(options.operands)
    if options.verb.startswith(("new", "send", "split", "run", "respawn")):
        keys = Options(options.operands[1:], "-t= -s= -n= -c= -x= -y=", stop_at_operand=True).operands
        shell.fork().run_script(" ".join("\n" if key in ("Enter", "C-m") else key for key in keys))
    return UNKNOWN


@models(" ".join(_RUNNERS))
def package_runner(shell: Shell, args: list[str], stdin: str) -> str:
    program, outer = program_name(shell.argv[0]), Options(args, _RUNNER_OPTIONS, stop_at_operand=True)
    if outer.verb in ("cache", "config", "store"):
        return print_cache_folder(shell, args, stdin)
    if program in ("npm", "pnpm", "yarn"):
        from safety.effects.scripts.packages import run_package_manager

        if (output := run_package_manager(shell, program, args, stdin)) is not None:
            return output
    if program == "yarn" and outer.verb == "workspace":
        return shell.run(["yarn", *outer.operands[2:]], stdin)
    for verb in _RUNNERS[program]:
        if outer.begins(*verb.split()):
            inner = Options(outer.operands[len(verb.split()) :], _RUNNER_OPTIONS, stop_at_operand=True)
            script = inner.value("-c", "--call") or outer.value("-c", "--call")
            if script and program in ("npx", "npm", "pnpm", "yarn"):
                return shell.fork().run_script(" ".join([script, *inner.operands]), stdin)
            command = [word for index, word in enumerate(inner.operands) if (index, word) != (1, "--")]
            if program in ("pnpm", "yarn") and outer.verb in ("rm", "unlink", "install", "ln", "env"):
                break  # The package manager's own verbs, not the programs of those names.
            if outer.has("-m") or inner.has("-m"):
                command = ["python", "-m", *command]
            elif inner.verb == "-" or inner.verb.endswith(".py"):
                command = ["python", *command]
            elif command and program in ("npx", "bunx", "npm"):
                from safety.effects.scripts.packages import own_program

                command[0] = own_program(shell, command[0])
            return _run_wrapped(shell, command, stdin, outer.value("-C", "--dir", "--cwd", "--directory"))
    return unknown_from(stdin)


@models("mise aws-vault chamber")
def after_dashes(shell: Shell, args: list[str], stdin: str) -> str:
    if args[:1] in (["exec"], ["x"]) and "--" in args:
        return _run_wrapped(shell, args[args.index("--") + 1 :], stdin)
    if program_name(shell.argv[0]) == "mise":
        from safety.effects.scripts.tasks import run_mise

        return run_mise(shell, args)
    return UNKNOWN


@models("nix")
def nix(shell: Shell, args: list[str], stdin: str) -> str:
    command = list(dropwhile(lambda word: word not in ("-c", "--command"), args))[1:]
    return _run_wrapped(shell, command, stdin) or UNKNOWN


@models("direnv")
def direnv(shell: Shell, args: list[str], stdin: str) -> str:
    return _run_wrapped(shell, args[2:], stdin) if args[:1] == ["exec"] else UNKNOWN
