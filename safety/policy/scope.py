"""What an exception can be tied to, besides a command and a path."""

import json
import re
from functools import cached_property

from safety.analysis import Analysis
from safety.disk.places import resolved
from safety.effects import Origin, Run
from safety.effects.call_secrets import secrets_of
from safety.hosts import kind_of_tool
from safety.parse.marks import UNKNOWN
from safety.verdict import Finding
from storage.secrets.masking import Secrets

# What the agent says about a call, which changes nothing that it does.
COMMENTARY = ("description", "justification", "instruction", "prompt", "timeout", "title")
_LONGEST_MASKED = 100_000
_MAX_DETAIL_CHARACTERS = 400


def shown_detail(finding: Finding, secrets: Secrets) -> str:
    """Masked before it is cut."""
    detail = secrets.mask_derived(finding.detail)
    return detail if len(detail) <= _MAX_DETAIL_CHARACTERS else f"{detail[:_MAX_DETAIL_CHARACTERS]}…"


class Scope:
    """Of one call's findings. Each fact is worked out only if it is asked for."""

    def __init__(self, analysis: Analysis) -> None:
        self.call, self._effects = analysis.call, analysis.effects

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
        return re.sub(r"(?::|,? line )\d+\b", "", finding.origin.script if finding.origin else "")

    def detail_of(self, finding: Finding) -> str:
        return shown_detail(finding, self.secrets)
