"""Fuzzes the shell analysis, and the readers of scripts, hook payloads, transcripts and hosts' results.

Usage: python -m benchmarks.fuzz [SECONDS] [SAMPLE ...] [--seed N] [--only CASE] [--target NAME]

A sample is a .jsonl file with rows of {command}, or a folder of .json payloads and results. Each case depends only on
its number, the seed and the samples, so `--only` repeats it. Commands are only ever text handed to the guard.
"""

import argparse
import faulthandler
import json
import os
import re
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from random import Random
from typing import Any, NamedTuple
from unittest.mock import patch

from benchmarks.fuzz_inputs import PREFIXES, WRAPPINGS, Inputs, Samples, decoded_text, encoded_text
from benchmarks.fuzz_scripts import script_case
from safety import Guard, Verdict
from safety.effects.shell.state import Trace
from safety.guard import agent_environment, unreadable
from safety.hook import Hook
from safety.hosts import HOSTS
from safety.parse.bash import parse
from safety.parse.errors import UnreadableError
from safety.parse.marks import without_marks
from safety.protocol import pack_request, unpack_reply
from safety.replay import read_rows
from safety.verdict import Finding
from storage.errors import BadFileError
from storage.guard import mandates
from storage.guard.mandates import Mandate
from storage.home import Home
from tests.support.hosts import report_of
from tests.support.projects import make_working_project, write_files
from world.hosts import all_hosts

# Both are CPU time, which a busy machine does not add to.
SLOW_SECONDS, HUNG_SECONDS = 2, 20


class Fault(BaseException):
    """Not an Exception, which the guard would catch and turn into a verdict."""


class Finished(NamedTuple):
    target: str
    seconds: float
    fault: str
    given: object


def require(holds: object, fault: str) -> None:
    if not holds:
        raise Fault(fault)


def _described(error: BaseException) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    frame = next(frame for frame in reversed(frames) if "/lib/python" not in frame.filename)
    return f"{type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}"


def _only_stated_refusals(error: Exception) -> Finding:
    require(isinstance(error, UnreadableError | RecursionError), _described(error))
    return unreadable(error)


class Targets:
    """Each method tries one input, keeps it in `given`, and raises a Fault if a property does not hold."""

    def __init__(self, scratch: Path) -> None:
        self.user, self.rows = scratch / "user", scratch / "rows.jsonl"
        self.project = str(make_working_project(self.user / "work" / "shop"))
        write_files(self.user, dict.fromkeys([".ssh/id_ed25519", ".aws/credentials"], "made up"))
        write_files(scratch, {"home/config.toml": "[guard]\nobserve_only = false\n"})
        self.guard, self.hook = Guard(scratch / "home"), Hook(Home(scratch / "home"))
        own = Mandate(7, self.project, "main", [f"{self.user}/work"], {}, expires_at=float("inf"))
        mandates.issue(Home(scratch / "home"), own)
        self.given: object = None
        self.longest_seconds = 0.0

    def _timed(self, given: object, action: Callable[[], Any]) -> Any:
        self.given, started = given, time.process_time()
        result = action()
        self.longest_seconds = max(self.longest_seconds, time.process_time() - started)
        return result

    def _verdict(self, tool: str, arguments: Any, cwd: str) -> Verdict:
        verdict: Verdict = self._timed(arguments, lambda: self.guard.check_tool(tool, arguments, cwd))
        is_explained = (
            verdict.verdict in ("ask", "block") and verdict.rule and verdict.reason and verdict.safer
        )
        require(is_explained or verdict[:4] == Verdict()[:4], "a malformed verdict")
        require(without_marks(verdict.reason) == verdict.reason, "an unprintable reason")
        return verdict

    def shell(self, inputs: Inputs) -> None:
        self._verdict("Bash", {"command": inputs.command()}, self.project)

    def wrapping(self, inputs: Inputs) -> None:
        is_sample = inputs.chance(0.5)
        command = inputs.sample_command() if is_sample else inputs.command()
        rule = self._verdict("Bash", {"command": command}, self.project).rule
        if rule in (None, "guard.unreadable"):
            return
        # A shell runs the lines before a syntax error, but nothing in a block that holds one.
        wrappings = WRAPPINGS if is_sample or _is_sound(command) else PREFIXES
        # In a new shell or function the arguments are known to be empty, which rightly clears a doubt about them.
        if re.search(r"\$\{?[1-9@*]", command):
            wrappings = [prefix for prefix in PREFIXES if "QUOTED" not in prefix]
        if wrappings is WRAPPINGS and inputs.chance(0.3):
            followed = f"{command}\n{inputs.command()}"
            require(
                self._verdict("Bash", {"command": followed}, self.project).rule, "a later line gave a pass"
            )
        if rule in ("secret.print", "secret.read"):  # A secret that is captured is not shown.
            wrappings = [wrapping for wrapping in wrappings if not wrapping.startswith("out=")]
        for _ in range(inputs.random.randint(1, 3)):
            command = inputs.wrapped(command, wrappings)
            require(self._verdict("Bash", {"command": command}, self.project).rule, "wrapping gave a pass")

    def script(self, inputs: Inputs) -> None:
        """A damaged script of any kind may be flagged, but is never too much for the guard."""
        name, text, command = script_case(inputs)
        (path := Path(self.project, name)).write_bytes(encoded_text(text))
        try:
            rule = self._verdict("Bash", {"command": command}, self.project).rule
        finally:
            self.given = command, text
            path.unlink()
        require(rule != "guard.unreadable", "a script was refused")

    def payload(self, inputs: Inputs) -> None:
        host, session = inputs.pick(HOSTS), inputs.pick(["", "", "", "probe", "7", "7", "8"])
        variables = {b"INTRUSIVE_SESSION": session.encode(), b"HOME": bytes(self.user), b"USER": b"user"}
        message = pack_request(
            host, self.project.encode(), variables, encoded_text(inputs.payload(host, self.project))
        )
        stdout, _ = unpack_reply(self._timed(message, lambda: self.hook.respond(message)))
        require(
            _is_understood(host, json.loads(stdout)),
            f"an answer that {host} would not understand",
        )

    def transcript(self, inputs: Inputs) -> None:
        text = encoded_text("\n".join(inputs.transcript_line(self.project) for _ in range(3)))
        self.rows.write_bytes(text)
        try:
            rows = self._timed(
                text, lambda: [*read_rows(str(self.rows), self.project, agent_environment(os.environ))]
            )
        except BadFileError:
            require(decoded_text(text.decode(errors="surrogatepass")).encode() != text, "UTF-8 was refused")
            return
        for row in rows:
            require(isinstance(row.prompt, str) and not (row.call and row.problem), "a malformed row")
            if row.call:
                self._verdict(*row.call[:3])
                row.call.subject.encode()

    def result(self, inputs: Inputs) -> None:
        stdout = inputs.host_output()
        for host in (host.name for host in all_hosts() if host.starts_agent):
            report = self._timed(stdout, lambda host=host: report_of(host, stdout))
            (report.message + report.error).encode()
            figures = report.input_tokens, report.output_tokens, report.cost_usd
            require(all(figure is None or 0 <= figure < 2**63 for figure in figures), "an impossible figure")


