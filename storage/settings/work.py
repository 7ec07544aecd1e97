"""Settings of the projects that the agent works in."""

import re
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    Field,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)

from storage.files import real_path
from storage.settings.agent import (
    AgentSettings,
    HostName,
    HostNameOrEmpty,
)
from storage.settings.validation import (
    AnyCase,
    OnOffOrAuto,
    Strict,
)


def _absolute(path: str) -> str:
    if not path.startswith(("/", "~")):
        raise ValueError("expected an absolute path, or one that starts with ~")
    return real_path(path)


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
    check: str = Field("", description="A shell line that each change must pass.")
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
        description="How often a session may repair a failed check. With 0, findings are not sent back either.",
    )
    sandbox: bool = Field(
        True,
        description="Confine the set-up and checks. Off, they run as you.",
    )
    network: list[Destination] = Field(
        [],
        description="What checks may reach, such as `*.example.com` or `localhost:5432`.",
    )
    second_opinion: OnOffOrAuto = Field(
        "auto",
        description="Have a challenger try to show each change wrong. `auto` does so for code, except on the "
        "`command` host.",
    )
    opinion_host: Annotated[HostNameOrEmpty, AnyCase] = Field(
        "", description="The challenger's host. Empty means the author's."
    )
    opinion_model: str = Field(
        "",
        description="Its model. Empty means the author's, or another host's default.",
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
        description="Paths or patterns of the project's JUnit, Cobertura, LCOV or SARIF files, for leads.",
    )
    find_outdated: bool = Field(
        False, description="Let the scout ask the project's package registries for newer versions."
    )
    backlog: str = Field("", description="A Markdown file in the project whose open items are leads.")
    issue_label: str = Field(
        "",
        description="Open GitHub issues with this label are leads, and join the agenda if a writer labelled them.",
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
    """Where the agent works, and how its work is checked."""

    projects: list[ProjectPath] = Field(
        [], description="Git checkouts, taken in turn. With none, each session gets an empty folder."
    )
    overrides: list[ProjectOverride] = Field(
        [],
        description="Settings for one project, as `[{path = ..., check = ...}]`: any key above but projects, and the "
        "agent's host, model, executable and command.",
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
