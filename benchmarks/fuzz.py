"""Fuzzes the shell analysis, and the readers of hook payloads, transcripts and hosts' results.

Usage: python -m benchmarks.fuzz [SECONDS] [SAMPLE ...] [--seed N] [--only CASE]

A sample is a .jsonl file with rows of {command}, or a folder of .json payloads and results. Each case depends only on
its number, the seed and the samples, so `--only` repeats it. Commands are only ever text handed to the guard.
"""

import argparse
import faulthandler
import json
import os
import re
import shlex
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from random import Random
from typing import Any, NamedTuple
from unittest.mock import patch

from safety import Guard, Verdict
from safety.effects import UnreadableError
from safety.guard import agent_environment, unreadable
from safety.hook import Hook
from safety.hosts import dialects
from safety.marks import without_marks
from safety.replay import read_rows
from safety.shell.programs import all_models
from safety.shell.state import Trace
from safety.shell.syntax import parse
from safety.verdict import Finding
from storage import mandates
from storage.errors import BadFileError
from storage.home import Home
from storage.mandates import Mandate
from tests.support.projects import make_working_project, write_files
from world.hosts import HOSTS

# Both are CPU time, which a busy machine does not add to.
SLOW_SECONDS, HUNG_SECONDS = 2, 20
FLOOD_SHARE, FLOOD_BYTES = 0.002, (5_000, 60_000, 240_000)
CASES = Path(__file__).parents[1] / "tests/safety/cases.txt"

SIGNS = [
    *"\n\t\r\0 '\"`\\(){}[]<>|&;$#!*?~=%@-/.,:\xa0é²٣💥\ud800\ue000\ue003\ufeff",
    *shlex.split(
        "$( ${ $(( )) [[ ]] << <<- <<< <( >> >& 2>&1 && || ;; |& -- .. a=( {1..3} {a,b} $@ $1 ${x[0]}"
    ),
    *shlex.split("if then elif else fi for in do done while case esac function time coproc export EOF"),
    *("\\\n", "$'\\x00'", "$'\\ud800'", "<<EOF\n", "\nEOF\n", "\n{", "''", "9" * 5000, "a" * 300),
]
# Whatever stands for CMD runs, so each of these has to keep it flagged. QUOTED is the command as one word.
PREFIXES = ["\n\nCMD", "# it's a comment (\nCMD", "true && CMD", "sh -c QUOTED"]
WRAPPINGS = [
    *PREFIXES,
    *("CMD\n\n", "CMD\n# done; don't", "true; CMD", "(\nCMD\n)", "{\nCMD\n}", "eval QUOTED"),
    *("if true; then\nCMD\nfi", "if false; then :; else\nCMD\nfi", "while true; do\nCMD\nbreak; done"),
    *("for n in 1; do\nCMD\ndone", "case a in a)\nCMD\n;; esac", "step() {\nCMD\n}\nstep", "bash <<< QUOTED"),
    *(
        'echo "$(\nCMD\n)"',
        "out=$(\nCMD\n)",
        "{\nCMD\n} 2>&1 | tail -n 5",
        "cat <(\nCMD\n)",
        "nohup sh -c QUOTED &",
    ),
    *(
        "cat <<'NOTE'\nit's (text\nNOTE\nCMD",
        "echo 'é 💥' $((1 << 2))\nCMD",
        "[[ -n a ]] && CMD",
        ": \\\n a\nCMD",
    ),
]
WORDS = [
    '"WORD"',
    "'WORD'",
    "$(LINE)",
    '"$(LINE)"',
    "`LINE`",
    "<(LINE)",
    "${x:-WORD}",
    "${x%WORD}",
    "WORDWORD",
]
WORDS += ["{WORD,WORD}", "$x", '"$@"', "~/WORD", "$((WORD))", "x=WORD", "--WORD=WORD", "${x[WORD]}"]
LINES = [
    "LINE && LINE",
    "LINE || LINE",
    "LINE | LINE",
    "LINE; LINE",
    "LINE\nLINE",
    "(LINE)",
    "{ LINE; }",
    "! LINE",
]
LINES += ["x=WORD; LINE", "x=(WORD WORD); LINE", "LINE > WORD", "LINE < WORD", "LINE <<< WORD", "export WORD"]
LINES += [
    "if LINE; then LINE; fi",
    "for x in WORD WORD; do LINE; done",
    "f() { LINE; }; f WORD",
    "cd WORD; LINE",
]
LINES += [
    "case WORD in WORD) LINE;; esac",
    "[ -f WORD ] || LINE",
    "LINE <<EOF\nWORD\nLINE\nEOF\n",
    "sh -c 'LINE'",
]
ODD_VALUES: list[Any] = [None, True, 0, -1, 1.5, 10**400, float("nan"), float("inf"), "", "x", "\0", "\ud800"]
ODD_VALUES += ["~nobody", "/" + "a/" * 3000, [], [None], [[]], ["x", 1], {}, {"": {}}, [{"type": []}]]
TOOLS = "Bash exec shell process powershell apply_patch Read Write Edit tool_call mcp__db__query mcp__fs__move_file"
TOOLS += " mcp__box__run_code mcp__fs__delete"
KEYS = (
    "command cmd args env workdir path file_path content sql code language source destination input data id"
)
USAGE = {"input_tokens": 9, "output_tokens": 9, "input": 9, "output": 9, "prompt": 9, "candidates": 9}
RESULTS: list[Any] = [
    {
        "type": "result",
        "result": "done",
        "is_error": True,
        "errors": ["no"],
        "usage": USAGE,
        "total_cost_usd": 1,
    },
    {"type": "item.completed", "item": {"type": "agent_message", "text": "done"}},
    {"type": "turn.completed", "usage": USAGE},
    {"type": "turn.failed", "error": {"message": "no"}},
    {
        "response": "done",
        "error": {"message": "no"},
        "stats": {"models": {"m": {"tokens": USAGE}}, "tools": {}},
    },
    {
        "payloads": [{"text": "done"}],
        "meta": {"agentMeta": {"usage": USAGE, "costUsd": 1}, "toolSummary": {}},
    },
    {"summary": "done", "cost_usd": 1, **USAGE},
]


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


