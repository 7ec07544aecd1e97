import pytest

from mind.life import Life
from mind.reports.review import list_view
from mind.reports.thoughts import mutes_view
from mind.work import review, revising
from storage.invocation import runnable
from streamlit_app.offers import in_place_of_commands
from tests.streamlit_app.conftest import work


def test_real_answers_offer_buttons_that_do_what_their_commands_would(home, shop):
    work(home, shop, "echo fixed > app.txt")
    life = Life(home)
    words, [restore, unmute] = in_place_of_commands(review.reject(life, 1, "No", never=True))
    assert "“Restore item 1” brings it back" in words and "`" not in words
    unmute.action(life)
    assert mutes_view(life) == [] == list_view(life)
    restore.action(life)
    assert [item.id for item in list_view(life)] == [1]
    words, [start] = in_place_of_commands(revising.revise(life, 1, "Louder"))
    assert start.label == "Work now" and "`" not in words


def test_a_command_is_known_however_the_program_is_named(home):
    fix = "mend the cause, then run `intrusive resume`"
    for words in (fix, runnable(fix)):
        assert in_place_of_commands(words)[0] == "mend the cause, then press “Resume”"


@pytest.mark.parametrize(
    "command",
    [
        "doctor",
        "review accept 9 --anyway",
        "guard allow 3f9a1c20",
        "undo restore 3",
        "review restore ![x](y)",
    ],
)
def test_a_command_with_no_harmless_button_stays_as_it_is(home, command):
    words = f"The check printed `intrusive {command}`"
    assert in_place_of_commands(words) == (words, [])
