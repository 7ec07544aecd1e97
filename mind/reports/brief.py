"""The morning brief: what needs the human, and then what happened since yesterday's ritual."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from textwrap import indent
from typing import Any

from mind.calendar import ONE_DAY
from mind.evidence.claims import claims
from mind.health.checks import Check
from mind.health.work import check_work
from mind.life import Life
from mind.limits import quota
from mind.limits.quota import Quota
from mind.reports.day import MoodView, Plan, mood_view, plan_view
from mind.reports.history import SessionView, session_view
from mind.reports.journal import how_it_fell_short, is_unfinished
from mind.reports.leads import leads_view
from mind.reports.quota import quota_view
from mind.reports.review import Item
from mind.reports.triage import queue_view
from mind.wording import as_clause, cost_of, counted, plain_task, shortened
from mind.work.reply import read_reply
from storage.db.database import Connection
from storage.secrets.masking import without_escapes
from storage.tables import decisions, incidents, sessions, steps
from storage.tables.decisions import Decision
from storage.tables.reviews import REVIEWS
from storage.tables.work import WORK

ENTRIES_PER_SECTION = 8
NAME_CHARACTERS, ACCOUNT_CHARACTERS = 100, 600
# The table of `history` shortens what it shows.
_WHOLE_HISTORY = "intrusive history --json"
_SPENT = ("cost_usd", "input_tokens", "output_tokens")
_STALE = {
    "conflict": "it conflicts with its moved base",
    "check": "it fails on its moved base",
    "rejected-base": "it builds on rejected work",
}


@dataclass(frozen=True)
class Brief:
    agent: str
    mood: MoodView
    schedule: Plan
    sessions: list[SessionView]
    refused: list[Decision]
    to_decide: list[Item]
    with_the_agent: list[Item]
    attention: list[str]
    # Sessions on a subscription count in neither.
    cost_usd: float
    unknown_cost: int
    plan: str
    quota: list[Quota]
    text: str = ""


@dataclass(frozen=True)
class _Story:
    """A session, with what is known of the work that it left."""

    session: SessionView
    title: str | None
    verdict: str | None
    # What the agent said after building, and in each later run.
    replies: list[str]

    @property
    def name(self) -> str:
        return self.title or _cut(plain_task(self.session.task) or str(self.session.thought), NAME_CHARACTERS)

    @property
    def is_message(self) -> bool:
        return self.session.status == "done" and not self.session.changes


def brief_view(life: Life, checks: list[Check]) -> Brief:
    queue = queue_view(life)
    with life.database.kept_open():
        mood, plan = mood_view(life), plan_view(life)
        with life.database.lease() as db:
            since_yesterday = sessions.since_day(db, life.today() - ONE_DAY)
            recent = [
                session_view(life, s) for s in since_yesterday if s.status not in ("waiting", "running")
            ]
            calls = [call for s in recent if s.guarded for call in decisions.of_session(db, s.id)]
            stories, quotas = _stories(db, recent), quota_view(life, db)
        leads = _news_of_leads(life)
    paid = [session for session in recent if session.dispatched and not session.notional]
    brief = Brief(
        agent=life.config.agent.name,
        mood=mood,
        schedule=plan,
        sessions=recent,
        refused=[life.localised(call) for call in calls if call.verdict != "pass"],
        to_decide=queue.to_decide,
        with_the_agent=queue.with_the_agent,
        attention=[str(check) for check in checks if _needs_attention(check)],
        cost_usd=sum(session.cost_usd or 0 for session in paid),
        unknown_cost=sum(session.cost_usd is None for session in paid),
        plan=life.config.budget.plan,
        quota=quotas,
    )
    return replace(brief, text=_as_text(brief, stories, leads, _use_of_quota(life, quotas)))


def checks_on_record(life: Life) -> list[Check]:
    """The health checks as last recorded. Running them would open and close incidents."""
    with life.database.lease() as db:
        known = [Check(incident.part, "red", incident.detail) for incident in incidents.open_incidents(db)]
        return list({check.part: check for check in (*known, *check_work(life, db))}.values())


def _stories(db: Connection, held: list[SessionView]) -> list[_Story]:
    """Newest first."""
    keys = [session.work for session in held if session.work]
    titles = {work.id: work.title for work in WORK.with_keys(db, keys)}
    verdicts = {review.id: review.status for review in REVIEWS.with_keys(db, keys)}
    stories = []
    for session in reversed(held):
        taken = steps.of_session(db, session.id) if session.changes else []
        replies = [step.output for step in taken if step.role in ("build", "repair")] or [session.summary]
        work = session.work or 0
        stories.append(_Story(session, titles.get(work), verdicts.get(work), replies))
    return stories


def _news_of_leads(life: Life) -> list[str]:
    lines = []
    for project in leads_view(life):
        name, since = os.path.basename(project.path), life.now() - ONE_DAY
        if new := [lead for lead in project.leads if lead.state == "open" and lead.found_at > since]:
            first = shortened(new[0].text, NAME_CHARACTERS)
            lines.append(f"{len(new):,} new in {name}, above all “{first}”: `intrusive leads`")
        if strangers := [lead.id for lead in project.leads if lead.state == "unapproved"]:
            issues = f"{counted(len(strangers), 'issue')} from outside the team"
            lines.append(f"{issues} to approve in {name}: `intrusive leads show {strangers[0]}`")
    return lines


def _use_of_quota(life: Life, quotas: list[Quota]) -> list[str]:
    return [
        f"Quota on {host}: {quota.in_words(life, [one for one in quotas if one.host == host])}."
        for host in dict.fromkeys(one.host for one in quotas)
    ]


def _needs_attention(check: Check) -> bool:
    # Someone who runs everything by hand, or wants no hook, need not be told so each morning.
    by_choice = ("scheduler", "ritual", "hook")
    return check.light == "red" or (check.light == "yellow" and check.part not in by_choice)


def _as_text(view: Brief, stories: list[_Story], leads: list[str], quotas: list[str]) -> str:
    done = _once_each([story for story in stories if story.session.status == "done" and not story.is_message])
    undone = [story for story in stories if story.session.status not in ("done", "skipped")]
    messages = sorted((s for s in stories if s.is_message), key=lambda story: bool(story.session.rating))
    waiting = {item.id for item in (*view.to_decide, *view.with_the_agent)}
    lines = [
        *_heading(view),
        *quotas,
        *_section("Questions for you", (_decision(i, waiting) for i in view.to_decide if i.question)),
        *_section(
            "To decide",
            (_decision(i, waiting) for i in view.to_decide if not i.question),
            "intrusive review list",
        ),
        *_section("Needs attention", map(_on_one_line, view.attention)),
        *_section("Pop-ins and reports", map(_message, messages), _WHOLE_HISTORY),
        *_section(
            "Waiting for the agent", map(_with_the_agent, view.with_the_agent), "intrusive review list"
        ),
        *_section("Done", map(_done, done), "intrusive history"),
        *_section("Not done", map(_not_done, undone), "intrusive history"),
        *_section("Leads", leads),
        *_section("Skipped", _skips(view.sessions)),
        *_section("Guard", dict.fromkeys(map(_refusal, view.refused)), "intrusive guard log"),
    ]
    return without_escapes("\n".join(lines))


def _once_each(stories: list[_Story]) -> list[_Story]:
    """Work that took several sessions is told as it stands, with all that was said and spent on it."""
    told: dict[int, _Story] = {}
    for story in stories:
        key = story.session.work or -story.session.id
        if (later := told.setdefault(key, story)) is not story:
            spent = {name: [getattr(one.session, name) for one in (story, later)] for name in _SPENT}
            totals: dict[str, Any] = {
                name: None if None in both else sum(both) for name, both in spent.items()
            }
            session = replace(later.session, **totals)
            told[key] = replace(later, session=session, replies=[*story.replies, *later.replies])
    return list(told.values())


def _heading(view: Brief) -> list[str]:
    mood, held, planned = view.mood, view.sessions, view.schedule.ahead
    pop_ins = ", ".join(f"{row.at:%H:%M}" for row in planned if row.slot == "day")
    night = [row.at for row in planned if row.slot == "night"]
    tonight = (
        f"{counted(len(night), 'night session')} from {night[0]:%H:%M}" if night else "no night sessions"
    )
    done = sum(session.status == "done" for session in held)
    unknown = f", plus {view.unknown_cost} of unknown cost" if view.unknown_cost else ""
    has_bill = view.plan == "api" or view.cost_usd or view.unknown_cost
    cost = f"${view.cost_usd:.2f}{unknown}" if has_bill else "on the subscription"
    return [
        f"{mood.emoji} {view.agent}'s mood is {mood.name} on {mood.day:%A %d %B}. {mood.flavour}".strip(),
        f"Ahead: {f'pop-ins at {pop_ins}' if pop_ins else 'no pop-ins'}; {tonight}.",
        f"Since yesterday: {done} of {len(held)} sessions done, {cost}."
        if held
        else "No session has run since yesterday.",
    ]


def _section(title: str, entries: Iterable[str], rest: str | None = None) -> list[str]:
    """A heading and its entries. They are cut only if `rest` names a command that shows them all."""
    lines = [f"- {indent(entry, '  ').lstrip()}" for entry in entries]
    if rest and len(lines) > ENTRIES_PER_SECTION:
        lines[ENTRIES_PER_SECTION:] = [f"- and {len(lines) - ENTRIES_PER_SECTION} more: `{rest}`"]
    return ["", title, *lines] if lines else []


def _on_one_line(text: str) -> str:
    return " ".join(text.split())


def _cut(text: str, limit: int, rest: str = _WHOLE_HISTORY) -> str:
    line = _on_one_line(text)
    return line if len(line) <= limit else f"{shortened(line, limit)} [the rest: `{rest}`]"


def _quoted(text: str) -> str:
    """Prefixes every line, so that none of the agent's can pass for a line of the brief."""
    return "\n".join(f"> {line}".rstrip() for line in text.strip().splitlines())


