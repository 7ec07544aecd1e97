import re
from random import Random

import pytest

from storage.text import cut


def test_a_line_gets_an_ellipsis_and_a_longer_text_a_note():
    assert [cut("abcdefgh", 5, keep) for keep in ("start", "end", "both")] == ["abcd…", "…efgh", "ab…gh"]
    assert cut("line\n" * 100, 72, "end") == "[460 characters are left out.]\n" + "line\n" * 8


@pytest.mark.parametrize("keep", ["start", "end", "both"])
def test_what_is_cut_fits_and_says_so(keep):
    rng = Random(keep)
    for _ in range(2000):
        text = "".join(rng.choices(rng.choice(["ab ", "ab \n"]), k=rng.randrange(300)))
        short = cut(text, limit := rng.randint(1, 200), keep)
        assert len(short) <= limit and cut(short, limit, keep) == short
        if len(text) <= limit:
            assert short == text
            continue
        start, count, end = re.split(r"…|\n?\[(\d+) characters are left out\.\]\n?", short)
        assert text.startswith(start) and text.endswith(end)
        assert count is None or len(start) + int(count) + len(end) == len(text)
