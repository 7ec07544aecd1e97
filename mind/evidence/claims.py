"""The evidence in plain lines: one for each claim, and one for what was not established."""

from dataclasses import dataclass, field
from typing import Literal

from mind.wording import as_text, counted, joined, listed, shortened
from storage.evidence import Challenge, Comparison, Evidence, Mutants, Survivor

State = Literal["good", "bad", "unknown"]
_CHECK_STATES: dict[str, State] = {"passed": "good", "failed": "bad"}
_FAULTS = {
    "regression": "passes on the old code and fails on the new",
    "unmet": "fails on the old code and on the new",
}


@dataclass(frozen=True)
class Claim:
    text: str
    state: State
    # What stands behind it, a line each.
    details: list[str] = field(default_factory=list)
    # What was run for it: one command, or the session's step of this name.
    command: str = ""
    step: str = ""


def claims(evidence: Evidence) -> list[Claim]:
    found = [_of_checks(evidence)]
    if evidence.proof:
        state: State = "good" if evidence.proof == "shown" else "unknown"
        found.append(Claim(f"Proof: {evidence.proof}", state, step="prove"))
    if evidence.mutants:
        found.append(_of_mutants(evidence.mutants))
    found += [*map(_of_comparison, evidence.comparisons), *map(_of_challenge, evidence.challenges)]
    if unknown := _not_established(evidence):
        found.append(Claim(f"Not established: {joined(unknown)}", "unknown"))
    return found


def as_markdown(evidence: Evidence) -> str:
    """Commands and code stand in code blocks, so that no link or mention in them comes alive."""
    found = claims(evidence)
    sections = {
        "Evidence": [*(claim.text for claim in found), *evidence.findings],
        "Warnings": [f"{warning['kind']}: {warning['text']}" for warning in evidence.warnings],
        "Details": [line for claim in found if claim.details for line in (claim.text, *claim.details, "")],
    }
    blocks = {heading: "\n".join(lines).strip() for heading, lines in sections.items() if lines}
    return "\n\n".join(f"### {heading}\n\n{as_text(text)}" for heading, text in blocks.items())


def holds(comparison: Comparison) -> bool:
    return comparison["result"] == ("same" if comparison["kind"] == "output" else "faster")


def survival(survivor: Survivor) -> str:
    return f"survives as {survivor['became']} (was {survivor['was']})"


def _of_checks(evidence: Evidence) -> Claim:
    text = f"Check: {evidence.check}"
    if len(evidence.checks) > 1:
        is_uniform = all(check["result"] == evidence.check for check in evidence.checks)
        names = [
            check["name"] if is_uniform else f"{check['name']} {check['result']}" for check in evidence.checks
        ]
        text += f" ({listed(names)})"
    return Claim(text, _CHECK_STATES.get(evidence.check, "unknown"), step="check")


def _of_mutants(mutants: Mutants) -> Claim:
    text = f"Mutants: the tests kill {mutants['killed']} of {counted(mutants['tried'], 'change')} to the new lines"
    if not mutants["tried"]:
        text = "Mutants: none could be tried"
    if mutants["left"]:
        text += f", and there was no time for {mutants['left']:,}{' more' if mutants['tried'] else ''}"
    details = [f"{one['path']}:{one['line']} {survival(one)}" for one in mutants["survivors"]]
    return Claim(text, "good" if mutants["killed"] and not details else "unknown", details, step="prove")


def _of_comparison(comparison: Comparison) -> Claim:
    label, result = "Same" if comparison["kind"] == "output" else "Faster", comparison["result"]
    words = {
        "same": "prints the same on both commits" if label == "Same" else "is no faster, within the noise",
        "differs": "prints something else",
        "faster": "is faster",
        "slower": "is slower",
        "failed": "could not be compared",
    }
    state: State = "good" if holds(comparison) else "unknown" if result == "failed" else "bad"
    details = [*comparison["detail"].splitlines(), *filter(None, [comparison["doubt"]])]
    text = f"{label}: {shortened(comparison['command'])} {words[result]}"
    return Claim(text, "unknown" if comparison["doubt"] else state, details, comparison["command"])


def _of_challenge(challenge: Challenge) -> Claim:
    command = shortened(challenge["command"])
    if challenge["result"] == "not-shown":
        return Claim(f"Challenge: {command} shows no fault", "good", command=challenge["command"])
    text, ending = (
        f"Challenge: {command} {_FAULTS[challenge['result']]}",
        challenge["output"].splitlines()[-10:],
    )
    return Claim(text, "bad", ending, challenge["command"])


def _not_established(evidence: Evidence) -> list[str]:
    tests_pass = bool(evidence.checks) and evidence.checks[0]["result"] == "passed"
    if evidence.check != "passed" and not (evidence.check == "already-failing" and tests_pass):
        return [] if evidence.check == "failed" else ["that it works"]
    is_compared = any(holds(one) and not one["doubt"] for one in evidence.comparisons)
    mutants = evidence.mutants
    is_unseen = evidence.proof != "shown" and not (mutants and mutants["killed"])
    unknown = {
        "that a test needs the change": evidence.proof != "shown" and not is_compared and not is_unseen,
        "that the tests hold every changed line": bool(mutants and (mutants["survivors"] or mutants["left"])),
        "that any test covers the change": is_unseen,
    }
    return [text for text, is_unknown in unknown.items() if is_unknown]
