"""What the tests have to know of one real host."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from tests.support.scripted_model import Failure, ScriptedModel

KEY = "made-up-key"
# When the scripted usage limits end: far enough away that no host waits for it.
RESETS_AT = 4_000_000_000


@dataclass(frozen=True)
class Rig:
    # Is given the model's address. Writes the host's settings, and returns its variables.
    prepare: Callable[[str], dict[str, str]]
    # The (tool, arguments) that run a shell command, read a file and write one.
    shell: Callable[[str], tuple]
    read: Callable[[str], tuple]
    write: Callable[[str], tuple]
    # What its provider answers. The host must give up on each within seconds.
    usage_limit: Failure
    failed_login: Failure
    # A model other than the default, as agent.model names it.
    other_model: str
    # The arguments for one turn, started by a user, in which nothing is asked.
    with_no_questions: tuple[str, ...]
    # The kind of refusal that `usage_limit` is read as, and whether the host passes on when it ends.
    limit_kind: str = "usage-limit"
    tells_reset: bool = False
    # A regular expression for a request that asks for low effort.
    low_effort: str = r'"(?:reasoning_)?effort": "low"'
    # If it does not, it must not be sent an effort.
    other_model_thinks: bool = True
    # Below HOME, if `guard replay` can read them.
    transcripts: str = ""

    def model(self, web, steps, **options):
        return ScriptedModel(web, steps, shell=self.shell, **options)


def write_in_home(name, text):
    path = Path(os.environ["HOME"], name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
