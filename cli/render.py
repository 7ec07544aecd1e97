"""The readable form of the views that more than one command shows."""

from typing import TYPE_CHECKING

from cli.output import Cell, coloured, say, table
from mind.wording import SLOT_NAMES, cost_of, day_and_time, shortened
from mind.work.reply import read_reply

if TYPE_CHECKING:
    from mind.day.odds import Odds
    from mind.evolution.findings import Finding
    from mind.reports.day import MoodView, Plan
    from mind.reports.history import SessionView
    from storage.tables.adaptations import Adaptation


def show_mood(mood: "MoodView") -> None:
    say(f"{mood.emoji} {mood.name}", "bold")
    say(mood.description)
    if mood.drifted_to:
        say(f"The day's results moved it here from {mood.woke_as}. {mood.reason}", "dim")
    else:
        say(f"{mood.flavour} {mood.reason}".strip(), "dim")
    signs = mood.signs
    if signs.celsius is not None:
        place = f" in {signs.place}" if signs.place else ""
        readings = [*signs.skies, f"{signs.celsius} °C"]
        say(f"Weather{place}: {', '.join(readings)}", "dim")
    if signs.topics:
        say(f"News: {', '.join(signs.topics)}", "dim")
    if signs.strains:
        say(f"Machine: {', '.join(signs.strains)}", "dim")
    for note in signs.notes:
        say(f"Note: {note}", "yellow")


def show_schedule(schedule: "Plan") -> None:
    say(f"{schedule.day:%A %d %B} ({schedule.timezone})", "bold")
    if not schedule.ritual_held:
        say("Nothing is planned until the ritual. `intrusive up` or `intrusive run morning` holds it.")
    rows: list[list[Cell]] = [
        [f"{row.at:%a %H:%M}", SLOT_NAMES[row.slot], coloured(row.status), row.thought or ""]
        for row in schedule.sessions
    ]
    table([""] * 4, [*rows, [f"{schedule.next_ritual:%a %H:%M}", "next ritual", "", ""]])


def show_sessions(sessions: list["SessionView"]) -> None:
    table(["#", "When", "Thought", "Status", "Cost", "Summary"], map(_session_row, sessions))


def _session_row(session: "SessionView") -> list[Cell]:
    remarks = [("(self-reported)" if session.self_reported else ""), session.reason and f"({session.reason})"]
    remarks += [f"(step: {session.step})"] if session.step else []
    remarks += (
        []
        if session.work
        else [f"({warning})" for warning in session.warnings if warning not in session.reason]
    )
    return [
        str(session.id),
        day_and_time(session.day, session.at),
        shortened(session.thought or SLOT_NAMES[session.slot], 26),
        coloured(session.status),
        cost_of(session, "unknown") if session.dispatched and session.started_at else "",
        shortened(" ".join([*remarks, read_reply(session.summary).as_message])),
    ]


def show_odds(title: str, candidates: list["Odds"]) -> None:
    say(title, "bold")
    table(["", "Chance", "Base", "Factors"], map(_odds_row, candidates))
    say()


def _odds_row(odds: "Odds") -> list[Cell]:
    # Beside a factor of zero, the others make no difference.
    bars = [f"{factor.name}: {factor.note}" for factor in odds.factors if factor.multiplier == 0]
    factors = (f"×{factor.multiplier:.3g} {factor.name}: {factor.note}" for factor in odds.factors)
    words = (f"Not drawn. {'; '.join(bars)}", "dim") if bars else "; ".join(factors)
    return [odds.id, f"{odds.chance:6.1%}", f"{odds.base:g}", words]


def show_adaptation(adaptation: "Adaptation") -> None:
    from mind.evolution.control import describe

    say(f"Adaptation {adaptation.id}, {adaptation.at:%d %b %H:%M}: {adaptation.status}", "bold")
    for change in adaptation.changes:
        say(f"  {describe(change)}")
    if adaptation.status == "proposed":
        say(f"  It applies once you run `intrusive review accept {adaptation.review}`.", "yellow")


def show_findings(findings: list["Finding"]) -> None:
    for finding in findings:
        say(f"{finding.kind.capitalize()}: {finding.text}")
    if not findings:
        say("No pattern or rut stands out from chance.", "dim")
