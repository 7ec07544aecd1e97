"""Saves the answers, and then does what they asked for outside the home."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

from cli.output import progress
from cli.settings import follow_up
from cli.signals import on_signals
from cli.wizard.interview import Interview
from cli.wizard.terminal import complain, tell
from cli.wizard.trial import subject
from mind.evidence import known
from safety.installing import install
from storage.errors import IntrusiveError
from storage.search import encoders


def save(ask: Interview) -> bool:
    """Whether the hooks and the download worked too. The settings are kept either way."""
    home, failures = ask.draft.home, list[str]()
    # Ctrl-C between two files would leave half of the answers saved.
    with on_signals(signal.SIG_IGN, signal.SIGINT):
        ask.draft.save()
        tell(f"Saved in {home.root}", "bold")
        for project in ask.draft.config.projects():
            if checked := ask.trials.get(subject(project)):
                known.remember(home, project, known.LATEST, checked)
        with _reported(failures, "`intrusive status` shows what is amiss."):
            follow_up(home, [key for key, _, _ in ask.draft.changed_settings()])
            if ask.hooks:
                install.choose_mode(home, enforces=ask.hooks_enforce)
        for host in ask.hooks_to_add:
            with _reported(failures, f"To try again: `intrusive guard install --host {host}`"):
                install.install(host, home)
                tell(f"The guard is in {install.settings_path(host)}. It applies once the host restarts.")
        for host in ask.hooks_to_remove:
            with _reported(failures, f"To try again: `intrusive guard uninstall --host {host}`"):
                install.uninstall(host, home)
                tell(f"The guard is out of {install.settings_path(host)}.")
    if ask.wants_encoder:
        with _reported(failures, "To try again: `intrusive models fetch`"):
            with progress("Downloading the encoder"):
                folder = encoders.fetch(home)
            tell(f"The encoder is in {folder}")
    for failure in failures:
        complain(failure)
    return not failures


@contextmanager
def _reported(failures: list[str], advice: str) -> Iterator[None]:
    try:
        yield
    except (IntrusiveError, OSError, KeyboardInterrupt) as error:
        failures.append(f"{str(error).rstrip('.') or 'Stopped'}. Your settings are saved. {advice}")
