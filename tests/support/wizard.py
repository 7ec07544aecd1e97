"""Drives the wizard through a real pseudo-terminal."""

import io
import os
import re

import pexpect

from tests.support.commands import INTRUSIVE

DOWN, CTRL_C, CTRL_D = "\x1b[B", "\x03", "\x04"
# In a dumb terminal, the end of any question.
PROMPT = r"\] $|\? $|keeps it\) $"


class Wizard:
    def __init__(self, *options, term="dumb", cwd=None, **variables):
        # No host on the developer's PATH may change which questions are asked.
        env = os.environ | {"TERM": term, "TZ": "Europe/Oslo", "PATH": os.defpath} | variables
        argv = [*INTRUSIVE[1:], "wizard", *options]
        self.child = pexpect.spawn(
            INTRUSIVE[0], argv, cwd=cwd, env=env, encoding="utf-8", dimensions=(24, 80), timeout=90
        )
        self.child.logfile_read = self.screen = io.StringIO()
        self.child.delaybeforesend = None

    @property
    def shown(self):
        return " ".join(re.sub(r"\x1b\[[\d;?]*\w", " ", self.screen.getvalue()).split())

    def press(self, awaited, keys):
        self.child.expect_exact(awaited)
        self.child.send(keys)

    def answer(self, *script):
        """Gives each (question, answer) in turn, and Enter to every other question. Returns the exit code."""
        pending, self.questions = list(script), 0
        while self.child.expect([PROMPT, pexpect.EOF]) == 0:
            question = self.child.before.rpartition("\n? ")[2] + self.child.after
            keys = pending.pop(0)[1] if pending and pending[0][0] in question else ""
            self.child.send(keys if keys in (CTRL_C, CTRL_D) else f"{keys}\r")
            self.questions += 1
            assert self.questions < 150, self.shown
        assert not pending, self.shown
        return self.finish()

    def finish(self):
        self.child.expect(pexpect.EOF)
        self.child.close()
        assert "Traceback" not in self.shown, self.screen.getvalue()
        return self.child.exitstatus


def changing(topic, *script):
    return [("Save this", "change"), ("Change what", topic), *script]


def files_in(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}
