"""Delivers work the way a team merges it: as a pushed branch, and on GitHub as a draft pull request."""

from dataclasses import replace

from mind.evidence.claims import as_markdown
from mind.life import Life
from mind.wording import as_text
from mind.work import ci, lineage, pull_body, verdicts
from mind.work.clean_commits import HookError, fit_to_send, message_of
from mind.work.issues import reference_to_issue
from mind.work.leaks import search_unsearched_work
from mind.work.published_branch import push_version
from storage.errors import IntrusiveError
from storage.locks import lock
from storage.secrets.masking import mask_secrets
from storage.tables.sessions import SESSIONS
from storage.tables.work import WORK, Ci, Work, change_work, with_commit
from world.git import is_ancestor
from world.github import pulls
from world.github.client import ForgeError, Repository
from world.github.pulls import PullRequest
from world.github.remotes import HOW_TO_ADD_A_HOST, repository_of
from world.workspaces import commits, pushing
from world.workspaces.trunk import Trunk

NOT_UP_TO_DATE = "its branch is pushed, but the pull request is not up to date."
HELD_BACK = "Its latest version failed or was cut short, so it is not pushed unless you publish it yourself."


def publish(life: Life, item_id: int, *, anyway: bool = False) -> str:
    """With `anyway`, the user's commit hooks cannot stop it."""
    search_unsearched_work(life)
    with lock(life.home, "delivery"):
        with life.database.lease() as db:
            verdicts.decidable(db, item_id, "pending")
            if (work := WORK.get(db, item_id)) is None or not (work.project and work.changes):
                raise IntrusiveError(
                    f"Item {item_id} is not a change to a project, so there is nothing to publish."
                )
        try:
            said = _publish(life, work, anyway)
        except IntrusiveError as error:
            problem = f"Work {item_id} was not published: {error}"
            if isinstance(error, HookError):
                problem += f"\nTo go ahead even so: `intrusive review publish {item_id} --anyway`"
            raise IntrusiveError(mask_secrets(problem)) from None
        change_work(life.database, item_id, delivery_problem="")
        return said


def deliver_unasked(life: Life, work_id: int) -> str:
    """For work that is published already, or that `work.deliver` covers. A failure is noted, and tried again."""
    with life.database.lease() as db:
        work, item = WORK.get(db, work_id), verdicts.find(db, work_id)
        session = SESSIONS.get(db, work.session) if work else None
    if not (work and session and work.project and work.changes) or item.status != "pending":
        return ""
    project, problem = life.config.project(work.project), ""
    if work.published is None:
        is_tested = work.check in ("passed", "already-failing") or not project.check
        is_due = project.deliver and is_tested and not work.stale
    elif work.published == work.tip:
        is_due = bool(work.delivery_problem)
    else:
        is_due = work.check != "failed" and not session.is_failure and session.status != "interrupted"
        problem = HELD_BACK
    if not is_due:
        if work.delivery_problem != problem:
            change_work(life.database, work_id, delivery_problem=problem)
        return ""
    try:
        return publish(life, work_id)
    except IntrusiveError as error:
        change_work(life.database, work_id, delivery_problem=str(error))
        raise


def _publish(life: Life, work: Work, anyway: bool) -> str:
    trunk, branch = lineage.trunk_of(life, work.project), str(work.branch)
    remote, target = trunk.destination(work.started_on)
    if (head := pushing.tip_on(trunk, remote, target)) is None:
        raise IntrusiveError(f"it is for {target}, which {remote} does not have. Push that branch first.")
    lower = _published_work_under(life, work, trunk, head)
    if (request := pulls.read(work.url) if work.url else None) and request.state != "open":
        raise IntrusiveError(f"its pull request is {request.state}. `intrusive review sync` records that.")
    if lower and not pushing.tip_on(trunk, remote, str(lower.branch)):
        raise IntrusiveError(f"it builds on work {lower.id}, whose branch {remote} no longer has.")
    pushed = push_version(life, work, trunk, remote, possible_bases(work, lower, head), anyway)
    state = work.ci if pushed.head == work.pushed.head else Ci(repairs=work.ci.repairs)
    if state.state == "unread" or work.ci.tip == work.published:
        state = replace(state, tip=work.tip)
    # Noted ahead, so that the next sync finishes what a kill cuts short.
    changes = {"published": work.tip, "pushed": pushed, "ci": state, "delivery_problem": NOT_UP_TO_DATE}
    change_work(life.database, work.id, **changes)
    if not (repository := request.repository if request else repository_of(trunk.project, remote)):
        return (
            f"Pushed {branch} to {remote}. Once it is merged, `intrusive review sync` records that.\nThere is no pull "
            f"request, as gh does not know that remote's host. {HOW_TO_ADD_A_HOST}, and publish again."
        )
    try:
        base = str(lower.branch) if lower else target
        url = _open_or_update(life, replace(work, ci=state), repository, base, head)
    except ForgeError as error:
        change_work(life.database, work.id, delivery_problem=mask_secrets(str(error)))
        raise IntrusiveError(f"{NOT_UP_TO_DATE} {error}") from None
    change_work(life.database, work.id, url=url)
    return f"Pushed {branch}, which updates {url}" if work.url else f"Pushed {branch}, and opened {url}"


