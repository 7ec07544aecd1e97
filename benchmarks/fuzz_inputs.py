"""What the fuzzer feeds in: a grammar of shell, mutations of samples, and payloads in each dialect."""

import json
import shlex
from collections.abc import Sequence
from pathlib import Path
from random import Random
from typing import Any

from safety.effects.shell.registry import all_models
from safety.hosts import guarded_host

FLOOD_SHARE, FLOOD_BYTES = 0.002, (5_000, 60_000, 240_000)
CASES = Path(__file__).parents[1] / "tests/safety/cases"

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
    {"type": "stream_event", "event": {"message": {"id": "m", "usage": USAGE}}},
    {"type": "rate_limit_event", "rate_limit_info": {"unifiedWindows": {"five_hour": {"utilization": 1}}}},
    {"type": "result", "status": "error", "error": {"message": "no"}, "stats": USAGE},
    {"ok": False, "error": {"message": "429, retry in 5s"}},
    {
        "payloads": [{"text": "done"}],
        "meta": {"agentMeta": {"usage": USAGE, "costUsd": 1}, "toolSummary": {}},
    },
    {"summary": "done", "cost_usd": 1, **USAGE},
]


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
        event = self.pick([guarded_host(host).tool_event] * 6 + ["PostToolUse", "BeforeAgent"])
        document: dict[str, Any] = {"hook_event_name": event, "cwd": cwd, "prompt": self.token()}
        if host == "openclaw":
            document |= {"event": {"toolName": tool, "params": arguments}, "ctx": {"sessionId": "s"}}
        elif host == "copilot":
            document |= {"toolName": tool, "toolArgs": arguments, "sessionId": "s"}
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
            {
                "type": "response_item",
                "payload": {
                    "type": "custom_tool_call",
                    "name": "exec",
                    "input": f"tools.{tool}({json.dumps(arguments)})",
                },
            },
        ]
        return self.as_json(self.pick(lines))

    def host_output(self) -> str:
        documents = self.pick([RESULTS, self.samples.documents or RESULTS])
        lines = [self.as_json(self.pick(documents)) if self.chance(0.8) else self.token() for _ in range(3)]
        text = "\n".join(lines)
        return decoded_text(self.flooded(text) if self.chance(FLOOD_SHARE) else text)


def encoded_text(text: str) -> bytes:
    """Half of a surrogate pair becomes bytes that are not UTF-8."""
    return text.encode(errors="surrogatepass")


def decoded_text(text: str) -> str:
    return encoded_text(text).decode(errors="replace")


class Samples:
    def __init__(self, paths: Sequence[Path] = ()) -> None:
        lines = [
            line for file in sorted(CASES.glob("*.txt")) for line in file.read_text("utf-8").splitlines()
        ]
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