def _lines(*lines: str | None) -> str:
    return "\n".join(filter(None, lines))


def _name_of(item: Item) -> str:
    where = f" in {os.path.basename(item.project)}" if item.project else ""
    # A review keeps only the start of a long agenda item as its title.
    title = _cut(
        item.title,
        NAME_CHARACTERS,
        "intrusive agenda list --json" if item.kind == "agenda" else f"intrusive review show {item.id}",
    )
    return f"{title} ({item.kind} {item.id}{where})"


def _decision(item: Item, waiting: set[int]) -> str:
    facts = [item.changes, *(f for f in item.states if f not in ("question", "unfinished", "pull request"))]
    show = f"intrusive review show {item.id}"
    together = " ".join(map(str, [*sorted(waiting.intersection(item.builds_on)), item.id]))
    return _lines(
        ": ".join(filter(None, [_name_of(item), ", ".join(filter(None, facts))])),
        item.goal.headline if item.goal else None,
        *(claim.text for claim in (claims(item.established) if item.changes else ())),
        item.purpose and _cut(item.purpose, ACCOUNT_CHARACTERS, show),
        item.question and _quoted(item.question),
        *(f"Warning ({w['kind']}): {_cut(w['text'], ACCOUNT_CHARACTERS, show)}" for w in item.warnings),
        item.unfinished and f"Unfinished: {_cut(item.unfinished, ACCOUNT_CHARACTERS, show)}",
        item.url and f"Pull request: {item.url}",
        f"To answer: `intrusive review revise {item.id} TEXT`"
        if item.question
        else f"`{show}`, then `intrusive review accept {together}`"
        + (f", `intrusive review revise {item.id} TEXT`" if item.kind == "work" else "")
        + f" or `intrusive review reject {item.id}`",
    )


