"""Programs that delete, move, copy and write files."""

import os
import re
from itertools import pairwise

from safety.effects import Move, Write
from safety.effects.programs.outputs import unpack_into
from safety.effects.shell.files import copy, delete, edit, make_folder, move, paths_matching
from safety.effects.shell.interpreter import Shell
from safety.effects.shell.registry import models, program_name
from safety.parse.marks import FOUND, SECRET, UNKNOWN, has_wildcard, unknown_from
from safety.parse.options import Options

_COPY_OPTIONS = "-t= --target-directory= -S= --suffix= --no-clobber --no-target-directory --parents"
_TAR_OPTIONS = "-f= --file= -C= --directory= --exclude= --strip-components= --extract --create"


@models("rm unlink rimraf del-cli srm")
def remove(shell: Shell, args: list[str], stdin: str) -> str:
    options = Options(args, "--recursive --help --version")
    always_recursive = program_name(shell.argv[0]) in ("rimraf", "del-cli")
    # An unknown word may be the flags, as in `rm $FLAGS /`.
    recursive = always_recursive or options.has("-r", "-R", "--recursive")
    if not (options.only_looks or options.has("--version")):
        for word in options.operands:
            delete(shell, word, recursive=recursive or (args[0] == UNKNOWN and UNKNOWN not in word))
    return ""


def destinations(shell: Shell, options: Options) -> list[tuple[str, str]]:
    """Each source, with the path that it lands at."""
    folder = options.value("-t", "--target-directory")
    *sources, target = [*options.operands, folder] if folder else options.operands or [""]
    path = shell.path(target).rstrip("/")
    is_folder = folder or len(sources) > 1 or target.endswith("/") or path in shell.trace.made_folders
    if (is_folder or os.path.isdir(path) or _is_several(shell, sources)) and not options.has(
        "-T", "--no-target-directory"
    ):
        whole = options.has("--parents")
        return [
            (source, os.path.join(target, source.lstrip("/") if whole else _last_name(source)))
            for source in sources
        ]
    return [(source, target) for source in sources]


def _last_name(word: str) -> str:
    name = os.path.basename(word.rstrip("/"))
    return name.replace(FOUND, "") or "*" if FOUND in name else name


def _is_several(shell: Shell, sources: list[str]) -> bool:
    """A wildcard hands all its files to one command, which then needs a folder. A loop hands them over singly."""
    if (
        not sources
        or not has_wildcard(word := sources[0])
        or shell.machine != "local"
        or shell.bulk
        or FOUND in word
    ):
        return False
    if any(has_wildcard(value) and value in word for value in shell.variables.values()):
        return False
    return len(paths_matching(shell, shell.path(word)) or ()) > 1


def keeps_existing(options: Options) -> bool:
    return options.has("-n", "--no-clobber", "-i", "-b", "--backup") or options.value("--update") == "none"


@models("mv cp install")
def move_or_copy(shell: Shell, args: list[str], stdin: str) -> str:
    program = program_name(shell.argv[0])
    options = Options(args, f"{_COPY_OPTIONS} -m= -o= -g=" if program == "install" else _COPY_OPTIONS)
    if program == "install" and options.has("-d"):
        return make_folders(shell, options.operands, stdin)
    for source, target in destinations(shell, options):
        (move if program == "mv" else copy)(shell, source, target, keep_existing=keeps_existing(options))
    return ""


@models("ln")
def link(shell: Shell, args: list[str], stdin: str) -> str:
    options = Options(args, f"{_COPY_OPTIONS} --force")
    for _, target in destinations(shell, options):
        shell.write(target, keep_existing=not options.has("-f", "--force"))
    return ""


@models("mkdir")
def make_folders(shell: Shell, args: list[str], stdin: str) -> str:
    for word in Options(args, "-m= --mode=").operands:
        make_folder(shell, word)
    return ""


@models("touch")
def touch(shell: Shell, args: list[str], stdin: str) -> str:
    for word in Options(args, "-d= -t= -r= --date= --reference=").operands:
        shell.emit(Write(shell.origin, shell.path(word), "create"))
    return ""


@models("chmod chown chgrp chattr setfacl")
def change_attributes(shell: Shell, args: list[str], stdin: str) -> str:
    options = Options(args, "--recursive --reference=")
    mode_is_a_flag = any(flag in options.given for flag in ("-r", "-w", "-x", "-i", "--reference"))
    for word in options.operands[0 if mode_is_a_flag else 1 :]:
        everything = f"/{FOUND}" if options.has("-R", "--recursive") and FOUND not in word else ""
        shell.emit(Write(shell.origin, shell.path(word + everything), "attributes"))
    return ""


@models("tee sponge")
def tee(shell: Shell, args: list[str], stdin: str) -> str:
    options = Options(args, "--append")
    for word in options.operands:
        shell.write(word, stdin, append=options.has("-a", "--append"))
    return stdin


@models("shred wipe")
def shred(shell: Shell, args: list[str], stdin: str) -> str:
    for word in Options(args, "-n= -s= --iterations= --size= --random-source=").operands:
        shell.emit(Write(shell.origin, shell.path(word), "wipe"))
    return ""


