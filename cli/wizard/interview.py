"""The kinds of question, and the answers so far. Enter always keeps what there is."""

import os
import shlex
import shutil
from collections.abc import Callable
from typing import Any, TypeVar

from cli.output import printable
from cli.wizard.terminal import Options, Terminal, complain
from mind.wording import shortened
from safety.installing.install import installed_hooks
from storage.check_results import Checked
from storage.errors import IntrusiveError
from storage.guard.opt_in import is_opted_in
from storage.secrets.masking import mask_secrets
from storage.settings.draft import Draft
from world.hosts import host_named
from world.hosts.contract import Host

Answer = TypeVar("Answer")
CLEAR = "-"


class Interview:
    def __init__(self, terminal: Terminal, draft: Draft) -> None:
        self.terminal, self.draft = terminal, draft
        self._installed_hooks = list(installed_hooks(draft.home))
        self.hooks = self._installed_hooks
        self._hooks_enforced = is_opted_in(draft.home) or not self._installed_hooks
        self.hooks_enforce = self._hooks_enforced
        self.wants_encoder = False
        self.is_brief = False
        # Those whose check has yet to be asked about.
        self.new_projects: set[str] = set()
        self.has_offered_repository = False
        # Why a project's commands did not pass when they were last tried, by `trial.subject`.
        self.failed_trials: dict[object, str] = {}
        # The check's results, which `status` goes by until the first night.
        self.trials: dict[object, Checked] = {}

    @property
    def host(self) -> Host:
        return host_named(self.draft.config.agent.host)

    @property
    def hooks_to_add(self) -> list[str]:
        return [host for host in self.hooks if host not in self._installed_hooks]

    @property
    def hooks_to_remove(self) -> list[str]:
        return [host for host in self._installed_hooks if host not in self.hooks]

    @property
    def has_changes(self) -> bool:
        hooks_change = self.hooks_to_add or self.hooks_to_remove or self.hooks_enforce != self._hooks_enforced
        return bool(self.draft.has_changes or hooks_change or self.wants_encoder)

    def until_accepted(self, attempt: Callable[[], Answer]) -> Answer:
        while True:
            try:
                return attempt()
            except IntrusiveError as error:
                complain(str(error).removeprefix(f"{self.draft.home.root}/").removeprefix("config.toml: "))

    def line(self, question: str, hint: str, take: Callable[[str], Answer], begun: str = "") -> Answer:
        """`take` is given what was typed, and raises IntrusiveError to have the question asked again."""

        def attempt() -> Answer:
            typed = self.terminal.line(question, shortened(mask_secrets(hint), 50), begun).strip()
            if typed != printable(typed):
                raise IntrusiveError("That holds a control character, or bytes that are not UTF-8.")
            return take(typed)

        return self.until_accepted(attempt)

    def word(self, question: str, words: list[str], current: str) -> str:
        """One of a few words, or its first letters."""

        def take(typed: str) -> str:
            for word in words:
                if word.startswith(typed.lower() or current):
                    return word
            raise IntrusiveError(f"Answer {' or '.join(words)}.")

        return self.line(f"{question} ({'/'.join(words)})", current, take)

    def agrees(self, question: str, current: bool = False) -> bool:
        return self.word(question, ["yes", "no"], "yes" if current else "no") == "yes"

    def switch(self, key: str, question: str) -> None:
        self.draft.set({key: self.agrees(question, self.draft.get(key))})

    def choice(self, key: str, question: str, options: Options) -> None:
        self.draft.set({key: self.terminal.choose(question, options, self.draft.get(key))})

    def ticks(self, key: str, question: str, options: Options) -> None:
        current = self.draft.get(key)
        ticked = self.terminal.tick(question, options, current)
        if set(ticked) != set(current):
            self.draft.set({key: ticked})

    def text(self, key: str, question: str, read: Callable[[str], Any] = str) -> None:
        def take(typed: str) -> None:
            if typed:
                self.draft.set({key: read(typed)})

        self.line(question, str(self.draft.get(key)) or "none", take)

    def optional_text(self, key: str, question: str, read: Callable[[str], str] = str) -> None:
        clearing = f" ({CLEAR} for none)" if self.draft.get(key) else ""
        self.text(key, question + clearing, lambda typed: "" if typed == CLEAR else read(typed))

    def shell_line(self, question: str, current: str) -> str:
        def take(typed: str) -> str:
            return "" if typed == CLEAR else typed or current

        is_fit_to_show = current == printable(mask_secrets(current)) and "\n" not in current
        clearing = f" ({CLEAR} for none)" if current else ""
        return self.line(question + clearing, current or "none", take, current if is_fit_to_show else "")

    def command(self, key: str, question: str) -> None:
        current = self.draft.get(key)

        def take(typed: str) -> None:
            if typed:
                self.draft.set({key: _argument_list(typed)})

        self.line(question, shlex.join(current) or "none", take)


def program(typed: str) -> str:
    """A path is made absolute, because sessions run in other folders."""
    path = os.path.expanduser(typed)
    if not shutil.which(path):
        raise IntrusiveError(f"{typed} was not found, or cannot be run.")
    return os.path.abspath(path) if "/" in path else path


def _argument_list(typed: str) -> list[str]:
    try:
        first, *arguments = shlex.split(typed)
    except ValueError as error:
        raise IntrusiveError(f"{error}.") from None
    return [program(first), *arguments]
