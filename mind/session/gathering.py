"""Commits what a session left in its workspace, and describes it as a piece of work."""

from collections.abc import Sequence

from mind.evidence.diffs import summarise, weakenings
from mind.session.context import SessionContext
from mind.session.prompt import subjects_to_follow, thought_of
from mind.session.results import Built, CaughtUp, Gathered, Prepared, Results
from mind.wording import listed
from mind.work import lineage, titles
from mind.work.duplicates import duplicates_of
from mind.work.leaks import leaks_in
from mind.work.reply import Reply, read_reply
from storage.evidence import Evidence, WarningKind
from storage.secrets.masking import mask_secrets
from storage.tables.remarks import on_work
from storage.tables.work import Work
from world.git import GitError
from world.workspaces.changes import FileChange


def gather_work(context: SessionContext) -> Gathered:
    life, session, workspace = context.life, context.session, context.workspace
    reply = read_reply(session.summary)
    title = reply.title or _title(context, reply)
    work = Work(0, session.id, title, workspace.folder, session.project, session.branch, session.base)
    work.question, work.unfinished = reply.question, _unfinished(context, reply)
    left_out, builds = _commit(context, mask_secrets(f"{title}\n\n{reply.prose}"))
    work.tip = workspace.tip()
    if work.base and work.tip != work.base:
        trunk = lineage.trunk_of(life, work.project)
        work.base = session.base = lineage.advanced_base(trunk, work.base, work.tip)
        work.started_on = trunk.branch() if trunk.name else trunk.checked_out()
        lineage.trace(life, work, context.previous)
    changes = context.workspace.changes(work.tip)  # From the base as it is now.
    work.changes = summarise(changes)
    if work.question and not (changes or reply.title or session.task):
        work.title = mask_secrets(titles.of_question(work.question))
    work.evidence = _evidence_in_diff(context, work, changes, left_out + builds)
    conflicts = [change.path for change in changes if context.must_catch_up and "\n+<<<<<<< " in change.diff]
    return Gathered(work, changes, conflicts, _has_progressed(context.results, work.tip, changes), builds)


def _commit(context: SessionContext, message: str) -> tuple[list[str], list[str]]:
    """Returns a sentence for each thing that is not in the commit. Those on build output come apart."""
    workspace = context.workspace
    try:
        saved = workspace.save(message, _commit_to_amend(context.results))
    except (GitError, OSError) as error:
        return [f"What the agent did not commit itself is still in {workspace.folder}: {error}"], []

    def staying(what: str, paths: Sequence[str]) -> list[str]:
        return (
            [f"These {what} are not in the diff, and stay in {workspace.folder}: {listed([*paths])}."]
            if paths
            else []
        )

    builds = staying("ignored files", saved.built_files)
    if saved.compiled:
        builds.append(f"These compiled files are not in the diff: {listed([*saved.compiled])}.")
    if saved.moved_builds:
        names, kept = (
            listed([f"{path}/" for path in saved.moved_builds]),
            workspace.authorship().builds_folder,
        )
        builds.append(f"Git ignores {names}, so that is not in the diff. It is moved to {kept}.")
    strays = staying("scratch files, or links that lead out of the project,", saved.strays)
    return [*saved.remarks, *staying("files", saved.left_over), *strays], [*map(mask_secrets, builds)]


def _commit_to_amend(results: Results) -> str:
    """A repair joins this session's own commit. So does a resolved conflict, whose markers must not stay in history."""
    for gathered in reversed(results.every(Gathered)):
        if gathered.has_progressed and gathered.work.tip != results.runs[0].start_tip:
            return gathered.work.tip
    caught_up = results.last(CaughtUp)
    return caught_up.tip if caught_up and caught_up.conflicts else ""


def _has_progressed(results: Results, tip: str, changes: list[FileChange]) -> bool:
    prepared, caught_up, built = results.last(Prepared), results.last(CaughtUp), results.last(Built)
    if not (changes and prepared and built):
        return False
    if built.run.is_turned_away and tip == results.runs[0].start_tip:
        return False  # Catching up with the base is not the agent's doing.
    return changes != prepared.changes or bool(caught_up and caught_up.has_moved)


def _evidence_in_diff(
    context: SessionContext, work: Work, changes: list[FileChange], left_out: list[str]
) -> Evidence:
    check, prepared = context.project.check, context.results.last(Prepared)
    large = [change.path for change in changes if change.not_shown == "large"]
    warnings: dict[WarningKind, list[str]] = {
        "secret": [*leaks_in(work, changes)],
        "weakened-tests": [*weakenings(changes, check)],
        "duplicate": [*duplicates_of(context.life, work, changes)],
        "left-out": left_out,
        "large": [f"Too large to show in the review: {listed(large)}."] if large else [],
    }
    evidence = Evidence(findings=prepared.findings if prepared else [])
    for kind, texts in warnings.items():
        for text in texts:
            evidence = evidence.with_warning(kind, text)
    if changes and not check:
        return evidence.with_findings(
            "Nothing has tested this work, as there is no check for it. Set work.check."
        )
    return evidence


def _title(context: SessionContext, reply: Reply) -> str:
    """For an agent that gave none. It is made from what the human last asked for, or else from its account."""
    life, session, previous = context.life, context.session, context.previous
    task = (
        session.task or titles.action_in(reply.prose) or str(session.thought).replace("-", " ").capitalize()
    )
    if previous and previous.changes and session.purpose == "revision":
        with life.database.lease() as db:
            said = (r for r in on_work(db, previous.id) if (r.kind, r.session) == ("instruction", session.id))
            task = next((remark.text for remark in said), task)
    return mask_secrets(
        titles.derived_from(task, thought_of(life, session).kind, subjects_to_follow(session))
    )


def _unfinished(context: SessionContext, reply: Reply) -> str | None:
    """No `Unfinished:` line means finished, but only if the agent set out to finish and ended by itself."""
    built = context.results.last(Built)
    ended_cleanly = built and not built.run.fault and not context.session.purpose
    if "unfinished" in reply.lines or ended_cleanly or context.previous is None:
        return reply.says("unfinished")
    return context.previous.unfinished
