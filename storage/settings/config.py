"""Every setting. A field's description becomes its comment in config.toml and its row in the docs."""

import os
import re
from datetime import time
from typing import TYPE_CHECKING, Annotated, Any, Literal
from zoneinfo import ZoneInfo

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)

from storage.guard.mode import Mode
from storage.host_names import host_names
from storage.settings.validation import (
    AnyCase,
    ClockTime,
    Hours,
    HoursOrOff,
    OnOffOrAuto,
    Strict,
    WebAddress,
    ZoneName,
)
from storage.undo.settings import Limits

_MODE = Mode()
_SENSITIVITY = (
    "How far it tilts the mood: 0 not at all, 5 by each mood's own multipliers, and 10 by their squares."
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
        description="Its character, style and humour, in your words. Goes into each prompt.",
    )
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
    sandbox: bool = Field(
        True,
        description="Confine the agent's writes, with the host's own sandbox or with ours. Where that cannot start, "
        "no session does. It has no effect on the command host.",
    )
    timeout_seconds: int = Field(
        900, ge=1, le=6 * 3600, description="A session that runs longer is ended, with all its processes."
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

    level: Annotated[Literal["conservative", "balanced", "full"], AnyCase] = Field(
        "balanced", description="How much trust the agent must earn before it acts without asking."
    )
    permissions: list[Annotated[Permission, AnyCase]] = Field(
        ["message_human", "browse_web"],
        description="What trust may unlock. Anything else needs your approval each time.",
    )


def _absolute(path: str) -> str:
    if not path.startswith(("/", "~")):
        raise ValueError("expected an absolute path, or one that starts with ~")
    return os.path.realpath(os.path.expanduser(path))


def _destination(place: str) -> str:
    place = re.sub(r"^(?:127\.0\.0\.1|\[::1\])(?=:|$)", "localhost", place.strip().lower())
    host, colon, port = place.partition(":")
    has_port = port.isdecimal() and 0 < int(port) < 2**16
    if not (
        has_port if host == "localhost" else not colon and re.fullmatch(r"(?:\*\.)?[\w.-]+", host, re.ASCII)
    ):
        raise ValueError("expected a host, such as example.com, or localhost:PORT")
    return place


ProjectPath = Annotated[str, AfterValidator(_absolute)]
CheckName = Annotated[str, Field(pattern=r"^\w[\w .:-]{0,39}$")]
Destination = Annotated[str, AfterValidator(_destination)]


class ProjectSettings(Strict):
    """The `work` keys that one project may have for itself."""

    base: str = Field(
        "",
        description="The branch that work starts from and is accepted into. A remote one, such as origin/main, is "
        "fetched first. Empty means whatever is checked out.",
    )
    setup: str = Field("", description="A shell line that prepares a new worktree, such as `npm ci`.")
    check: str = Field(
        "", description="A shell line that must pass for a change to count as done. It runs the agent's code."
    )
    checks: dict[CheckName, str] = Field(
        {}, description='More lines that must pass, by name: `{lint = "ruff check .", types = "mypy"}`.'
    )
    timeout_seconds: int = Field(
        600, ge=1, le=6 * 3600, description="The limit for setup, and for each check."
    )
    repairs: int = Field(
        2,
        ge=0,
        le=10,
        description="How often a failed check goes back to the agent within one session. "
        "With 0, findings do not go back either.",
    )
    sandbox: bool = Field(
        True,
        description="Confine the set-up and the check, away from your files, keys and services. Off, they run as you.",
    )
    network: list[Destination] = Field(
        [],
        description="What checks may reach: hosts, such as `*.example.com`, and ports here, as `localhost:5432`.",
    )
    second_opinion: OnOffOrAuto = Field(
        "auto",
        description="Have a fresh agent try to show each change wrong, within the session's cap and timeout. `auto` "
        "does so for changes to code, except on the `command` host.",
    )
    opinion_host: Annotated[HostNameOrEmpty, AnyCase] = Field(
        "", description="The challenger's host. Empty means the one that did the work."
    )
    opinion_model: str = Field(
        "",
        description="The model for it. Empty means the work's own model, or on another host that host's default.",
    )
    max_waiting: int = Field(
        8,
        ge=0,
        le=10_000,
        description="With this many pieces waiting in a project, scheduled sessions start none of their own "
        "choice there.",
    )
    deliver: bool = Field(
        False,
        description="Publish work that passes its check unasked: push it, and on GitHub open a draft "
        "pull request.",
    )
    continue_unfinished: bool = Field(
        True,
        description="Go on at night with unfinished, failed or stale work, unless you have decided on it.",
    )
    reports: list[str] = Field(
        [],
        description="JUnit, Cobertura, LCOV or SARIF files for the scout to take leads from, as paths or patterns "
        "from the project's folder.",
    )
    backlog: str = Field("", description="A Markdown file in the project whose open items are leads.")
    issue_label: str = Field(
        "", description="Open GitHub issues with this label are leads. They are read through `gh`."
    )


class ProjectOverride(ProjectSettings):
    """Only the keys that are given count. The others are None when it is written out."""

    path: ProjectPath
    host: Annotated[HostName, AnyCase] | None = None
    model: str | None = None
    executable: str | None = None
    command: list[str] | None = None

    @model_validator(mode="before")
    @classmethod
    def _without_absent_keys(cls, table: Any) -> Any:
        return (
            {key: value for key, value in table.items() if value is not None}
            if isinstance(table, dict)
            else table
        )

    @model_serializer(mode="wrap")
    def _with_absent_keys(self, written: SerializerFunctionWrapHandler) -> dict[str, Any]:
        values = {"path": self.path} | written(self)
        return {key: value if key in self.model_fields_set else None for key, value in values.items()}


class WorkSettings(ProjectSettings):
    """Where the agent works. Your checkout is not touched until you accept its work."""

    projects: list[ProjectPath] = Field(
        [], description="Git checkouts, taken in turn. With none, each session gets an empty folder."
    )
    overrides: list[ProjectOverride] = Field(
        [],
        description="Settings for one project: `[{path = ..., check = ..., host = ...}]`. An entry takes the keys "
        "above except projects, and the agent's host, model, executable and command.",
    )


class Project(ProjectSettings):
    """A repository with its settings resolved. With no path, it stands for work in an empty folder."""

    path: str | None
    agent: AgentSettings
    # With no work.check, the tests among work.checks take its place, and keep their name.
    check_name: str = "check"
    # In place of the checkout's .worktreeinclude.
    included: str | None = None

    def with_checks(self, check: str, checks: dict[str, str]) -> "Project":
        others, name = {name: line for name, line in checks.items() if line.strip()}, "check"
        if not check and others:
            name = min(others, key=lambda name: "test" not in name.lower())
            check = others.pop(name)
        return self.model_copy(update={"check": check, "check_name": name, "checks": others})

    @property
    def has_challenger(self) -> bool:
        if self.second_opinion != "auto":
            return bool(self.second_opinion)
        # A command of the user's may not know the role, and would do the task a second time.
        return bool(self.path) and self.reviewer.host not in ("command", "manual")

    @property
    def reviewer(self) -> AgentSettings:
        chosen = {"host": self.opinion_host, "model": self.opinion_model}
        return self.agent.with_changes({key: value for key, value in chosen.items() if value})


class BudgetSettings(Strict):
    """What sessions may use. One of unknown cost counts as usd_per_session."""

    plan: Annotated[Literal["api", "subscription"], AnyCase] = Field(
        "api",
        description="How you pay, on every host. On a subscription the dollar limits stop nothing, and the two "
        "shares take their place.",
    )
    sessions_per_day: int = Field(12, ge=0, description="From one ritual to the next.")
    usd_per_session: float = Field(
        0.75,
        gt=0,
        description="A session is ended here, if its host takes a limit or shows its cost as it runs.",
    )
    usd_per_day: float = Field(9.0, ge=0, description="From one ritual to the next.")
    usd_per_month: float = Field(200.0, ge=0, description="In a calendar month.")
    tokens_per_session: int = Field(
        10_000_000,
        ge=1,
        description="A session is ended here, if its host shows tokens but no price or, on a subscription, no "
        "quota. Cached input counts, and is most of it.",
    )
    tokens_per_day: int = Field(
        10_000_000,
        ge=0,
        description="For sessions whose host reports no price or, on a subscription, no quota.",
    )
    quota_share: float = Field(
        0.6,
        gt=0,
        le=1,
        description="On a subscription, it works only while less than this share of the five-hour and weekly "
        "windows is used, by you and it together.",
    )
    morning_share: float = Field(
        0.25, gt=0, le=1, description="The same, for the five-hour window that you will wake into."
    )

    @property
    def is_subscription(self) -> bool:
        return self.plan == "subscription"

    @property
    def session_tokens(self) -> int:
        return min(self.tokens_per_session, self.tokens_per_day or self.tokens_per_session)


class NotifySettings(Strict):
    """How the brief, pop-ins and alerts reach you. With none of these on, they wait in `brief`."""

    morning_brief: bool = Field(True, description="Send the brief after the ritual, even in quiet hours.")
    achievements: bool = Field(True, description="Send a line when an achievement is earned.")
    desktop: bool = Field(False, description="Show a desktop notification.")
    command: list[str] = Field([], description="A program and its arguments. The message arrives on stdin.")
    telegram: bool = Field(
        False,
        description="Send by Telegram. The bot's token goes in secrets/telegram-token in the home, or in "
        "INTRUSIVE_TELEGRAM_TOKEN.",
    )
    telegram_chat_id: Annotated[str, BeforeValidator(str)] = Field("", description="The chat to send to.")
    telegram_url: WebAddress = Field("https://api.telegram.org", description="The Bot API's address.")
    apprise: bool = Field(
        False,
        description="Send by Apprise, to Slack, Discord, ntfy, mail and more. Its addresses go one to a line in "
        "secrets/apprise-urls in the home, or in INTRUSIVE_APPRISE_URLS.",
    )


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


class ModelSettings(Strict):
    """The sentence encoder. Nothing is downloaded until you run `intrusive models fetch`."""

    encoder_folder: str = Field(
        "",
        description="A folder with tokenizer.json and onnx/model_quantized.onnx, to use in place of the fetched one.",
    )


class MemorySettings(Strict):
    """What the agent keeps, and how much of it goes into a prompt."""

    forgetting: Annotated[Literal["aggressive", "normal", "elephant"], AnyCase] = Field(
        "normal", description="How fast memories fade. A faded one is archived, not deleted."
    )
    prompt_characters: int = Field(
        4000, ge=0, le=100_000, description="The room in a prompt for pinned rules, the log and memories."
    )
    in_own_sessions: bool = Field(
        False,
        description="Add the mood and pinned rules to your own sessions, on hosts where the guard is installed.",
    )


class EvolutionSettings(Strict):
    """Learning which thoughts, moods and hours pay off. It changes their weights, and nothing else."""

    mode: Annotated[Literal["off", "restricted", "full"], AnyCase] = Field(
        "full",
        description="Restricted proposes each change in `review`. Off also sets aside what was learned.",
    )


class HardwareSettings(Strict):
    """What the agent makes of the machine's load, battery, free disk and temperature."""

    awareness: Annotated[Literal["oblivious", "aware", "frugal", "survival"], AnyCase] = Field(
        "aware",
        description="Aware lets strain shade the morning mood. Frugal also defers scheduled sessions, and survival "
        "does so sooner.",
    )
    temperature: bool = Field(True, description="Count heat as strain, where there is a sensor.")


class JournalSettings(Strict):
    """The daily journal, which is written from the records alone."""

    style: Annotated[Literal["bullets", "narrative"], AnyCase] = Field("bullets", description="How it reads.")


class LanguageModelSettings(Strict):
    """An OpenAI-compatible model that may word consolidated memories. It is sent the episodes that they sum up."""

    enabled: bool = Field(False, description="Its key, if any, goes in secrets/llm-key or INTRUSIVE_LLM_KEY.")
    url: WebAddress = Field("http://127.0.0.1:11434/v1", description="The API's base address.")
    model: str = Field("llama3.2", description="The model's name there.")
    token_limit_field: Annotated[Literal["max_tokens", "max_completion_tokens"], AnyCase] = Field(
        "max_tokens",
        description="Ollama reads only the first, and OpenAI's reasoning models only the second.",
    )


class WeatherSettings(Strict):
    """The weather tilts the morning mood. Only its category and numbers are used."""

    enabled: bool = Field(False, description="Ask the weather service each morning.")
    location: str = Field("", description="A place name. Empty lets the service guess from your IP address.")
    sensitivity: int = Field(5, ge=0, le=10, description=_SENSITIVITY)
    url: WebAddress = Field("https://wttr.in", description="wttr.in, or a server that answers like it.")


class NewsSettings(Strict):
    """Headlines tilt the morning mood. They become categories, and never reach the agent."""

    enabled: bool = Field(False, description="Read the feeds each morning.")
    sensitivity: int = Field(5, ge=0, le=10, description=_SENSITIVITY)
    feeds: list[WebAddress] = Field(
        ["https://feeds.bbci.co.uk/news/world/rss.xml", "https://news.ycombinator.com/rss"],
        max_length=20,
        description="RSS or Atom addresses.",
    )


class DashboardSettings(Strict):
    """The dashboard that `up` and `dashboard` start."""

    port: int = Field(
        3117, ge=1, le=65535, description="Its port on loopback. If that is taken, it gets a free one."
    )


class PrefectSettings(Strict):
    """The local Prefect server that `up` starts."""

    port: int = Field(4200, ge=1, le=65535, description="Its port on loopback.")
    history_days: int = Field(
        30, ge=1, le=3650, description="Prefect forgets older runs. DuckDB keeps every session."
    )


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


class Config(Strict):
    agent: AgentSettings = Field(default_factory=AgentSettings)
    schedule: ScheduleSettings = Field(default_factory=ScheduleSettings)
    autonomy: AutonomySettings = Field(default_factory=AutonomySettings)
    work: WorkSettings = Field(default_factory=WorkSettings)
    budget: BudgetSettings = Field(default_factory=BudgetSettings)
    notify: NotifySettings = Field(default_factory=NotifySettings)
    guard: GuardSettings = Field(default_factory=GuardSettings)
    undo: UndoSettings = Field(default_factory=UndoSettings)
    models: ModelSettings = Field(default_factory=ModelSettings)
    memory: MemorySettings = Field(default_factory=MemorySettings)
    evolution: EvolutionSettings = Field(default_factory=EvolutionSettings)
    hardware: HardwareSettings = Field(default_factory=HardwareSettings)
    journal: JournalSettings = Field(default_factory=JournalSettings)
    llm: LanguageModelSettings = Field(default_factory=LanguageModelSettings)
    weather: WeatherSettings = Field(default_factory=WeatherSettings)
    news: NewsSettings = Field(default_factory=NewsSettings)
    dashboard: DashboardSettings = Field(default_factory=DashboardSettings)
    prefect: PrefectSettings = Field(default_factory=PrefectSettings)
    retention: RetentionSettings = Field(default_factory=RetentionSettings)

    def project(self, path: str | None) -> Project:
        settings = {key: getattr(self.work, key) for key in ProjectSettings.model_fields}
        if self.work.projects and path not in self.work.projects:
            # These were written for the projects that are listed.
            settings |= {"base": "", "setup": "", "check": "", "checks": {}, "deliver": False}
        own: dict[str, Any] = {}
        for override in reversed(self.work.overrides):
            if override.path == path:
                own |= {key: getattr(override, key) for key in override.model_fields_set - {"path"}}
        agent = self.agent.with_changes({key: own.pop(key) for key in own.keys() - settings.keys()})
        project = Project.model_construct(path=path, agent=agent, **settings | own)
        return project.with_checks(project.check, project.checks) if project.checks else project

    def projects(self) -> list[Project]:
        """Those that take turns, or else the empty folder."""
        return [self.project(path) for path in self.work.projects] or [self.project(None)]

    def agents(self) -> list[AgentSettings]:
        """One for each program that a session may start."""
        named = [self.project(override.path) for override in self.work.overrides]
        agents = (project.agent for project in [*self.projects(), *named])
        return list({(agent.host, agent.program): agent for agent in agents}.values())

    def hosts(self) -> list[str]:
        """Those that do the work, and then those that only challenge it."""
        projects = [*self.projects(), *(self.project(override.path) for override in self.work.overrides)]
        reviewers = (project.reviewer for project in projects if project.has_challenger)
        return list(dict.fromkeys(agent.host for agent in (*self.agents(), *reviewers)))
