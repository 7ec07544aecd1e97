"""How many tests a runner says passed and failed, for the many checks that write no report."""

import re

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


def tally(output: str) -> dict[str, int]:
    """Empty if the output has no summary."""
    plain = re.sub(_COLOUR, "", output).replace("\r", "\n")
    found = {"passed": re.findall(_PASSED, plain), "failed": re.findall(_FAILED, plain)}
    if not any(found.values()) and re.search(_NONE, plain) and not re.search(_SOME, plain):
        return {"passed": 0}
    return {name: sum(int("".join(groups)) for groups in counts) for name, counts in found.items() if counts}
