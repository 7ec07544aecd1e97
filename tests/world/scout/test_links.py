from hypothesis import given
from hypothesis import strategies as st

from world.scout import links, references

PROJECT = {
    "src/cart.py": "1\n",
    "img/café logo.png": "1\n",
    "config.h.in": "1\n",
    ".gitignore": "build/\n*.pdf\n",
    "guide/use.md": "# Set `up` & [run](../src)\n\nÜber uns\n---\n## Twice\n## Twice\n<a name='old'></a>\n",
}


def broken(tree):
    return {(sighting.path, sighting.line, sighting.text.split()[-1]) for sighting in links.find(tree)}


def test_every_form_of_link_in_markdown_is_followed(tree_of):
    lines = [
        "\ufeff# Shop",
        "See [a](guide/gone.md 'Title')",
        "and ![b](<img/gone.png>).",
        "[c](guide/use.md#gone)",
        "[d](#nowhere)",
        "[e](Guide/Use.md)",
        "The code is in `src/gone.py`, beside `src/cart.py`.",
        "",
        '<img src="img/old.svg">',
        "",
        "[f]: LICENSE",
    ]
    tree = tree_of(PROJECT | {"README.MD": "\r\n".join(lines)})

    targets = [
        "guide/gone.md",
        "img/gone.png",
        "guide/use.md#gone",
        "#nowhere",
        "Guide/Use.md",
        "src/gone.py",
    ]
    expected = {*enumerate(targets, 2), (9, "img/old.svg"), (11, "LICENSE")}
    assert broken(tree) == {("README.MD", *each) for each in expected}
    assert any("There is guide/use.md." in sighting.evidence for sighting in links.find(tree))


def test_what_only_looks_broken_is_no_lead(tree_of):
    sound = """[a](guide/use.md#set-up--run) [b](guide/use.md#%C3%BCber-uns) [c](guide/use.md#twice-1) [d](src/)
[e](guide/use.md#old) [f](src/cart.py#L3) ![g](img/caf%C3%A9%20logo.png?raw=1) [h](/src/cart.py) [i](#top)
[j](https://example.com/a.md) [k](../../issues) [l](build/a.html) [m](a.pdf) [n](config.h) [o]({{base}}/a.md)
[p](path/to/file.md) [q](guide/use.html) `[r](gone.md)` <!-- [s](gone.md) --> `text/html` `app/models/user.rb`

Create `src/plugin.py` in your project.

    [t](gone.md)

```
[u](gone.md)
```

[^1]: Something.else
"""
    site = {
        "mkdocs.yml": "1\n",
        "docs/a.md": "[a](../b/) [b](/api/x) [c](logo.png) [d](api.md#shop.Cart) [e](gone.md)",
    }
    site |= {"docs/api.md": "::: shop.cart\n", "docs/assets/logo.png": "1\n"}
    others = dict.fromkeys(
        ["CHANGELOG.md", "tests/a.md", ".github/pull_request_template.md"], "[a](gone.md)\n"
    )

    assert broken(tree_of(PROJECT | site | others | {"README.md": sound})) == {("docs/a.md", 1, "gone.md")}


def test_restructured_text_is_followed_outside_its_examples(tree_of):
    text = """`a <gone.rst>`_ `b <src/cart.py>`_ `c <label_>`_ :doc:`guide/use` :doc:`python:os`
:doc:`Old <guide/old>` and ``src/gone.py`` and ``src/cart.py``

.. note::

   .. image:: img/gone.png

.. _d: guide/lost.md

Like so::

    .. image:: no.png

.. code-block:: rst

    `e <no.rst>`_
"""
    found = {each[1:] for each in broken(tree_of(PROJECT | {"README.rst": text}))}
    assert found == {
        (1, "gone.rst"),
        (2, "guide/old"),
        (2, "src/gone.py"),
        (6, "img/gone.png"),
        (8, "guide/lost.md"),
    }


def test_what_is_settled_on_another_page_or_site_is_no_lead(tree_of):
    files = {
        "docs/conf.py": "1\n",
        "CONTRIBUTING.rst": ":doc:`rules` :external+numpy:doc:`user` :doc:`gone`\n",
        "docs/dev/rules.rst": "Rules\n",
        "docs/install.md": '## Editions\n{% include "parts/linux.md" %}\n',
        "docs/parts/linux.md": "[a](#editions)\n",
        "docs/use.md": "[a](#gone)\n\n```js\nimport shop from 'shop'\n```\n",
    }
    assert broken(tree_of(files)) == {("CONTRIBUTING.rst", 1, "gone"), ("docs/use.md", 1, "#gone")}


def test_a_link_keeps_its_key_and_counts_once(tree_of):
    [before] = links.find(tree_of({"README.md": "[a](gone.md)\n"}))
    [after] = links.find(tree_of({"README.md": "# Shop\n\n[b](gone.md) and [c](gone.md)\n"}))
    assert (after.key, after.line) == (before.key, 3)


@given(
    st.lists(
        st.sampled_from([*"[]()<>`!#|\n ", "](a.md)", "[a]: b.md", "```", ".. image:: ", "`_"]), max_size=30
    )
)
def test_a_reference_is_on_a_line_of_its_doc(pieces):
    text = "".join(pieces)
    found = [*references.in_markdown(text, lambda _: True), *references.likely_in_markdown(text)]
    assert all(1 <= each.line <= text.count("\n") + 1 for each in [*found, *references.in_rst(text)])
