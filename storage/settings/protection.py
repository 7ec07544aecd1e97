"""Settings of the guard and undo, and of how long their records are kept."""

from pydantic import (
    Field,
)

from storage.guard.mode import Mode
from storage.settings.validation import (
    Strict,
)
from storage.undo.settings import Limits

_MODE = Mode()


class GuardSettings(Strict):
    """The amygdala, which judges each tool call."""

    aegis_enabled: bool = Field(
        _MODE.aegis_enabled, strict=True, description="Apply the built-in rules, called AEGIS."
    )
    observe_only: bool = Field(
        _MODE.observe_only,
        strict=True,
        description="Only log. An installed hook still enforces, unless you set this with `config set`.",
    )
    phase: int = Field(
        _MODE.phase,
        strict=True,
        ge=1,
        description="With observe_only off, 1 enforces the rules, and 2 the learned signals too.",
    )
    hook_enforcement: bool = Field(
        _MODE.hook_enforcement,
        strict=True,
        description="Enforce the rules in any case, and keep guard/claude-settings.json for `claude --settings`.",
    )
    enforce_unattended: bool = Field(
        _MODE.enforce_unattended,
        strict=True,
        description="Always enforce the rules in unattended sessions.",
    )
    personality_nudge: bool = Field(
        _MODE.personality_nudge,
        strict=True,
        description="Turn repeated vetoes into a short note for the agent.",
    )
    legacy_ensemble: bool = Field(
        _MODE.legacy_ensemble,
        strict=True,
        description="Run the retired ensemble, which its authors measured below chance.",
    )
    alpha_prudence: float = Field(
        _MODE.alpha_prudence,
        strict=True,
        ge=0,
        le=1,
        description="The ensemble's weight. Under 0.5 it never asks.",
    )
    models_dir: str = Field(_MODE.models_dir, description="The ensemble's ONNX files, from the home.")

    @property
    def mode(self) -> Mode:
        return Mode(**self.model_dump())


class UndoSettings(Strict):
    """Copies made before a tool call changes files."""

    enabled: bool = Field(Limits().enabled, description="Save what git could not give back.")
    keep_days: int = Field(
        Limits().keep_days, ge=1, le=36_500, description="How long a restore point is kept."
    )
    max_mb: int = Field(
        Limits().max_mb,
        ge=1,
        description="The size of all copies together.",
    )
    max_file_mb: int = Field(
        Limits().max_file_mb,
        ge=1,
        description="A larger file is only linked, not copied, and destroying it is an ask.",
    )


class RetentionSettings(Strict):
    """What is cleared away each night. Sessions and memories never are."""

    decision_days: int = Field(
        90,
        ge=0,
        le=36_500,
        description="How long guard decisions are kept, or 0 for ever. Those that you marked stay.",
    )
    log_days: int = Field(
        30,
        ge=0,
        le=36_500,
        description="The same for log files, sent messages, heartbeats and the guard's leftover files.",
    )
