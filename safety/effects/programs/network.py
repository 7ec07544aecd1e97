"""Programs that download, upload and synchronise."""

import os
import re

from safety.effects import Delete, Query, Request, Run, Send
from safety.effects.programs.inputs import input_text
from safety.effects.shell.files import copy, edit
from safety.effects.shell.interpreter import Shell
from safety.effects.shell.registry import models, program_name
from safety.effects.shell.state import REMOTE_HOME
from safety.parse.marks import DOWNLOADED, FOUND, SECRET, UNKNOWN, without_marks
from safety.parse.options import Options

_CURL_DATA = (
    *("-d", "--data", "--data-binary", "--data-raw", "--data-ascii", "--data-urlencode", "--json"),
    *("-F", "--form", "--form-string"),
)
_CURL = (
    " ".join(f"{option}=" for option in _CURL_DATA)
    + " -T= --upload-file= -o= --output= -H= --header= -u= --user= -X= --request= -A= -b= -c= -e= -m= -w= -x= "
    "-K= -E= --cert= --key= --cacert= --netrc-file= --max-time= --retry= --connect-timeout= --proto= --url= -D= "
    "--dump-header= --cookie= --cookie-jar= --output-dir= --write-out= --user-agent= --referer= --proxy= -r= -C= "
    "--resolve= --unix-socket= --oauth2-bearer= --aws-sigv4= --retry-delay= --retry-max-time= --max-redirs= "
    "--noproxy= --limit-rate= --range= --config= --head --netrc --get"
)
_WGET = (
    "-O= --output-document= -P= --directory-prefix= --post-file= --body-file= --post-data= --body-data= --header= "
    "-o= --output-file= --method= -T= --timeout= -t= --tries= -U= --user-agent= --user= --password= -nc -nv"
)
_HTTPIE = (
    "-a= --auth= -A= --auth-type= -o= --output= -p= --print= --session= --verify= --cert= --cert-key= --proxy= "
    "--timeout= --pretty= -s= --style= --raw= --bearer="
)
_HUB = (
    "-R= --repo= -b= --body= -t= --title= -F= --body-file= -n= --notes= --notes-file= --description= --desc= "
    "--message= --comment= --subject= --filename= -O= --output="
)
_HUB_TEXTS = (
    *("-b", "--body", "-t", "--title", "-n", "--notes", "--description", "--desc", "-m", "--message"),
    *("-c", "--comment", "--subject"),
)
_HUB_API = (
    "-X= --method= -f= --raw-field= -F= --field= -H= --header= --input= -q= --jq= -t= --template= --hostname= "
    "--cache= -p= --preview="
)
_RECENT_EFFECTS = 8
_METHODS = ("GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE", "PURGE")
_RSYNC = "-e= --rsh= --exclude= --include= --filter= -f= --exclude-from= --files-from= --chmod= --backup-dir= --dry-run"


def _send_file(shell: Shell, word: str, stdin: str = "") -> None:
    shell.emit(Send(shell.origin, shell.path(word), shell.contents(word, stdin)))


def _save(shell: Shell, target: str) -> str:
    if target in ("", "-"):
        return UNKNOWN + DOWNLOADED
    shell.write(target, UNKNOWN + DOWNLOADED)
    return ""


def _name_in(url: str) -> str:
    return os.path.basename(url.partition("?")[0])


def _request(shell: Shell, method: str, urls: list[str], body: list[str], headers: list[str]) -> None:
    for header in headers:
        name, _, value = header.partition(":")
        if name.lower() in ("x-http-method-override", "x-http-method", "x-method-override"):
            method = value.strip()
    if any(UNKNOWN in text for text in body):
        # JSON is often put together by jq, whose arguments then say what is in it.
        recent = shell.trace.effects[-_RECENT_EFFECTS:]
        body = body + [
            word for run in recent if isinstance(run, Run) and run.program == "jq" for word in run.args
        ]
    for url in urls:
        if not url.startswith("file://"):
            shell.emit(Request(shell.origin, method.upper(), url, "&".join(body), shell.bulk))


