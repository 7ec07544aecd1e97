"""What a check's output says passed and failed, for the many checks that write no report."""

import re
from collections import Counter

_COLOUR = r"\x1b\[[\d;]*m"
# A summary is made of counts, as in `3 failed, 9 passed in 0.1s`, `Tests: 9 passed`, `# pass 9` or `FAILED: 3`.
_COUNT = r"(?im)(?:^[^\w\n]*|[,.:;|] +)"
_COUNT += r"(?:(\d{{1,9}}) (?:tests? )?(?:{0})\b(?! (?!in )\w)|(?:{0})[:= ] *(\d{{1,9}}) *(?:[,)]|$))"
_PASSED = _COUNT.format("pass|passed|passing") + r"|^Ran (\d{1,9}) tests?\b"
_FAILED = _COUNT.format("fail|failed|failing|failures?") + r"|^FAILED \((?:failures|errors)=(\d{1,9})"
# The words of pytest, Jest, Vitest, Maven, CTest and Go, which then print no count.
_NONE = r"(?im)\bno tests? (?:ran|(?:files |were )?found|to run)\b|\[no (?:test files|tests to run)\]"
_NONE += r"|^\W*\d+ (?:skipped|deselected)\b"
# Go and Maven report on each package, of which some may have tests.
_SOME = r"(?m)^(?:ok +|FAIL)\t\S+(?!.*\[no tests to run\])|Tests run: [1-9]"
# A failing test, as unittest, pytest, Go, Cargo, TAP, Jest, Vitest, Mocha and node:test name it.
_FAILING_TEST = (
    r"(?m)^(?:FAIL|ERROR): (\w+ \(\S+\))|^(?:FAILED|ERROR) (\S+\.py\S*)|^ *--- FAIL: (\S+)|^test (\S+) \.\.\. FAILED"
    r"|^ *not ok \d+ (?:- )?(.+)|^ *● (?!Console)(.+)|^ *FAIL +(\S+ > .+)"
    r"|^ {4,}\d+\) (.*[^:\n])$|^ *✖ (.+) \([\d.]+m?s\)$"
)
# A finding has a place or a severity, or is a bare file name, as formatters print.
_FINDING = r"\w\.\w+(?::\d+|\(\d+,\d+\):)|^\s*\d+:\d+\s|(?i:\b(?:error|warn|warning|reformat)\b)"
_FINDING += r"|^\S+\.\w+$|\.{5}Failed$|^[A-Z]+\d{3,4} "
_SUMMARY = r"(?i)\b\d+ (?:\w+ )?(?:errors?|warnings?|problems?|files?|issues?)\b|^npm |^make\b.*\*\*\*"
# What a build says of its own progress depends on its cache, and on which of its jobs ends first.
_PROGRESS = (
    r"^ *(?:Compiling|Checking|Fresh|Documenting|Download(?:ing|ed)) \S+ v\d|^go: (?:downloading|finding) "
)
_PROGRESS += r"|^warning: (?:build failed, waiting|spurious network)|^error: could not (?:compile|document) `"
_MAX_COMPLAINTS, _LONGEST_LINE = 5000, 300


def _plain(output: str) -> str:
    return re.sub(_COLOUR, "", output).replace("\r", "\n")


def _with_tapes_titles(output: str) -> str:
    """Tape names a failure by its assertion, such as `should be equal`. The test is the comment above."""
    if not re.search(r"(?m)^TAP version", output):
        return output
    lines, title = output.split("\n"), ""
    for at, line in enumerate(lines):
        if line.startswith("# "):
            title = f"{line[2:]}: "
        elif failure := re.match(r"not ok \d+ (?!- )", line):
            lines[at] = failure[0] + title + line[failure.end() :]
    return "\n".join(lines)


def complaints(output: str) -> dict[str, int]:
    """The failing tests, or else the findings, without the line numbers that any edit moves."""
    plain = "\n".join(line[:_LONGEST_LINE] for line in _with_tapes_titles(_plain(output)).split("\n"))
    if (tests := ["".join(groups).strip() for groups in re.findall(_FAILING_TEST, plain)]) or tally(plain):
        return dict.fromkeys(tests[:_MAX_COMPLAINTS], 1)
    lines = (line for line in plain.split("\n") if not re.search(f"{_SUMMARY}|{_PROGRESS}", line))
    lines = (line for line in lines if re.search(_FINDING, line))
    found = Counter(" ".join(re.sub(r"\b\d[\d.]*(?:m?s)?\b", "#", line).split()) for line in lines)
    return dict(found.most_common(_MAX_COMPLAINTS))


def tally(output: str) -> dict[str, int]:
    """Empty if the output has no summary."""
    plain = _plain(output)
    found = {"passed": re.findall(_PASSED, plain), "failed": re.findall(_FAILED, plain)}
    if not any(found.values()) and re.search(_NONE, plain) and not re.search(_SOME, plain):
        return {"passed": 0}
    return {name: sum(int("".join(groups)) for groups in counts) for name, counts in found.items() if counts}
