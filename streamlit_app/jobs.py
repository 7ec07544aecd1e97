"""Actions run in threads of the server, since Streamlit cuts a page's script short at the next click.

An action about a record keeps its answer in the home, where every tab and every later server finds it.
"""

import json
import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import Any

from storage.errors import IntrusiveError
from storage.files import write_atomically
from storage.home import Home
from storage.secrets.masking import mask_secrets

# Is given a `Life`, and returns an `Answer`, or words for one.
Action = Callable[..., object]


@dataclass(frozen=True)
class Subject:
    """The record that an action is about, such as `Subject("item", 9, "Work 9")`."""

    kind: str
    id: int
    name: str = field(default="", compare=False)
    # A refusal is out of date once this differs.
    version: str = field(default="", compare=False)


@dataclass(frozen=True)
class Answer:
    words: str
    is_refusal: bool = False
    # A button that goes with it in the tab that asked: its label and its action.
    offer: tuple[str, Action] | None = None
    # What the subject's own page needs to override the refusal, as JSON.
    override: dict[str, Any] | None = None


@dataclass(eq=False)
class Job:
    label: str
    about: Subject | None
    began: float = field(default_factory=time.monotonic)
    doing: str = "Working"
    # None while it runs.
    answer: Answer | None = None
    ended: threading.Event = field(default_factory=threading.Event)

    def is_refusal_of(self, version: str) -> bool:
        return bool(self.answer and self.answer.is_refusal and self.about and self.about.version == version)


_running: list[Job] = []
_guard, _own, _changes = threading.Lock(), threading.local(), count(time.time_ns())
_last_change = next(_changes)


def start(
    home: Home, label: str, about: Subject | None, act: Callable[[], object], done: str = ""
) -> Job | None:
    """The answer is `done`, or else what `act` returns.

    A subject has one job at a time. While it has one, nothing is started.
    """
    job = Job(label, about)
    with _guard:
        if about and _running_about(about):
            return None
        _running.append(job)
    threading.Thread(target=_run, args=(home, job, act, done)).start()
    return job


def _run(home: Home, job: Job, act: Callable[[], object], done: str) -> None:
    _own.job = job
    _note_change()
    try:
        _keep(home, job, Answer(f"The dashboard was stopped before {job.label} had finished.", True))
        said = act()
        answer = said if isinstance(said, Answer) else Answer(done or str(said))
    except (IntrusiveError, OSError) as error:
        answer = Answer(str(error), is_refusal=True)
    except Exception:
        logging.exception("An action failed")
        answer = Answer("That failed unexpectedly. The dashboard's log has the cause.", is_refusal=True)
    answer = replace(answer, words=mask_secrets(answer.words))
    try:
        _keep(home, job, answer)
    finally:
        with _guard:
            job.answer = answer
            _running.remove(job)
        _note_change()
        job.ended.set()


def tell(doing: str) -> None:
    """For an action that takes a while."""
    if job := getattr(_own, "job", None):
        job.doing = mask_secrets(doing)
        _note_change()


def latest(home: Home, about: Subject) -> Job | None:
    """The job that is running, or else the last one, until its answer is closed."""
    with _guard:
        if job := _running_about(about):
            return job
        try:
            kept = json.loads(_file(home, about).read_text(encoding="utf-8"))
        except (OSError, ValueError):
            return None
    return Job(kept["label"], Subject(**kept["about"]), answer=Answer(**kept["answer"]))


def close(home: Home, about: Subject) -> None:
    with _guard:
        if not _running_about(about):
            _file(home, about).unlink(missing_ok=True)


def is_running(about: Subject) -> bool:
    with _guard:
        return _running_about(about) is not None


def any_running() -> bool:
    return bool(_running)


def last_change() -> int:
    """Differs once any job has begun, got further or ended."""
    return _last_change


def _note_change() -> None:
    global _last_change
    _last_change = next(_changes)


def _running_about(about: Subject) -> Job | None:
    return next((job for job in _running if job.about == about), None)


def _file(home: Home, about: Subject) -> Path:
    return Path(home.path("run", f"answer-{about.kind}-{about.id}.json"))


def _keep(home: Home, job: Job, answer: Answer) -> None:
    if job.about:
        home.folder("run")
        kept = {"label": job.label, "about": vars(job.about), "answer": vars(answer) | {"offer": None}}
        write_atomically(_file(home, job.about), json.dumps(kept), durable=False)
