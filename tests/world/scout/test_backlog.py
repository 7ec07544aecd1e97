from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mind.scout.sources import in_backlog
from storage.errors import BadFileError
from storage.files import MAX_FILE_BYTES
from tests.support.projects import make_repository
from world.scout import backlog


def texts(text):
    return [sighting.text for sighting in backlog.find(text, "TODO.md")]


def test_with_checkboxes_only_the_unticked_are_open():
    text = """- A remark
  - [ ] Under a remark
- [ ] Round
  the total
  - [ ] A step
- [X] Ticked
  - [ ] Left over
- [ ] ~~Dropped~~

```
- [ ] An example
```
<!-- - [ ] Hidden -->
"""
    assert texts(text) == ["Under a remark", "Round the total", "Left over"]
    assert backlog.find(text, "TODO.md")[1].evidence.endswith("the total\n  - [ ] A step")


def test_without_checkboxes_every_item_is_open_unless_it_is_done():
    text = """---
tags:
- plans
---
# Plans
1. [Tax](tax.md)
   - A detail
2. ~~Struck~~
## ✅ DONE (2026)
* Old
### March
* Older
## Fixed-width output
+ Pad it
"""
    assert texts(text) == ["[Tax](tax.md)", "Pad it"]


@pytest.mark.parametrize("start", ["", "# Plans\n\n", "Plans:\n"])
@pytest.mark.parametrize("indent", ["", "\t", "      "])
@pytest.mark.parametrize(
    "bullet", ["", "-", "• ", "◦\t", "– ", "2) ", "a) ", "\u200b- ", "\x1b[1m- ", "## ", "> "]
)
def test_a_list_is_read_as_people_type_it(start, indent, bullet):
    rows = ["[ ] Tax", "[x] Old", "[/] Begun", "[-] Dropped", "[] Bare", "[ X ] Paid", "[?] Maybe", "[!] Now"]
    text = start + "".join(f"{indent}{bullet}{row}\n" for row in rows)
    assert texts(text) == ["Tax", "Begun", "Bare", "Maybe", "Now"]
    assert backlog.find(text, "TODO.md")[1].line == start.count("\n") + 3


def test_other_bullets_nest_and_a_rule_is_no_item():
    [tax, vouchers] = backlog.find("• Tax\n\t◦ A detail\n\n* * *\n\n•Vouchers,\n  by post\n", "TODO.md")
    assert (tax.evidence, vouchers.text) == ("• Tax\n\t◦ A detail", "Vouchers, by post")


@pytest.mark.parametrize(
    ("encoding", "blanks", "cause"),
    [("utf-16", 1, "not UTF-8"), ("latin-1", 1, "not UTF-8"), ("utf-8", MAX_FILE_BYTES, "larger than")],
)
def test_a_committed_backlog_that_cannot_be_read_is_refused(tmp_path, encoding, blanks, cause):
    (tmp_path / "TODO.md").write_text("- [ ] Größe" + "\n" * blanks, encoding)
    project = SimpleNamespace(path=make_repository(tmp_path, {}), backlog="TODO.md")
    with pytest.raises(BadFileError, match=f"^TODO.md: {cause}"):
        in_backlog(project, "HEAD")


@given(
    st.lists(st.tuples(st.sampled_from(["Tax", "Größe", "Round it"]), st.booleans()), max_size=6),
    st.sampled_from(["-", "*", "1."]),
    st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_open_items_keep_their_keys_however_the_file_is_saved(items, bullet, end):
    plain = "".join(f"- [{' x'[is_done]}] {words}\n" for words, is_done in items)
    saved = "".join(f"{bullet} [{' X'[is_done]}]\xa0{words} {end}" for words, is_done in items)
    keys = [sighting.key for sighting in backlog.find(plain, "TODO.md")]

    assert texts(f"\ufeff{saved}") == [words for words, is_done in items if not is_done]
    assert [sighting.key for sighting in backlog.find(f"# Plans{end}{saved}", "TODO.md")] == keys
    assert len(set(keys)) == len(keys)
