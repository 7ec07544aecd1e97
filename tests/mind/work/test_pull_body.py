import pytest
from hypothesis import given
from hypothesis import strategies as st

from mind.work.pull_body import ACCOUNT, CI, EVIDENCE, template_in, with_parts
from tests.support.projects import make_repository
from world.github.pulls import BODY_CHARACTERS

PIECES = [
    "\n",
    "\r\n",
    "```",
    "\\1",
    "Fixes #12",
    "<!-- intrusive:/ci -->",
    "<!-- intrusive:ci -->",
    "<!--",
    "å",
]
texts = st.lists(st.sampled_from(PIECES)).map("".join)


@given(texts, texts, texts)
def test_only_our_parts_change_whatever_they_held(first, second, third):
    def written(*versions):
        body = f"Before\n{with_parts('', {CI: '', EVIDENCE: ''})}\nAfter"
        for text in versions:
            body = with_parts(body, {CI: text, EVIDENCE: text})
        return body

    assert written(first, second, third) == written(third)
    assert written(third).startswith("Before\n") and written(third).endswith("\nAfter")


def test_what_follows_a_lost_end_marker_is_kept():
    body = with_parts("", {CI: "old"}).replace("<!-- intrusive:/ci -->", "Theirs")
    body = with_parts(with_parts(body, {CI: "new"}), {CI: "newer"})
    assert "Theirs" in body and body.count("new") == 1


def test_only_our_parts_are_cut_and_the_cut_is_named():
    theirs = "t" * 30_000
    body = with_parts(theirs, {ACCOUNT: "short", EVIDENCE: "```text\n" + "@all\n" * 20_000 + "```"})
    assert len(body) <= BODY_CHARACTERS and body.startswith(theirs) and "short" in body and "left out" in body


def test_the_evidence_in_a_body_without_markers_is_replaced():
    old = "### Evidence\n\n```text\nCheck: passed\n```\n\nMade by an agent, with Intrusive Thoughts. It sends it back."
    body = with_parts(f"Fixes #12\n{old}\nAfter", {EVIDENCE: "Check: failed"})
    assert "passed" not in body and body.startswith("Fixes #12\n") and body.endswith("\nAfter")


@pytest.mark.parametrize(
    ("paths", "found"),
    [
        (["docs/pull_request_template.md", ".github/Pull_Request_Template.txt"], 1),
        (["PULL_REQUEST_TEMPLATE/only.md"], 0),
        ([".github/PULL_REQUEST_TEMPLATE/bug.md", ".github/PULL_REQUEST_TEMPLATE/feature.md"], None),
        (["vendor/pull_request_template.md"], None),
    ],
)
def test_the_template_is_where_github_looks(tmp_path, paths, found):
    project = make_repository(tmp_path / "shop", {path: path for path in paths})
    assert template_in(str(project), "HEAD") == ("" if found is None else paths[found])