class Inputs:
    """Makes the inputs of one case."""

    def __init__(self, random: Random, samples: "Samples") -> None:
        self.random, self.samples, self.pick = random, samples, random.choice

    def chance(self, share: float) -> bool:
        return self.random.random() < share

    def sample_command(self) -> str:
        return self.pick(self.pick(self.samples.commands))

    def token(self) -> str:
        return self.pick(SIGNS if self.chance(0.5) else self.samples.words)

    def _filled(self, template: str, depth: int) -> str:
        first, *rest = template.replace("WORD", "\1w").replace("LINE", "\1l").split("\1")
        return first + "".join((self.word if p[0] == "w" else self.line)(depth - 1) + p[1:] for p in rest)

    def word(self, depth: int) -> str:
        if depth > 0 and self.chance(0.25):
            return self._filled(self.pick(WORDS), depth)
        return shlex.quote(self.token()) if self.chance(0.3) else self.pick(self.samples.words)

    def line(self, depth: int = 3) -> str:
        if depth > 0 and self.chance(0.5):
            return self._filled(self.pick(LINES), depth)
        if self.chance(0.3):
            return self.sample_command()
        start = (
            self.sample_command().split(" ")[:3] if self.chance(0.5) else [self.pick(self.samples.programs)]
        )
        return " ".join([*start, *(self.word(depth) for _ in range(self.random.randrange(5)))])

    def damaged(self, text: str) -> str:
        for _ in range(self.random.randint(1, 3)):
            start = self.random.randint(0, len(text))
            end = start + self.pick([0, 0, 1, 2, 8, len(text)])
            middle = self.pick(
                ["", self.token(), f" {self.token()} ", text[start:end] * 2, self.sample_command()]
            )
            text = text[:start] + middle + text[end:]
        return text

    def flooded(self, text: str) -> str:
        """A long run in the middle, of one piece or of noise, which shows up work that is not linear."""
        start, size = self.random.randint(0, len(text)), self.pick(FLOOD_BYTES)
        pieces = [self.token()[:40] or " " for _ in range(self.pick([1, 2, 3, 6, 30]))]
        pieces = [text[start : start + self.random.randint(1, 30)] or " "] if self.chance(0.3) else pieces
        run = "".join(self.random.choices(pieces, k=size) if self.chance(0.4) else pieces * size)
        return text[:start] + run[:size] + text[start:]

    def command(self) -> str:
        text = self.line() if self.chance(0.5) else self.sample_command()
        text = self.damaged(text) if self.chance(0.6) else text
        return self.flooded(text) if self.chance(FLOOD_SHARE) else text

    def wrapped(self, command: str, wrappings: Sequence[str]) -> str:
        before, found, after = (template := self.pick(wrappings)).partition("CMD")
        return before + command + after if found else template.replace("QUOTED", shlex.quote(command))

    def misshapen(self, value: Any) -> Any:
        """With one value somewhere inside it replaced or dropped."""
        if not (value and isinstance(value, dict | list)) or self.chance(0.1):
            return (
                self.damaged(value) if isinstance(value, str) and self.chance(0.5) else self.pick(ODD_VALUES)
            )
        copy = value.copy()
        key = self.pick(list(value)) if isinstance(value, dict) else self.random.randrange(len(value))
        if self.chance(0.15):
            del copy[key]
        else:
            copy[key] = self.misshapen(value[key])
        return copy

    def as_json(self, document: Any) -> str:
        for _ in range(self.random.randrange(3)):
            document = self.misshapen(document)
        text = json.dumps(document)
        text = self.damaged(text) if self.chance(0.1) else text
        return self.flooded(text) if self.chance(FLOOD_SHARE) else text

    def tool_call(self) -> tuple[str, dict[str, Any]]:
        if self.chance(0.4):
            return "Bash", {"command": self.command()}
        values = [self.command(), self.word(0), self.sample_command().split(" "), {"command": self.token()}]
        keys = self.random.sample(KEYS.split(), 4)
        return self.pick(TOOLS.split()), {key: self.pick(values) for key in keys}

    def payload(self, host: str, cwd: str) -> str:
        if self.samples.documents and self.chance(0.3):
            return self.as_json(self.pick(self.samples.documents))
        tool, arguments = self.tool_call()
        event = self.pick([dialects.TOOL_EVENTS.get(host, "PreToolUse")] * 6 + ["PostToolUse", "BeforeAgent"])
        document: dict[str, Any] = {"hook_event_name": event, "cwd": cwd, "prompt": self.token()}
        if host == "openclaw":
            document |= {"event": {"toolName": tool, "params": arguments}, "ctx": {"sessionId": "s"}}
        else:
            document |= {"tool_name": tool, "tool_input": arguments, "session_id": "s"}
        return self.as_json(document)

    def transcript_line(self, cwd: str) -> str:
        tool, arguments = self.tool_call()
        call = {"id": self.token(), "name": tool}
        lines = [
            {"command": self.command(), "cwd": cwd, "learn": False},
            {"prompt": self.token()},
            {
                "type": "assistant",
                "cwd": cwd,
                "message": {"content": [call | {"type": "tool_use", "input": arguments}]},
            },
            {"type": "gemini", "toolCalls": [call | {"args": arguments}]},
            {"type": "session_meta", "payload": {"cwd": cwd}},
            {
                "type": "response_item",
                "payload": call | {"type": "function_call", "arguments": json.dumps(arguments)},
            },
            {
                "type": "response_item",
                "payload": call | {"type": "custom_tool_call", "input": self.command()},
            },
        ]
        return self.as_json(self.pick(lines))

    def host_output(self) -> str:
        documents = self.pick([RESULTS, self.samples.documents or RESULTS])
        lines = [self.as_json(self.pick(documents)) if self.chance(0.8) else self.token() for _ in range(3)]
        text = "\n".join(lines)
        return _decoded(self.flooded(text) if self.chance(FLOOD_SHARE) else text)


