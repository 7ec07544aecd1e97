"""The readable form of the queue, and of one item in it."""

import os
from textwrap import indent
from typing import TYPE_CHECKING

from cli.output import COLOURS, Cell, coloured, quote, say, table
from cli.render_evidence import show_evidence
from mind.wording import cost_of, dollars, shortened
from mind.work.reply import read_reply

if TYPE_CHECKING:
    from mind.reports.review import Item, ItemInFull

_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan", "d": "bold", "!": "yellow"}
_CHECK_COLOURS: dict[str | None, str] = {"passed": "green", "failed": "red"}


def show_items(items: "list[Item]") -> None:
    table(["ID", "Kind", "Status", "When", "Project", "Check", "Proof", "Notes", "What"], map(_row, items))


def _row(item: "Item") -> list[Cell]:
    worries = dict.fromkeys([*item.states, *(warning["kind"] for warning in item.warnings)])
    return [
        str(item.id),
        item.kind,
        item.status,
        f"{item.created_at:%d %b %H:%M}",
        shortened(os.path.basename(item.project or ""), 20),
        (item.check or "" if item.changes else "", _CHECK_COLOURS.get(item.check, "yellow")),
        item.proof or "",
        (", ".join(worries), "yellow"),
        shortened(item.title) + (f"\n{shortened(item.purpose, 240)}" if item.purpose else ""),
    ]


def show_item(item: "ItemInFull") -> None:
    say(f"{item.kind.capitalize()} {item.id} ({item.status}): {item.title}", "bold")
    for text in filter(None, [item.purpose, "" if item.detail in item.purpose else item.detail, item.reason]):
        say(text)
    if item.kind == "work":
        _show_place(item)
        _show_goal(item)
        if item.changes:
            _show_evidence(item)
        _show_conversation(item)
        if item.changes:
            _show_files(item)
    _show_sessions(item)
    if any(step.role and step.prompt for step in item.steps):
        say(f"\n`intrusive review show {item.id} --json` has each prompt.", "dim")
    if item.is_unused_grant:
        say(f"\n{how_to_withdraw(item)}", "dim")
    if item.status == "pending":
        commands = (
            [f"`intrusive review accept {item.id}`"] if item.kind != "work" or bool(item.changes) else []
        )
        commands += [f"`intrusive review revise {item.id} TEXT`"] if item.kind in ("work", "agenda") else []
        say(
            "\n".join(["", *commands, f"`intrusive review reject {item.id}`, which may end in your reason"]),
            "dim",
        )


def how_to_withdraw(grant: "Item") -> str:
    return f"Request {grant.id} is granted, and not used yet. To withdraw that: `intrusive review reject {grant.id}`"


def _show_place(item: "ItemInFull") -> None:
    say(f"Project: {item.project}, on the branch {item.branch}" if item.project else f"Folder: {item.folder}")
    if item.target and item.changes:
        say(f"Accepting merges it into {item.target}.")
    if item.builds_on:
        say(f"It builds on work {', '.join(map(str, item.builds_on))}.")
    if item.url:
        say(f"Pull request: {item.url}")
    if claim := item.ci_claim:
        say(claim.text, {"good": "green", "bad": "red", "unknown": "yellow"}[claim.state])
    if item.delivery_problem:
        say(item.delivery_problem, "yellow")


def _show_goal(item: "ItemInFull") -> None:
    if goal := item.goal:
        say(f"\nGoal: {goal.line or 'not measured'}", "bold")
        say(goal.summary)
        quote(f"    {goal.measure}", "dim")
        for one in (one for one in goal.attempts if one.result == "set-aside"):
            commit = f", as commit {one.tip[:12]} ({one.title})" if one.tip else ""
            say(f"- Set aside in session {one.session}{commit}: {shortened(one.detail, 300)}")


def _show_evidence(item: "ItemInFull") -> None:
    output = next((step.output for step in reversed(item.steps) if step.name == "check"), "")
    say()
    show_evidence(item.established, output)
    if item.conflicts:
        say(f"Conflicts with {item.target} in {', '.join(item.conflicts)}", "red")
    if item.stale and item.status == "pending":
        say(
            "It no longer fits its base. The agent gets two nights to mend that, or you can revise it.",
            "yellow",
        )


def _show_conversation(item: "ItemInFull") -> None:
    for remark in item.conversation:
        say(f"\nOn {remark.at:%d %b}, {remark.author} {remark.verb}:\n{indent(remark.text, '  ')}")
    if item.sent_back:
        say("The next session takes that up.", "dim")
    for session in item.sessions[-1:]:
        say(f"\nThe agent says:\n{indent(read_reply(session.summary).prose or '(nothing)', '  ')}")
    for heading, text in (("Unfinished", item.unfinished), ("Question", item.question)):
        if text:
            say(f"\n{heading}:\n{indent(text, '  ')}", "yellow")
    if item.since_revision is not None:
        say(f"\nSince you sent it back{':' if item.since_revision else ', no file has changed.'}", "bold")
        _show_diff(item.since_revision)


def _show_diff(diff: str) -> None:
    for line in diff.removesuffix("\n").split("\n") if diff else ():
        quote(line.removesuffix("\r"), _DIFF_COLOURS.get(line[:1], ""))


def _show_files(item: "ItemInFull") -> None:
    from mind.reports.review import why_not_shown, with_survivors

    say(f"\n{item.changes}", "bold")
    for change in item.files:
        size = change.not_shown or f"+{change.added} -{change.removed}"
        say(f"  {change.status:8} {change.path} ({size})")
    say()
    diffs = (with_survivors(one, item.mutants) or f"{why_not_shown(one, item)}\n" for one in item.files)
    _show_diff("".join(diffs) or item.diff)


def _show_sessions(item: "ItemInFull") -> None:
    for session in item.sessions:
        cost = cost_of(session) if session.notional else f"cost {dollars(session.cost_usd)}"
        facts = [session.status, session.reason, cost]
        say(f"\nSession {session.id}: {'; '.join(filter(None, facts))}", COLOURS[session.status])
        say(f"  In {session.folder}")
        if item.kind != "work" or session is not item.sessions[-1]:
            say(f"  The agent says: {read_reply(session.summary).as_message or '(nothing)'}")
        if steps := item.steps_of(session):
            rows = ([f"  {step.name}", coloured(step.result), step.took, step.cost] for step in steps)
            table(["  Step", "Result", "Took", "Cost"], rows)
    flagged = [call for call in item.decisions if call.verdict != "pass"]
    if item.sessions:
        say(f"\nGuard: {len(item.decisions)} calls seen, {len(flagged)} flagged", "bold")
    for call in flagged:
        say(f"  {call.verdict} [{call.rule}] {shortened(call.subject)}", COLOURS[call.verdict])
