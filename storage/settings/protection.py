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
    """The amygdala, which judges each tool call. Your own rules and exceptions go in guard.toml."""

    aegis_enabled: bool = Field(
        _MODE.aegis_enabled, strict=True, description="Evaluate the rule floor, AEGIS."
    )
    observe_only: bool = Field(
        _MODE.observe_only,
        strict=True,
        description="Log what would be stopped, and stop nothing. An installed hook enforces AEGIS all the same, "
        "until `guard install --observe` or `config set` says to observe.",
    )
    phase: int = Field(
        _MODE.phase,
        strict=True,
        ge=1,
        description="With observe_only off, 1 enforces AEGIS, and 2 or more the learned signals too, as asks.",
    )
    hook_enforcement: bool = Field(
        _MODE.hook_enforcement,
        strict=True,
        description="Enforce AEGIS whatever observe_only says, and keep guard/claude-settings.json in the home "
        "for `claude --settings`.",
    )
    enforce_unattended: bool = Field(
        _MODE.enforce_unattended,
        strict=True,
        description="Enforce AEGIS in the sessions that this product starts, whatever the keys above say.",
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
    models_dir: str = Field(
        _MODE.models_dir, description="The ensemble's ONNX files, from the home unless absolute."
    )

    @property
    def mode(self) -> Mode:
        return Mode(**self.model_dump())


class UndoSettings(Strict):
    """The copies that are made before a tool call changes files. See [Undo](undo.md)."""

    enabled: bool = Field(Limits().enabled, description="Save what git could not give back.")
    keep_days: int = Field(
        Limits().keep_days, ge=1, le=36_500, description="How long a restore point is kept."
    )
    max_mb: int = Field(
        Limits().max_mb,
        ge=1,
        description="The size of all copies together. Past it, a file's earlier versions go first.",
    )
    max_file_mb: int = Field(
        Limits().max_file_mb,
        ge=1,
        description="A larger file is only linked, not copied, and destroying it is an ask.",
    )


class RetentionSettings(Strict):
    """What the nightly consolidation clears away. Sessions and memories are never among it."""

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