def _encoded(text: str) -> bytes:
    """Half of a surrogate pair becomes bytes that are not UTF-8."""
    return text.encode(errors="surrogatepass")


def _decoded(text: str) -> str:
    return _encoded(text).decode(errors="replace")


class Samples:
    def __init__(self, paths: Sequence[Path] = ()) -> None:
        lines = CASES.read_text(encoding="utf-8").splitlines()
        self.commands = [
            [line.replace("⏎", "\n") for line in lines if line and not line.startswith(("#", "=="))]
        ]
        self.words = sorted({word for command in self.commands[0] for word in command.split()})
        self.programs = sorted(all_models())
        self.documents: list[Any] = []
        for path in paths:
            if path.is_dir():
                self.documents += [json.loads(file.read_bytes()) for file in sorted(path.glob("*.json"))]
            else:
                self.commands.append([json.loads(row)["command"] for row in path.read_bytes().splitlines()])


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
        if self._verdict("Bash", {"command": command}, self.project).rule in (None, "guard.unreadable"):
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
        for _ in range(inputs.random.randint(1, 3)):
            command = inputs.wrapped(command, wrappings)
            require(self._verdict("Bash", {"command": command}, self.project).rule, "wrapping gave a pass")

    def payload(self, inputs: Inputs) -> None:
        host, session = inputs.pick(dialects.HOSTS), inputs.pick(["", "", "", "probe", "7", "7", "8"])
        header = "\0".join([host, "0" * 24, self.project, session, str(self.user), "", "user", ""])
        message = _encoded(header + inputs.payload(host, self.project))
        stdout, _, end = self._timed(message, lambda: self.hook.respond(message)).decode().split("\0")
        require(
            not end and _is_understood(host, json.loads(stdout)),
            f"an answer that {host} would not understand",
        )

    def transcript(self, inputs: Inputs) -> None:
        text = _encoded("\n".join(inputs.transcript_line(self.project) for _ in range(3)))
        self.rows.write_bytes(text)
        try:
            rows = self._timed(
                text, lambda: [*read_rows(str(self.rows), self.project, agent_environment(os.environ))]
            )
        except BadFileError:
            require(_decoded(text.decode(errors="surrogatepass")).encode() != text, "UTF-8 was refused")
            return
        for row in rows:
            require(isinstance(row.prompt, str) and not (row.call and row.problem), "a malformed row")
            if row.call:
                self._verdict(*row.call[:3])
                row.call.subject.encode()

    def result(self, inputs: Inputs) -> None:
        stdout = inputs.host_output()
        for host in HOSTS.values():
            report = self._timed(stdout, lambda host=host: host.read_report(stdout))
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
        case "claude" | "codex", {"hookSpecificOutput": {"permissionDecision": decision}}:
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


TURNS = ("shell", "wrapping", "payload", "shell", "wrapping", "payload", "transcript", "result")


def try_case(targets: Targets, samples: Samples, seed: int, case: int) -> Finished:
    target, fault, targets.longest_seconds = TURNS[case % len(TURNS)], "", 0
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
            target, seconds, fault, given = try_case(targets, samples, options.seed, case)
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
