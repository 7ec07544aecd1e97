"""The steps that run an agent's own commands on both commits: the author's comparisons, and the challenger's faults."""

from mind.evidence import comparing, establishing
from mind.session import challenger
from mind.session.context import SessionContext
from mind.session.results import Built, Challenged, Compared, Reviewed
from mind.work.reply import read_reply
from storage.evidence import Evidence
from storage.tables.steps import Step

MAX_COMMANDS = 3
_KINDS = {"same": "output", "faster": "time"}


def comparisons_named(context: SessionContext, label: str) -> list[str]:
    """One that has run is run again, so that silence cannot hide its result. One that could not may be replaced."""
    results, named = context.results, read_reply(context.session.summary).commands(label)
    if compared := results.last(Compared):
        earlier = compared.comparisons
    else:
        earlier = context.previous.evidence.comparisons if context.previous and not named else []
    earlier = [one for one in earlier if one["kind"] == _KINDS[label]]
    latest = read_reply(results.require(Built).run.step.output).commands(label)
    replaced = {one["command"] for one in earlier if one["result"] == "failed" and latest}.difference(latest)
    return [
        one for one in dict.fromkeys([*(one["command"] for one in earlier), *named]) if one not in replaced
    ]


def faults_named(context: SessionContext) -> list[str]:
    """With those that stood when an earlier session left the work."""
    reviewed, previous = context.results.last(Reviewed), context.previous
    standing = challenger.confirmed(previous.evidence.challenges) if previous else []
    return [*dict.fromkeys([*(one["command"] for one in standing), *(reviewed.faults if reviewed else [])])]


def surplus(label: str, commands: list[str]) -> str:
    if len(commands) <= MAX_COMMANDS:
        return ""
    return f"Only the first {MAX_COMMANDS} of {len(commands)} `{label.capitalize()}:` commands were run."


def compare(context: SessionContext, step: Step) -> Compared:
    work, named = context.results.work, {label: comparisons_named(context, label) for label in _KINDS}
    same, faster = (commands[:MAX_COMMANDS] for commands in named.values())
    evidence = establishing.compare(
        context.checker, str(work.base), work.tip, Evidence(), same, faster, context.scratch("author")
    )
    step.prompt = "\n".join([*same, *faster])
    step.output = "\n".join(
        f"{one['command']}: {one['result']}\n{one['detail']}" for one in evidence.comparisons
    )
    return Compared(evidence.comparisons, [surplus(label, commands) for label, commands in named.items()])


def challenge(context: SessionContext, step: Step) -> Challenged:
    work, reviewed, commands = context.results.work, context.results.last(Reviewed), faults_named(context)
    scratch = context.scratch("challenger")
    if reviewed and reviewed.probes:
        challenger.put_probes_back(scratch, reviewed.probes)
    done = [comparing.challenge(context.checker, str(work.base), work.tip, one, scratch) for one in commands]
    step.prompt = "\n".join(commands)
    step.output = "\n".join(f"{one['command']}: {one['result']}\n{one['output']}" for one in done)
    return Challenged(done)
