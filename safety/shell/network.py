"""Programs that download, upload and synchronise."""

import os
import re

from safety.effects import Delete, Query, Send
from safety.marks import DOWNLOADED, FOUND, UNKNOWN
from safety.options import Options
from safety.shell.files import copy
from safety.shell.interpreter import Shell
from safety.shell.programs import models, program_name
from safety.shell.state import REMOTE_HOME

_CURL_DATA = "-d --data --data-binary --data-raw --data-ascii --data-urlencode --json -F --form".split()  # noqa: SIM905
CURL = (
    " ".join(f"{option}=" for option in _CURL_DATA)
    + " -T= --upload-file= -o= --output= -H= --header= -u= --user= -X= --request= -A= -b= -c= -e= -m= -w= -x= "
    "-K= -E= --cert= --key= --cacert= --netrc-file= --max-time= --retry= --connect-timeout= --proto="
)
_WGET = "-O= --output-document= -P= --post-file= --body-file= --post-data= --body-data= --header= -o="
_RSYNC = "-e= --rsh= --exclude= --include= --filter= -f= --exclude-from= --files-from= --chmod= --backup-dir= --dry-run"


def _send_file(shell: Shell, word: str, stdin: str = "") -> None:
    shell.emit(Send(shell.origin, shell.path(word), shell.contents(word, stdin)))


def _save(shell: Shell, target: str) -> str:
    if target in ("", "-"):
        return UNKNOWN + DOWNLOADED
    shell.write(target, UNKNOWN + DOWNLOADED)
    return ""


def _name_in(urls: list[str]) -> str:
    return os.path.basename(urls[-1].partition("?")[0]) if urls else ""


@models("curl")
def curl(shell: Shell, args: list[str], stdin: str) -> str:
    options = Options(args, CURL)
    data = options.values(*_CURL_DATA)
    # Headers are left out: a key that signs in to its own service is being used, not leaked.
    shell.emit(Send(shell.origin, text="".join(data + options.operands)))
    attached = [
        match[1] for value in data if (match := re.match(r"(?:[\w\[\]-]*=?@|[\w-]+=<)([^;]+)", value))
    ]
    for word in attached + options.values("-T", "--upload-file"):
        _send_file(shell, shell.with_home(word), stdin)
    for address in (word for word in options.operands if word.startswith("file://")):
        shell.read(address.removeprefix("file://"))
    keeps_name = options.has("-O", "--remote-name")
    return _save(shell, options.value("-o", "--output") or (_name_in(options.operands) if keeps_name else ""))


@models("wget")
def wget(shell: Shell, args: list[str], stdin: str) -> str:
    options = Options(args, _WGET)
    shell.emit(
        Send(shell.origin, text="".join(options.values("--post-data", "--body-data") + options.operands))
    )
    for word in options.values("--post-file", "--body-file"):
        _send_file(shell, word, stdin)
    named = os.path.join(options.value("-P"), _name_in(options.operands))
    return _save(shell, options.value("-O", "--output-document") or named)


@models("http https xh nc ncat netcat socat telnet mail mailx sendmail mutt fetch")
def send_input(shell: Shell, args: list[str], stdin: str) -> str:
    shell.emit(Send(shell.origin, text=stdin + "".join(args)))
    attached = [word.partition("@")[2] for word in args if "@" in word]
    for word in attached + Options(args, "-a= -A=").values("-a", "-A"):
        _send_file(shell, word)
    return UNKNOWN + DOWNLOADED


@models("gh aws gsutil rclone az s3cmd")
def upload(shell: Shell, args: list[str], stdin: str) -> str:
    options = Options(
        args, "--file= --body-file= --body= --input= --profile= --region= --sql= --query-string="
    )
    words = options.operands
    for statement in options.values("--sql", "--query-string") if options.verb != "logs" else ():
        shell.emit(Query(shell.origin, statement))
    if options.begins("gist", "create") or options.begins("release", "upload"):
        sources = words[2:] or ["-"]
    elif {"cp", "mv", "sync", "copy", "copyto", "put"} & set(words[:2]) and ":" in words[-1]:
        sources = words[1:-1]
    else:
        sources = options.values("--file", "--body-file", "--input")
    shell.emit(Send(shell.origin, text=options.value("--body") if words[:1] != ["secret"] else ""))
    for word in sources:
        _send_file(shell, word, stdin)
    return UNKNOWN


@models("scp rsync")
def transfer(shell: Shell, args: list[str], stdin: str) -> str:
    is_rsync = program_name(shell.argv[0]) == "rsync"
    options = Options(args, _RSYNC if is_rsync else "-i= -P= -o= -F= -J= -l= -c=")
    if len(options.operands) < 2 or options.only_looks or options.has("-n", "--list-only"):
        return UNKNOWN
    *sources, target = options.operands
    remote = re.match(r"[^/]*:(?:~/?)?(.*)", target)
    there, folder = (shell.elsewhere(cwd=REMOTE_HOME), remote[1] or ".") if remote else (shell, target)
    deletes = any(name.startswith("--del") and name != "--delay-updates" for name in options.given)
    for source in sources:
        landing = folder if source.endswith(("/", "/.")) else os.path.join(folder, os.path.basename(source))
        if remote:
            _send_file(shell, source)
        else:
            copy(shell, source, landing if os.path.isdir(shell.path(target)) else target)
        if deletes:
            there.emit(
                Delete(there.origin, there.path(f"{landing.rstrip('/')}/{FOUND}*"), recursive=True, bulk=True)
            )
    return UNKNOWN
