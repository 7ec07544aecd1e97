"""The colours. Those of the moods are in their own definitions."""

BACKGROUND, SURFACE, BORDER = "#0d1017", "#161b26", "#272e3f"
TEXT, MUTED, DIM = "#e8ebf2", "#9aa4b8", "#4a5368"
ACCENT, GREEN, YELLOW, RED, BLUE, ORANGE = "#7c6cf0", "#43d9a3", "#f5c451", "#f4707c", "#5aa9f5", "#f59a5b"

LIGHTS = {"green": GREEN, "yellow": YELLOW, "red": RED}
RESULTS = {
    "accepted": GREEN,
    "done": BLUE,
    "self-reported": MUTED,
    "rejected": ORANGE,
    "not done": RED,
    "running": ACCENT,
    "waiting": YELLOW,
    "skipped": DIM,
}
WORDS = {
    **LIGHTS,
    **RESULTS,
    **dict.fromkeys(("failed", "timed-out", "blocked", "block", "check failed", "conflicts"), RED),
    **dict.fromkeys(("nothing", "interrupted", "ask", "pending", "proposed"), YELLOW),
    **dict.fromkeys(("passed", "pass", "applied", "open"), GREEN),
    **dict.fromkeys(
        (
            "already-failing",
            "inconclusive",
            "check inconclusive",
            "check already failing",
            "not checked",
            "proof not shown",
        ),
        YELLOW,
    ),
    **dict.fromkeys(("check passed", "proof shown"), GREEN),
    **dict.fromkeys(("question", "unfinished", "cut short", "parked"), YELLOW),
    **dict.fromkeys(("fails on its moved base", "builds on rejected work"), RED),
    **dict.fromkeys(("sent back", "pull request"), BLUE),
    "reverted": ORANGE,
    "planned": ACCENT,
}
TIERS = {"bronze": "#cd8b5a", "silver": "#c3cad9", "gold": "#f5c451", "platinum": "#8fe3f0"}
SERIES = [ACCENT, GREEN, BLUE, YELLOW, ORANGE, RED]