def possible_bases(work: Work, lower: Work | None, head: str) -> list[str]:
    """The commits on the remote that the published branch could stand on, best first. `head` is the target's."""
    project, present = str(work.project), [*filter(None, [work.pushed.onto])]
    if lower:
        return [str(lower.pushed.head), *present]
    if is_ancestor(project, str(work.base), head):
        return [str(work.base)]
    # It starts from work that has since reached the target as another commit.
    return [*(commit for commit in present if is_ancestor(project, commit, head)), head, *present]


def top_of(waiting: list[Work]) -> Work | None:
    return max(waiting, key=lambda other: len(other.builds_on), default=None)


def _published_work_under(life: Life, work: Work, trunk: Trunk, head: str) -> Work | None:
    """The waiting work that a stacked pull request goes into. Refuses if the remote lacks what lies under it."""
    project, (remote, target) = trunk.project, trunk.destination(work.started_on)
    with life.database.lease() as db:
        parents = lineage.parents_of(db, work)
        # A session after their acceptance no longer lists them as parents.
        holders = [other for other in with_commit(db, project, str(work.base)) if other.id != work.id]
    for other in parents.rejected:
        raise IntrusiveError(f"it builds on work {other.id}, which was turned down.")
    for other in parents.waiting:
        if other.published != other.tip:
            raise IntrusiveError(f"it builds on work {other.id}. Publish that first.")
    local, waiting = trunk.commit_of(f"refs/heads/{target}"), {other.id for other in parents.waiting}
    for other in (other for other in (*parents.accepted, *holders) if other.id not in waiting):
        span = str(other.base), other.tip
        is_only_here = not other.published or (local and commits.holds(project, local, *span))
        if is_only_here and not commits.holds(project, head, *span):
            raise IntrusiveError(
                f"it builds on work {other.id}, which {remote}/{target} lacks. Push that first."
            )
    known = [other.tip for other in (*parents.waiting, *parents.accepted)]
    known += filter(None, [work.published, work.base if holders else None])
    if pushing.takes_along_the_users(project, remote, str(work.base), work.tip, known):
        advice = (
            "" if trunk.remote else f" With work.base set to {remote}/{target}, new work starts without them."
        )
        raise IntrusiveError(
            f"it holds commits of yours that {remote} does not have. Push those first.{advice}"
        )
    return top_of(parents.waiting)


def _open_or_update(life: Life, work: Work, repository: Repository, base: str, head: str) -> str:
    # Read again after the push, so that an edit made meanwhile is kept.
    request = pulls.read(work.url) if work.url else pulls.latest_for(repository, str(work.branch))
    if request and request.state == "merged" and not is_stacked(request) and not work.url:
        request = None  # It was for earlier work in the same folder.
    # One that takes the place of a closed one keeps what the team wrote there.
    start = (
        request.body if request else pull_body.from_template(pull_body.template_in(str(work.project), head))
    )
    body = pull_body.with_parts(start, _parts(life, work))
    if request is None or (request.state != "open" and not work.url):
        return pulls.open_draft(repository, str(work.branch), base, fit_to_send(life, work, work.title), body)
    # A person may have pointed it at another branch.
    is_ours_to_move = is_stacked(request) or base.startswith("intrusive/")
    pulls.update(request, body=body, base=base if is_ours_to_move else request.base)
    return request.url


def is_stacked(request: PullRequest) -> bool:
    return request.base.startswith("intrusive/")


def _parts(life: Life, work: Work) -> dict[str, str]:
    with life.database.lease() as db:
        reference = reference_to_issue(db, work)
    sections = {"Unfinished": work.unfinished, "Question": work.question}
    said = message_of(life, work).partition("\n\n")[2].removesuffix(reference).strip()
    account = [
        as_text(said) if said else "",
        *(f"**{heading}**\n\n{as_text(text)}" for heading, text in sections.items() if text),
        reference,
    ]
    evidence = as_markdown(replace(work.evidence, findings=work.findings))
    parts = {
        pull_body.ACCOUNT: "\n\n".join(filter(None, account)),
        pull_body.CI: ci.as_markdown(work.ci, work.tip),
        pull_body.EVIDENCE: f"{evidence}\n\n{pull_body.CLOSING}",
    }
    return {name: fit_to_send(life, work, text) for name, text in parts.items()}