@models("curl")
def curl(shell: Shell, args: list[str], stdin: str) -> str:
    groups: list[list[str]] = [[]]
    for word in args:
        groups.append([]) if word in ("--next", "-:") else groups[-1].append(word)
    return "".join([_curl(shell, Options(group, _CURL), stdin) for group in groups])


def _curl(shell: Shell, options: Options, stdin: str) -> str:
    data, urls = options.values(*_CURL_DATA), options.operands + options.values("--url")
    attached = [
        shell.with_home(match[1])
        for value in data
        if (match := re.match(r"(?:[\w\[\]-]*=?@|[\w-]+=<)([^;]+)", value))
    ]
    uploads = [shell.with_home(word) for word in options.values("-T", "--upload-file")]
    usual = "PUT" if uploads else "POST" if data and not options.has("-G", "--get") else "GET"
    body = data + [input_text(shell, word, stdin) for word in attached]
    _request(shell, options.value("-X", "--request") or usual, urls, body, options.values("-H", "--header"))
    # Headers are left out: a key that signs in to its own service is being used, not leaked.
    # So is a word of which nothing is known, as it may be a header that a script has put together.
    shell.emit(
        Send(shell.origin, text="".join(data + [url for url in urls if without_marks(url) or SECRET in url]))
    )
    for word in attached + uploads:
        _send_file(shell, word, stdin)
    for address in (word for word in urls if word.startswith("file://")):
        shell.read(address.removeprefix("file://"))
    for word in options.values("-D", "--dump-header", "-c", "--cookie-jar"):
        _save(shell, word)
    targets = options.values("-o", "--output")
    if options.has("-O", "--remote-name", "--remote-name-all"):
        targets += [_name_in(url) for url in urls]
    folder = options.value("--output-dir")
    return "".join(
        [_save(shell, word if word in ("", "-") else os.path.join(folder, word)) for word in targets or [""]]
    )


@models("wget")
def wget(shell: Shell, args: list[str], stdin: str) -> str:
    options = Options(args, _WGET)
    data, files = options.values("--post-data", "--body-data"), options.values("--post-file", "--body-file")
    method = options.value("--method") or ("POST" if data or files else "GET")
    body = data + [input_text(shell, word, stdin) for word in files]
    _request(shell, method, options.operands, body, options.values("--header"))
    shell.emit(Send(shell.origin, text="".join(data + options.operands)))
    for word in files:
        _send_file(shell, word, stdin)
    _save(shell, options.value("-o", "--output-file"))
    folder = options.value("-P", "--directory-prefix")
    named = [os.path.join(folder, name) for url in options.operands if (name := _name_in(url))]
    return "".join(
        [_save(shell, word) for word in options.values("-O", "--output-document") or named or [""]]
    )


@models("http https xh xhs curlie")
def httpie(shell: Shell, args: list[str], stdin: str) -> str:
    options = Options(args, f"{_HTTPIE} -X= -H= -d=" if program_name(shell.argv[0]) == "curlie" else _HTTPIE)
    words = list(options.operands)
    method = words.pop(0) if words[1:] and options.verb.upper() in _METHODS else options.value("-X")
    if not words or options.has("--offline", "--help"):
        return UNKNOWN
    url, *items = words
    data, files, headers = [text for text in options.values("--raw", "-d") if text], [], []
    for item in items:
        name, separator, value = [*re.split(r"(:=@|=@|==|:=|[=@:])", item, maxsplit=1), "", ""][:3]
        if separator == ":":
            headers.append(item)
        elif separator == "==":
            url += f"{'&' if '?' in url else '?'}{name}={value}"
        elif "@" in separator:
            files.append(shell.with_home(value.partition(";")[0]))
        elif separator:
            data.append(f"{name}={value}")
    piped = ["-"] if stdin and not options.has("-I", "--ignore-stdin") else []
    body = data + [input_text(shell, word, stdin) for word in files + piped]
    address = f"localhost{url}" if url.startswith(":") else url
    _request(shell, method or ("POST" if body else "GET"), [address], body, headers)
    shell.emit(Send(shell.origin, text="".join([url, *data, stdin if piped else ""])))
    for word in files:
        _send_file(shell, word, stdin)
    return _save(shell, options.value("-o", "--output"))


