"""The text that a program is handed, for the models whose effects depend on it."""

from safety.disk.scripts import text_on_disk
from safety.effects import Read
from safety.effects.shell.state import State
from safety.parse.marks import UNKNOWN

_CHARACTERS_PER_STEP = 2_000
# A file that reaches stdin through `<` or `cat` is read within this many effects of the program's own.
_RECENT_EFFECTS = 4


def _input_path(shell: State, word: str) -> str:
    """The file that a word names. For `-`, the one that has just been read, if any."""
    if word != "-":
        return shell.path(word)
    recent = reversed(shell.trace.effects[-_RECENT_EFFECTS:])
    return next((effect.path for effect in recent if isinstance(effect, Read)), "")


def input_text(shell: State, word: str, stdin: str = "") -> str:
    """What a file or `-` holds, from the disk if the call did not write it itself."""
    known = shell.contents(word, stdin)
    if not known.startswith(UNKNOWN) or shell.machine != "local" or shell.path(word) in shell.trace.files:
        return known
    text = text_on_disk(_input_path(shell, word))
    shell.trace.spend(len(text) // _CHARACTERS_PER_STEP)
    return text or known
