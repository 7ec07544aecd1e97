"""Programs that run code: from an argument, from stdin, or from a file."""

import os
import re
import sys
from collections.abc import Sequence

from safety.effects.shell.files import edit
from safety.effects.shell.interpreter import Shell
from safety.effects.shell.registry import model_of, models, program_name
from safety.effects.shell.state import PIPES
from safety.parse.marks import SECRET, UNKNOWN, carriers_in, unknown_from
from safety.parse.options import Options

# Each interpreter's language, the options that carry code, and its other options that take a value.
_SCRIPTING = {
    **dict.fromkeys(
        ["node", "bun", "tsx", "ts-node", "zx"],
        ("javascript", "-e --eval -p --print", "-r= --require= --import= --loader= --env-file= --run="),
    ),
    "deno": ("javascript", "", ""),
    "ruby": ("ruby", "-e", "-r= -I="),
    "perl": ("perl", "-e -E", "-M= -I= -m="),
    "php": ("php", "-r", "-d="),
}
_OUR_PYTHONS = os.path.dirname(sys.executable)
# Most awk and Perl only filters text, and is not worth parsing.
_ACTS = r"system|exec|unlink|rmtree|remove_tree|fork|`|qx|ENV"
_IN_PLACE_FLAG = r"-[0-9alnpw]{0,6}i"


# What each language tries after a name that is not a file's.
_ENDINGS = {
    "python": ["/__main__.py"],
    "javascript": [".js", ".ts", "/index.js"],
    "shell": [],
    "ruby": [],
    "php": [],
}


def _run_file(shell: Shell, language: str, operands: list[str], stdin: str) -> tuple[str, str]:
    """Follows a script on disk. Returns the code that is left for the caller to follow, and what is printed."""
    if not operands or operands[0] in PIPES or shell.path(operands[0]) in shell.trace.files:
        return shell.contents(operands[0], stdin) if operands else stdin, ""
    word = operands[0]
    if "." in word or word.endswith(("artisan", "rails")) or not model_of(program_name(word)):
        shell.fork().announce(operands, stdin)
    # A framework's own launcher is known by its name.
    if language not in _ENDINGS or word.endswith(("artisan", "rails")):
        return UNKNOWN, UNKNOWN
    from safety.disk.scripts import files_matching
    from safety.effects.scripts.files import start_file
    from safety.effects.shell.script_frames import text_at

    if (paths := files_matching([shell.path(word)])) != [shell.path(word)]:
        runs = (
            start_file(shell, language, path, text_at(shell, path), [path, *operands[1:]]) for path in paths
        )
        return "", "".join(runs) or UNKNOWN
    for path in (shell.path(word).rstrip("/") + ending for ending in ("", *_ENDINGS[language])):
        if text := text_at(shell, path):
            return "", start_file(shell, language, path, text, operands, stdin)
    return "", UNKNOWN


def _printed(stdin: str, shown: str) -> str:
    return unknown_from(stdin) + carriers_in(shown)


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
    inner.variables["0"] = "sh" if from_stdin else options.verb
    code, printed = _run_file(inner, "shell", [] if from_stdin else options.operands, stdin)
    return printed + (inner.run_script(code) if code else "")


@models("source .")
def source(shell: Shell, args: list[str], stdin: str) -> str:
    if not args:
        return ""
    script = shell.contents(args[0], stdin)
    if SECRET in script:
        shell.loaded_secrets |= {shell.path(args[0])}
    if (path := shell.path(args[0])) in shell.trace.files or args[0] in PIPES:
        return shell.run_script(script)
    from safety.effects.scripts.files import run_file
    from safety.effects.shell.script_frames import text_at

    if not (text := text_at(shell, path)):
        return unknown_from(script)
    own = [name for name in shell.variables if args[1:] and (name.isdigit() or name in "@#")]
    outer = {name: shell.variable(name) for name in ("BASH_SOURCE", *own)}
    if args[1:] or not (shell.place.path or "@" in shell.variables):
        shell.set_arguments(args[1:])
    shell.variables = {"0": "bash"} | shell.variables | {"BASH_SOURCE": args[0]}
    output = run_file(shell, "shell", path, text, args, stdin)
    shell.variables |= outer
    return output


