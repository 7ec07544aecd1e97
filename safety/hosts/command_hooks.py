"""For a host that runs the shim itself, from groups of hooks that its settings list by event."""

import shlex

from safety.hosts.contract import GuardedHost, Json
from safety.installing.lasting_paths import shim_argv
from safety.installing.settings import put
from safety.protocol import ADVISORY
from storage.guard.mode import last_good_mode
from storage.home import Home

HOOK_TIMEOUT_SECONDS = 30


def is_our_hook(entry: object) -> bool:
    return isinstance(entry, dict) and "safety/shim.py" in str(entry.get("command"))


class CommandHookHost(GuardedHost):
    def hook_entry(self, home: Home, *, fails_closed: bool) -> Json:
        command = shlex.join(shim_argv(self.name, home))
        entry = {"type": "command", "command": command, "timeout": HOOK_TIMEOUT_SECONDS}
        return entry | ({"onFailure": "block"} if fails_closed else {})

    def fails_closed(self, entry: Json) -> bool:
        return "onFailure" in entry

    def add_guard(self, settings: Json, home: Home, *, fails_closed: bool) -> None:
        _set_hook(settings, self.tool_event, self.hook_entry(home, fails_closed=fails_closed))
        advisory = {"command": shlex.join(shim_argv(self.name + ADVISORY, home))}
        for event in (self.prompt_event, *self.after_events):
            _set_hook(settings, event, self.hook_entry(home, fails_closed=False) | advisory)

    def remove_guard(self, settings: Json) -> None:
        for event in (self.tool_event, self.prompt_event, *self.after_events):
            _set_hook(settings, event, None)

    def _our_hooks(self, settings: Json) -> list[tuple[Json, Json]]:
        groups = settings.get("hooks", {}).get(self.tool_event, [])
        return [(group, entry) for group in groups for entry in group.get("hooks", []) if is_our_hook(entry)]

    def registered_argv(self, settings: Json) -> list[str] | None:
        return next((shlex.split(entry["command"]) for _, entry in self._our_hooks(settings)), None)

    def flaw_in(self, settings: Json, path: str, home: Home) -> str | None:
        wanted = self.hook_entry(home, fails_closed=last_good_mode(home).enforces_aegis)
        for group, entry in self._our_hooks(settings)[:1]:
            if group.get("matcher", "") not in ("", "*", ".*") or not isinstance(entry.get("timeout"), int):
                return f"the hook's entry in {path} was changed"
            if self.fails_closed(entry) != self.fails_closed(wanted):
                return "the mode has changed, and with it what should happen if the hook cannot start"
        return None


def _set_hook(settings: Json, event: str, ours: Json | None) -> None:
    groups = settings.get("hooks", {}).get(event, [])
    present = [entry for group in groups for entry in group.get("hooks", []) if is_our_hook(entry)]
    if present == ([ours] if ours else []) and (not ours or {"hooks": [ours]} in groups):
        return
    kept = []
    for group in groups:
        others = [entry for entry in group.get("hooks", []) if not is_our_hook(entry)]
        if others == group.get("hooks", []):
            kept.append(group)
        elif others:
            kept.append(group | {"hooks": others})
    put(settings, ["hooks", event], kept + ([{"hooks": [ours]}] if ours else []))
