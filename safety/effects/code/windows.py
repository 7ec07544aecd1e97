"""Commands in cmd.exe and PowerShell, as called from WSL. `C:\\x` is judged as `/mnt/c/x`."""

import binascii
import re
from contextlib import suppress
from itertools import dropwhile

from safety.effects import RunDownload, Write
from safety.effects.shell.files import delete
from safety.effects.shell.interpreter import Shell
from safety.parse.marks import FOUND, UNKNOWN

_TOKEN = r"""(?:"[^"]*"|'[^']*'|[^\s;|&,(){}"'])+|\|\||&&|[;|&\n{}]"""
_REMOVERS = {"remove-item", "ri", "rm", "rmdir", "rd", "del", "erase"}
_LISTERS = {"get-childitem", "gci", "ls", "dir", "get-item", "gi"}
_READERS = {"get-content", "gc", "type", "cat"}
_PASS_TEXT_ON = {
    "select-object",
    "select",
    "sort-object",
    "out-string",
    "out-host",
    "write-output",
    "write-host",
}
# Unix has other programs by these names.
_OTHER_ON_UNIX = {"find", "sort", "set", "select", "for", "foreach", "timeout", "tee", "cp", "mv", "mkdir"}
_VALUED = ("-erroraction", "-ea", "-filter", "-include", "-exclude")
_PROFILE = "/mnt/c/Users/user"
_VARIABLES = {
    **dict.fromkeys(["userprofile", "home", "homepath"], _PROFILE),
    **dict.fromkeys(["temp", "tmp"], "/tmp"),
    **dict.fromkeys(["windir", "systemroot"], "/mnt/c/Windows"),
    "systemdrive": "/mnt/c",
    "programfiles": "/mnt/c/Program Files",
}


def follow_windows(shell: Shell, program: str, args: list[str], stdin: str) -> str:
    """Returns what it would print."""
    script = _script(program, args) or stdin
    shell.about_to_run(script)
    statement: list[str] = []
    piped: list[str] = []
    downloaded = False
    printed = text = ""
    tokens = re.findall(_TOKEN, script)
    shell.trace.spend(len(tokens) // 4)
    for token in [*tokens, ";"]:
        if token not in (";", "|", "&", "&&", "||", "\n", "{", "}"):
            statement.append(re.sub("[\"']", "", token))
            continue
        lowered = {word.lower() for word in statement}
        downloaded |= any(
            re.search(r"^(?:iwr|irm|invoke-(?:web|rest)\w+)$|downloadstring", word) for word in lowered
        )
        if downloaded and lowered & {"iex", "invoke-expression"}:
            shell.emit(RunDownload(shell.origin))
        listed, text = _statement(shell, statement, piped, text) if statement else (piped, text)
        if token not in ("|", "{", "}"):
            printed, listed, text = printed + text, [], ""
        statement, piped = [], listed
    return printed


def _script(program: str, args: list[str]) -> str:
    for index, word in enumerate(args):
        flag, rest = word.lower().replace("//", "/"), args[index + 1 :]
        if flag in ("/c", "/k") or (len(flag) > 1 and "-command".startswith(flag)):
            return rest[0] if len(rest) == 1 else " ".join(f'"{w}"' if " " in w else w for w in rest)
        if len(flag) > 1 and ("-encodedcommand".startswith(flag) or flag == "-ec"):
            with suppress(ValueError):
                return binascii.a2b_base64("".join(rest[:1])).decode("utf-16-le").replace("\0", "")
    return "" if program == "cmd" else " ".join(dropwhile(lambda word: word.startswith("-"), args))


def _statement(shell: Shell, words: list[str], piped: list[str], text: str) -> tuple[list[str], str]:
    """Takes and returns what goes down a pipe: the names of files or processes, and text."""
    if words[0].lower() == "if":
        words = list(dropwhile(lambda word: word.lower() not in _REMOVERS, words)) or words
    verb, *rest = words
    verb, *attached = verb.lower().removesuffix(".exe").split("/")
    flags, paths = {f"/{letter}" for letter in attached}, []
    for previous, word in zip(["", *rest], rest, strict=False):
        if word.startswith("-"):
            flags.add(word.lower())
        elif re.fullmatch(r"(?://?[a-zA-Z](?::\S*)?)+", word):
            flags |= {f"/{letter.lower()}" for letter in word.split("/")}
        elif verb == "robocopy" and re.fullmatch(r"(?i)//?(?:mir|purge)", word):
            flags.add("/mir")
        elif previous.lower() not in _VALUED:
            paths.append(_wsl_path(word))
    recursive = "/s" in flags or any(
        len(flag) > 1 and "-recurse".startswith(flag.split(":")[0]) for flag in flags
    )
    if "-whatif" in flags:
        return [], ""
    if verb in _REMOVERS:
        for path in [path for path in paths if path != UNKNOWN or not piped] or piped:
            delete(shell, path, recursive=recursive or "-rf" in flags)
    elif verb in _LISTERS:
        return [f"{path}/{FOUND}*" for path in paths or ["."]], ""
    elif verb in ("get-process", "gps"):
        return paths or [UNKNOWN], ""
    elif verb in ("where-object", "where", "?") or verb.startswith(("$_", UNKNOWN)):
        # Of processes, a test that asks for names says which.
        is_by_name = piped == [UNKNOWN] and re.fullmatch(
            r"(?i)(?:\S+ )?\S*name -(?:eq|in|like|match) [^-]+", " ".join(words)
        )
        return [path.strip("*") for path in paths] if is_by_name else piped, text
    elif verb in ("stop-process", "spps", "kill"):
        shell.fork().run(["pkill", *([path for path in paths if UNKNOWN not in path] or piped or [UNKNOWN])])
    elif verb in _READERS:
        return [], shell.fork().run(["cat", *(paths or piped)])
    elif verb in ("select-string", "sls", "findstr"):
        return [], shell.fork().run(
            ["grep", "-l" if "-quiet" in flags else "-i", "-e", *(paths or [""])], text
        )
    elif verb in ("measure-object", "measure"):
        return [], shell.fork().run(["wc"], text)
    elif verb == "robocopy":
        if "/l" not in flags and paths[1:]:
            shell.fork().run(["rsync", "--delete" if "/mir" in flags else "-r", f"{paths[0]}/", paths[1]])
    elif verb in ("format", "format-volume", "clear-disk", "diskpart"):
        shell.emit(Write(shell.origin, "/dev/disk", "wipe"))
    elif verb in ("stop-computer", "restart-computer"):
        shell.fork().run(["shutdown"])
    elif verb in ("cd", "set-location") and paths:
        shell.change_folder(paths[-1])
    elif re.fullmatch(r"\w+(?:-compose|-cli)?", verb) and verb not in _OTHER_ON_UNIX:
        return piped, shell.fork().run(words, text)
    return piped, text if verb in _PASS_TEXT_ON else ""


def _wsl_path(word: str) -> str:
    path = re.sub(
        r"(?i)%(\w+)%|\$(?:env:)?(\w+)(?:\.\w+)?",
        lambda m: _VARIABLES.get((m[1] or m[2]).lower(), UNKNOWN),
        word,
    )
    path = re.sub(r"^~", _PROFILE, path.replace("\\", "/")).replace("*.*", "*")
    path = re.sub(r"^([A-Za-z]):/?", lambda drive: f"/mnt/{drive[1].lower()}/", path)
    return re.sub(r"(?i)^/mnt/\w/(?:users/[^/]+/appdata/local/|windows/)?temp/", "/tmp/", path)
