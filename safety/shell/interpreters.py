"""Programs that run code: from an argument, from stdin, or from a file that the same call wrote."""

import os
import re
import sys

from safety.marks import SECRET, UNKNOWN, unknown_from
from safety.options import Options
from safety.shell.files import edit
from safety.shell.interpreter import Shell
from safety.shell.programs import model_of, models, program_name

# Each interpreter's language, the options that carry code, and its other options that take a value.
_SCRIPTING = {
    **dict.fromkeys(
        ["node", "bun", "tsx", "ts-node"], ("javascript", "-e --eval -p --print", "-r= --require=")
    ),
    "deno": ("javascript", "", ""),
    "ruby": ("ruby", "-e", "-r= -I="),
    "perl": ("perl", "-e -E", "-M= -I= -m="),
    "php": ("php", "-r", "-d="),
}
_OUR_PYTHONS = os.path.dirname(sys.executable)
_IN_PLACE_FLAG = r"-[0-9alnpw]{0,6}i"


def _code_in_file(shell: Shell, operands: list[str], stdin: str) -> str:
    """A script is also a program, so `python manage.py flush` is judged as `manage.py flush`."""
    if operands and operands[0] != "-" and shell.path(operands[0]) not in shell.trace.files:
        if (
            "." in operands[0]
            or operands[0].endswith(("artisan", "rails"))
            or not model_of(program_name(operands[0]))
        ):
            shell.fork().run(operands, stdin)
        return shell.contents(operands[0], stdin)
    return shell.contents(operands[0], stdin) if operands else stdin


@models("sh bash zsh dash ash ksh mksh fish csh tcsh")
def run_shell(shell: Shell, args: list[str], stdin: str) -> str:
    args = [f"-{word[1:]}" if word in ("+o", "+e", "+x") else word for word in args]
    options = Options(args, "-o= -O= --rcfile= --init-file=", stop_at_operand=True)
    if options.has("-n", "--version"):
        return ""
    inner = shell.fork()
    inner.exits_on_error = options.has("-e")
    if options.has("-c"):
        inner.set_arguments(options.operands[2:])
        inner.variables["0"] = "".join(options.operands[1:2])
        return inner.run_script(options.verb, stdin)
    from_stdin = options.has("-s") or not options.operands
    inner.set_arguments(options.operands[0 if from_stdin else 1 :])
    return inner.run_script(stdin if from_stdin else _code_in_file(shell, options.operands, stdin))


@models("source .")
def source(shell: Shell, args: list[str], stdin: str) -> str:
    if not args:
        return ""
    script = shell.contents(args[0], stdin)
    if SECRET in script:
        shell.loaded_secrets |= {shell.path(args[0])}
    return shell.run_script(script)


@models("python pypy py ipython")
def run_python(shell: Shell, args: list[str], stdin: str) -> str:
    # Whatever follows -c or -m is not Python's own.
    end = next(
        (i + 2 for i, word in enumerate(args) if word[:1] == "-" and word[-1] in "cm" and word[1] != "-"),
        None,
    )
    options = Options(args[:end], "-c= -m= -W= -X=", stop_at_operand=True)
    rest = options.operands + (args[end:] if end else [])
    if options.has("-m"):
        is_ours = options.value("-m") == "cli" and shell.path(shell.argv[0]).startswith(f"{_OUR_PYTHONS}/")
        return shell.fork().run(["intrusive" if is_ours else options.value("-m"), *rest], stdin)
    code = options.value("-c") or _code_in_file(shell, rest, stdin)
    shell.about_to_run(code)
    if code.strip(UNKNOWN):
        from safety.languages.python import follow_python

        follow_python(shell.fork(), code, ["-c", *rest] if options.has("-c") else rest)
    return unknown_from(stdin)


@models(" ".join(_SCRIPTING))
def run_script(shell: Shell, args: list[str], stdin: str) -> str:
    program = program_name(shell.argv[0])
    language, code_options, spec = _SCRIPTING[program]
    if program == "bun" and args[:1] == ["x"]:
        return shell.run(["npx", *args[1:]], stdin)
    in_place = language in ("perl", "ruby") and any(re.match(_IN_PLACE_FLAG, word) for word in args)
    args = ["-e" if word == "-pe" else word for word in args]
    options = Options(args, " ".join([spec, *(f"{option}=" for option in code_options.split())]))
    code = "\n".join(options.values(*code_options.split()))
    if program in ("deno", "bun") and options.verb in ("eval", "run"):
        code = "".join(options.operands[1:2]) if options.operands.pop(0) == "eval" else code
    if program == "bun" and not code and re.fullmatch(r"[\w-]+", options.verb):
        # Not a file, so a package's program, unless it is one of Bun's own verbs.
        is_own_verb = args[0] in ("rm", "unlink", "install", "init")
        return UNKNOWN if is_own_verb else shell.fork().run(args[args.index(options.verb) :], stdin)
    if in_place:
        for word in options.operands:
            edit(shell, word, code)
    elif code and language in ("perl", "ruby"):
        stdin += "".join(shell.read(word) for word in options.operands)
    _follow(
        shell,
        language,
        code or _code_in_file(shell, args[args.index(options.verb) :] if options.verb else [], stdin),
    )
    return unknown_from(stdin)


@models("awk gawk mawk nawk")
def run_awk(shell: Shell, args: list[str], stdin: str) -> str:
    options = Options(args, "-F= -v= -f= -i=")
    code, *files = ["", *options.operands] if options.has("-f") else options.operands or [""]
    _follow(shell, "awk", code)
    return unknown_from(stdin, *[shell.read(word) for word in files])


@models("manage.py django-admin rails artisan")
def run_in_framework(shell: Shell, args: list[str], stdin: str) -> str:
    """A web framework's console, which has the application's database at hand."""
    options = Options(args, "-c= --command= --execute= -e= --environment=")
    code = options.value("-c", "--command", "--execute") or stdin
    if options.verb in ("shell", "shell_plus"):
        return run_python(shell, ["-"], code)
    if options.verb in ("runner", "r", "console", "c"):
        _follow(shell, "ruby", " ".join(options.operands[1:]) or code)
    elif options.verb == "tinker":
        _follow(shell, "php", code)
    elif options.verb in ("dbshell", "dbconsole", "db"):
        shell.fork().run(["psql", *options.operands[1:]], code)
    return UNKNOWN


def _follow(shell: Shell, language: str, code: str) -> None:
    shell.about_to_run(code)
    if code.strip(UNKNOWN):
        from safety.languages.scripts import follow_script

        follow_script(shell.fork(), language, code)


@models("cmd powershell pwsh")
def run_windows(shell: Shell, args: list[str], stdin: str) -> str:
    from safety.languages.windows import follow_windows

    follow_windows(shell.fork(), program_name(shell.argv[0]), args, stdin)
    return UNKNOWN