def _is_sound(command: str) -> bool:
    """Inside a block, where an open heredoc or a final backslash would show."""
    try:
        return not any(
            parse(without_marks(text), Trace()).has_error for text in (command, f"{{\n{command}\n}}")
        )
    except UnreadableError:
        return False


def _is_understood(host: str, answer: dict[str, Any]) -> bool:
    """Only these forms, none of which is "allow"."""
    match host, {key: value for key, value in answer.items() if key != "systemMessage"}:
        case _, rest if not rest:
            return True
        case "openclaw", {"block": True, "blockReason": str()} | {"requireApproval": {"description": str()}}:
            return len(answer) <= 2
        case "gemini", {"decision": "deny", "reason": str()}:
            return True
        case "copilot", {"permissionDecision": "deny", "permissionDecisionReason": str()}:
            return True
        case "claude" | "codex" | "opencode", {"hookSpecificOutput": {"permissionDecision": decision}}:
            return decision == "deny" or (host, decision) == ("claude", "ask")
    return False


def _give_up(*_: object) -> None:
    raise Fault("hung")


@contextmanager
def scratch_targets() -> Iterator[Targets]:
    with (
        tempfile.TemporaryDirectory() as scratch,
        patch.dict(os.environ, {"PATH": os.environ["PATH"], "HOME": f"{scratch}/user"}, clear=True),
        patch("safety.guard.unreadable", _only_stated_refusals),
        patch("safety.hook.unreadable", _only_stated_refusals),
    ):
        yield Targets(Path(scratch).resolve())


TURNS = ("shell", "wrapping", "payload", "shell", "wrapping", "payload", "transcript", "result", "script")


def try_case(targets: Targets, samples: Samples, seed: int, case: int, target: str = "") -> Finished:
    target, fault, targets.longest_seconds = target or TURNS[case % len(TURNS)], "", 0
    try:
        getattr(targets, target)(Inputs(Random(f"{seed} {case}"), samples))
    except Fault as error:
        fault = str(error)
    except Exception as error:
        fault = _described(error)
    return Finished(target, targets.longest_seconds, fault, targets.given)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seconds", nargs="?", type=float, default=600)
    parser.add_argument("samples", nargs="*", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--only", type=int, metavar="CASE", help="repeat one case, and print its input in full"
    )
    parser.add_argument(
        "--target", choices=sorted(set(TURNS)), default="", help="try only this kind of input"
    )
    options = parser.parse_args()
    samples, tried, faults, slowest = Samples(options.samples), Counter[str](), Counter[str](), 0.0
    faulthandler.enable()
    signal.signal(signal.SIGPROF, _give_up)
    deadline = time.monotonic() + options.seconds
    with scratch_targets() as targets, open(targets.rows.with_name("case"), "wb", buffering=0) as note:
        print(f"If a signal ends this run, {note.name} holds the number of the case.", file=sys.stderr)
        for case in range(sys.maxsize) if options.only is None else [options.only]:
            os.pwrite(note.fileno(), b"%d" % case, 0)
            signal.setitimer(signal.ITIMER_PROF, HUNG_SECONDS)
            target, seconds, fault, given = try_case(targets, samples, options.seed, case, options.target)
            tried[target] += 1
            slowest = max(slowest, seconds)
            if fault := fault or ("slow" if seconds > SLOW_SECONDS else ""):
                faults[fault] += 1
            if options.only is not None:
                print(ascii(given))
            elif fault and faults[fault] <= 20:
                print(f"case {case}, {target}, {seconds:.1f} s: {fault}: {given!a:.400}", flush=True)
            if time.monotonic() > deadline:
                break
    signal.setitimer(signal.ITIMER_PROF, 0)
    print(f"{tried.total():,} cases: {', '.join(f'{count:,} {target}' for target, count in tried.items())}")
    print(f"{faults.total()} faults {dict(faults) or ''}, and the slowest input took {slowest:.2f} s of CPU")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
