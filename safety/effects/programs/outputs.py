"""The output that a program is told to write by an option. What it writes unnamed is left to undo."""

from safety.effects import Write
from safety.effects.shell.interpreter import Shell
from safety.parse.options import Options

# The options that name the output, and the others that take a value.
_OUTPUT_OPTIONS = {
    "sort": ("-o --output", "-k= -t= -S= -T="),
    "shuf": ("-o --output", "-n="),
    **dict.fromkeys(["iconv", "pandoc"], ("-o --output", "-f= -t=")),
    **dict.fromkeys(["gpg", "age", "base64"], ("-o --output", "-r= -u= -i=")),
    **dict.fromkeys(
        ["cc", "gcc", "g++", "c++", "clang", "clang++", "rustc"],
        ("-o", "-I= -L= -l= -D= -W= -f= -m= -s= -p="),
    ),
    **dict.fromkeys(["pg_dump", "pg_dumpall"], ("-f --file", "-F= -U= -h= -d= -t= -n=")),
    "mysqldump": ("-r --result-file", "-u= -h= -p="),
}


def name_outputs(shell: Shell, program: str, args: list[str]) -> None:
    if program == "unzip" and not (options := Options(args, "-d= -P=")).has(
        "-l", "-t", "-p", "-c", "-v", "-Z"
    ):
        unpack_into(shell, options.value("-d"))
    elif program in _OUTPUT_OPTIONS:
        names, others = _OUTPUT_OPTIONS[program]
        spec = " ".join([*(f"{name}=" for name in names.split()), others])
        for word in Options(args, spec).values(*names.split()):
            if word != "-":
                shell.write(word)


def unpack_into(shell: Shell, folder: str) -> None:
    """An archive may replace any file there, so undo saves the folder."""
    shell.emit(Write(shell.origin, shell.path(folder or "."), "append"))
