"""What an exception can be tied to, besides a command and a path."""

import json
import os
import re
from functools import cached_property
from itertools import takewhile

from safety.analysis import Analysis
from safety.disk.places import resolved
from safety.disk.scripts import text_on_disk
from safety.effects import Origin, Run
from safety.effects.call_secrets import secrets_of
from safety.hosts import kind_of_tool
from safety.parse.marks import UNKNOWN
from safety.rules.registry import phrase_in
from safety.verdict import Finding
from storage.secrets.masking import Secrets

# What the agent says about a call, which changes nothing that it does.
COMMENTARY = ("description", "justification", "instruction", "prompt", "timeout", "title")
_SET_VARIABLES = (
    *("source", ".", "eval", "env", "dotenv", "dotenvx", "direnv", "doppler", "op", "infisical", "railway"),
    *("aws-vault", "chamber", "kubectx", "kubens"),
)
_SWITCHES = (
    "use-context, set-context, context use, workspace select, stack select, config set, account set, link"
)
_LONGEST_MASKED = 100_000
_MAX_DETAIL_CHARACTERS = 400


def shown_detail(finding: Finding, secrets: Secrets) -> str:
    """Masked before it is cut."""
    detail = secrets.mask_derived(finding.detail)
    return detail if len(detail) <= _MAX_DETAIL_CHARACTERS else f"{detail[:_MAX_DETAIL_CHARACTERS]}…"


def _lasting_name(folder: str) -> str:
    """A worktree goes by its repository, and any other folder by the one that holds it."""
    found = re.match(r"gitdir: (.*?)(?:/\.git)?/worktrees/", text_on_disk(f"{folder}/.git"))
    return f"{found[1] if found else os.path.dirname(folder)}/<session>"


def _steers(run: Run) -> bool:
    """Whether it may point the commands after it at another server or account."""
    return bool(run.environment or run.program in _SET_VARIABLES or phrase_in(run.args, _SWITCHES))


class Scope:
    """Of one call's findings. Each fact is worked out only if it is asked for."""

    def __init__(self, analysis: Analysis) -> None:
        self.call, self._effects, self._context = analysis.call, analysis.effects, analysis.context

    def lasting(self, text: str) -> str:
        """With a name for the session's folder that the project's next session will share."""
        mandate = self._context.mandate
        return text.replace(mandate.folder, _lasting_name(mandate.folder)) if mandate else text

    def is_plain(self, finding: Finding) -> bool:
        """Whether the command's own words say where it acts: no other machine, input or setting steers it."""
        if finding.origin and finding.origin.machine != "local":
            return False
        if not (run := self.run_of(finding)):
            return True
        if run.stdin or run.environment:
            return False
        earlier = takewhile(lambda other: other is not run, self._runs.values())
        return not any(_steers(other) for other in earlier if not other.origin.script) and not (
            run.env_files and not run.origin.script
        )

    @cached_property
    def secrets(self) -> Secrets:
        return secrets_of(self.call, self._effects)

    @cached_property
    def digest(self) -> str:
        """Of the whole call. Its secrets are left out, so that they cannot be guessed from it."""
        import hashlib

        tool, arguments = self.call.unwrapped
        if kind_of_tool(tool) == "shell":
            parts = ["", self.call.subject, json.dumps(arguments.get("env") or {}, default=str)]
        else:
            action = {str(key): value for key, value in arguments.items() if key not in COMMENTARY}
            parts = [
                tool,
                json.dumps(dict(sorted(action.items())), skipkeys=True, ensure_ascii=False, default=str),
            ]
        parts = [*map(self.lasting, parts)]
        masked = [self.secrets.mask(part[:_LONGEST_MASKED]) + part[_LONGEST_MASKED:] for part in parts]
        return hashlib.sha256(json.dumps(masked).encode()).hexdigest()[:16]

    @cached_property
    def _runs(self) -> dict[Origin, Run]:
        return {effect.origin: effect for effect in self._effects if isinstance(effect, Run)}

    def run_of(self, finding: Finding) -> Run | None:
        """None for what a tool does by itself, or a line of code or SQL in a file."""
        return self._runs.get(finding.origin) if finding.origin else None

    def folder_of(self, finding: Finding) -> str:
        origin = finding.origin
        is_known = origin and origin.machine == "local" and UNKNOWN not in origin.cwd
        return resolved(f"{origin.cwd if origin and is_known else self.call.cwd}/")

    def script_of(self, finding: Finding) -> str:
        """Without its line, which any edit may change."""
        return self.lasting(
            re.sub(r"(?::|,? line )\d+\b", "", finding.origin.script if finding.origin else "")
        )

    def detail_of(self, finding: Finding) -> str:
        return self.lasting(shown_detail(finding, self.secrets))
