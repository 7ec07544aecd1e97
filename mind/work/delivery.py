"""Delivers work the way a team merges it: as a pushed branch, and on GitHub as a draft pull request."""

import re

from mind.life import Life
from mind.work import lineage, verdicts
from mind.work.leaks import with_leaks
from storage.errors import IntrusiveError
from storage.locks import lock
from storage.secrets.masking import mask_secrets
from storage.tables.work import WORK, Work, change_work
from world import github
from world.git import git, is_ancestor
from world.workspaces import pushing
from world.workspaces.trunk import Trunk


def publish(life: Life, item_id: int) -> str:
    with lock(life.home, "delivery"):
        with life.database.lease() as db:
            verdicts.decidable(db, item_id, "pending")
            if (work := WORK.get(db, item_id)) is None or not (work.project and work.changes):
                raise IntrusiveError(
                    f"Item {item_id} is not a change to a project, so there is nothing to publish."
                )
            foundations = lineage.foundations_of(db, work)
        try:
            said = _publish(life, work, foundations)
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
        return ""
    try:
        return publish(life, work_id)
    except IntrusiveError as error:
        change_work(life.database, work_id, delivery_problem=str(error))
        raise


def _publish(life: Life, work: Work, foundations: lineage.Foundations) -> str:
    trunk, branch = lineage.trunk_of(life, work.project), str(work.branch)
    _require_no_secret(work)
    remote = trunk.publishing_remote()
    base = _base_on(trunk, remote, work, foundations)
    pushing.push(trunk, remote, branch, work.tip, work.published)
    change_work(life.database, work.id, published=work.tip)
    if not (repository := github.repository_of(git(trunk.project, "config", f"remote.{remote}.url"))):
        return f"Pushed {branch} to {remote}. Once it is merged, `intrusive review sync` records that."
    try:
        if work.url:
            github.update(work.url, base, _body(life, work))
            return f"Pushed {branch}, which updates {work.url}"
        url = github.open_draft(repository, branch, base, work.title, _body(life, work))
    except github.ForgeError as error:
        change_work(life.database, work.id, delivery_problem=mask_secrets(str(error)))
        raise IntrusiveError(
            f"its branch is pushed, but the pull request is not up to date. {error}"
        ) from None
    change_work(life.database, work.id, url=url)
    return f"Pushed {branch}, and opened {url}"


def _require_no_secret(work: Work) -> None:
    for warning in with_leaks(work):
        if warning["kind"] == "secret":
            raise IntrusiveError(f"work with a `secret` warning never is. {warning['text']}")


def _base_on(trunk: Trunk, remote: str, work: Work, foundations: lineage.Foundations) -> str:
    """The branch that the pull request goes into. A push would take along whatever that branch lacks."""
    for other in foundations.rejected:
        raise IntrusiveError(f"it builds on work {other.id}, which was turned down.")
    for other in foundations.waiting:
        if other.published != other.tip:
            raise IntrusiveError(f"it builds on work {other.id}. Publish that first.")
    if foundations.waiting:
        return str(max(foundations.waiting, key=lambda other: len(other.builds_on)).branch)
    branch = trunk.branch() if trunk.name else work.started_on or trunk.branch()
    theirs = pushing.tip_on(trunk, remote, branch)
    # The commits of published work that was squashed are not on the branch, and are no news to the remote either.
    unseen = git(trunk.project, "rev-list", "-1", str(work.base), "--not", f"--remotes={remote}", "--")
    if theirs is None or (
        unseen and not is_ancestor(trunk.project, str(work.base), work.published or theirs)
    ):
        raise IntrusiveError(
            f"it starts from commits of yours that {remote}/{branch} does not have. Push those first, or set "
            f"work.base to {remote}/{branch}."
        )
    return branch


def _body(life: Life, work: Work) -> str:
    with life.database.lease() as db:
        session = verdicts.last_session(db, work.id)
    evidence = [f"Check: {work.check}", *[f"Proof: {work.proof}"] * bool(work.proof), *work.findings]
    sections = {
        "Evidence": "\n".join(evidence),
        "Warnings": "\n".join(f"{warning['kind']}: {warning['text']}" for warning in work.warnings),
        "Unfinished": work.unfinished,
        "Question": work.question,
        "The agent says": session.summary if session else "",
    }
    parts = [f"### {heading}\n\n{_as_text(text)}" for heading, text in sections.items() if text]
    closing = (
        "Made by an agent, with Intrusive Thoughts. A comment by someone with write access sends it back."
    )
    # The folders on this machine are nobody else's business.
    return mask_secrets("\n\n".join([*parts, closing])).replace(life.home.root, "(home)")


def _as_text(text: str) -> str:
    """A code block that the text cannot close, so that it mentions nobody and closes no issue."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}"