def _with_the_agent(item: Item) -> str:
    why = (
        "it was sent back"
        if item.sent_back
        else _STALE.get(str(item.stale), "it is being brought up to date")
    )
    return _lines(f"{_name_of(item)}: {why}", item.url and f"Pull request: {item.url}")


def _message(story: _Story) -> str:
    session = story.session
    rating = session.rating and f"you rated it {'good' if session.rating == 'accepted' else 'bad'}"
    return _lines(
        f"{story.name} ({'; '.join(filter(None, [_evidence(story), rating]))})",
        _quoted(read_reply(session.summary).as_message),
        None if rating else f"Worth having? `intrusive rate {session.id} good`, or bad",
        session.summary.strip() and f"To have it acted on: `intrusive agenda add --from {session.id}`",
    )


def _evidence(story: _Story) -> str:
    session = story.session
    if session.self_reported:
        return "self-reported, went badly" if session.vibe < 0 else "self-reported"
    check = "no check" if session.changes else ""
    if session.check_result:
        check = f"check {session.check_result}"
    # Those of a piece of work stand where it is decided on.
    warnings = [] if story.verdict else [w for w in session.warnings if w not in session.reason]
    facts = [
        session.changes,
        check,
        cost_of(session),
        "unguarded" if session.is_unguarded else "",
        *map(as_clause, warnings),
    ]
    return "; ".join(filter(None, facts))


def _standing(story: _Story) -> str:
    verdict = "waiting" if story.verdict == "pending" else story.verdict
    return f" [work {story.session.work}, {verdict}]" if verdict else ""


def _done(story: _Story) -> str:
    rest = f"intrusive review show {story.session.work}" if story.session.work else _WHOLE_HISTORY
    built, *repaired = (_cut(read_reply(reply).prose, ACCOUNT_CHARACTERS, rest) for reply in story.replies)
    part = ", in part" if is_unfinished(story.session) else ""
    return _lines(
        f"{story.name}{part} ({_evidence(story)}){_standing(story)}",
        _quoted(built),
        *(f"Later:\n{_quoted(words)}" for words in repaired if words),
    )


def _not_done(story: _Story) -> str:
    ending = how_it_fell_short(story.session, _cut(story.session.reason, ACCOUNT_CHARACTERS))
    return f"“{story.name}” {ending}\n{_evidence(story)}{_standing(story)}"


def _skips(held: list[SessionView]) -> list[str]:
    """A line for each cause, in the words of its latest skip."""
    reasons: dict[str, list[str]] = {}
    for session in held:
        if session.status == "skipped":
            reasons.setdefault(session.cause or session.reason, []).append(session.reason)
    return [
        f"{len(alike)} skipped{', the last' if len(set(alike)) > 1 else ''}: {_on_one_line(alike[-1])}"
        for alike in reasons.values()
    ]


def _refusal(call: Decision) -> str:
    action = (
        {"block": "blocked", "ask": "refused"}[call.verdict] if call.enforced else "let through, observing:"
    )
    return f"{action} {_cut(call.subject or call.tool, NAME_CHARACTERS, 'guard log --json')} [{call.rule}]"
