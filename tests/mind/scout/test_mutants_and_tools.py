"""Leads from surviving mutants, and from the ecosystems' own tools."""

import sys

from mind.reports.agenda import agenda_view
from mind.reports.leads import leads_view
from mind.reports.review import show_view
from mind.scout import deciding, untested
from mind.scout.surveying import survey
from mind.session.sequence import hold_session
from mind.work import review
from tests.support.leads import leads_of, surveyed
from tests.support.projects import commit_files, git, make_repository
from world.scout import tools
from world.scout.tree import Tree

CART = """def share(total, people):
    if people is None:
        raise ValueError("nobody")
    return total


def is_free(price):
    return not price
"""
TESTS = """import unittest, cart
class Test(unittest.TestCase):
    def test_it(self):
        self.assertEqual((cart.share(4, 1), cart.is_free(0)), (4, True))
"""
CHECK = f"{sys.executable} -S -m unittest"


def adding(test):
    return f"printf '    def test_more(self):\\n        {test}\\n' >> test_cart.py"


def test_a_survivor_is_a_lead_and_only_killing_it_proves_the_work(scouting, project, monkeypatch):
    files = {"cart.py": CART, "test_cart.py": TESTS}
    options = {"work__check": CHECK, "work__repairs": 0}
    life = scouting(adding("self.assertFalse(cart.is_free(1))"), files, "add-missing-test", **options)
    [lead] = surveyed(life)
    assert (lead.kind, lead.place) == ("untested", "cart.py:2")
    assert "-    if people is None:\n+    if False:" in lead.evidence
    assert git(project, "status", "--short") == "" and len(git(project, "worktree", "list").splitlines()) == 1

    commit_files(project, {"cart.py": f"import os\n{CART}"})
    assert hold_session(life).lead == lead.id and leads_of(life)[0].line == 3
    missed = show_view(life, 1)
    assert missed.proof == "not-shown" and missed.findings[0].endswith("The mutant still survives.")
    review.reject(life, 1, "")
    deciding.approve(life, lead.id)

    kills = adding("self.assertRaises(ValueError, cart.share, 4, None)")
    hold_session(life := scouting(kills, {}, "add-missing-test", **options))
    killed = show_view(life, 2)
    assert killed.proof == "shown" and killed.findings[0].endswith("The mutant is killed.")
    review.accept(life, 2)
    monkeypatch.setattr(untested, "ENOUGH", 0)
    assert surveyed(life) == []


def test_a_search_stops_in_time_and_a_lead_that_the_human_killed_leaves_the_agenda(
    scouting, tmp_path, monkeypatch
):
    top = make_repository(tmp_path / "top", {"shop/cart.py": CART, "shop/test_cart.py": TESTS})
    life = scouting("true", {}, work__check=CHECK, work__projects=[str(top / "shop")])
    with monkeypatch.context() as hurried:
        hurried.setattr(untested, "MOST_SECONDS", 0)
        assert surveyed(life) == []
    [lead] = surveyed(life)
    assert lead.place == "cart.py:2"
    deciding.put_on_agenda(life, lead.id)
    commit_files(
        top, {"shop/test_cart.py": f"{TESTS}        self.assertRaises(ValueError, cart.share, 4, None)\n"}
    )
    assert hold_session(life).cause == "no-thought"
    assert (leads_of(life), agenda_view(life)) == ([], [])


VULTURE = """#!/bin/sh
cat "$INTRUSIVE_HOME/config.toml" 2>/dev/null && exit 9
test -e broken && echo It crashed && exit 1
grep -n '^def _' cart.py | sed -E "s/([0-9]+):def (\\w+).*/cart.py:\\1: unused function '\\2' (60% confidence)/"
"""
NPM = "#!/bin/sh\necho /x/node_modules/ms:ms@2.0.0:ms@2.0.0:ms@2.1.3:x; exit 1\n"


