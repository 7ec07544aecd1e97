"""The files that a program overwrites by itself, where its command line or its input names them."""

import os
import re
from collections.abc import Callable

from safety.disk.git import NoAnswerError
from safety.disk.globs import expand
from safety.effects import Write
from safety.effects.programs.inputs import input_text
from safety.effects.shell.files import edit, move
from safety.effects.shell.interpreter import Shell
from safety.parse.marks import FOUND, UNKNOWN, has_wildcard
from safety.parse.options import Options

# Past this many files, the wildcard that names them stands for them.
_MOST_RENAMED = 500
# The options that name the output, and the others that take a value.
_BY_OPTION = {
    **dict.fromkeys(["sort", "shuf"], ("-o --output", "-k= -t= -S= -T= -n=")),
    **dict.fromkeys(["iconv", "pandoc"], ("-o --output", "-f= -t=")),
    **dict.fromkeys(["gpg", "age", "base64"], ("-o --output", "-r= -u= -i=")),
    **dict.fromkeys(
        ["cc", "gcc", "g++", "c++", "clang", "clang++", "rustc"],
        ("-o", "-I= -L= -l= -D= -W= -f= -m= -s= -p="),
    ),
    **dict.fromkeys(["pg_dump", "pg_dumpall"], ("-f --file", "-F= -U= -h= -d= -t= -n=")),
    "mysqldump": ("-r --result-file", "-u= -h= -p="),
}
_ENDINGS = {"gzip": ".gz", "pigz": ".gz", "bzip2": ".bz2", "xz": ".xz", "zstd": ".zst"}
_UNPACKERS = {"gunzip": "gzip", "bunzip2": "bzip2", "unxz": "xz", "unzstd": "zstd"}


def name_outputs(shell: Shell, program: str, args: list[str], stdin: str) -> None:
    if "--help" not in args and "--version" not in args:
        WRITERS[program](shell, program, args, stdin)


def _by_option(shell: Shell, program: str, args: list[str], stdin: str) -> None:
    names, others = _BY_OPTION[program]
    spec = " ".join(
        [*(f"{name}=" for name in names.split()), others.replace(" -n=", "") if program == "sort" else others]
    )
    for word in Options(args, spec).values(*names.split()):
        if word != "-":
            shell.write(word)


def _second_operand(shell: Shell, program: str, args: list[str], stdin: str) -> None:
    spec = "-f= -s= -w=" if program == "uniq" else "-c= -cols= -g= -l= -len= -s= -seek= -o= -n= -ps"
    for word in Options(args, spec).operands[1:2]:
        if word != "-":
            shell.write(word)


def _last_operand(shell: Shell, program: str, args: list[str], stdin: str) -> None:
    if args[1:] and "." in args[-1] and args[-2] != "-i" and args[0] != "identify":
        shell.write(args[-1], keep_existing=program == "ffmpeg" and "-n" in args)


def _in_place(shell: Shell, program: str, args: list[str], stdin: str) -> None:
    options = Options(args, "-F= -v= -f= -i= --include=" if "awk" in program else "")
    if "awk" not in program:
        files = [word for word in options.operands if "." in word]
    elif "inplace" in options.values("-i", "--include"):
        files = options.operands[0 if options.has("-f") else 1 :]
    else:
        return
    for word in files:
        edit(shell, word, "")


def _compress(shell: Shell, program: str, args: list[str], stdin: str) -> None:
    options = Options(args, "-S= --suffix= -T= -o= --stdout --decompress --keep --force --list --test")
    if options.has("-c", "--stdout", "-l", "--list", "-t", "--test"):
        return
    packer = _UNPACKERS.get(program, program)
    ending = options.value("-S", "--suffix") or _ENDINGS[packer]
    unpacks = program in _UNPACKERS or options.has("-d", "--decompress")
    keeps = not options.has("--rm") if packer == "zstd" else options.has("-k", "--keep")
    for word in (word for word in options.operands if word != "-"):
        target = options.value("-o") or (word.removesuffix(ending) if unpacks else word + ending)
        shell.write(
            target,
            shell.contents(word) if unpacks else UNKNOWN,
            keep_existing=not options.has("-f", "--force"),
        )
        if not keeps:  # It goes, but its contents live on, so this is no delete.
            edit(shell, word, "")


def _split(shell: Shell, program: str, args: list[str], stdin: str) -> None:
    prefix = "".join(Options(args, "-a= -b= -C= -l= -n= -t=").operands[1:2]) or "x"
    shell.emit(Write(shell.origin, shell.path(f"{prefix}[a-z0-9][a-z0-9]*"), "edit"))


