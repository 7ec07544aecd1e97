"""The command and the environment that start a host, inside our sandbox if it has none of its own."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from safety.disk.places import is_within
from storage.home import UNDO_FOLDER
from world.environments import without_active_environment, without_our_credentials
from world.git import identity
from world.hosts.agent_shell import folders_outside
from world.hosts.contract import APPROVED_CALL, Assignment, HostError, Launch, SandboxFault
from world.sandbox import backends
from world.sandbox.access import Rules, user_folder
from world.workspaces.loose_files import remove

WITHOUT_SANDBOX = "run `intrusive config set agent.sandbox false` to leave the agent to the guard alone"
MEND_BUBBLEWRAP = (
    "install bubblewrap and let it make user namespaces (on Ubuntu 24.04, with an AppArmor profile: "
    "see docs/hosts.md)"
)


def our_sandbox_fault() -> SandboxFault | None:
    if backends.available():
        return None
    cause = "Nothing on this machine can confine the agent"
    return SandboxFault(cause, f"{MEND_BUBBLEWRAP}, or {WITHOUT_SANDBOX}")


def refuse_if(fault: SandboxFault | None) -> None:
    if fault:
        raise HostError(f"{fault.cause}, so the agent was not started. To mend that, {fault.fix}.")


def require_our_sandbox(assignment: Assignment) -> None:
    if assignment.agent.sandbox:
        refuse_if(our_sandbox_fault())


def state_folder(folder: str, users_folder: Path, linked: Iterable[str] = ()) -> Path:
    """A host's own folder, with links to these files of the user's. Any other link goes, as we write there next."""
    (own := Path(folder)).mkdir(mode=0o700, parents=True, exist_ok=True)
    for entry in own.iterdir():
        if entry.is_symlink() or entry.name in linked:
            remove(str(entry))
    for name in linked:
        if (users_folder / name).exists():
            (own / name).symlink_to(users_folder / name)
    return own


def hosts_cache(assignment: Assignment) -> str:
    """Hosts keep code in their cache. Checks can write the project's, and the user runs what is in their own."""
    return assignment.home.folder("hosts", "caches", assignment.agent.host)


@contextmanager
def startable(assignment: Assignment, launch: Launch) -> Iterator[tuple[list[str], dict[str, str]]]:
    """Both hold until the block ends."""
    env = without_active_environment(without_our_credentials()) | identity(assignment.agent.name) | launch.env
    if not (launch.confined_to and assignment.agent.sandbox):
        yield launch.argv, env
        return
    require_our_sandbox(assignment)
    backend = backends.available()
    assert backend, "that was required"
    cache = hosts_cache(assignment)
    own = os.path.realpath(tempfile.mkdtemp(prefix="intrusive-"))
    try:
        os.mkdir(temp := f"{own}/tmp")
        rules: Rules = {"/": "read"}
        rules |= dict.fromkeys([*launch.confined_to, cache, temp, *_writable(assignment)], "write")
        policy = backends.Policy(rules, "any", own, may_use_keychain=True)
        moved = {"TMPDIR": temp, "XDG_CACHE_HOME": cache, "npm_config_cache": f"{cache}/npm"}
        # By default this is in TMPDIR, which does not last.
        env.setdefault("NODE_COMPILE_CACHE", f"{cache}/node")
        yield backends.command(backend, policy, launch.argv), env | moved
    finally:
        with suppress(OSError):
            remove(own)


def _writable(assignment: Assignment) -> list[str]:
    home = assignment.home
    # With no resident, the hook records and saves from inside. It cannot start one, since `run` is not among these.
    folders = [home.folder("guard", "spool"), home.folder(UNDO_FOLDER)]
    if APPROVED_CALL in assignment.granted:  # The hook spends an approval by removing its file.
        folders.append(home.folder("guard", "sessions"))
    # Many programs ignore TMPDIR.
    kept = filter(None, (home.root, user_folder(), assignment.project, assignment.git_folder))
    if not any(is_within(os.path.realpath(folder), os.path.realpath("/tmp")) for folder in kept):
        folders.append("/tmp")
    return [*folders, assignment.top_folder, *assignment.extra_folders, *folders_outside(assignment)]
