"""What these tests pin is promised for every later release. Add to it if need be, and change nothing."""

import inspect
import re
from pathlib import Path

import safety
from safety import Guard, Verdict

FIELDS = ("verdict", "enforced", "signal", "rule", "reason", "safer", "novel", "incongruous", "warnings")
MANUAL = (Path(__file__).parents[2] / "docs/amygdala.md").read_text().partition("## The library")[2]


def signature_of(function):
    parameters = [p.replace(annotation=p.empty) for p in inspect.signature(function).parameters.values()]
    return str(inspect.Signature([p for p in parameters if p.name != "self"])).replace("'", '"')


def test_the_names_and_signatures_are_those_in_the_manual():
    methods = [name + signature_of(method) for name, method in vars(Guard).items() if name[0] != "_"]
    calls = [f"Guard{signature_of(Guard)}", *methods]
    assert safety.__all__ == ["Guard", "Verdict"]
    assert calls == [
        "Guard(home=None)",
        'check_command(command, cwd=".")',
        'check_tool(tool, arguments, cwd=".")',
    ]
    assert re.findall(r"(?m)^\| `(\w+\(.*?\))`", MANUAL) == calls


def test_the_fields_are_those_in_the_manual():
    first_cells = re.findall(r"(?m)^\| (`[\w`, ]+`) \|", MANUAL)
    assert Verdict._fields == FIELDS == tuple(re.findall(r"\w+", " ".join(first_cells)))


def test_the_values_and_that_nothing_is_recorded(home, project):
    passed = Guard().check_command("ls", cwd=project)
    asked = Guard(Path(home.root)).check_tool("Read", {"file_path": ".env"}, cwd=str(project))
    assert [getattr(passed, name) for name in FIELDS] == ["pass", False, None, None, "", "", None, None, ()]
    assert (asked.verdict, asked.enforced, asked.signal, asked.rule) == ("ask", False, "aegis", "secret.read")
    assert not Path(home.root).exists()
