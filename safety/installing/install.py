"""Adds the guard to a host's settings and takes it out again, leaving everything else in them alone."""

from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from pathlib import Path

from safety import autostart
from safety.hosts import HOSTS, guarded_host, guarded_hosts
from safety.hosts.contract import Json
from safety.installing.inspection import can_start, registered_argv
from safety.installing.settings import read_settings, write_settings
from storage.errors import BadFileError
from storage.guard import opt_in
from storage.guard.mode import Mode, read_mode, save_mode
from storage.home import Home


def settings_path(host: str) -> Path:
    return Path(guarded_host(host).settings_path())


def publish_mode(home: Home, mode: Mode) -> None:
    """Keeps the files that follow from the mode in step with it."""
    home.folder("guard")
    mode = mode.for_hooks(home)
    for host in guarded_hosts():
        host.follow_mode(home, mode)
    save_mode(home, mode)


def choose_mode(home: Home, *, enforces: bool) -> None:
    """For all of this home's hooks."""
    opt_in.record_choice(home, enforces)
    publish_mode(home, read_mode(home))
    refresh_hooks(home)


def install(host: str, home: Home) -> bool:
    """Whether the settings changed. A host has one guard, so another home's is replaced."""
    opt_in.record_choice(home, opt_in.is_opted_in(home))
    return _register(host, home)


def _register(host: str, home: Home) -> bool:
    mode = read_mode(home).for_hooks(home)
    publish_mode(home, mode)
    described = guarded_host(host)
    described.write_files(home)
    changed = _change(
        host, lambda settings: described.add_guard(settings, home, fails_closed=mode.enforces_aegis)
    )
    _remember(home, installed_hooks(home) | {host: settings_path(host)})
    return changed


def uninstall(host: str, home: Home) -> bool:
    changed = _change(host, guarded_host(host).remove_guard)
    if host in (installed := installed_hooks(home)):
        _remember(home, {name: path for name, path in installed.items() if name != host})
    if not installed_hooks(home) and not any(_reports_to(other, home) for other in HOSTS):
        opt_in.record_choice(home, None)
    autostart.dismiss(home)
    return changed


def _reports_to(host: str, home: Home) -> bool:
    """A hook may have been added by hand."""
    with suppress(BadFileError, AttributeError, TypeError, ValueError):
        return (registered_argv(host, settings_path(host)) or [""])[-1] == home.root
    return False


def refresh_hooks(home: Home) -> list[Path]:
    """Brings this home's hooks in line with the mode, and returns the files that changed. One that is gone stays so."""
    return [path for path, changed in _install_again(home, lambda _host, _argv: True).items() if changed]


def mend_hooks(home: Home) -> list[Path]:
    """Renews the hooks that an upgrade or a move has left behind, and returns their settings files."""

    def is_left_behind(host: str, argv: list[str]) -> bool:
        return not can_start(argv) or guarded_host(host).has_outdated_files(home)

    with suppress(BadFileError, OSError):  # A hook that cannot be mended is for `status` to report.
        publish_mode(home, read_mode(home))
        return list(_install_again(home, is_left_behind))
    return []


def _install_again(home: Home, is_wanted: Callable[[str, list[str]], bool]) -> dict[Path, bool]:
    """By settings file, whether it changed. Only for hooks that are still there, and report to this home."""
    changed = {}
    for host, path in installed_hooks(home).items():
        # `status` reports settings that cannot be read or rewritten.
        with suppress(BadFileError, AttributeError, TypeError, ValueError):
            argv = registered_argv(host, path) or [""]
            if path == settings_path(host) and argv[-1] == home.root and is_wanted(host, argv):
                changed[path] = _register(host, home)
    return changed


def installed_hooks(home: Home) -> dict[str, Path]:
    """By host, the settings that `install` wrote to, so that a hook which vanishes from them is missed."""
    return {
        host: Path(path)
        for host, path in read_settings(home.path("guard", opt_in.INSTALLED_FILE)).items()
        if host in HOSTS
    }


def _remember(home: Home, installed: dict[str, Path]) -> None:
    write_settings(
        Path(home.folder("guard"), opt_in.INSTALLED_FILE),
        {host: str(path) for host, path in installed.items()},
    )


def _change(host: str, edit: Callable[[Json], None]) -> bool:
    path = settings_path(host)
    before = read_settings(path, to_rewrite=True)
    after = deepcopy(before)
    try:
        edit(after)
    except (AttributeError, TypeError):
        raise BadFileError(
            f"{path}: its hooks or plugins are not in the host's format. It was left as it is."
        ) from None
    guarded_host(host).follow_settings(before, after)
    if after != before:
        write_settings(path, after)
    return after != before
