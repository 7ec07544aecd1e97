"""A random agent, human and teammate share a real repository.

Nothing is lost, an answer is heard, shown is merged as one commit a piece, green stays green,
and what is rejected stays out.

`INVARIANT_MINUTES=10 pytest -s` on this file goes on with further seeds for that long, from `INVARIANT_SEED`.
A failure prints all that each of them did. A new thing to do in a folder is a method of `Writer`, and a new
command is a `move` here. One that moves the target goes through `moving_the_target`.
"""

import os
import re
import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from random import Random

import pytest
from hypothesis import Phase, note, settings
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

from mind.limits import pausing
from mind.reports.review import show_view
from mind.runtime import upkeep
from mind.session.programs import RealPrograms
from mind.session.recovery import recover
from mind.session.sequence import hold_session
from mind.work import agenda, delivery, freshness, reverting, review, revising, syncing, trying, workspaces
from storage.errors import IntrusiveError
from storage.home import Home
from storage.pause import read_pause
from storage.tables import remarks, sessions, steps
from storage.tables.reviews import REVIEWS
from storage.tables.work import WORK
from tests.support import writers
from tests.support.homes import Clock, make_life, only_thought
from tests.support.kills import Down, Kill
from tests.support.projects import git, make_repository
from tests.support.writers import (
    Ledger,
    Writer,
    is_green,
    tokens_in,
    tokens_in_folder,
    tokens_in_history,
    tokens_on,
)
from world.hosts.contract import Report
from world.processes import Finished
from world.workspaces import advancing
from world.workspaces.loose_files import remove
from world.workspaces.worktree import has_branch

MINUTES, FIRST_SEED = float(os.environ.get("INVARIANT_MINUTES", 0)), int(os.environ.get("INVARIANT_SEED", 1))
# About how many effects each step has. A kill that is due later strikes in a later step.
EFFECTS = {"prepare": 10, "set-up": 12, "baseline": 10, "build": 20, "gather": 40, "check": 10, "close": 25}
EFFECTS_OF_A_REFRESH = {"catch-up": 30, "build": 20, "gather": 40, "close": 60}
# It writes over a file that the others edit too.
SET_UP = "mkdir -p node_modules; echo made > node_modules/a; echo made > run.log"
# It goes on with further seeds until each of these has.
MUST_HAPPEN = ("accept", "reject", "continuations", "sessions killed", "refresh done", "publish")
MUST_HAPPEN += ("sessions paused", "sessions ended by down", "answers to a session that was cut short")
MOVES = []


def move(weight, when=lambda model: True):
    """Hypothesis turns most rules off in each example. That suits thousands of examples, and we can afford few."""

    def register(method):
        MOVES.append((method, weight, when))
        return method

    return register


class RandomAgent(RealPrograms):
    """Only the agent acts in this process. The set-up and the check are run for real."""

    def __init__(self, model, kill):
        super().__init__(model.life.home)
        self.model, self.kill = model, kill

    def run_agent(self, session, assignment, launch, should_end):
        agent, rng = self.model.writer("agent", assignment.folder), self.model.rng
        if session.purpose == "revision" and rng.random() < 0.3:
            return self.ending(1, "")  # It fails before it has done anything.
        if not session.work and rng.random() < 0.15:
            return self.ending(0, "Question: Which part?")
        self.model.tally["agent finds markers"] += bool(agent.files_with_markers())
        if rng.random() < 0.7:
            self.model.tally["agent mends markers"] += agent.mend()
        if rng.random() < 0.3:
            self.model.tally["agent merges other work"] += agent.merge_other_work()
        agent.act(["add", "edit", "need_part", "remove_part"])
        for _ in range(rng.randint(0, 4)):
            agent.act(writers.AGENT)
            self.kill.strike_if_due()
        # What fails is continued on a later night.
        return self.ending(int(rng.random() < 0.25), rng.choice(["Done.", "Done.", "Question: Like this?"]))

    def ending(self, exit_code, reply):
        if read_pause(self.model.life.home).reason:
            return Finished("stopped", 143, "", "", 1), Report("", cost_usd=0)
        return Finished("exited", exit_code, "", "", 1), Report(reply, cost_usd=0)


