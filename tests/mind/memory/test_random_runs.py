"""After any run of remembering, merging, pinning and forgetting, memory keeps its two promises.

No prompt holds what was forgotten. Every pin is in sight, and is either in its prompts or reported as finding no room.
Each passage has a word of its own, so a search for that word finds any quotation of it, however it was cut.
"""

import os
import re
from contextlib import suppress
from itertools import count
from pathlib import Path
from random import Random

import pytest

from mind.memory import context, curating
from mind.memory.forgetting import preview
from mind.memory.recall import Recall
from mind.reports import pages
from mind.reports.lists import memory_list
from mind.session.sequence import hold_session
from mind.work import review
from storage.db.search import Search
from storage.errors import IntrusiveError
from storage.home import CONTEXT_FILE
from storage.tables.reviews import REVIEWS
from tests.support.memory import add, consolidate, import_rows, prompt_for, stored

SEEDS, MOVES = int(os.environ.get("MEMORY_SEEDS", 3)), 30
# The last two are about one subject, so the newer retires the older.
FACTS = {
    "zanzibar": "The chore needs the zanzibar flag",
    "kumquat": "Whoever does the chore on a weekday should first ask the kumquat server for a fresh ticket",
    "p5432": "The chore port is p5432",
    "p6543": "The chore port is p6543",
}
PROCEDURE = r"tends to (?:work|fail)"


class Run:
    def __init__(self, working, project, folder, clock, seed):
        agent = f"cat > '{folder}/prompt'; echo $$ > $$.txt; cat '{folder}/reply'"
        self.open = lambda room: working(agent, memory__prompt_characters=room, memory__in_own_sessions=True)
        self.life, self.project, self.folder = self.open(4000), str(project), folder
        self.clock, self.rng, self.numbers = clock, Random(seed), count()
        self.forgotten, self.asked_to_forget, self.pinned = set(), set(), set()

    def any_fact(self):
        word = self.rng.choice([*FACTS])
        return word, self.rng.choice([str, str.lower, "{}.".format])(FACTS[word])

    def any_id(self, condition="true"):
        """Each source is as likely as another, so that a rare procedure gets its turn."""
        known = stored(self.life, condition)
        source = known and self.rng.choice(sorted({memory.source for memory in known}))
        return self.rng.choice([memory.id for memory in known if memory.source == source] or [None])

    def say(self):
        word, text = self.any_fact()
        replaces = self.any_id("source IN ('human', 'agent')") if self.rng.random() < 0.3 else None
        add(self.life, text, project=self.rng.choice(["", self.project]), replaces=replaces)
        self.forgotten.discard(word)
        if replaces:
            self.pinned -= {memory.id for memory in stored(self.life, "replaced_by != 0")}

    def note(self):
        word, text = self.any_fact()
        try:
            add(self.life, text, source="agent")
        except IntrusiveError as refusal:
            assert "had you forget" in str(refusal) and word in self.asked_to_forget
        else:
            assert word not in self.forgotten

    def bring_in(self):
        import_rows(self.life, self.folder, [{"text": self.any_fact()[1]}])

    def work(self):
        prose = f"Rewrote part{next(self.numbers)}x of it. " + self.any_fact()[1] * self.rng.randint(0, 1)
        (self.folder / "reply").write_text(f"{prose}\nRemember: {self.any_fact()[1]}\n")
        assert hold_session(self.life).status == "done"
        self.check_prompt((self.folder / "prompt").read_text(), self.project)
        with self.life.database.lease() as db:
            item = REVIEWS.select(db, "WHERE kind = 'work' ORDER BY id DESC")[0].id
        if self.rng.random() < 0.5:
            review.accept(self.life, item)
        else:
            review.reject(self.life, item, f"I dislike part{next(self.numbers)}x of that")

    def sleep(self):
        self.clock.advance(days=self.rng.choice([1, 1, 400]))
        consolidate(self.life)

    def pin(self):
        if number := self.any_id():
            with suppress(IntrusiveError):  # It found no room, and said so.
                curating.pin(self.life, number, True)
                self.pinned.add(number)

    def unpin(self):
        if number := self.any_id("pinned"):
            curating.pin(self.life, number, False)
            self.pinned.remove(number)

    def forget(self):
        if number := self.any_id():
            [memory] = stored(self.life, f"id = {number}")
            pins, shown = stored(self.life, f"pinned AND id != {number}"), preview(self.life, number)
            gist, outcome = memory.own_words, curating.forget(self.life, number)
            assert outcome == shown.outcome
            assert [pin.text for pin in stored(self.life, "pinned")] == [pin.text for pin in pins]
            own_words = re.findall(rf"{PROCEDURE}|part\d+x", gist) or [w for w in FACTS if w in gist]
            self.asked_to_forget.update(own_words)
            # A pin keeps its words, and a verdict takes none from the human's other sayings.
            kept = "pinned OR source IN ('human', 'review')" if memory.source == "review" else "pinned"
            kept += " OR source = 'human'" if memory.is_record else ""
            self.forgotten.update(w for w in own_words if w not in str(stored(self.life, kept)))
            self.pinned.discard(number)

    def change_room(self):
        self.life = self.open(self.rng.choice([100, 200, 4000, 4000]))

    def check_prompt(self, prompt, project):
        assert not [word for word in self.forgotten if word in prompt], prompt
        for pin in pages.memory(self.life).pins.values():
            is_reported = bool({project, ""} & {*pin.no_room_in})
            if pin.project not in ("", project):
                assert pin.reach.count("my shop")
            elif f"\n- {pin.text}" not in prompt:
                assert is_reported and "no room" in pin.reach and "no room" in prompt, prompt

    def check(self):
        context.publish(self.life)
        self.check_prompt(Path(self.life.home.path("guard", CONTEXT_FILE)).read_text(), "")
        self.check_prompt(prompt_for(self.life, self.project, " ".join(FACTS.values())), self.project)
        assert not [m for m in stored(self.life) if any(word in m.text + m.gist for word in self.forgotten)]
        page = pages.memory(self.life)
        assert (
            self.pinned
            == page.pins.keys()
            <= {memory.id for memory in memory_list(self.life, Search(), None)[0:100]}
        )
        for pin in page.pins.values():
            assert pin.id in [found.id for found in Recall(self.life).search(pin.text, 100)]


WEIGHTS = {Run.say: 3, Run.note: 1, Run.bring_in: 1, Run.work: 3, Run.sleep: 3}
WEIGHTS |= {Run.pin: 4, Run.unpin: 1, Run.forget: 4, Run.change_room: 1}


@pytest.mark.parametrize("seed", range(SEEDS))
def test_nothing_forgotten_is_told_and_no_pin_is_lost(working, project, tmp_path, clock, seed):
    run = Run(working, project, tmp_path, clock, seed)
    for move in run.rng.choices([*WEIGHTS], [*WEIGHTS.values()], k=MOVES):
        print(move.__name__)
        move(run)
        with run.life.database.kept_open():
            run.check()
    assert run.forgotten or run.pinned
