"""What a host's module has to say. Every tool call may load it, so it imports nothing heavy."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import Any, Literal

from safety.parse.errors import UnreadableError
from storage.guard.mode import Mode
from storage.home import Home

Json = dict[str, Any]
Moment = Literal["before tool", "after tool", "prompt"]
# A `terminal` types into a shell that is already running. `harmless` lists names, or keeps the agent's own plan.
ToolKind = Literal[
    "shell", "terminal", "powershell", "read", "write", "edit", "patch", "web", "message", "harmless"
]
# The call's id if it has one, the tool's name and its arguments, which are None if they cannot be read.
PastCall = tuple[str | None, str, Any]


def payload_object(value: object, name: str) -> Json:
    if not isinstance(value, dict):
        raise UnreadableError(f"{name} is not a JSON object")
    return value


class GuardedHost(ABC):
    """The dialect defaults to Claude Code's, which several hosts share."""

    tool_event, prompt_event = "PreToolUse", "UserPromptSubmit"
    # Only where the host can ask does a call that has run show that the human approved it.
    after_events: tuple[str, ...] = ()
    # Whether one of those follows every call that has run, once it has ended.
    reports_end = False
    can_ask = False
    shows_warnings = False
    # A regular expression for what, written into one of its settings files, would switch hooks off.
    hook_switches = ""
    # The arguments that stop its own service, as phrases between commas.
    stop_commands = ""
    # Where it keeps its transcripts in SQLite: a pattern for the file's name, and a query that gives them as lines.
    transcript_database = transcript_query = ""

    def __init__(
        self,
        name: str,
        *,
        tools: Mapping[ToolKind, str],
        settings_files: tuple[str, ...],
        login_files: str,
        location_variables: tuple[str, ...],
        key_prefixes: tuple[str, ...],
    ) -> None:
        self.name = name
        # Lower-case names, separated by spaces.
        self.tools = tools
        # The files that can hold hooks, below a home folder or a project. The guard protects them.
        self.settings_files = settings_files
        # A regular expression for the files that hold its login.
        self.login_files = login_files
        # The variables that move its settings, and how the names of those that hold its keys begin.
        self.location_variables, self.key_prefixes = location_variables, key_prefixes

    def is_scratch(self, path: str, home: Home) -> bool:
        """Whether this is among the temporary files that, in a session of ours, it keeps in our home."""
        return False

    # Its hook's dialect.

    def moment_of(self, payload: Json) -> Moment | None:
        event = payload.get("hook_event_name", self.tool_event)
        if event == self.tool_event:
            return "before tool"
        return (
            "prompt" if event == self.prompt_event else "after tool" if event in self.after_events else None
        )

    def call_in(self, payload: Json) -> tuple[object, object, object]:
        """The tool's name, its arguments and the host's id for the session, none of them checked yet."""
        return payload.get("tool_name"), payload.get("tool_input"), payload.get("session_id")

    def shell_payload(self, command: str) -> Json:
        """A shell call that `call_in` can read, for trying the hook."""
        return {"tool_name": "Bash", "tool_input": {"command": command}}

    def refusal(self, rule: str, reason: str, *, asks: bool) -> Json:
        decision = {"permissionDecision": "ask" if asks else "deny", "permissionDecisionReason": reason}
        return {"hookSpecificOutput": {"hookEventName": self.tool_event, **decision}}

    def with_context(self, text: str) -> Json:
        return {"hookSpecificOutput": {"hookEventName": self.prompt_event, "additionalContext": text}}

    # Installing.

    @abstractmethod
    def settings_path(self) -> str:
        """The user's file that registers the guard."""

    @abstractmethod
    def add_guard(self, settings: Json, home: Home, *, fails_closed: bool) -> None:
        """Edits the settings in place. Another home's guard is replaced."""

    @abstractmethod
    def remove_guard(self, settings: Json) -> None: ...

    def guard_settings(self, home: Home, *, fails_closed: bool) -> Json:
        """A complete settings document that holds nothing but the guard."""
        settings: Json = {}
        self.add_guard(settings, home, fails_closed=fails_closed)
        return settings

    def write_files(self, home: Home) -> None:
        """Puts into the home whatever the settings refer to."""
        return

    def has_outdated_files(self, home: Home) -> bool:
        return False

    def follow_settings(self, before: Json, after: Json) -> None:
        """Keeps the host's other files in step with an edit of its settings."""
        return

    def follow_mode(self, home: Home, mode: Mode) -> None:
        """Keeps files in the home in step with the guard's mode."""
        return

    # Inspecting.

    @abstractmethod
    def registered_argv(self, settings: Json) -> list[str] | None:
        """The command that the host has been told to run."""

    @abstractmethod
    def flaw_in(self, settings: Json, path: str, home: Home) -> str | None:
        """What is wrong with the registration, of the things that installing again would mend."""

    def flaw_in_trial(self, path: str, project: str) -> str | None:
        """The same, where only asking the host shows it."""
        return None

    @abstractmethod
    def switched_off_by(self, settings: Json) -> str | None:
        """The key that makes the host skip the guard."""

    def project_settings(self, project: str) -> list[str]:
        """A project's own files that can switch the guard off."""
        return []

    # Its transcripts, a line at a time. A line of another host's gives nothing.

    def calls_in_transcript(self, record: Json) -> Iterable[PastCall]:
        return ()

    def folder_in_transcript(self, record: Json) -> str:
        """The working folder, if this line sets it for those that follow."""
        return ""
