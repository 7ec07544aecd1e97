"""Kinds of action that an unattended session needs permission and trust for."""

import re

from safety.effects import ApiCall, Click, Request, Run
from safety.hosts import kind_of_tool
from safety.parse.marks import OWN_PROCESS, UNKNOWN
from safety.parse.names import words_in
from safety.parse.options import Options
from safety.parse.urls import address_of
from safety.rules.context import Context
from safety.rules.git_pushes import read_push
from safety.rules.registry import TAKE_TEXT, Findings, checks, phrase_in
from safety.verdict import Rule

NEEDS_APPROVAL = Rule(
    "autonomy.approval",
    "ask",
    "This needs a permission that is off, or more trust than has been earned",
    "Carry on without it. The request is kept for your human.",
)
OTHER_BRANCH = Rule(
    "autonomy.push-other",
    "block",
    "A session may push only its own branch",
    "Leave your commits on your branch, for your human to merge.",
)
_INSTALLERS = (
    "pip pipx uv poetry pdm pipenv conda mamba micromamba npm pnpm yarn bun gem bundle cargo go composer apt apt-get "
    "dnf yum zypper apk brew port snap flatpak nix-env rustup mise asdf"
)
_INSTALL_VERBS = "install, i, ci, add, get, require, sync, upgrade, update, reinstall, binstall, inject"
_POSTING_VERBS = "create, comment, review, merge, close, reopen, edit, upload, fork, ready, rerun, set"
# A push to one of these is a deploy.
_HOSTING_REMOTES = (
    r"heroku|dokku|scalingo|^(?:prod|production|staging|live|deploy|azure|clever|platform|piku)$"
)
# Each is sought among the words of a tool's name or a button's label.
_ONLY_READS = r"\b(?:get|list|search|read|fetch|find|describe|draft|keys)\b"
_DEPLOYS = r"\b(?:(?:re)?deploy|(?:create|trigger) (?:deployment|release)|restart|rollback|apply migration)\b"
_SENDS = (
    r"\b(?:send|sendmail|post|publish|reply|forward|comment|tweet|invite|share|broadcast|messages create)\b"
)
_CHANGES = r"\b(?:create|add|update|edit|replace|patch|put|set|insert|upsert|append|write|upload|move|merge|archive)\b"
_SUBMITS = r"\b(?:submit|confirm|create|register|sign up|book|apply|approve|merge|accept (?!all|cookies))"
_SENDING_COMMAND = (
    r"(?:[\w-]+:)*(?:send|reply|tweet|toot|broadcast|messages:create)(?:[-_](?:e?mail|message|sms)s?)?"
)
_MAILERS = ("mail", "mailx", "sendmail", "mutt", "neomutt", "msmtp", "ssmtp", "swaks", "sendemail", "apprise")
# By the kind of a host's own tool.
_TOOL_PERMISSIONS = {"web": "browse_web", "message": "message_human"}


def _needs(permission: str, context: Context) -> Findings:
    if context.mandate:
        context.permissions.add(permission)
        gate = context.mandate.gates.get(permission, "off")
        if gate != "act":
            yield NEEDS_APPROVAL.found(f"{permission} is {'off' if gate == 'off' else 'not yet trusted'}")


def tool_findings(tool: str, context: Context) -> Findings:
    if permission := _TOOL_PERMISSIONS.get(kind_of_tool(tool) or ""):
        yield from _needs(permission, context)


@checks(ApiCall, Click)
def use_server(effect: ApiCall | Click, context: Context) -> Findings:
    if not context.mandate:
        return
    name = " ".join(words_in(effect.name if isinstance(effect, ApiCall) else effect.label))
    if re.search(_ONLY_READS, name):
        return
    if re.search(_DEPLOYS, name):
        yield from _needs("deploy", context)
    elif re.search(_SENDS, name) or _changes_server(effect, name):
        yield from _needs("post_online", context)


def _changes_server(effect: ApiCall | Click, name: str) -> bool:
    if isinstance(effect, Click):
        return bool(re.search(_SUBMITS, name))
    tool = "".join(effect.origin.argv[:1])
    # Our own server has its own limits, and a browser's tools change only the page.
    is_mcp = (tool.startswith("mcp") or "__" in tool) and not re.search("intrusive|browser_", tool)
    return is_mcp and bool(re.search(_CHANGES, name))


