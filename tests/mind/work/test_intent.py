import pytest

from mind.work.intent import asks_for_a_change, split_quotes

ASKING = [
    "rename x first",
    "LGTM once you rename x",
    "Looks good, just drop the print.",
    "Nice! Could you add a test?",
    "Thanks. The timeout is too short, though",
    "Thanks for the fix but it breaks on Windows",
    "Good catch, please fix",
    "nit: trailing space",
    "Thanks. `total` is never used.",
    "Approving, assuming you add a test",
    "Great work.\n- Update the changelog",
    "This doesn’t look good",
    "Please take a look at the failing test",
    "Will this work on Windows?",
    "I'll approve after you rename x",
    "```suggestion\nx = 1\n```",
]
ASKING_NOTHING = [
    "LGTM, thanks!",
    "Looks good to me :shipit:",
    "👍",
    "+1",
    "Nice, this has bugged me for ages.",
    "Thanks for adding the missing test!",
    "No changes needed. Please merge.",
    "cc @writer",
    "/retest",
    "Done.",
    "LGTM. I didn't know about that helper.",
    "@writer can you review this?",
    "@writer could you take a look at this?",
    "LGTM. Let me know if you need a release.",
    "Thanks, I'll merge once CI passes",
    "Great, exactly what we needed. Can't wait to use it",
]


@pytest.mark.parametrize("verdict", ["", "COMMENTED", "APPROVED"])
def test_a_request_counts_and_praise_does_not_whatever_the_verdict(verdict):
    assert [text for text in ASKING + ASKING_NOTHING if asks_for_a_change(text, verdict)] == ASKING


@pytest.mark.parametrize("text", ["The total is off by one.", "Bitte umbenennen."])
def test_other_words_count_except_in_an_approval(text):
    assert asks_for_a_change(text) and not asks_for_a_change(text, "APPROVED")


def test_thanks_count_in_a_request_for_changes_or_as_an_answer():
    assert asks_for_a_change("Thanks!", "CHANGES_REQUESTED")
    assert asks_for_a_change("The second one, thanks", may_be_an_answer=True)
    assert not asks_for_a_change("LGTM", may_be_an_answer=True)


def test_a_quote_is_not_the_writers_own_but_code_is():
    assert split_quotes("> Delete it\r\n\r\nNo.\n```\n>>> 1\n```") == ("No.\n```\n>>> 1\n```", "> Delete it")
