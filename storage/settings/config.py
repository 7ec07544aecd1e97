"""Every setting. A field's description becomes its comment in config.toml and its row in the docs."""

from typing import Any

from pydantic import (
    Field,
)

from storage.settings.agent import (
    AgentSettings,
    AutonomySettings,
    BudgetSettings,
    EvolutionSettings,
    HardwareSettings,
    JournalSettings,
    MemorySettings,
    ScheduleSettings,
)
from storage.settings.protection import GuardSettings, RetentionSettings, UndoSettings
from storage.settings.services import (
    DashboardSettings,
    LanguageModelSettings,
    ModelSettings,
    NewsSettings,
    NotifySettings,
    PrefectSettings,
    WeatherSettings,
)
from storage.settings.validation import (
    Strict,
)
from storage.settings.work import Project, ProjectSettings, WorkSettings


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
