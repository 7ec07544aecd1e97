"""Reads the number that a measure prints. A tool that crashes finds no errors, so that is told from a true zero."""

import math
import re
from dataclasses import dataclass

from mind.evidence.checking import COULD_NOT_START
from storage.errors import IntrusiveError
from storage.secrets.masking import masked_end, without_escapes
from world.processes import Finished

_MARK = "intrusive-measure-ended"
_BROKEN_PIPE = 141
_DIGITS = r"(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+|(?<![\w.])(?=\.\d))(?:\.\d+)?(?:[eE][-+]?\d+)?"
_NUMBER = rf"((?:(?<![\w.])-)?{_DIGITS}) ?([a-zA-Zµ]*)"
# A pipe into a program that counts or picks, outside quotes.
_FILTER = (
    r"""'[^']*'|"(?:\\.|[^"\\])*"|\\.|\|\||(\|&?)(?=\s*(?:[ef]?grep|rg|wc|awk|sed|tail|jq|cut|sort)\s)"""
)
_CRASH = re.compile(
    r"(?m)^Traceback \(most recent|^(?:\w+\.)*[A-Z]\w*(?:Error|Exception)\b(?=.*:)|^Node\.js v|^\s+at .*:\d+\)?$"
    r"|^(?:panic|fatal|FATAL|[Uu]sage)\b|panicked at|INTERNAL ?ERROR|Segmentation fault|\bKilled$"
    r"|: (?:command )?not found|[Ss]yntax ?[Ee]rror|invalid-syntax|Parsing error"
    r"|^(?:\S*/)?(?:ba|da|z)?sh: |^\S+\.sh: (?:line )?\d+: "
    r"|No such file|No module named|Cannot find module|can't open file|prevented further checking"
)
# Tools such as timeit and `du -h` change their unit as the number falls.
_SECONDS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "ms": 1e-3, "s": 1}
_BINARY = {"K": 2**10, "M": 2**20, "G": 2**30}
_UNITS = (
    _SECONDS | {f"{name}ec": size for name, size in _SECONDS.items()},
    {"B": 1, "kB": 1e3, "KB": 1e3, "MB": 1e6, "GB": 1e9}
    | _BINARY
    | {f"{n}iB": size for n, size in _BINARY.items()},
)


class NoReadingError(IntrusiveError):
    """The measure gave no number that can be believed. The message is a clause about it."""


@dataclass(frozen=True)
class Reading:
    value: float
    # Of time or size, if it printed one.
    unit: str
    # What went wrong on the way, which a measure that counts failures may well show every time.
    crashes: frozenset[str]
    worst_exit: int

    def in_unit(self, unit: str) -> float:
        sizes = next((sizes for sizes in _UNITS if unit in sizes and self.unit in sizes), None)
        return self.value * sizes[self.unit] / sizes[unit] if sizes and unit != self.unit else self.value


def watched(command: str) -> str:
    """The same line, which then also prints its pipeline's exit codes and the end of what its filters were given."""
    tapped = re.sub(_FILTER, lambda m: f'{m[1]} tee -a "$_piped" |' if m[1] else m[0], command)
    report = f'printf "\\n{_MARK} %s\\n" "${{PIPESTATUS[*]}}"; tail -c 20000 "$_piped"; rm -f "$_piped"'
    return f"_piped=$(mktemp); trap '{report}' EXIT\n{tapped}"


def reading_of(run: Finished, command: str, earlier: Reading | None) -> Reading:
    """`run` is of the `watched` command. `earlier` is a reading that was believed, on the code from before."""
    if run.ending != "exited":
        raise NoReadingError("timed out" if run.ending == "timed-out" else "printed without end")
    printed, is_marked, report = without_escapes(run.stdout).partition(f"\n{_MARK} ")
    if not is_marked and run.exit_code in COULD_NOT_START:
        raise NoReadingError(f"could not be run: {masked_end(printed, 500)}")
    exits, _, piped = report.partition("\n")
    line = next((line for line in reversed(printed.splitlines()) if re.search(r"\d", line)), "")
    said = masked_end(f"{piped}\n{printed}".strip(), 500)
    if not line or not math.isfinite(value := float(re.findall(_NUMBER, line)[-1][0].replace(",", ""))):
        raise NoReadingError(f"printed no number: {said or 'nothing at all'}")
    unit = re.findall(_NUMBER, line)[-1][1]
    # Only the exit codes before the last count: `grep -c` fails when it counts nothing.
    worst_exit = max((int(code) for code in exits.split()[:-1] if int(code) != _BROKEN_PIPE), default=0)
    crashes = frozenset(re.sub(r"^\s+at .*", "at", sign) for sign in _CRASH.findall(f"{printed}\n{piped}"))
    if earlier:
        has_crashed = bool(crashes - earlier.crashes) or worst_exit > max(1, earlier.worst_exit)
    else:
        has_crashed = value == 0 and (bool(crashes) or worst_exit > 1)
    # A search fails when it finds nothing. Any other tool that fails has something to say.
    is_search = re.search(r"\b(?:[ef]?grep|rg|ag)\b", command.rpartition("|")[0])
    is_mute = value == 0 and worst_exit and not piped.strip() and not is_search
    is_in_an_error = _CRASH.search(line) or (
        re.match(r'\s*File "|\s', line) and not run.succeeded and crashes
    )
    if has_crashed or is_mute or is_in_an_error or run.exit_code < 0:
        raise NoReadingError(f"crashed, so its number does not count: {said}")
    return Reading(value, unit if any(unit in sizes for sizes in _UNITS) else "", crashes, worst_exit)
