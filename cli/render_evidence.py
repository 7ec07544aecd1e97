"""The evidence for a change, in a terminal."""

from cli.output import quote, say
from mind.evidence.claims import claims
from storage.evidence import Evidence

CHECK_LINES = 15
_COLOURS = {"good": "green", "bad": "red", "unknown": "yellow"}


def show_evidence(evidence: Evidence, output: str) -> None:
    """`output` is the check's, whose end is shown unless it passed."""
    check, *others = claims(evidence)
    quote(check.text, _COLOURS[check.state])
    lines = output.splitlines() if evidence.check != "passed" else []
    if len(lines) > CHECK_LINES:
        say(f"    [{len(lines) - CHECK_LINES} earlier lines are in --json.]", "dim")
    for line in lines[-CHECK_LINES:]:
        quote(f"    {line}", "dim")
    for claim in others:
        quote(claim.text, _COLOURS[claim.state])
        for line in claim.details:
            quote(f"    {line}", "dim")
    for finding in evidence.findings:
        say(f"- {finding}")
    for warning in evidence.warnings:
        say(f"Warning ({warning['kind']}): {warning['text']}", "yellow")