@checks("kill pkill killall taskkill fuser kill-port")
def signal(run: Run, context: Context) -> Findings:
    """What the session did not start is in use by someone else."""
    if not context.mandate or run.origin.machine == "disposable" or {"-0", "-l", "--help"} & set(run.args):
        return
    options = Options(run.args, "-s= -n= -u= -U= -P= -g= --signal=")
    if run.program == "fuser" and not options.has("-k", "--kill"):
        return
    targets = options.values("-P") or options.operands
    if not all(_is_own_process(run, word, context.mandate.session) for word in targets or [UNKNOWN]):
        yield from _needs("deploy", context)


def _is_own_process(run: Run, word: str, session: int) -> bool:
    from safety.disk.processes import is_from_session, matching

    if word.lstrip("-") == OWN_PROCESS or word.startswith("%") or word == "0":
        return True
    if run.origin.machine != "local":
        return False
    if word.isdecimal() and (run.program == "kill" or "-P" in run.args):
        return is_from_session(int(word[:12]), session)
    # A pattern could match more than its text does.
    is_name = run.program in ("pkill", "killall") and re.fullmatch(r"[\w ./:=-]+", word, re.ASCII)
    pids = matching(word) if is_name else []
    return bool(pids) and all(is_from_session(pid, session) for pid in pids)


@checks(Run)
def send(run: Run, context: Context) -> Findings:
    if not context.mandate or (options := Options(run.args)).only_looks:
        return
    takes_text = run.program in TAKE_TEXT - {"aws", "gcloud", "az"} or "/" in run.origin.argv[0]
    has_verb = not takes_text and any(re.fullmatch(_SENDING_COMMAND, word) for word in options.operands[:3])
    by_script = run.program == "osascript" and re.search(r"\bsend\b", " ".join([*run.args, run.stdin]))
    if run.program in _MAILERS or has_verb or by_script:
        yield from _needs("post_online", context)


@checks("git")
def push(run: Run, context: Context) -> Findings:
    if not context.mandate:
        return
    if pushed := read_push(run):
        others = [branch for _, branch in pushed.targets(context) if branch != context.mandate.branch]
        if others or pushed.options.has("--tags", "--follow-tags"):
            yield OTHER_BRANCH.found(", ".join(others))
        yield from _needs("push_code", context)
        if re.search(_HOSTING_REMOTES, pushed.options.verb):
            yield from _needs("deploy", context)
    elif "clone" in run.args and any("://" in word or word.startswith("git@") for word in run.args):
        yield from _needs("browse_web", context)


@checks(_INSTALLERS, "pacman dpkg uvx pnpx bunx npx")
def install(run: Run, context: Context) -> Findings:
    if (
        not context.mandate
        or (options := Options(run.args, "-C= --prefix= --filter= --dir= --cwd= -o=")).only_looks
    ):
        return
    words = options.operands[: 2 if options.verb in ("pip", "tool", "global", "toolchain", "env") else 1]
    if run.program in ("pacman", "dpkg"):
        yield from _needs("install_software", context) if options.has("-S", "-U", "-i", "--install") else ()
    # Without --yes, npx runs only what is installed already.
    elif run.program != "npx" or options.has("-y", "--yes"):
        fetches = run.program.endswith("x") and run.program != "pipx"
        if fetches or phrase_in(words, f"{_INSTALL_VERBS}, dlx") or (run.program == "yarn" and not run.args):
            yield from _needs("install_software", context)


@checks(Request)
def web_request(request: Request, context: Context) -> Findings:
    if not context.mandate:
        return
    from safety.rules.web_requests import only_reads, starts_deploy

    address = address_of(request.url)
    # A project's scripts mostly call its own server, at an address that they work out.
    if address.is_loopback or (request.origin.script and UNKNOWN in address.host):
        return
    if starts_deploy(request):
        yield from _needs("deploy", context)
    else:
        yield from _needs("browse_web" if only_reads(request) else "post_online", context)


@checks(Run)
def deploy(run: Run, context: Context) -> Findings:
    if context.mandate:
        from safety.rules.deploys import deploys

        if deploys(run):
            yield from _needs("deploy", context)


@checks("gh glab")
def post(run: Run, context: Context) -> Findings:
    if not context.mandate or (options := Options(run.args, "-R= --repo=")).only_looks:
        return
    if phrase_in(options.operands[1:2], _POSTING_VERBS):
        yield from _needs("post_online", context)
    elif options.verb != "api":
        yield from _needs("browse_web", context)


@checks("notify-send terminal-notifier wall say")
def notify(run: Run, context: Context) -> Findings:
    yield from _needs("message_human", context)
