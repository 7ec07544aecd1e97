"""The files that a patch changes."""

import os
import re

from safety.effects import Write
from safety.effects.shell.state import State

_MOST_FILES = 500


def edit_patched(shell: State, text: str, strip: str, folder: str = "") -> None:
    """`strip` is the number of leading folders to drop. With none given, only the last name is kept."""
    names = re.findall(r"(?m)^(?:---|\+\+\+|\*\*\*) ([^\t\r\n]{1,4096})", text)
    for name in list(dict.fromkeys(names))[: 2 * _MOST_FILES]:
        parts = name.strip('"').split("/")
        path = shell.path(
            os.path.join(folder, "/".join(parts[int(strip[:3]) if strip.isdecimal() else -1 :]))
        )
        if name != "/dev/null" and (shell.machine != "local" or os.path.isfile(path)):
            shell.emit(Write(shell.origin, path, "edit"))