@models("truncate")
def truncate(shell: Shell, args: list[str], stdin: str) -> str:
    options = Options(args, "-s= --size= -r= --reference=")
    size = options.value("-s", "--size")
    for word in options.operands:
        path = shell.path(word)
        only_grows = size[:1] in ("+", ">") or (size.strip("0") and _is_new(shell, path))
        shell.emit(Write(shell.origin, path, "append" if only_grows else "wipe"))
    return ""


def _is_new(shell: Shell, path: str) -> bool:
    is_known = shell.machine == "local" and path.isascii() and not path.startswith("/dev/")
    return is_known and os.path.isdir(os.path.dirname(path)) and not os.path.lexists(path)


@models("dd")
def dd(shell: Shell, args: list[str], stdin: str) -> str:
    operands = {name: value for name, _, value in (word.partition("=") for word in args)}
    text = shell.read(operands.get("if", "-"), stdin)
    if not operands.get("of"):
        return text
    target = shell.with_home(operands["of"])
    if "notrunc" in operands.get("conv", "") or "seek" in operands:
        text = f"{shell.contents(target)}\n{text}"  # Any part of the old contents may be left.
    shell.write(target, text, keep_existing=_is_new(shell, shell.path(target)), over_existing="wipe")
    return ""


@models("tar zip 7z")
def archive(shell: Shell, args: list[str], stdin: str) -> str:
    is_tar = program_name(shell.argv[0]) == "tar"
    is_7z = program_name(shell.argv[0]) == "7z"
    if is_tar and args and args[0].isalpha():
        args = [f"-{args[0]}", *args[1:]]
    if not is_tar and "-x" in args[2:]:
        args = args[: args.index("-x", 2)]  # Everything after zip's -x is left out.
    options = Options(args, _TAR_OPTIONS if is_tar else "-x= --exclude= -o=" if is_7z else "-x= --exclude=")
    members, folder = options.operands, options.value("-C", "--directory")
    if is_7z and options.verb in ("x", "e", "l", "t"):
        if options.verb in "xe":
            unpack_into(shell, options.value("-o"))
        return UNKNOWN
    if not is_tar:
        target, *members = [word for word in members if word != "a"] or [""]
    elif options.has("-c", "--create", "-r", "-u"):
        target = options.value("-f", "--file")
    else:
        if options.has("-x", "--extract", "--get") and not options.has("-O", "--to-stdout"):
            unpack_into(shell, folder)
        return unknown_from(stdin)
    members = [os.path.join(folder, word) for word in members]
    text = UNKNOWN + SECRET if any(SECRET in shell.read(word) for word in members) else UNKNOWN
    for word in members if options.has("--remove-files") or (not is_tar and options.has("-m")) else ():
        shell.emit(Move(shell.origin, shell.path(word), shell.path(target)))
    if target in ("", "-"):
        return text
    shell.write(target, text)
    return ""


@models("ssh-keygen openssl")
def make_key(shell: Shell, args: list[str], stdin: str) -> str:
    if program_name(shell.argv[0]) == "ssh-keygen":
        options = Options(args, "-f= -t= -b= -C= -N= -P= -m= -a= -E= -R= -F= -s= -I= -n= -V= -Y=")
        # Without -f it takes the usual name, and replaces a key there only if its question is answered.
        usual = f"{shell.variable('HOME')}/.ssh/id_{options.value('-t') or 'ed25519'}" if "y" in stdin else ""
        if not options.given.keys() & {"-y", "-l", "-R", "-F", "-e", "-p", "-c", "-s", "-Y", "-L", "-H"}:
            shell.write(options.value("-f") or usual)
        return UNKNOWN
    named = dict(pairwise(args))
    text = unknown_from(shell.read(named["-in"]) if "-in" in named else stdin)
    for option in named.keys() & {"-out", "-keyout"}:
        shell.write(named[option], text)
    return text


@models("ddrescue")
def rescue(shell: Shell, args: list[str], stdin: str) -> str:
    for word in Options(args, "-r= -b= -c= -s= -i= -o=").operands[1:2]:
        shell.write(word)
    return UNKNOWN


@models("vercel")
def pull_environment(shell: Shell, args: list[str], stdin: str) -> str:
    options = Options(args, "--environment= --git-branch= --token= -t= --scope= --cwd=")
    if options.begins("env", "pull") and not options.only_looks:
        shell.write("".join(options.operands[2:3]) or ".env.local")
    return UNKNOWN


@models("apply_patch applypatch")
def apply_patch(shell: Shell, args: list[str], stdin: str) -> str:
    """The patch format of Codex and OpenClaw."""
    _, *sections = re.split(
        r"(?m)^\*\*\* (Add File|Update File|Delete File|Move to): *(.*)", "".join(args) + stdin
    )
    for action, word, text in zip(sections[::3], map(str.strip, sections[1::3]), sections[2::3], strict=True):
        if action == "Delete File":
            delete(shell, word, recursive=False)
        elif action == "Update File":
            edit(shell, word, text)
        else:
            shell.write(word, text)
    return ""