def test_a_tool_that_the_set_up_installs_gives_leads_and_registries_wait_to_be_asked(scouting, project):
    files = {
        "cart.py": "def _old(): pass\n",
        "package.json": '{"dependencies": {"ms": "2.0.0"}}\n',
        "bin/vulture": VULTURE.replace("$INTRUSIVE_HOME", str(scouting("true", {}).home.root)),
        "bin/npm": NPM,
    }
    setup = "mkdir -p .venv && cp -R bin .venv/ && chmod +x .venv/bin/*"
    life = scouting("echo 'x = 1' > cart.py", files, "remove-dead-code", work__setup=setup)
    assert [(lead.kind, lead.place) for lead in surveyed(life)] == [("dead-code", "cart.py:1")]
    hold_session(life)
    assert show_view(life, 1).findings[0].endswith("The dead code is gone.")
    review.reject(life, 1, "")
    deciding.approve(life, 1)

    life = scouting("true", {"broken": ""}, work__setup=setup, work__find_outdated=True)
    assert {lead.kind: lead.state for lead in surveyed(life)} == {
        "dead-code": "unconfirmed",
        "outdated": "open",
    }
    assert "It crashed" in leads_view(life)[0].problems[0]
    survey(life, str(project), "glance")
    assert len(leads_of(life)) == 2


FILES = {
    "src/a.py": "def _old(): pass\ndef named(): pass\n",
    "src/lib.js": "export const a = 1\nexport function bee() {}\n",
    "src/orphan.js": "export const c = 1\n",
    "test/copy.js": "const c = 1\n",
    "main.go": "package main\n// old is old.\nfunc old() {}\n",
    "README.md": "Call `named`.\n",
    "package.json": '{\n"dependencies": {"@a/ms": "2.0.0"}\n}\n',
    "requirements.txt": "# pip installs these\nTyping_Extensions==4.0.0\n",
    "go.mod": "module m\n\nrequire example.com/a v1.0.0\n",
    "Cargo.toml": '[dependencies]\nitoa = "0.4"\n',
}
# As each tool prints them, with lines that must be passed over.
PRINTED = {
    "vulture": (
        "src/a.py:1: unused function '_old' (60% confidence)\nsrc/a.py:2: unused function 'named' (60% confidence)\n"
        "src/a.py:2: unused method 'do_GET' (60% confidence)",
        ["src/a.py:1: unused function '_old'"],
    ),
    "knip": (
        "::error file=src/orphan.js,line=1,endLine=1,col=1,endColumn=1,title=✂️ Knip / Unused files::src/orphan.js\n"
        "::error file=src/lib.js,line=2,endLine=2,col=17,title=✂️ Knip / Unused exports::bee in src/lib.js",
        ["src/orphan.js:1: Unused files: src/orphan.js", "src/lib.js:2: Unused exports: bee"],
    ),
    "staticcheck": ("main.go:3:6: func old is unused (U1000)", ["main.go:3: func old is unused"]),
    "jscpd": (
        "/b/src/lib.js:2:19: warning: Found 15 lines (2-17) duplicated on file /b/src/orphan.js (1-16)\n"
        "src/lib.js:1:1: warning: Found 15 lines (1-16) duplicated on file test/copy.js (1-16)",
        ["src/lib.js:2: 15 lines (2-17) duplicated on file src/orphan.js (1-16)"],
    ),
    "npm": (
        "/b/node_modules/@a/ms:@a/ms@2.0.0:@a/ms@2.0.0:@a/ms@2.1.3:b",
        ["package.json:2: @a/ms is at 2.0.0, and 2.1.3 is out"],
    ),
    "pip": (
        "Package Version Latest Type\npip 23.2.1 26.0 wheel\ntyping-extensions 4.0.0   4.15.0 wheel",
        ["requirements.txt:2: typing-extensions is at 4.0.0, and 4.15.0 is out"],
    ),
    "go": ("example.com/a v1.0.0 v1.2.0", ["go.mod:3: example.com/a is at 1.0.0, and 1.2.0 is out"]),
    "cargo": (
        "   Unchanged itoa v0.4.8 (available: v1.0.15)\n    Updating deep v1.0.0 -> v1.0.1",
        ["Cargo.toml:2: itoa is at 0.4.8, and 1.0.15 is out"],
    ),
}


def test_each_tools_output_is_read(tmp_path):
    tree = Tree(str(make_repository(tmp_path / "all", FILES)), "HEAD")
    assert PRINTED.keys() == tools.table().keys()
    for name, (printed, expected) in PRINTED.items():
        assert [f"{s.path}:{s.line}: {s.text}" for s in tools.read(name, tree, printed, "/b")] == expected