@models("nc ncat netcat socat telnet mail mailx sendmail mutt fetch")
def send_input(shell: Shell, args: list[str], stdin: str) -> str:
    shell.emit(Send(shell.origin, text=stdin + "".join(args)))
    attached = [word.partition("@")[2] for word in args if "@" in word]
    for word in attached + Options(args, "-a= -A=").values("-a", "-A"):
        _send_file(shell, word)
    return UNKNOWN + DOWNLOADED


@models("gh glab")
def code_host(shell: Shell, args: list[str], stdin: str) -> str:
    if args[:1] == ["api"]:
        return _code_host_api(shell, Options(args[1:], _HUB_API), stdin)
    # Elsewhere these letters are switches, as in `gh pr merge -m` and `gh pr view -c`.
    valued = {"close": "-c=", "reopen": "-c=", "note": "-m=", "gist": "-f= -d="}
    options = Options(args, " ".join([_HUB, *(spec for word, spec in valued.items() if word in args)]))
    if options.verb == "secret" or options.only_looks:
        return UNKNOWN
    files = options.values("-F", "--body-file", "--notes-file")
    if options.begins("gist", "create"):
        files += options.operands[2:] or ["-"]
    elif options.begins("release", "upload") or options.begins("release", "create"):
        files += [word.partition("#")[0] for word in options.operands[3:]]
    shell.emit(Send(shell.origin, text="\n".join(options.values(*_HUB_TEXTS, "-d"))))
    for word in files:
        _send_file(shell, word, stdin)
    if options.begins("release", "download"):
        _save(shell, options.value("-O", "--output"))
    return UNKNOWN


def _code_host_api(shell: Shell, options: Options, stdin: str) -> str:
    fields = options.values("-f", "--raw-field", "-F", "--field")
    files = [field.partition("=@")[2] for field in options.values("-F", "--field") if "=@" in field]
    files += options.values("--input")
    root = "https://api.github.com" if program_name(shell.argv[0]) == "gh" else "https://gitlab.com/api/v4"
    urls = [word if "://" in word else f"{root}/{word.lstrip('/')}" for word in options.operands[:1]]
    body = fields + [input_text(shell, word, stdin) for word in files]
    method = options.value("-X", "--method") or ("POST" if body else "GET")
    _request(shell, method, [] if options.only_looks else urls, body, options.values("-H", "--header"))
    shell.emit(Send(shell.origin, text="\n".join(fields)))
    for word in files:
        _send_file(shell, word, stdin)
    return UNKNOWN


@models("aws gsutil rclone az s3cmd")
def upload(shell: Shell, args: list[str], stdin: str) -> str:
    options = Options(
        args,
        "--file= --body-file= --body= --input= --profile= --region= --sql= --query-string= --exclude= --include= "
        "--acl= --endpoint-url=",
    )
    words = options.operands
    for statement in options.values("--sql", "--query-string") if options.verb != "logs" else ():
        shell.emit(Query(shell.origin, statement))
    copies = {"cp", "mv", "sync", "copy", "copyto", "put", "get"} & set(words[:2]) and len(words) > 2
    if copies and ":" in words[-1]:
        sources = words[1:-1]
    else:
        sources = options.values("--file", "--body-file", "--input")
        if copies and ":" in words[-2] and words[-1] != "-" and not options.only_looks:
            is_folder = os.path.isdir(shell.path(words[-1]))
            name = os.path.basename(words[-2]) if is_folder else ""
            shell.write(os.path.join(words[-1], name) if name else words[-1], append=is_folder and not name)
    shell.emit(Send(shell.origin, text=options.value("--body")))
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
        name = os.path.basename(source.rpartition(":")[2])
        landing = folder if source.endswith(("/", "/.")) else os.path.join(folder, name)
        if options.has("--remove-source-files") and ":" not in source:
            edit(shell, source, "")
        if remote:
            _send_file(shell, source)
        else:
            copy(shell, source, landing if os.path.isdir(shell.path(target)) else target)
        if deletes:
            there.emit(
                Delete(there.origin, there.path(f"{landing.rstrip('/')}/{FOUND}*"), recursive=True, bulk=True)
            )
    return UNKNOWN
