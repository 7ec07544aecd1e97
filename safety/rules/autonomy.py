"""Kinds of action that an unattended session needs permission and trust for."""

import re

from safety.effects import Run
from safety.hosts import kind_of_tool
from safety.options import Options
from safety.rules.git_pushes import read_push
from safety.rules.registry import Findings, checks, phrase_in
from safety.scene import Scene
from safety.shell.network import CURL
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
_LOOPBACK = r"(?:\w+://)?(?:localhost|127\.[\d.]+|\[::1\]|0\.0\.0\.0)(?:[:/]|$)|:\d"
# By the kind of a host's own tool.
_TOOL_PERMISSIONS = {"web": "browse_web", "message": "message_human"}


def _needs(permission: str, scene: Scene) -> Findings:
    if scene.mandate:
        scene.permissions.add(permission)
        gate = scene.mandate.gates.get(permission, "off")
        if gate != "act":
            yield NEEDS_APPROVAL.found(f"{permission} is {'off' if gate == 'off' else 'not yet trusted'}")


def tool_findings(tool: str, scene: Scene) -> Findings:
    name = tool.lower()
    if permission := _TOOL_PERMISSIONS.get(kind_of_tool(name) or ""):
        yield from _needs(permission, scene)
    elif re.search(r"^mcp.*_(?:send|post|publish|reply|comment|create_(?:issue|pull))(?:_|$)", name):
        yield from _needs("post_online", scene)


@checks("git")
def push(run: Run, scene: Scene) -> Findings:
    if not scene.mandate:
        return
    if pushed := read_push(run):
        others = [branch for _, branch in pushed.targets(scene) if branch != scene.mandate.branch]
        if others or pushed.options.has("--tags", "--follow-tags"):
            yield OTHER_BRANCH.found(", ".join(others))
        yield from _needs("push_code", scene)
    elif "clone" in run.args and any("://" in word or word.startswith("git@") for word in run.args):
        yield from _needs("browse_web", scene)


@checks(_INSTALLERS, "pacman dpkg uvx pnpx bunx npx")
def install(run: Run, scene: Scene) -> Findings:
    if (
        not scene.mandate
        or (options := Options(run.args, "-C= --prefix= --filter= --dir= --cwd= -o=")).only_looks
    ):
        return
    words = options.operands[: 2 if options.verb in ("pip", "tool", "global", "toolchain", "env") else 1]
    if options.verb == "publish" or (run.program, options.verb) == ("gem", "push"):
        yield from _needs("post_online", scene)
    elif run.program in ("pacman", "dpkg"):
        yield from _needs("install_software", scene) if options.has("-S", "-U", "-i", "--install") else ()
    # Without --yes, npx runs only what is installed already.
    elif run.program != "npx" or options.has("-y", "--yes"):
        fetches = run.program.endswith("x") and run.program != "pipx"
        if fetches or phrase_in(words, f"{_INSTALL_VERBS}, dlx") or (run.program == "yarn" and not run.args):
            yield from _needs("install_software", scene)


@checks("curl wget http https xh")
def web_request(run: Run, scene: Scene) -> Findings:
    if not scene.mandate:
        return
    options = Options(
        run.args, f"{CURL} --method= --post-data= --post-file=" + " -O= -P=" * (run.program == "wget")
    )
    methods = {word.upper() for word in (*options.values("-X", "--request", "--method"), options.verb)}
    addresses = [
        word for word in options.operands if word.upper() not in ("GET", "POST", "PUT", "PATCH", "DELETE")
    ]
    if all(
        re.match(_LOOPBACK, address)
        for address in addresses[: None if run.program in ("curl", "wget") else 1]
    ):
        return
    has_body = any(
        flag in ("-d", "-F", "-T") or flag.startswith(("--data", "--json", "--form", "--upload", "--post"))
        for flag in options.given
    )
    sends = (has_body and not options.has("-G", "--get")) or methods & {"POST", "PUT", "PATCH", "DELETE"}
    yield from _needs("post_online" if sends else "browse_web", scene)


@checks("gh glab mail mailx sendmail mutt twine docker podman")
def post(run: Run, scene: Scene) -> Findings:
    if not scene.mandate or (options := Options(run.args, "-X= --method= -R= --repo=")).only_looks:
        return
    if run.program in ("gh", "glab"):
        writes = options.value("-X", "--method").upper() not in ("", "GET") or options.has(
            "-f", "-F", "--field", "--input"
        )
        posts = phrase_in(options.operands[1:2], _POSTING_VERBS) or (options.verb == "api" and writes)
        yield from _needs("post_online" if posts else "browse_web", scene)
    elif "mail" in run.program or run.program == "mutt" or options.verb in ("push", "upload"):
        yield from _needs("post_online", scene)


@checks("notify-send terminal-notifier wall say")
def notify(run: Run, scene: Scene) -> Findings:
    yield from _needs("message_human", scene)
