"""Settings of the agent itself: who it is, when it works, and what it may do and spend."""

from datetime import time
from typing import TYPE_CHECKING, Annotated, Any, Literal
from zoneinfo import ZoneInfo

from pydantic import (
    Field,
)

from storage.host_names import host_names
from storage.settings.validation import (
    AnyCase,
    ClockTime,
    Hours,
    HoursOrOff,
    Strict,
    ZoneName,
)

Slot = Literal["day", "night"]
if TYPE_CHECKING:
    HostName = str
    HostNameOrEmpty = str
else:
    HostName = Literal[host_names()]
    HostNameOrEmpty = Literal[("", *host_names())]
PresetName = Literal["none", "tinkerer", "social-butterfly", "philosopher", "night-owl", "guardian"]
Permission = Literal["message_human", "browse_web", "install_software", "post_online", "push_code", "deploy"]


class AgentSettings(Strict):
    """Who the agent is, and which program does its thinking."""

    name: str = Field("Ember", min_length=1, max_length=30, description="The agent's name.")
    persona: str = Field(
        "",
        max_length=300,
        description="Its character, in your words, for each prompt.",
    )
    preset: Annotated[PresetName, AnyCase] = Field(
        "none",
        description="The archetype that weighs moods and thoughts.",
    )
    host: Annotated[HostName, AnyCase] = Field(
        "manual", description="What runs a session. With manual, nothing starts."
    )
    executable: str = Field("", description="The host's program, if not the usual one.")
    command: list[str] = Field(
        [], description="The command host's program and arguments. It gets the prompt on stdin."
    )
    model: str = Field("", description="Empty means the host's default model.")
    sandbox: bool = Field(
        True,
        description="Confine the agent's writes, except on the command host. If that fails, no session starts.",
    )
    timeout_seconds: int = Field(
        1800,
        ge=1,
        le=6 * 3600,
        description="A session's time. A pop-in gets 10 minutes of it, or a third if that is more.",
    )

    @property
    def program(self) -> str:
        """What the host starts, as the user wrote it. Empty if agent.command is."""
        return "".join(self.command[:1]) if self.host == "command" else self.executable or self.host

    def with_changes(self, changes: dict[str, Any]) -> "AgentSettings":
        """Another host does not inherit this one's model or executable."""
        is_other_host = changes.get("host", self.host) != self.host
        return self.model_copy(update=({"model": "", "executable": ""} if is_other_host else {}) | changes)


class ScheduleSettings(Strict):
    """When things happen. A day runs from one morning ritual to the next."""

    timezone: ZoneName = Field("UTC", description="The IANA zone of these times.")
    morning: ClockTime = Field(time(7), description="When the ritual draws a mood and plans the day.")
    night_start: ClockTime = Field(time(2, 17), description="The first night session.")
    night_end: ClockTime = Field(time(6, 17), description="The last one, which must come before the ritual.")
    night_sessions: int = Field(5, ge=0, le=24, description="How many are spread over the night.")
    jitter_minutes: int = Field(20, ge=0, le=120, description="The longest random delay of a night session.")
    pop_ins: Annotated[Literal["off", "minimal", "active", "hyperactive"], AnyCase] = Field(
        "active", description="Active is the mood's own number; minimal halves it, and hyperactive adds half."
    )
    weekends: Annotated[Literal["same", "reduced", "silent"], AnyCase] = Field(
        "same", description="Pop-ins on Saturday and Sunday. Reduced halves them."
    )
    quiet_hours: HoursOrOff = Field(
        Hours(time(23), time(8)), description='No pop-ins or messages in these hours, or "off".'
    )
    late_minutes: int = Field(20, ge=1, le=720, description="A session that is later than this is skipped.")
    catch_up: bool = Field(False, description="If the machine slept all night, run one session on waking.")
    keep_awake: bool = Field(False, description="While `up` runs on mains power, keep the machine awake.")

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)


class AutonomySettings(Strict):
    """What the agent may do beyond its own folder."""

    level: Annotated[Literal["conservative", "balanced", "full"], AnyCase] = Field(
        "balanced", description="How much trust it needs to act unasked."
    )
    permissions: list[Annotated[Permission, AnyCase]] = Field(
        ["message_human", "browse_web"],
        description="What trust may unlock. Anything else needs your approval each time.",
    )


class BudgetSettings(Strict):
    """What sessions may use."""

    plan: Annotated[Literal["api", "subscription"], AnyCase] = Field(
        "api", description="How you pay, on a host that does not show it. Dollars limit only what is billed."
    )
    sessions_per_day: int = Field(12, ge=0, description="From one ritual to the next.")
    usd_per_session: float = Field(3.0, gt=0, description="The cap for a night session, or an agenda item.")
    usd_per_pop_in: float = Field(0.5, gt=0, description="The cap for a pop-in on a thought of its own.")
    usd_per_day: float = Field(9.0, ge=0, description="From one ritual to the next.")
    usd_per_month: float = Field(200.0, ge=0, description="In a calendar month.")
    tokens_per_session: int = Field(
        5_000_000,
        ge=1,
        description="The cap where a host shows tokens, but no price or quota. Cached input counts.",
    )
    tokens_per_day: int = Field(
        15_000_000,
        ge=0,
        description="The same, from one ritual to the next.",
    )
    quota_share: float = Field(
        0.6,
        gt=0,
        le=1,
        description="It stops once you and it have used this share of a subscription's five-hour or weekly window.",
    )
    morning_share: float = Field(
        0.25, gt=0, le=1, description="The same, for the five-hour window that you will wake into."
    )

    @property
    def is_subscription(self) -> bool:
        return self.plan == "subscription"


class MemorySettings(Strict):
    """What the agent keeps, and is told."""

    forgetting: Annotated[Literal["aggressive", "normal", "elephant"], AnyCase] = Field(
        "normal", description="How fast memories fade."
    )
    prompt_characters: int = Field(
        4000, ge=0, le=100_000, description="The room for pinned rules, the log and memories."
    )
    in_own_sessions: bool = Field(
        False,
        description="Have the guard's hook add the mood and pinned rules to your own sessions.",
    )


class EvolutionSettings(Strict):
    """Learning which thoughts, moods and hours pay off."""

    mode: Annotated[Literal["off", "restricted", "full"], AnyCase] = Field(
        "full",
        description="Restricted proposes each change in `review`. Off also sets aside what was learned.",
    )


class HardwareSettings(Strict):
    """The machine's load, battery, free disk and temperature."""

    awareness: Annotated[Literal["oblivious", "aware", "frugal", "survival"], AnyCase] = Field(
        "aware",
        description="Aware lets strain shade the morning mood. Frugal also defers scheduled sessions, and survival "
        "does so sooner.",
    )
    temperature: bool = Field(True, description="Count heat as strain.")


class JournalSettings(Strict):
    """The daily journal."""

    style: Annotated[Literal["bullets", "narrative"], AnyCase] = Field("bullets", description="How it reads.")
