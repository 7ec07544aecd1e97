"""Every view of a piece of work leads with the same claims."""

from cli.render_review import show_item
from mind.evidence.claims import claims
from mind.reports.review import show_view, with_survivors
from mind.session.sequence import hold_session
from tests.support.views import brief_of
from world.workspaces.changes import FileChange


def test_a_survivor_stands_below_its_own_line_in_its_own_file():
    diff = "--- a/a.py\n+++ b/a.py\n@@ -1 +1 @@\n-x\n+y\n@@ -9,2 +9,3 @@\n nine\n-old\n+ten\n+eleven\n"
    survivors = [{"path": path, "line": 10, "was": "<", "became": path} for path in ("a.py", "b.py")]
    shown = with_survivors(FileChange("a.py", "a.py", "changed", diff=diff), {"survivors": survivors})
    assert shown == diff.replace("+ten\n", "+ten\n! ^ survives as a.py (was <)\n")


def test_the_review_and_the_brief_give_each_claim(calculator, capsys):
    line = "printf 'def sign(a):\\n    return a > 0\\n' >> calc.py"
    life = calculator(line, work__repairs=0, work__checks={"lint": "! grep -q oops calc.py"})
    hold_session(life)
    show_item(item := show_view(life, 1))
    shown, found = capsys.readouterr().out, claims(item.established)
    assert [claim.text.partition(":")[0] for claim in found] == ["Check", "Mutants", "Not established"]
    assert all(claim.text in shown and claim.text in brief_of(life).text for claim in found)
    assert "+    return a > 0\n! ^ survives as" in shown and "survives" not in item.diff
    assert "\nlint: ! grep -q oops calc.py\n" in next(step.prompt for step in item.steps if step.role)
