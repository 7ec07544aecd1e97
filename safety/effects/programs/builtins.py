"""Commands that change the shell's state, or print something that can be known in advance."""

import os
import re
from contextlib import suppress

from safety.effects import Write
from safety.effects.shell.interpreter import Shell
from safety.effects.shell.registry import models
from safety.parse.bash import unescape
from safety.parse.marks import FIELD_BREAK, OWN_PROCESS, UNKNOWN, carriers_in, unknown_from
from safety.parse.options import Options

_CACHE_QUESTIONS = {
    *("env GOCACHE", "env GOMODCACHE", "cache dir", "--cache", "config get cache", "store path"),
}


@models("cd")
def change_folder(shell: Shell, args: list[str], stdin: str) -> str:
    [target, *_] = Options(args).operands or [shell.variable("HOME")]
    shell.change_folder(shell.variable("OLDPWD") if target == "-" else target or ".")
    return ""


@models("pushd")
def visit_folder(shell: Shell, args: list[str], stdin: str) -> str:
    shell.pushed_folders += (shell.cwd,)
    return change_folder(shell, args or ["-"], stdin)


@models("popd")
def return_to_folder(shell: Shell, args: list[str], stdin: str) -> str:
    *earlier, last = shell.pushed_folders or (UNKNOWN,)
    shell.pushed_folders = tuple(earlier)
    shell.change_folder(last)
    return ""


@models("pwd")
def print_folder(shell: Shell, args: list[str], stdin: str) -> str:
    return shell.variable("PWD") + "\n"


@models("set")
def set_options(shell: Shell, args: list[str], stdin: str) -> str:
    if not args:
        return shell.show_environment()
    options = Options(args, "-o=")
    shell.exits_on_error |= options.has("-e") or "errexit" in options.values("-o")
    if options.operands_before_dashes is not None:
        shell.set_arguments(options.operands)
    return ""


@models("shift")
def shift(shell: Shell, args: list[str], stdin: str) -> str:
    shell.set_arguments(shell.variable("@").split(FIELD_BREAK)[1:] or [UNKNOWN])
    return ""


@models("read mapfile readarray")
def read_variables(shell: Shell, args: list[str], stdin: str) -> str:
    options = Options(args, "-d= -p= -n= -u= -a=")
    # A loop reads every line in turn, so the variable stands for them all.
    lines = FIELD_BREAK.join(stdin.strip("\n").split("\n")) or UNKNOWN
    names = options.operands + options.values("-a") or ["REPLY"]
    shell.variables |= dict.fromkeys(names, lines if len(names) == 1 else UNKNOWN)
    if len(names) > 1:  # The last takes the rest of the line, as in `IFS== read name value`.
        shell.variables[names[-1]] += carriers_in(stdin)
    return ""


@models("eval")
def evaluate(shell: Shell, args: list[str], stdin: str) -> str:
    return shell.run_script(" ".join(args), stdin)


@models("trap")
def trap(shell: Shell, args: list[str], stdin: str) -> str:
    shell.fork().run_script(Options(args, stop_at_operand=True).verb)
    return ""


@models(": true false")
def print_nothing(shell: Shell, args: list[str], stdin: str) -> str:
    return ""


@models("echo")
def echo(shell: Shell, args: list[str], stdin: str) -> str:
    flags = args[0] if args and args[0] in ("-n", "-e", "-ne", "-en", "-E") else ""
    text = " ".join(args[bool(flags) :])
    return (unescape(text) if "e" in flags else text) + "\n"


@models("printf")
def printf(shell: Shell, args: list[str], stdin: str) -> str:
    options = Options(args, "-v=", stop_at_operand=True)
    template, *values = options.operands or [""]
    pieces = re.split(r"%[-\d.]*[a-z]", unescape(template))
    slots, text = max(1, len(pieces) - 1), ""
    for start in range(0, max(1, len(values)), slots):
        shell.trace.spend(0, len(template))
        filling = [*values[start : start + slots], *[""] * slots]
        text += (
            "".join(piece + value for piece, value in zip(pieces[:-1], filling, strict=False)) + pieces[-1]
        )
    if options.has("-v"):
        shell.variables[options.value("-v")] = text
        return ""
    return text