@models("python pypy py ipython")
def run_python(shell: Shell, args: list[str], stdin: str) -> str:
    # Whatever follows -c or -m is not Python's own.
    end = next(
        (i + 2 for i, word in enumerate(args) if word[:1] == "-" and word[-1] in "cm" and word[1] != "-"),
        None,
    )
    options = Options(args[:end], "-c= -m= -W= -X=", stop_at_operand=True)
    rest = options.operands + (args[end:] if end else [])
    if options.value("-m") == "json.tool":
        return shell.fork().run(["cat", *Options(rest, "--indent=").operands[:1]], stdin)
    if options.has("-m"):
        is_ours = options.value("-m") == "cli" and shell.path(shell.argv[0]).startswith(f"{_OUR_PYTHONS}/")
        from safety.effects.scripts.files import run_module

        if not is_ours and (printed := run_module(shell, options.value("-m"), rest)):
            shell.fork().announce([options.value("-m"), *rest], stdin)
            return _printed(stdin, printed)
        return shell.fork().run(["intrusive" if is_ours else options.value("-m"), *rest], stdin)
    code, printed = (
        (options.value("-c"), "") if options.value("-c") else _run_file(shell, "python", rest, stdin)
    )
    return _printed(
        stdin, printed + _follow(shell, "python", code, ["-c", *rest] if options.has("-c") else rest, stdin)
    )


@models(" ".join(_SCRIPTING))
def run_script(shell: Shell, args: list[str], stdin: str) -> str:
    program = program_name(shell.argv[0])
    language, code_options, spec = _SCRIPTING[program]
    if program == "bun" and args[:1] == ["x"]:
        return shell.run(["npx", *args[1:]], stdin)
    if program == "bun" or (program == "node" and args[:1] == ["--run"]):
        from safety.effects.scripts.packages import run_package_manager

        words = args if program == "bun" else ["run", "--ignore-scripts", *args[1:]]
        if (output := run_package_manager(shell, "bun", words, stdin)) is not None:
            return output
    in_place = language in ("perl", "ruby") and any(re.match(_IN_PLACE_FLAG, word) for word in args)
    args = ["-e" if word == "-pe" else word for word in args]
    spec = " ".join([spec, *(f"{option}=" for option in code_options.split())])
    # What follows a script's name is the script's own.
    options = Options(args, spec, stop_at_operand=language == "javascript" and program not in ("deno", "bun"))
    if program == "node" and options.has("-c", "--check"):
        return UNKNOWN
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
    if code and options.has("-p", "--print") and language == "javascript":
        code = f"console.log({code})" if ";" not in code else code
    operands = args[args.index(options.verb) :] if options.verb else []
    code, printed = (code, "") if code else _run_file(shell, language, operands, stdin)
    return _printed(stdin, printed + _follow(shell, language, code, operands, stdin))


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


def _follow(shell: Shell, language: str, code: str, argv: Sequence[str] = (), stdin: str = "") -> str:
    """Returns the secrets that it would print."""
    shell.about_to_run(code)
    code, files = shell.trace.split_files(code) if code[:1] == UNKNOWN else (code, [])
    printed = ""
    if files and language in _ENDINGS:
        from safety.effects.scripts.files import run_piped

        printed = run_piped(shell.fork(), language, files, list(argv))
    if not code.strip(UNKNOWN) or (language in ("awk", "perl") and not re.search(_ACTS, code)):
        return printed
    from safety.effects.code.reader import follow_code

    return printed + follow_code(shell.fork(), language, code, list(argv), stdin=stdin)


@models("robocopy")
def run_windows_program(shell: Shell, args: list[str], stdin: str) -> str:
    return shell.fork().run(["cmd", "/c", "robocopy", *args], stdin)


@models("cmd powershell pwsh")
def run_windows(shell: Shell, args: list[str], stdin: str) -> str:
    from safety.effects.code.windows import follow_windows

    return UNKNOWN + carriers_in(follow_windows(shell.fork(), program_name(shell.argv[0]), args, stdin))
