"""Delivers work the way a team merges it: as a pushed branch, and on GitHub as a draft pull request."""

import os
from dataclasses import replace

from mind.evidence.claims import as_markdown
from mind.life import Life
from mind.wording import as_text
from mind.work import lineage, verdicts
from mind.work.leaks import search_unsearched_work
from mind.work.reply import read_reply
from storage.errors import IntrusiveError
from storage.locks import lock
from storage.secrets.masking import mask_for_sending, mask_secrets
from storage.tables.work import WORK, Work, change_work
from world import github
from world.git import git
from world.workspaces import pushing
from world.workspaces.trunk import Trunk

NOT_UP_TO_DATE = "its branch is pushed, but the pull request is not up to date."


def publish(life: Life, item_id: int) -> str:
    search_unsearched_work(life)
    with lock(life.home, "delivery"):
        with life.database.lease() as db:
            verdicts.decidable(db, item_id, "pending")
            if (work := WORK.get(db, item_id)) is None or not (work.project and work.changes):
                raise IntrusiveError(
                    f"Item {item_id} is not a change to a project, so there is nothing to publish."
                )
            parents = lineage.parents_of(db, work)
        try:
            said = _publish(life, work, parents)
        except IntrusiveError as error:
            raise IntrusiveError(mask_secrets(f"Work {item_id} was not published: {error}")) from None
        change_work(life.database, item_id, delivery_problem="")
        return said


def deliver_unasked(life: Life, work_id: int) -> str:
    """For work that is published already, or that `work.deliver` covers. A failure is noted, and tried again."""
    with life.database.lease() as db:
        work, item = WORK.get(db, work_id), verdicts.find(db, work_id)
    if work is None or item.status != "pending" or not (work.project and work.changes):
        return ""
    project = life.config.project(work.project)
    is_tested = work.check in ("passed", "already-failing") or not project.check
    is_due = work.published is not None or (project.deliver and is_tested and not work.stale)
    if not is_due or (work.published == work.tip and not work.delivery_problem):
        if work.delivery_problem:
            change_work(life.database, work_id, delivery_problem="")
        return ""
    try:
        return publish(life, work_id)
    except IntrusiveError as error:
        change_work(life.database, work_id, delivery_problem=str(error))
        raise


def _publish(life: Life, work: Work, parents: lineage.Parents) -> str:
    trunk, branch = lineage.trunk_of(life, work.project), str(work.branch)
    _require_no_secret(work)
    remote, target = trunk.destination(work.started_on)
    base = _branch_under(parents) or target
    _require_nothing_of_the_users(life, trunk, work)
    pushing.push(trunk, remote, branch, work.tip, work.published)
    # Noted ahead, so that the next sync finishes what a kill cuts short.
    change_work(life.database, work.id, published=work.tip, delivery_problem=NOT_UP_TO_DATE)
    if not (repository := github.repository_of(git(trunk.project, "config", f"remote.{remote}.url"))):
        return f"Pushed {branch} to {remote}. Once it is merged, `intrusive review sync` records that."
    try:
        if work.url:
            github.update(work.url, base, _body(life, work))
            return f"Pushed {branch}, which updates {work.url}"
        url = github.open_draft(repository, branch, base, work.title, _body(life, work))
    except github.ForgeError as error:
        change_work(life.database, work.id, delivery_problem=mask_secrets(str(error)))
        raise IntrusiveError(f"{NOT_UP_TO_DATE} {error}") from None
    change_work(life.database, work.id, url=url)
    return f"Pushed {branch}, and opened {url}"


def _require_no_secret(work: Work) -> None:
    for warning in work.evidence.warnings:
        if warning["kind"] == "secret":
            raise IntrusiveError(f"work with a `secret` warning never is. {warning['text']}")


def _branch_under(parents: lineage.Parents) -> str | None:
    """A stacked pull request goes into the branch of the waiting work that it builds on."""
    for other in parents.rejected:
        raise IntrusiveError(f"it builds on work {other.id}, which was turned down.")
    for other in parents.waiting:
        if other.published != other.tip:
            raise IntrusiveError(f"it builds on work {other.id}. Publish that first.")
    top = max(parents.waiting, key=lambda other: len(other.builds_on), default=None)
    return top.branch if top else None


def _require_nothing_of_the_users(life: Life, trunk: Trunk, work: Work) -> None:
    remote, target = trunk.destination(work.started_on)
    with life.database.lease() as db:
        under = WORK.with_keys(db, work.builds_on) if work.builds_on else []
    # Once such work is squashed and its branch deleted, nothing else shows that the remote has had its commits.
    published = [piece.published for piece in (work, *under) if piece.published]
    if pushing.tip_on(trunk, remote, target) is None:
        raise IntrusiveError(f"it is for {target}, which {remote} does not have. Push that branch first.")
    if pushing.takes_along_the_users(trunk.project, remote, str(work.base), work.tip, published):
        advice = (
            "" if trunk.remote else f" With work.base set to {remote}/{target}, new work starts without them."
        )
        raise IntrusiveError(
            f"it holds commits of yours that {remote} does not have. Push those first.{advice}"
        )


def _body(life: Life, work: Work) -> str:
    with life.database.lease() as db:
        session = verdicts.last_session(db, work.id)
    evidence = as_markdown(replace(work.evidence, findings=work.findings))
    sections = {
        "Unfinished": work.unfinished,
        "Question": work.question,
        "The agent says": read_reply(session.summary).prose if session else "",
    }
    parts = [f"### {heading}\n\n{as_text(text)}" for heading, text in sections.items() if text]
    closing = (
        "Made by an agent, with Intrusive Thoughts. A comment by someone with write access sends it back."
    )
    # The folders on this machine are nobody else's business.
    body = mask_for_sending("\n\n".join([evidence, *parts, closing]))
    folders = {life.home.root: "(home)", str(work.project): "(project)", os.path.expanduser("~"): "~"}
    for folder in sorted(folders.keys() - {"/"}, key=len, reverse=True):
        body = body.replace(folder, folders[folder])
    return body
