"""Whatever a file holds, each line of its diff is shown whole, at its own number."""

import base64
import difflib
from random import Random

from hypothesis import given, settings
from hypothesis import strategies as st

from streamlit_app.diff.lines import LONGEST_SHOWN, coloured, lines_of
from world.workspaces.changes import FileChange

PARTS = [
    '"""',
    "x",
    " ",
    "\t",
    "/*",
    "<a b='",
    "@@ -1 +1 @@",
    "++ b",
    "-- a",
    "diff --git a b",
    "é",
    "\\",
    "$ ",
    "#",
]
FILES = st.lists(st.lists(st.sampled_from(PARTS), max_size=4).map("".join), max_size=14)


def shown(path, old, new, whole_file="", context=1):
    diff = "\n".join(difflib.unified_diff(old, new, "a", "b", n=context, lineterm=""))
    return coloured(path, lines_of(FileChange(path, path, "changed", diff=f"{diff}\n")), whole_file)


@settings(max_examples=80)
@given(FILES, FILES, st.sampled_from(["a.py", "a.c", "a.html", "a.md", "a.sh-session", "a.yaml", "a"]))
def test_colouring_changes_no_text_and_every_line_has_its_number(old, new, path):
    lines = [line for line in shown(path, old, new, "\n".join(new)) if line.sign != "@"]
    for line in lines:
        text = "".join(part for _, part in line.pieces)
        assert line.sign == "+" or old[line.old - 1] == text
        assert line.sign == "-" or new[line.new - 1] == text
    assert sum({"+": 1, "-": -1, " ": 0}[line.sign] for line in lines) == len(new) - len(old)


def test_what_could_hide_is_shown_and_what_is_cut_is_counted():
    lines = shown("a.py", [], ["a\r", "if x: \u202epass", "y" * (LONGEST_SHOWN + 5)])
    assert [line.text for line in lines[:2]] == ["a␍", "if x: ‹U+202E›pass"]
    assert [line.characters_left_out for line in lines] == [0, 0, 5]


def test_a_hunk_that_begins_in_a_string_is_coloured_as_in_its_file_with_the_change_marked():
    old = ['"""', "Words.", '"""', "return total + 1"]
    new = [*old[:3], "return total + 2"]
    pieces = shown("a.py", old, new, "\n".join(new))[-1].pieces
    assert ("k", "return") in pieces
    assert "".join(part for kind, part in pieces if "differs" in kind) == "2"


def test_a_key_is_masked_and_its_lines_keep_their_signs():
    body = [base64.b64encode(Random(line).randbytes(48)).decode() for line in range(3)]
    key = [f"-----{edge} RSA PRIVATE KEY-----" for edge in ("BEGIN", "END")]
    new = [key[0], body[0], body[2], key[1]]
    lines = shown("key.pem", [key[0], *body[:2], key[1]], new, "\n".join(new), context=3)
    assert [(line.sign, "".join(part for _, part in line.pieces)) for line in lines[-4:-1]] == [
        (sign, "[masked]") for sign in " -+"
    ]
