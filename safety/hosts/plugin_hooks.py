"""For a host that loads a plugin, which asks the guard. Its code is in NAME_plugin, and is copied into the home."""

import json
import os
from abc import abstractmethod

from safety import protocol
from safety.hosts.contract import GuardedHost, Json
from safety.installing.lasting_paths import shim_argv
from safety.installing.settings import read_settings
from storage.files import read_text, write_atomically
from storage.home import Home

_CLIENT = "plugin_client.mjs"


class PluginHost(GuardedHost):
    @abstractmethod
    def plugin_paths(self, settings: Json) -> list[str]:
        """The folders of all the plugins that the settings load."""

    def plugin_folder(self, home: Home) -> str:
        return home.path("guard", f"{self.name}-plugin")

    def is_our_plugin(self, path: str) -> bool:
        return path.endswith(f"guard/{self.name}-plugin")

    def _copies(self, home: Home) -> dict[str, str]:
        """By each file of the copy, what it should hold. The client comes before the code that imports it."""
        here, copy = os.path.dirname(__file__), self.plugin_folder(home)
        own = f"{here}/{self.name}_plugin"
        sources = [f"{here}/{_CLIENT}", *(f"{own}/{name}" for name in os.listdir(own))]
        return {f"{copy}/{os.path.basename(source)}": read_text(source) for source in sources}

    def write_files(self, home: Home) -> None:
        folder = home.folder("guard", f"{self.name}-plugin")
        resident = {
            "socket": protocol.SOCKET_NAME,
            "installed": protocol.SHARED_FOLDER,
            "variables": [name.decode() for name in protocol.VARIABLES],
            "waitMs": 1000 * protocol.RESIDENT_WAIT_SECONDS,
        }
        way_in = json.dumps({"argv": shim_argv(self.name, home), "home": home.root, "resident": resident})
        for path, text in ({f"{folder}/shim.json": way_in} | self._copies(home)).items():
            write_atomically(path, text)

    def has_outdated_files(self, home: Home) -> bool:
        """An upgrade does not reach the copy."""
        return any(
            not os.path.exists(path) or read_text(path) != text for path, text in self._copies(home).items()
        )

    def registered_argv(self, settings: Json) -> list[str] | None:
        folder = next(filter(self.is_our_plugin, self.plugin_paths(settings)), None)
        return list(read_settings(f"{folder}/shim.json").get("argv", [])) if folder else None

    def flaw_in(self, settings: Json, path: str, home: Home) -> str | None:
        has_code = all(
            os.path.exists(f"{self.plugin_folder(home)}/{name}") for name in ("index.mjs", _CLIENT)
        )
        return None if has_code else "the plugin's code in the home is not whole"
