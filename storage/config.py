"""Every setting. A field's description becomes its comment in config.toml and its row in the docs."""

from datetime import time
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

from pydantic import Field

from storage.guard_mode import Mode
from storage.validation import AnyCase, ClockTime, Hours, HoursOrOff, Strict, WebAddress, ZoneName

_MODE = Mode()

Slot = Literal["day", "night"]
HostName = Literal["manual", "command", "claude"]
PresetName = Literal["none", "tinkerer", "social-butterfly", "philosopher", "night-owl", "guardian"]
Permission = Literal["message_human", "browse_web", "install_software", "post_online", "push_code"]


class AgentSettings(Strict):
    """Who the agent is, and which program does its thinking."""

    name: str = Field("Ember", min_length=1, max_length=30, description="The agent's name.")
    preset: Annotated[PresetName, AnyCase] = Field(
        "none",
        description="The archetype that weighs moods and thoughts. `init --preset` also sets its schedule "
        "and autonomy.",
    )
    host: Annotated[HostName, AnyCase] = Field(
        "manual", description="What runs a session. With manual nothing starts, and a due thought waits."
    )
    executable: str = Field("", description="The host's program, if it is not on the PATH by its usual name.")
    command: list[str] = Field(
        [], description="For the command host: a program and its arguments. The prompt arrives on stdin."
    )
    model: str = Field("", description="The model to ask the host for. Empty leaves it to the host.")
    timeout_seconds: int = Field(
        900, ge=1, le=6 * 3600, description="A session that runs longer is ended, with all its processes."
    )


class ScheduleSettings(Strict):
    """When things happen. A day runs from one morning ritual to the next."""

    timezone: ZoneName = Field("UTC", description="The IANA time zone of every time in this file.")
    morning: ClockTime = Field(time(7), description="When the ritual draws a mood and plans the day.")
    night_start: ClockTime = Field(time(2, 17), description="The first night session.")
    night_end: ClockTime = Field(
        time(6, 17), description="The last one. The night may cross midnight, and ends before the ritual."
    )
    night_sessions: int = Field(
        5, ge=0, le=24, description="How many are spread over the night. 0 turns the workshop off."
    )
    jitter_minutes: int = Field(
        20, ge=0, le=120, description="Each night session starts up to this much later, at random."
    )
    pop_ins: Annotated[Literal["off", "minimal", "active", "hyperactive"], AnyCase] = Field(
        "active", description="Active is the mood's own number; minimal halves it, and hyperactive adds half."
    )
    weekends: Annotated[Literal["same", "reduced", "silent"], AnyCase] = Field(
        "same", description="Pop-ins on Saturday and Sunday. Reduced halves them."
    )
    quiet_hours: HoursOrOff = Field(
        Hours(time(23), time(8)), description='No pop-ins or messages in these hours, or "off".'
    )
    late_minutes: int = Field(
        20, ge=1, le=720, description="A session that cannot start within this time is skipped."
    )
    catch_up: bool = Field(False, description="If the machine slept all night, run one session on waking.")
    keep_awake: bool = Field(False, description="While `up` runs on mains power, keep the machine awake.")

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)


class AutonomySettings(Strict):
    """What the agent may do beyond its own folder."""

    permissions: list[Annotated[Permission, AnyCase]] = Field(
        ["message_human", "browse_web"], description="What the agent may do at all."
    )


class GuardSettings(Strict):
    """The amygdala, which judges each tool call. Your own rules and exceptions go in guard.toml."""

    aegis_enabled: bool = Field(
        _MODE.aegis_enabled, strict=True, description="Evaluate the rule floor, AEGIS."
    )
    observe_only: bool = Field(
        _MODE.observe_only, strict=True, description="Log what would be stopped, and let every call through."
    )
    phase: int = Field(
        _MODE.phase, strict=True, ge=1, description="With observe_only off, phase 1 and up enforces AEGIS."
    )
    hook_enforcement: bool = Field(
        _MODE.hook_enforcement,
        strict=True,
        description="Enforce AEGIS whatever observe_only says, and keep guard/claude-settings.json in the home "
        "for `claude --settings`.",
    )


class WeatherSettings(Strict):
    """The weather tilts the morning mood. Only its category and numbers are used."""

    enabled: bool = Field(False, description="Ask the weather service each morning.")
    location: str = Field("", description="A place name. Empty lets the service guess from your IP address.")
    url: WebAddress = Field("https://wttr.in", description="wttr.in, or a server that answers like it.")


class NewsSettings(Strict):
    """Headlines tilt the morning mood. They become categories, and never reach the agent."""

    enabled: bool = Field(False, description="Read the feeds each morning.")
    feeds: list[WebAddress] = Field(
        ["https://feeds.bbci.co.uk/news/world/rss.xml", "https://news.ycombinator.com/rss"],
        max_length=20,
        description="RSS or Atom addresses.",
    )


class PrefectSettings(Strict):
    """The local Prefect server that `up` starts."""

    port: int = Field(4200, ge=1, le=65535, description="Its port on loopback.")
    history_days: int = Field(
        30, ge=1, le=3650, description="Prefect forgets older runs. DuckDB keeps every session."
    )


class Config(Strict):
    agent: AgentSettings = Field(default_factory=AgentSettings)
    schedule: ScheduleSettings = Field(default_factory=ScheduleSettings)
    autonomy: AutonomySettings = Field(default_factory=AutonomySettings)
    guard: GuardSettings = Field(default_factory=GuardSettings)
    weather: WeatherSettings = Field(default_factory=WeatherSettings)
    news: NewsSettings = Field(default_factory=NewsSettings)
    prefect: PrefectSettings = Field(default_factory=PrefectSettings)