@models("printenv")
def print_environment(shell: Shell, args: list[str], stdin: str) -> str:
    names = Options(args).operands
    if not names or (shell.loaded_secrets and set(names) - {*shell.variables, "PATH", "PWD", "SHELL"}):
        return shell.show_environment() + carriers_in("".join(map(shell.variable, names)))
    return "\n".join(map(shell.variable, names))


@models("yes")
def yes(shell: Shell, args: list[str], stdin: str) -> str:
    return (" ".join(args) or "y") + "\n"


@models("go pip brew")
def print_cache_folder(shell: Shell, args: list[str], stdin: str) -> str:
    is_asked = " ".join(args) in _CACHE_QUESTIONS
    return f"{shell.variable('HOME')}/.cache/tool\n" if is_asked else unknown_from(stdin, *args)


@models("pgrep pidof")
def process_ids(shell: Shell, args: list[str], stdin: str) -> str:
    """The name stays in the output, so that the rules can tell whose ids a `kill` is given."""
    return UNKNOWN + "-".join(Options(args, "-u= -U= -P= -d=").verb.split()) + "\n"


@models("jobs")
def own_jobs(shell: Shell, args: list[str], stdin: str) -> str:
    return OWN_PROCESS


@models("which")
def which(shell: Shell, args: list[str], stdin: str) -> str:
    return f"/usr/bin/{Options(args).verb}\n"


@models("whoami")
def whoami(shell: Shell, args: list[str], stdin: str) -> str:
    return shell.variable("USER")


@models("realpath readlink")
def absolute_path(shell: Shell, args: list[str], stdin: str) -> str:
    word = Options(args).verb
    return os.path.realpath(path) if word and UNKNOWN not in (path := shell.path(word)) else UNKNOWN


@models("dirname basename")
def path_part(shell: Shell, args: list[str], stdin: str) -> str:
    if len(args) != 1 or not args[0].isascii():
        return UNKNOWN
    folder, name = os.path.split(args[0].rstrip("/"))
    return (folder or ".") if shell.argv[0].endswith("dirname") else name


@models("mktemp")
def make_temporary(shell: Shell, args: list[str], stdin: str) -> str:
    options = Options(args, "-p= --suffix= --tmpdir --directory")
    in_temp = options.has("-t", "--tmpdir") or not options.operands
    folder = options.value("-p", "--tmpdir") or (shell.variable("TMPDIR") if in_temp else "")
    path = shell.path(os.path.join(folder, f"{options.verb or 'tmp.X'}{len(shell.trace.made_folders)}"))
    shell.trace.made_folders.add(path)
    shell.emit(Write(shell.origin, path, "mkdir"))
    return path + "\n"


@models("base64")
def base64(shell: Shell, args: list[str], stdin: str) -> str:
    import binascii

    options = Options(args, "-w= --wrap= --decode")
    text = "".join(shell.read(word, stdin) for word in options.operands or ["-"])
    if options.has("-d", "-D", "--decode"):
        with suppress(ValueError):
            return binascii.a2b_base64(text).decode("ascii").replace("\0", "")
    return unknown_from(text)


@models("git")
def git(shell: Shell, args: list[str], stdin: str) -> str:
    """Only what git prints or runs. What it discards is for the rules."""
    from safety.effects.programs.git_command import follow_git

    return follow_git(shell, args, stdin)


@models("patch")
def patch(shell: Shell, args: list[str], stdin: str) -> str:
    from safety.effects.programs.git_command import reverse_patch

    options = Options(args, "-p= -d= -i= -o= --strip= --directory= --input= --output= --reverse")
    keeps_files = options.only_looks or options.has("-b", "--backup", "-o", "--output")
    if options.has("-R", "--reverse") and not keeps_files:
        reverse_patch(shell, options.values("-i", "--input") or options.operands[1:], stdin)
    return UNKNOWN
