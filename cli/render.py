"""The readable form of the views that more than one command shows."""

from typing import Any

from cli.output import Cell, coloured, dollars, one_line, say, table

View = dict[str, Any]
SLOT_NAMES = {"day": "pop-in", "night": "night session"}


def show_mood(mood: View) -> None:
    say(f"{mood['emoji']} {mood['name']}", "bold")
    say(mood["description"])
    if mood["drifted_to"]:
        say(f"The day's results moved it here from {mood['woke_as']}. {mood['reason']}", "dim")
    else:
        say(f"{mood['flavour']} {mood['reason']}".strip(), "dim")
    signs = mood["signs"]
    if signs["celsius"] is not None:
        place = f" in {signs['place']}" if signs["place"] else ""
        readings = [*signs["skies"], f"{signs['celsius']} °C"]
        say(f"Weather{place}: {', '.join(readings)}", "dim")
    if signs["topics"]:
        say(f"News: {', '.join(signs['topics'])}", "dim")
    for note in signs["notes"]:
        say(f"Note: {note}", "yellow")


def show_schedule(schedule: View) -> None:
    say(f"{schedule['day']:%A %d %B} ({schedule['timezone']})", "bold")
    if not schedule["ritual_held"]:
        say("Nothing is planned until the ritual. `intrusive up` or `intrusive run morning` holds it.")
    rows: list[list[Cell]] = [
        [f"{row['at']:%a %H:%M}", SLOT_NAMES[row["slot"]], coloured(row["status"]), row["thought"] or ""]
        for row in schedule["sessions"]
    ]
    table([""] * 4, [*rows, [f"{schedule['next_ritual']:%a %H:%M}", "next ritual", "", ""]])


def show_sessions(sessions: list[View]) -> None:
    table(["#", "When", "Thought", "Status", "Cost", "Summary"], map(_session_row, sessions))


def _session_row(session: View) -> list[Cell]:
    remarks = ["(self-reported)" * session["self_reported"], session["reason"] and f"({session['reason']})"]
    has_cost = session["started_at"] and session["host"] != "manual"
    return [
        str(session["id"]),
        f"{session['planned_at'] or session['created_at']:%d %b %H:%M}",
        one_line(session["thought"] or SLOT_NAMES[session["slot"]], 26),
        coloured(session["status"]),
        dollars(session["cost_usd"]) if has_cost else "",
        one_line(" ".join([*remarks, session["summary"]])),
    ]


def show_odds(title: str, candidates: list[View]) -> None:
    say(title, "bold")
    table(["", "Chance", "Base", "Factors"], map(_odds_row, candidates))
    say()


def _odds_row(odds: View) -> list[Cell]:
    factors = (
        f"×{factor['multiplier']:.3g} {factor['name']}: {factor['note']}" for factor in odds["factors"]
    )
    return [odds["id"], f"{odds['chance']:6.1%}", f"{odds['base']:g}", "; ".join(factors)]