def _patch(shell: Shell, program: str, args: list[str], stdin: str) -> None:
    from safety.effects.programs.patches import edit_patched

    options = Options(args, "-p= -d= -i= -o= -r= -F= --strip= --directory= --input= --output= --dry-run")
    if options.only_looks:
        return
    there = shell.fork()
    there.cwd = shell.path(options.value("-d", "--directory") or ".").rstrip("/") or "/"
    if output := options.value("-o", "--output"):
        there.write(output.strip("-"))
    elif options.operands:
        edit(there, options.verb, "")
    else:
        text = input_text(there, options.value("-i", "--input") or "-", stdin)
        edit_patched(there, text, options.value("-p", "--strip"))


def _rename(shell: Shell, program: str, args: list[str], stdin: str) -> None:
    """Perl's takes an expression and overwrites only when forced. That of util-linux takes two texts."""
    options = Options(args, "-e= -E= --force --no-act --nono --no-overwrite")
    words = [*options.values("-e", "-E"), *options.operands]
    if not words or options.only_looks or options.has("-n", "--no-act", "--nono"):
        return
    is_perl = bool(re.match(r"(?:s|y|tr)\W|\$_", words[0]))
    keeps = not options.has("-f", "--force") if is_perl else options.has("-o", "-i", "--no-overwrite")
    for word in (words[1:] or stdin.split()) if is_perl else words[2:]:
        for name in _names(shell, word):
            renamed = _substituted(words[0], name) if is_perl else name.replace(words[0], words[1], 1)
            if has_wildcard(name) or UNKNOWN in name + renamed:
                edit(shell, name, "")
            elif renamed != name:
                move(shell, name, renamed, keep_existing=keeps)


def _names(shell: Shell, word: str) -> list[str]:
    if shell.machine != "local" or FOUND in word or not has_wildcard(word):
        return [word]
    try:
        paths = sorted(expand(shell.path(word)))
    except NoAnswerError:
        return [word]
    shell.trace.spend(len(paths) // 10)
    if len(paths) > _MOST_RENAMED:
        return [word]
    return [path if word.startswith("/") else os.path.relpath(path, shell.cwd) for path in paths]


def _substituted(expression: str, name: str) -> str:
    """Only a plain `s///` is tried, with too few repeats in it to run for long."""
    parts = expression.split(expression[1])
    if expression[0] != "s" or len(parts) != 4 or len(name) > 100:
        return name.lower() if expression in ("y/A-Z/a-z/", "tr/A-Z/a-z/") else UNKNOWN
    _, pattern, replacement, flags = parts
    if len(re.findall(r"[*+?{|]", pattern)) > 2 or re.search(r"\)[*+{]", pattern) or flags.strip("gi"):
        return UNKNOWN
    try:
        template = re.sub(r"\$\{?(\d)\}?", r"\\g<\1>", replacement.replace("\\.", "."))
        return re.sub(
            pattern, template, name, count=int("g" not in flags), flags=re.IGNORECASE if "i" in flags else 0
        )
    except (re.error, IndexError):
        return UNKNOWN


def _unzip(shell: Shell, program: str, args: list[str], stdin: str) -> None:
    from safety.effects.programs.archives import unpack

    options = Options(args[: args.index("-x")] if "-x" in args and "-d" not in args else args, "-d= -P=")
    if options.operands and not options.has("-l", "-t", "-p", "-c", "-v", "-z", "-Z"):
        # Without -o it asks about each file, and a pipe may answer.
        replaces = (options.has("-o") or bool(stdin)) and not options.has("-n")
        archive, *members = options.operands
        unpack(shell, archive if replaces else "", options.value("-d"), members, strip=-options.has("-j"))


WRITERS: dict[str, Callable[[Shell, str, list[str], str], None]] = {
    **dict.fromkeys(_BY_OPTION, _by_option),
    **dict.fromkeys(["uniq", "xxd"], _second_operand),
    **dict.fromkeys(["ffmpeg", "convert", "magick"], _last_operand),
    **dict.fromkeys(["awk", "gawk", "dos2unix", "unix2dos", "mogrify"], _in_place),
    **dict.fromkeys([*_ENDINGS, *_UNPACKERS], _compress),
    **dict.fromkeys(["rename", "prename"], _rename),
    "split": _split,
    "patch": _patch,
    "unzip": _unzip,
}
