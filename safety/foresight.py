"""A tool call, followed once for both the rules and undo."""

from collections.abc import Sequence
from typing import NamedTuple

from safety.calls import ToolCall, follow
from safety.effects import Effect
from safety.scene import Scene
from safety.shell.slips import WatchfulShell
from storage.home import HOME_VARIABLE


class Foresight(NamedTuple):
    call: ToolCall
    scene: Scene
    effects: Sequence[Effect]
    # What ended the analysis early. The call may then do more than its effects say.
    fault: Exception | None = None


def foresee(call: ToolCall, scene: Scene) -> Foresight:
    shell = WatchfulShell(call.cwd, {**call.environment, HOME_VARIABLE: scene.home.root})
    try:
        follow(call, shell)
    except Exception as error:  # A fault must not cost the effects that came before it.
        return Foresight(call, scene, shell.trace.effects, error)
    return Foresight(call, scene, shell.trace.effects)
