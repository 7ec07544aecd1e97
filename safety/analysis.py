"""Lists a tool call's effects once, for both the rules and undo."""

from collections.abc import Sequence
from typing import NamedTuple

from safety.effects import Effect
from safety.effects.calls import ToolCall, follow
from safety.effects.slips import WatchfulShell
from safety.rules.context import Context
from storage.home import HOME_VARIABLE


class Analysis(NamedTuple):
    call: ToolCall
    context: Context
    effects: Sequence[Effect]
    # What ended the analysis early. The call may then do more than its effects say.
    fault: Exception | None = None


def analyse(call: ToolCall, context: Context) -> Analysis:
    shell = WatchfulShell(call.cwd, {**call.environment, HOME_VARIABLE: context.home.root})
    try:
        follow(call, shell)
    except Exception as error:  # A fault must not cost the effects that came before it.
        return Analysis(call, context, shell.trace.effects, error)
    return Analysis(call, context, shell.trace.effects)
