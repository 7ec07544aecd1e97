"""Kinds of action that an unattended session needs permission and trust for."""

import re

from safety.effects import Request, Run
from safety.hosts import kind_of_tool
from safety.parse.marks import UNKNOWN
from safety.parse.options import Options
from safety.rules.context import Context
from safety.rules.git_pushes import read_push
from safety.rules.registry import Findings, checks, phrase_in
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
# By the kind of a host's own tool.
_TOOL_PERMISSIONS = {"web": "browse_web", "message": "message_human"}


def _needs(permission: str, context: Context) -> Findings:
    if context.mandate:
        context.permissions.add(permission)
        gate = context.mandate.gates.get(permission, "off")
        if gate != "act":
            yield NEEDS_APPROVAL.found(f"{permission} is {'off' if gate == 'off' else 'not yet trusted'}")


def tool_findings(tool: str, context: Context) -> Findings:
    name = tool.lower()
    if permission := _TOOL_PERMISSIONS.get(kind_of_tool(name) or ""):
        yield from _needs(permission, context)
    elif re.search(
        r"^mcp.*(?:__(?:re)?deploy|_(?:create|trigger)_(?:deploy(?:ment)?|release))(?:[_-]|$)", name
    ):
        yield from _needs("deploy", context)
    elif re.search(r"^mcp.*_(?:send|post|publish|reply|comment|create_(?:issue|pull))(?:_|$)", name):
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
    from safety.rules.web_requests import address_of, only_reads, starts_deploy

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


@checks("gh glab mail mailx sendmail mutt")
def post(run: Run, context: Context) -> Findings:
    if not context.mandate or (options := Options(run.args, "-R= --repo=")).only_looks:
        return
    if run.program not in ("gh", "glab") or phrase_in(options.operands[1:2], _POSTING_VERBS):
        yield from _needs("post_online", context)
    elif options.verb != "api":
        yield from _needs("browse_web", context)


@checks("notify-send terminal-notifier wall say")
def notify(run: Run, context: Context) -> Findings:
    yield from _needs("message_human", context)