class Workshop(RuleBasedStateMachine):
    def __init__(self, parent, tally):
        super().__init__()
        self.root, self.tally, self.ledger = Path(tempfile.mkdtemp(dir=parent)), tally, Ledger()
        self.clock = Clock(datetime(2026, 6, 10, 7, 0, tzinfo=UTC))
        # By id: what the human last saw, and when they rejected what.
        self.seen, self.rejected = {}, {}
        # By id: the lines and commits of rejected work. And the ids of what was built on such work.
        self.barred, self.orphans = {}, set()
        self.items, self.killed_in = [], None
        # By its words, the id of the work that an answer or an instruction was given on.
        self.answers = {}

    @initialize()
    def start(self):
        self.rng = rng = Random(self.tally["seed"])
        self.tally["examples"] += 1
        names = ["app.txt", "notes.txt", "src/one.txt", *(f"parts/{part}" for part in writers.PARTS)]
        files = {name: f"{self.ledger.token('human')}\n" for name in names}
        self.project = make_repository(self.root / "my shop", files | {".gitignore": "*.log\n"})
        if rng.random() < 0.4:
            library = make_repository(self.root / "library", {"lib.txt": "one\n"})
            git(self.project, "-c", "protocol.file.allow=always", "submodule", "add", str(library), "lib")
        git(self.project, "commit", "--allow-empty", "--message=Second")
        git(self.project, "config", "core.logAllRefUpdates", rng.choice(["true", "true", "false"]))
        git(self.project, "config", "user.name", "The user")
        git(self.project, "config", "user.email", "user@example.com")
        self.origin = self.teammate = None
        if rng.random() < 0.5:
            self.origin, self.teammate = self.root / "origin.git", self.root / "teammate"
            git(self.root, "clone", "--bare", str(self.project), str(self.origin))
            git(self.root, "clone", str(self.origin), str(self.teammate))
            git(self.project, "remote", "add", "origin", str(self.origin))
        only_thought(home := Home(str(self.root / "home")))
        self.life = make_life(
            home,
            self.clock,
            agent__host="command",
            agent__command=["true"],
            work__projects=[str(self.project)],
            work__setup=rng.choice(["", SET_UP]),
            work__check=writers.CHECK,
            work__repairs=1,
            work__sandbox=False,
            work__base="origin/main" if self.origin else "",
        )
        self.a_stack_is_asked_for() if rng.random() < 0.5 else self.hold_a_session()

    @rule()
    def something_happens(self):
        possible = {method: weight for method, weight, when in MOVES if when(self)}
        [method] = self.rng.choices([*possible], [*possible.values()])
        note(f"  {method.__name__}")
        self.tally[f"move {method.__name__}"] += 1
        method(self)

    def teardown(self):
        remove(str(self.root))

    def writer(self, author, folder):
        return Writer(author, folder, self.ledger, self.rng, note)

    def ids(self, status):
        return [item.id for item in self.items if item.status == status and not item.settled]

    def worktrees(self):
        folders = Path(self.life.home.root).glob("work/[0-9]*")
        return sorted(folder for folder in folders if (folder / ".git").exists())

    def head(self):
        return git(self.project, "rev-parse", "main" if self.origin else "HEAD")

    def tree(self, commit):
        return git(self.project, "rev-parse", f"{commit}^{{tree}}")

    def loose_changes(self):
        return git(self.project, "status", "--porcelain", "--untracked-files=all")

    def waiting(self, is_wanted):
        return [self.work[number] for number in self.ids("pending") if is_wanted(self.work[number])]

    def in_the_base(self):
        """Its lines and commits, here and on the remote."""
        places = [(self.project, "HEAD", "main"), *[(self.origin, "main")] * bool(self.origin)]
        return set().union(
            *({*git(at, "rev-list", *refs).split(), *tokens_in_history(at, *refs)} for at, *refs in places)
        )

    def happened(self, event, detail=""):
        self.tally[event] += 1
        note(f"  {event} {detail}")

    @contextmanager
    def a_command(self, name, effects):
        """It may be refused, and now and then it is killed."""
        with Kill().watching() as kill:
            if self.rng.random() < 0.2:
                kill.after(self.rng.randrange(effects))
            try:
                yield
                self.happened(name)
            except IntrusiveError as error:
                self.happened(f"{name} refused", error)
        if kill.has_struck:
            self.happened(f"{name} killed")

    def hold_a_session(self, killed_in=None, paused_in=None, ending=Kill):
        def run(step, seconds, action):
            if step == paused_in:
                pausing.pause(self.life.home, "you paused it")
            if step == killed_in and kill.effects_left is None:
                kill.after(self.rng.randrange((EFFECTS | EFFECTS_OF_A_REFRESH)[step]))
            return action()

        pausing.resume(self.life)
        with ending().watching() as kill:
            session = hold_session(self.life, run=run, programs=RandomAgent(self, kill))
            assert session.dispatched, session.reason
            note(f"  session {session.id} is {session.status}: {session.reason} {session.warnings}")
            self.tally["continuations"] += bool(session.continues)
            self.tally["sessions paused"] += session.cause == "paused"
            if session.purpose:
                self.happened(f"{session.purpose} {session.status}")
        self.happened("sessions")
        if kill.has_struck and ending is Down:
            self.happened("sessions ended by down", killed_in)
        elif kill.has_struck:
            self.happened("sessions killed", killed_in)
            self.tally["sessions killed in catch-up"] += killed_in == "catch-up"

    @move(2)
    def another_session_tonight(self):
        self.hold_a_session()

    @move(3)
    def the_next_night(self):
        self.clock.advance(days=1)
        self.hold_a_session()

    @move(2)
    def a_session_is_killed(self):
        self.clock.advance(days=self.rng.randrange(2))
        self.hold_a_session(killed_in=self.rng.choice([*EFFECTS, "build", "gather"]))

    @move(2)
    def a_session_is_paused(self):
        self.hold_a_session(paused_in=self.rng.choice(["set-up", "build", "build", "check", "repair"]))

    @move(30, when=lambda self: self.tally["examples"] > 2 and not self.tally["sessions paused"])
    def the_agent_is_paused(self):
        """A pause in a step that the session leaves out has no effect, so chance alone can take many examples."""
        self.hold_a_session(paused_in="build")

    @move(2)
    def down_ends_a_session(self):
        self.hold_a_session(killed_in=self.rng.choice(["build", "build", "gather", "check"]), ending=Down)
        upkeep.settle(self.life)  # As `up` does on its way out.
        with self.life.database.lease() as db:
            [last] = sessions.latest(db, 1)
        assert last.status != "running"
        if not last.work and last.branch and has_branch(str(self.project), last.branch):
            assert not git(self.project, "diff", last.base, last.branch), "its commits were never offered"

    @move(1)
    def a_stack_is_asked_for(self):
        after = None
        for _ in range(self.rng.randint(2, 3)):
            after = agenda.add(self.life, "One more part", None, "medium", None, after).id
            self.hold_a_session()

    @move(2, when=lambda self: self.ids("pending"))
    def revise(self):
        self.send_back(self.rng.choice(self.ids("pending")))
        if self.rng.random() < 0.7:
            self.hold_a_session()

    @move(5, when=lambda self: self.waiting(lambda work: work.question))
    def answer(self):
        self.send_back(self.rng.choice(self.waiting(lambda work: work.question)).id)
        cut_short = [self.a_session_is_paused, self.down_ends_a_session, self.a_session_is_killed]
        (next_move := self.rng.choice([*cut_short, self.another_session_tonight]))()
        self.tally["answers to a session that was cut short"] += next_move in cut_short

    def send_back(self, number):
        self.clock.advance(seconds=1)
        with self.a_command("revise", 3):
            revising.revise(self.life, number, words := f"Answer {self.tally['steps']}.")
            self.answers[words] = number

    @move(3, when=lambda self: self.ids("pending"))
    def the_base_moves_and_is_looked_over(self):
        """It gets in the way of waiting work, more often than chance would have it."""
        paths = [change.path for change in show_view(self.life, self.rng.choice(self.ids("pending"))).files]
        with self.on_the_base() as writer:
            writer.clash_with(paths)
        if self.origin:
            self.sync()
        stale = []
        with self.a_command("look-over", 40):
            self.tally["found stale"] += len(stale := freshness.look_over(self.life))
        if stale and self.rng.random() < 0.5:
            self.the_next_night()

    @move(8, when=lambda self: self.waiting(lambda work: work.stale))
    def the_night_of_a_refresh(self):
        self.clock.advance(days=1)
        self.hold_a_session(self.rng.choice([*EFFECTS_OF_A_REFRESH, "catch-up", *[None] * 7]))

    @contextmanager
    def on_the_base(self):
        if self.teammate:
            git(self.teammate, "pull", "--ff-only")
        yield self.writer("human", self.teammate or self.project)
        if self.teammate:
            git(self.teammate, "push")

    @move(1, when=lambda self: self.origin)
    def the_teammate_pushes(self):
        with self.on_the_base() as writer:
            writer.act(["commit_an_edit"])

    @move(2, when=lambda self: self.origin)
    def the_human_pulls_and_pushes(self):
        self.writer("human", self.project).act(["pull_and_push"])

    @move(3, when=lambda self: self.origin and self.ids("pending"))
    def publish(self):
        with self.a_command("publish", 15):
            delivery.publish(self.life, self.rng.choice(self.ids("pending")))

    def mergeable(self):
        return self.waiting(lambda work: work.published == work.tip and not work.builds_on)

    @move(4, when=mergeable)
    def the_teammate_merges(self):
        with self.on_the_base() as writer:
            writer.take_in(f"origin/{self.rng.choice(self.mergeable()).branch}")
        self.sync()

    @move(1, when=lambda self: self.ids("pending"))
    def sync(self):
        with self.a_command("sync", 30):
            self.tally["landed by sync"] += sum("accepted" in line for line in syncing.sync(self.life).news)

    @move(2, when=lambda self: self.ids("accepted"))
    def revert(self):
        view = show_view(self.life, self.rng.choice(self.ids("accepted")))
        under = [show_view(self.life, number) for number in view.builds_on]
        with self.moving_the_target("revert", [view], lambda commit: False, under):
            reverting.revert(self.life, view.id)

    @move(4, when=lambda self: self.killed_in)
    def recover(self):
        with self.a_command("recover", 50):
            recover(self.life)

    @move(3)
    def the_human_works_in_the_checkout(self):
        for _ in range(self.rng.randint(1, 3)):
            self.writer("human", self.project).act(writers.HUMAN_IN_CHECKOUT)

    @move(4, when=lambda self: self.worktrees())
    def the_human_works_in_a_worktree(self):
        folder = self.rng.choice(self.worktrees())
        # Until a killed session is closed, nothing tells the human's writes in its folder from the agent's.
        is_open = str(folder) == self.killed_in
        for _ in range(self.rng.randint(1, 3)):
            before = set(self.ledger.written)
            self.writer("human", folder).act(writers.HUMAN_IN_WORKTREE)
            self.ledger.agents |= (self.ledger.written - before) if is_open else set()

    @move(2, when=lambda self: self.ids("pending"))
    def look(self):
        view = show_view(self.life, self.rng.choice(self.ids("pending")))
        review.note_shown(self.life, view.id, view.tip, view.target)
        self.seen[view.id] = view
        return view

    @move(1, when=lambda self: self.ids("pending"))
    def look_switch_branch_and_accept(self):
        view = self.look()
        self.writer("human", self.project).act(["branch_off"])
        self.accept([view.id])
        self.writer("human", self.project).act(["switch_back"])

    @move(1, when=lambda self: self.ids("pending"))
    def try_it_out(self):
        with self.a_command("try", 30):
            work = trying.prepare(self.life, self.rng.choice(self.ids("pending")), lambda _: None)
            self.writer("human", work.folder).act(["edit", "add"])

    @move(2, when=lambda self: self.ids("pending"))
    def accept_through_a_hook(self):
        line = self.rng.choice(["true", "false", "echo token-0-hook >> notes.txt; git add notes.txt"])
        (hook := self.project / ".git/hooks/pre-commit").write_text(f"#!/bin/sh\n{line}\n")
        hook.chmod(0o755)
        self.accept([self.rng.choice(self.ids("pending"))])
        hook.unlink()

    @move(2, when=lambda self: self.waiting(lambda work: work.changes))
    def git_is_killed_as_it_writes_the_checkout(self):
        view = show_view(self.life, self.rng.choice(self.waiting(lambda work: work.changes)).id)
        last = max((change.path for change in view.files if change.status != "deleted"), default="none")
        # Git writes filtered files in turn, and the filter of the last one kills it.
        (attributes := self.project / ".git/info/attributes").write_text(
            f'* filter=kept\n"/{last}" filter=fatal\n'
        )
        git(self.project, "config", "filter.kept.smudge", "cat")
        # Only the merge into the checkout names an action.
        once = 'if test "$GIT_REFLOG_ACTION" && rm .git/info/attributes; then kill -9 $PPID; fi; cat'
        git(self.project, "config", "filter.fatal.smudge", once)
        self.accept([view.id])
        self.tally["git killed"] += not attributes.exists()
        attributes.unlink(missing_ok=True)
        for name in ("kept", "fatal"):
            git(self.project, "config", "--remove-section", f"filter.{name}")

    @move(2, when=lambda self: self.ids("pending"))
    def accept_one(self):
        self.accept([self.rng.choice(self.ids("pending"))])

    @move(3, when=lambda self: len(self.ids("pending")) > 1)
    def accept_several(self):
        self.accept(self.rng.sample(self.ids("pending"), self.rng.randint(2, len(self.ids("pending")))))

    @move(3, when=lambda self: self.waiting(lambda work: work.builds_on))
    def accept_a_stack(self):
        top = self.rng.choice(self.waiting(lambda work: work.builds_on))
        self.accept([top.id, *(number for number in top.builds_on if number in self.ids("pending"))])

    def accept(self, ids):
        shown = [self.seen.get(number) or show_view(self.life, number) for number in ids]
        anyway = self.rng.random() < 0.15
        note(f"  the human accepts {ids}{' anyway' * anyway}")
        # The human was told that its check failed, and gets those very files.
        excused = {self.tree(view.tip) for view in shown if len(ids) == 1 and view.check != "passed"}
        with self.moving_the_target("accept", shown, lambda commit: anyway or self.tree(commit) in excused):
            review.accept(self.life, *ids, anyway=anyway)
            self.tally["accept of several"] += len(ids) > 1
            self.tally["accept of stacked work"] += any(view.builds_on for view in shown)

    @contextmanager
    def moving_the_target(self, name, shown, may_be_red, staying=()):
        """Holds a command to invariants 2 and 3. `shown` is what the human had seen of the work."""
        before, loose, is_done = self.head(), self.loose_changes(), False
        with self.a_command(name, 70):
            try:
                yield
            except IntrusiveError:
                assert self.head() == before, "a refusal moved the target"
                raise
            is_done = True
        advancing.recover(self.life.home)  # As the next command does.
        after = self.head()
        if after == before and not is_done:
            assert self.loose_changes() == loose, "a part of it is in the checkout"
            return
        if self.origin and not git(self.project, "rev-list", f"origin/main..{before}"):
            before = git(self.project, "rev-parse", "origin/main")  # It catches up first.
            after = after if git(self.project, "rev-list", f"{before}..{after}") else before
        made = git(self.project, "log", "--format=%an: %p", f"{before}..{after}").splitlines()
        assert len(made) <= len(shown), "a piece is more than one commit"
        assert all(re.fullmatch(r"The user: \w+", row) for row in made), "a merge, or not the user's commit"
        if made and name == "accept" and not self.origin:
            branch = git(self.project, "branch", "--show-current")
            # What was in already is only recorded, wherever it was said to go.
            assert any(view.target == branch for view in shown), "it went into a branch that was never shown"
        files = [change for view in shown for change in view.files]
        added = tokens_on("-" if name == "revert" else "+", "\n".join(change.diff for change in files))
        had, has = (
            tokens_in(writers.try_git(self.project, "grep", "-h", "token-", c)) for c in (before, after)
        )
        changed = git(self.project, "diff", "--name-only", "--no-renames", before, after).splitlines()
        # A revert goes back to the work that its piece was built on.
        kept = [change for view in staying for change in view.files]
        added -= tokens_on("-", "\n".join(change.diff for change in kept))
        allowed = added.union(*(tokens_in_history(self.project, view.tip) for view in shown if staying))
        paths = {path for change in (*files, *kept) for path in (change.path, change.old_path)}
        assert {*changed} <= paths, "a file was never shown"
        assert has - had <= allowed, "a line was never shown"
        history = git(self.project, "log", "--patch", "--format=", f"{before}..{after}")
        assert tokens_on("+", history) - had <= allowed, "an earlier round is in the history"
        if any(view.builds_on for view in shown):  # One piece of a stack may replace a line of another.
            added -= tokens_on("-", git(self.project, "log", "--patch", "--cc", f"{before}..{after}"))
        if name == "accept":
            added -= tokens_in_history(self.project, before, *["origin/main"] * bool(self.origin))
        assert added <= has, "what was shown was not merged"
        if is_green(self.project, before) and not may_be_red(after):
            assert is_green(self.project, after), "a green target went red"

    @move(1, when=lambda self: self.ids("pending"))
    def reject(self, number=None):
        view = show_view(self.life, number or self.rng.choice(self.ids("pending")))
        with self.a_command("reject", 15):
            review.reject(self.life, view.id, "")
        self.rejected[view.id] = self.clock(), tokens_in_history(self.project, f"{view.base}..{view.tip}")
        # Told by where a line was written, so that it owes nothing to the product's own record of lineage.
        own = self.ledger.by_folder[Path(view.folder)] & self.rejected[view.id][1]
        self.barred[view.id] = {view.tip, *own} - self.in_the_base() if view.changes else set()

    def foundations(self):
        under = {number for work in self.waiting(lambda work: True) for number in work.builds_on}
        return sorted(under.intersection(self.ids("pending")))

    @move(4, when=foundations)
    def reject_what_is_built_on(self):
        number = self.rng.choice(self.foundations())
        self.orphans |= {work.id for work in self.waiting(lambda work: number in work.builds_on)}
        self.reject(number)

    @move(8, when=lambda self: self.orphans.intersection(self.ids("pending")))
    def accept_what_was_built_on_rejected_work(self):
        self.accept([min(self.orphans.intersection(self.ids("pending")))])

    @move(1, when=lambda self: self.ids("rejected"))
    def restore(self):
        with self.a_command("restore", 2):
            review.restore(self.life, self.rng.choice(self.ids("rejected")))

    @move(2, when=lambda self: self.ids("rejected"))
    def weeks_pass(self):
        self.clock.advance(days=self.rng.choice([16, 29, 31]))
        with self.a_command("expire", 15):
            workspaces.expire_rejected(self.life)

    @invariant()
    def all_is_well(self):
        self.tally["steps"] += 1
        with self.life.database.lease() as db:
            self.items = REVIEWS.select(db, "WHERE kind = 'work' ORDER BY id")
            self.work = {work.id: work for work in WORK.select(db, "ORDER BY id")}
            self.killed_in = next(
                (session.folder or "no folder" for session in sessions.unfinished(db)), None
            )
        self.nothing_is_lost()
        self.an_answer_is_heard()
        self.what_is_rejected_stays_out()

    def an_answer_is_heard(self):
        """It waits for a session, or an agent has had it and was not stopped. Only such a run withdraws the work."""
        for words, number in self.answers.items():
            with self.life.database.lease() as db:
                status, worked = REVIEWS.get(db, number).status, sessions.on_work(db, number)
                told = [s for s in worked if any(words in step.prompt for step in steps.of_session(db, s.id))]
                waits = number in remarks.sent_back(db) or worked[-1].status == "running"
            if status == "withdrawn":
                assert any(s.status in ("done", "nothing") or s.changes for s in told), f"withdrawn: {words}"
            elif status == "pending" and not waits:
                gave_up = sum(s.purpose == "revision" and s.cause != "paused" for s in worked) >= 3
                assert gave_up or any(s.cause not in ("paused", "killed") for s in told), f"lost: {words}"

    def what_is_rejected_stays_out(self):
        for item in (item for item in self.items if item.status == "rejected"):
            assert not (found := self.barred[item.id] & self.in_the_base()), (
                f"rejected, and in the base: {found}"
            )

    def nothing_is_lost(self):
        owed = self.ledger.owed()
        for item in self.items:
            if item.status == "rejected" and (self.clock() - self.rejected[item.id][0]).days >= 30:
                owed -= self.rejected[item.id][1]
        places = [self.project, *(self.life.home.path(name) for name in ("work", "kept"))]
        # What a killed agent left only in its worktree's reflog is given a ref when the session is closed.
        reachable = tokens_in_history(self.project, "--all", *["--reflog"] * bool(self.killed_in))
        reachable = reachable.union(*(tokens_in_folder(place, with_histories=True) for place in places))
        reachable |= tokens_in_history(self.origin, "--all") if self.origin else set()
        assert not owed - reachable, f"lost: {sorted(owed - reachable)}"


@pytest.mark.timeout(900 + 60 * MINUTES)
def test_the_invariants_hold_whatever_anyone_does(tmp_path):
    tally, deadline = Counter(), time.monotonic() + 60 * MINUTES
    # A step takes about a second, which is too slow to shrink a failure.
    limits = settings(max_examples=1, stateful_step_count=20, phases=[Phase.generate])
    for number in count(FIRST_SEED):
        tally["seed"] = number
        print(f"INVARIANT_SEED={number}, after {dict(tally)}", flush=True)
        run_state_machine_as_test(lambda: Workshop(tmp_path, tally), settings=limits)
        if time.monotonic() > deadline and tally["examples"] >= 3 and all(map(tally.get, MUST_HAPPEN)):
            break
    print(dict(sorted(tally.items())))
