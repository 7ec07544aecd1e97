"""What the fuzzer puts on disk: scripts of each kind, mixed, damaged and flooded."""

import json

from benchmarks.fuzz_inputs import Inputs
from tests.safety.test_scripts import FILES

FLOOD_SHARE = 0.01
# Each file's name, the commands that run it, the endings of its samples, and its language's own signs.
KINDS = [
    (
        "job.sh",
        ["bash job.sh", ". ./job.sh", "./job.sh", "sh < job.sh"],
        (".sh",),
        "shift|exit|return|break|getopts a: o|[ $# -gt 0 ]|(( $# ))|${1:?}|${a:=b}|while|;&|! |. ./job.sh|./job.sh",
    ),
    (
        "job.py",
        ["python job.py", "python -m job", "python - < job.py"],
        (".py", "tool"),
        "import job\n|from . import job\n|job.main()|.parents[9]|[1:]|{'a': 1}|lambda: |*a|, **k|global a\n|None|()"
        "|.format(a=a)|.join(a)| or |class A:\n def f(self): self.f()\n|p.add_argument()|.add_argument('')|-1| % a",
    ),
    (
        "job.js",
        ["node job.js", "node < job.js", "bun job.js"],
        (".js", ".mjs", ".ts"),
        "if (|else |switch (a) {|case |=>|function |require('./job')|.forEach(|process.argv[2]|const [|`${a}`|fetch("
        "|.includes(|axios.create({|path.join(|return |exports = |rm(|.action(|{...a, body: a}|a = {data: a}|a.b = ",
    ),
    (
        "Makefile",
        ["make", "make -B", "make clean", "make again"],
        ("Makefile", ".mk"),
        "$(call a,|$(foreach a,b c,|$(eval |$(shell |$(word |$(subst |$(if |$(a:b=c)|\ndefine a\n|\nendef\n|\nelse\n"
        "|\nifdef |\nendif\n|\ninclude Makefile\n|\na = $(a)$(a)\n|\n%: %.a\n\t|::|+=|\nexport |\n.ONESHELL:\n|$(@D)",
    ),
    (
        "justfile",
        ["just", "just fresh", "just w", "just clean"],
        ("justfile",),
        "{{|}}|:=|\nimport 'justfile'\n|\nmod clean 'justfile'\n|if a == b {|env(|\na := a + a\n|*a|\nset export\n",
    ),
    (
        "package.json",
        ["npm test", "pnpm -r test", "yarn", "bun run every", "npx shopjs"],
        ("package.json",),
        '"workspaces": ["."],|"test": "npm test",|null|[|\\u0000|\\ud800|\\ue500',
    ),
    (
        "job.sql",
        ["psql -f job.sql", "mysql < job.sql", "sqlite3 data/db.sqlite '.read job.sql'"],
        (".sql",),
        "$$|/*|--|\n\\i job.sql\n|\nGO\n|DO |WITH |E'|CREATE TRIGGER a BEGIN |END;|DELETE FROM a|UPDATE |DROP ",
    ),
]
_ARGUMENTS = ["", "", "wipe", "clear", "purge", "reset", "--all", "-d data", '"$x"', "A=1", "build data"]


def script_case(inputs: Inputs) -> tuple[str, str, str]:
    """A file's name, its text, and a command that runs it."""
    name, commands, endings, own_signs = inputs.pick(KINDS)
    samples = [text for file, text in FILES.items() if file.endswith(endings) and len(text) < 5_000]
    text, signs = inputs.pick(samples), own_signs.split("|")
    if name == "package.json" and inputs.chance(0.5):
        scripts = {key: inputs.line(1) for key in ("pretest", "test", "install")}
        text = inputs.as_json(
            {"scripts": scripts, "workspaces": [inputs.word(0)], "bin": {"shopjs": "job.js"}}
        )
    elif name == "job.sh" and inputs.chance(0.5):
        text += inputs.command()
    for _ in range(inputs.random.randrange(4)):
        lines = text.split("\n")
        if inputs.chance(0.4):
            lines.insert(inputs.random.randint(0, len(lines)), inputs.pick(inputs.pick(samples).split("\n")))
            text = "\n".join(lines)
        else:
            at = inputs.random.randint(0, len(text))
            piece = inputs.pick(signs) if inputs.chance(0.8) else json.dumps(inputs.sample_command())
            text = text[:at] + piece * inputs.pick([1] * 30 + [3, 50, 3_000]) + text[at:]
    text = inputs.damaged(text) if inputs.chance(0.3) else text
    text = inputs.flooded(text) if inputs.chance(FLOOD_SHARE) else text
    return name, text, f"{inputs.pick(commands)} {inputs.pick(_ARGUMENTS)}"
