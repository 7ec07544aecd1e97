"""What a set-up may have of the user's on a commit that they have accepted: their logins to package registries."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from world.git import git, succeeds
from world.sandbox.access import Rules, user_folder

_REGISTRIES = (
    ".netrc .npmrc .yarnrc .yarnrc.yml .bunfig.toml .pip .condarc .bundle/config .gitconfig .git-credentials "
    ".m2/settings.xml .m2/settings-security.xml .config/pip .config/uv .config/pypoetry .config/pdm .config/pnpm "
    ".config/go .config/git .config/composer/auth.json .nuget/NuGet .local/share/uv/credentials"
)
# These tools look for their settings in their cache.
_IN_CACHE = ".cargo/config.toml .cargo/credentials.toml .gradle/gradle.properties .gradle/init.d"
# A cloud's registry is logged in to through its own program, so these are lent only to a line that runs it.
_BY_PROGRAM = {"aws": ".aws", "gcloud": ".config/gcloud", "az": ".azure", "gh": ".config/gh"}


def lend(own_home: str, cache: str, programs: Iterable[str]) -> list[str]:
    """Copies them, as some logins rewrite their file. Returns the links in the cache, which go afterwards."""
    clouds = [_BY_PROGRAM[name] for name in map(os.path.basename, programs) if name in _BY_PROGRAM]
    links = []
    for name in [*_REGISTRIES.split(), *_IN_CACHE.split(), *clouds]:
        if not (source := Path(user_folder(), name)).exists():
            continue
        (copy := Path(own_home, name)).parent.mkdir(parents=True, exist_ok=True)
        if source.is_dir():
            shutil.copytree(source, copy, dirs_exist_ok=True, ignore_dangling_symlinks=True)
        else:
            shutil.copyfile(source, copy)
        if name in _IN_CACHE.split():  # Only a link, since other commands can read the cache.
            (link := Path(cache, name)).parent.mkdir(exist_ok=True)
            link.unlink(missing_ok=True)
            link.symlink_to(copy)
            links.append(str(link))
    return links


def ssh_keys(checkout: str) -> Rules:
    """Only for a project that fetches a dependency over SSH, or a user whose git does so in place of HTTPS."""
    is_needed = succeeds(checkout, "grep", "-qIF", "ssh://git@", "--", ":/", ":(top,exclude)*.md") or git(
        checkout, "config", "--get-regexp", r"^url\.(ssh://|git@).*\.insteadof$", or_exit=1
    )
    agent: Rules = {os.environ["SSH_AUTH_SOCK"]: "write"} if os.environ.get("SSH_AUTH_SOCK") else {}
    return {f"{user_folder()}/.ssh": "read", "/etc/ssh": "read", **agent} if is_needed else {}
