import pytest
from hypothesis import given
from hypothesis import strategies as st

from world.scout import todos
from world.scout.comments import comments_in

# Each has one note that says "real", and may have look-alikes.
SOURCES = {
    "a.py": 'x = "# TODO: no"\n"""\n# TODO: no\n"""\nTODO = 1  # TODO: real\n',
    "b.py": "\ufeff# todo: real\r\nx = 1\r\n",
    "c.py": "# TODO comments are found here.\n# Finds a TODO: that is all.\n# See `TODO: x`.\n# Slow. FIXME real\n",
    "d.py": "# todo list of the user\n# TODO.md has more\n# TODO_LIMIT is 3\nx = 1  # noqa  # TODO(ann) real\n",
    "a.js": "a = /[/*\"]/; b = `\n// TODO: no ${`x`}`; c = 'http://x TODO: no';\n/**\n * @todo real\n */\n",
    "a.tsx": "const a = <p>Don't</p>;\n{/* FIXME: real */}\nconst b = x / y;\n",
    "a.c": 'char q = \'"\'; char *s = "/* TODO: no */";\n#define A 1 /* TODO real */\n',
    "a.cpp": 'auto s = R"x(\n// TODO: no\n)x"; int n = 1\'000; // TODO: real\n',
    "a.go": "var s = `\n// TODO: no\n`\nvar c = context.TODO() // TODO: real\n",
    "a.rs": 'fn a<\'a>() { r#"" // TODO: no"#; todo!() } // TODO: real\n/// ```\n/// // TODO: no\n/// ```\n',
    "A.java": 'String s = """\n// TODO: no\n"""; // FIXME real\n',
    "a.rb": "s = <<~X\n  # TODO: no\nX\n# TODO: real\n",
    "a.lua": 's = "-- TODO: no"\n-- TODO: real\n',
    "a.php": "<?php\n$s = '// TODO: no';\n/** TODO: real */\n",
    "a.html": "<p>TODO: no</p>\n<script>\n// TODO: real\n</script>\n",
    "a.yml": "a: 'x # TODO: no'\n# TODO: real\n",
    "Makefile": "# TODO: real\nall:\n",
    "Dockerfile": "# TODO: real\nFROM scratch\n",
    "bin/run": "#!/usr/bin/env bash\necho '# TODO: no'\n# TODO: real\n",
}


def test_notes_are_found_in_comments_and_nowhere_else(tree_of):
    found = todos.find(
        tree_of(SOURCES | {"README.md": "```py\n# TODO: no\n```\n", "notes.txt": "TODO: no\n"})
    )

    assert sorted(sighting.path for sighting in found) == sorted(SOURCES)
    for sighting in found:
        assert sighting.text.endswith("real"), sighting
        assert "real" in SOURCES[sighting.path].split("\n")[sighting.line - 1]


def test_a_note_takes_in_the_rest_of_its_paragraph(tree_of):
    source = "/* TODO: round\n * the total.\n * FIXME: tax\n *\n * Other words. */\n// TODO: a note\nx(); // Of x.\n"
    found = todos.find(tree_of({"a.c": source}))

    assert [sighting.text for sighting in found] == ["TODO: round the total.", "FIXME: tax", "TODO: a note"]
    assert found[1].strength > found[0].strength


def test_keys_are_unique_and_outlive_edits_which_raise_the_strength(tree_of):
    source = "# TODO: round it\nx = 1\n# TODO: round it\n"
    before = todos.find(tree_of({"a.py": source}))
    after = todos.find(tree_of({"a.py": f"# FIXME: new\nimport os\n{source}"}))[1:]

    assert [each.key for each in before] == [each.key for each in after] and before[0].key != before[1].key
    assert after[0].line == 3 and after[0].strength > before[0].strength


@pytest.mark.parametrize("name", ["a.py", "a.js", "a.c", "a.rs", "a.go", "a.cs", "a.rb"])
@given(
    pieces=st.lists(st.sampled_from([*"\"'`\\/*#\n {}$[]r(", "//", "/*", "*/", '"""', "TODO"]), max_size=30)
)
def test_comments_are_pieces_of_the_text_in_order(name, pieces):
    text, end = "".join(pieces), 0
    for start, comment in comments_in(name, text, len(text)):
        assert start >= end and f"{text}\n".startswith(comment, start)
        end = start + len(comment)
