"""How many planted leads the scout finds, what else it puts first, and how long a survey takes.

    python -m benchmarks.leads planted FOLDER...
    python -m benchmarks.leads top FOLDER[=CHECK]...
    python -m benchmarks.leads time FOLDER...

Each FOLDER is a project, and is only copied. `top` takes clones, and with no CHECK uses the wizard's set-up and check.
`planted` needs gh, and the compiler of each project's language.
"""

import json
import multiprocessing
import random
import re
import shlex
import shutil
import statistics
import sys
import textwrap
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import pytest

from benchmarks.evidence import share
from benchmarks.session_cost import cpu_seconds
from benchmarks.sittings import become_a_new_user, commit_all, life_with, shell
from mind.evidence.proposals import propose
from mind.life import Life
from mind.reports.leads import LeadView, leads_view
from mind.scout.surveying import Depth, survey
from storage.home import Home
from storage.settings.config_file import inline, set_value
from tests.support.github import GitHub
from tests.support.projects import commit_files, git, write_files

EACH, TOP, FILES, ROUNDS = 8, 5, 10_000, 3


class Language(NamedTuple):
    comment: str
    # A program that is warned of under the name WORD, and the command that prints the warning.
    program: str
    command: str


LANGUAGES = {
    ".py": Language("#", "import warnings\nwarnings.warn('WORD is old', FutureWarning)", sys.executable),
    ".js": Language("//", "process.emitWarning('WORD is old', 'DeprecationWarning')", "node"),
    ".c": Language("/* */", "static int WORD;", "cc -Wall -c -o /dev/null"),
    ".go": Language("//", 'package main\nimport "fmt"\nfunc main() { fmt.Printf("%d", "WORD") }', "go vet"),
    ".rs": Language("//", "fn main() { let WORD = 1; }", "rustc --emit=metadata"),
    ".java": Language("//", "class WORD { java.util.List list; }", "javac -Xlint:all"),
}
NOTES = ["TODO: mend {}", "FIXME {} is wrong", "TODO(ann): drop {}", "todo: test {}", "Slow. TODO cache {}"]
LINKS = {
    ".md": [
        "See [the guide]({}.md).",
        "![A diagram](images/{}.png)",
        "See [below](#{}).",
        "See [the notes][notes].\n\n[notes]: ./{}.md",
        '<img src="{}.svg">',
        "The parser is in `FOLDER/{}ENDING`.",
    ],
    ".rst": [
        "See :doc:`{}`.",
        ".. image:: images/{}.png",
        "See `the guide <{}.rst>`_.",
        "The parser is in ``FOLDER/{}ENDING``.",
    ],
}
# The flaky one fails on every other run, so this measures the noticing and not the luck of two runs.
TESTS = """import os
def test_{failing}(): assert 1 + 1 == 3
def test_{flaky}():
    (os.rmdir if os.path.isdir({mark!r}) else os.mkdir)({mark!r})
    assert os.path.isdir({mark!r})
"""


class Garden:
    """Plants leads in a copy of a project. Files are drawn by their names, with no help from the scout."""

    def __init__(self, project: Path) -> None:
        self.project, self.random = project, random.Random(project.name)
        self.files = git(project, "ls-files", "-z").strip("\0").split("\0")
        endings = Counter(Path(path).suffix for path in self.files)
        self.ending = max(LANGUAGES, key=endings.__getitem__)
        self.language = LANGUAGES[self.ending]
        self.code = self._named(re.escape(self.ending), "test|bench")
        # Each one's kind, a word that its lead must show, and where it was put.
        self.planted: list[tuple[str, str, str]] = []

    def plant_notes(self) -> None:
        opening, _, closing = self.language.comment.partition(" ")
        for path in self.random.sample(self.code, EACH):
            text = self._read(path)
            # Where a paragraph of code begins, which is seldom inside a string.
            starts = re.finditer(r"\n\n(?= *(?:def|class|func|fn|function|pub|static|private|const) )", text)
            at = self.random.choice([start.end() for start in starts] or [0])
            note = self.random.choice(NOTES).format(self._word("todo", path))
            write_files(self.project, {path: f"{text[:at]}{opening} {note} {closing}\n{text[at:]}"})

    def plant_links(self) -> None:
        docs = self._named(r"\.(?:md|rst)", "test|change|release|news|history|licen|conduct|template")
        for path in self.random.choices(docs, k=EACH):
            folder = str(Path(self.random.choice(self.code)).parent)
            link = self.random.choice(LINKS[Path(path).suffix]).replace("[notes]", f"[{len(self.planted)}]")
            link = link.replace("FOLDER", folder).replace("ENDING", self.ending)
            link = link.format(self._word("broken-link", f"{path}: {link}"))
            write_files(self.project, {path: f"{self._read(path)}\n\n{link}\n"})

    def plant_in_the_check(self) -> str:
        """Returns the check."""
        commands = []
        for number in range(EACH):
            path = f"tools{number}/Tool{self.ending}"
            program = self.language.program.replace("WORD", self._word("warning", path))
            write_files(self.project, {path: f"{program}\n"})
            commands.append(f"{self.language.command} {path}")
        words = {"failing": self._word("failing-check"), "flaky": self._word("flaky-test")}
        write_files(self.project, {"checks/test_it.py": TESTS.format(mark=f"{self.project}.mark", **words)})
        # With -I, no module of the project stands in for one that pytest loads.
        tests = f"{shlex.quote(sys.executable)} -I -m pytest -q -c /dev/null --rootdir=. --noconftest"
        return "; ".join([*commands, f"{tests} -p no:cacheprovider --junitxml=junit.xml checks"])

    def plant_gaps(self) -> dict[str, str]:
        """Returns the reports, as another machine would have written them."""
        busy = self.random.sample(self.code, EACH)
        for _ in range(3):
            commit_files(self.project, {path: f"{self._read(path)}\n" for path in busy})
        self.planted += [("uncovered", f"lines of {path}", "") for path in busy]
        lcov = "".join(f"SF:/ci/work/{path}\nDA:1,1\nDA:2,0\nend_of_record\n" for path in busy[::2])
        lines = '<lines><line number="1" hits="1"/><line number="2" hits="0"/></lines>'
        classes = "".join(f'<class filename="{path}">{lines}</class>' for path in busy[1::2])
        packages = f"<packages><package><classes>{classes}</classes></package></packages>"
        cobertura = f"<coverage><sources><source>/ci/work</source></sources>{packages}</coverage>"
        return {"lcov.info": lcov, "cobertura.xml": cobertura}

    def plant_findings(self) -> dict[str, str]:
        results = []
        for path in self.random.sample(self.code, EACH):
            place = {"artifactLocation": {"uri": f"file:///ci/work/{path}"}, "region": {"startLine": 1}}
            message = {"text": f"{self._word('finding', path)} is unused"}
            results.append(
                {"ruleId": "unused", "message": message, "locations": [{"physicalLocation": place}]}
            )
        runs = [{"tool": {"driver": {"name": "lint"}}, "results": results}]
        return {"lint.sarif": json.dumps({"version": "2.1.0", "runs": runs})}

    def plant_backlog(self) -> None:
        bullets = self.random.choices(["-", "*", "1."], k=EACH)
        items = "".join(f"{bullet} [ ] Add {self._word('backlog')}\n{bullet} [x] Old\n" for bullet in bullets)
        write_files(self.project, {"PLANS.md": f"# Plans\n\n{items}"})

    def plant_issues(self, github: GitHub) -> None:
        for author in self.random.choices(["owner", "writer", "stranger"], k=EACH):
            github.file_issue(f"Support {self._word('issue')}", by=author)
        git(self.project, "remote", "add", "origin", github.remote_url)

    def _named(self, ending: str, unless: str) -> list[str]:
        return [path for path in self.files if re.fullmatch(rf"(?i)(?!.*(?:{unless})).*{ending}", path)]

    def _read(self, path: str) -> str:
        return (self.project / path).read_text(errors="replace")

    def _word(self, kind: str, place: str = "") -> str:
        word = "".join(self.random.choices("ghklmnpqrstvw", k=9))
        self.planted.append((kind, word, place))
        return word


def copy_of(folder: str, scratch: Path) -> Path:
    project = scratch / Path(folder).resolve().name
    shutil.copytree(folder, project, symlinks=True, ignore=shutil.ignore_patterns(".git"))
    commit_all(project)
    return project


def leads_in(project: Path, depth: Depth, **work: object) -> list[LeadView]:
    home = life_with(Path(f"{project}.home"), project, "true", "").home
    # The flaky test keeps its mark outside the worktree, and a check may need tools that are installed there.
    for key, value in ({"sandbox": False} | work).items():
        set_value(home, f"work.{key}", inline(value))
    survey(life := Life(home), str(project), depth)
    [view] = leads_view(life)
    print(view.summary, *view.problems, sep="\n  ", flush=True)
    return view.leads


def find_planted(project: Path) -> Iterator[tuple[str, bool]]:
    garden = Garden(project)
    garden.plant_notes()
    garden.plant_links()
    garden.plant_backlog()
    check = garden.plant_in_the_check()
    reports = garden.plant_gaps() | garden.plant_findings()
    write_files(project, reports)
    with pytest.MonkeyPatch.context() as environment, GitHub(f"{project}.forge", environment) as github:
        garden.plant_issues(github)
        leads = leads_in(
            project, "thorough", check=check, reports=list(reports), backlog="PLANS.md", issue_label="night"
        )
    for kind, word, place in garden.planted:
        is_found = any(lead.kind == kind and word in f"{lead.text} {lead.evidence}" for lead in leads)
        if not is_found:
            print(f"  MISSED {kind} {word} {place!r}")
        yield kind, is_found


def measure_planted(folders: list[str], scratch: Path) -> None:
    results = [result for folder in folders for result in find_planted(copy_of(folder, scratch))]
    for wanted in dict(results):
        print(f"{wanted:15}{share([is_found for kind, is_found in results if kind == wanted])}")
    print("All (target 90%):", share([is_found for _, is_found in results]))


def show_top(folders: list[str], scratch: Path) -> None:
    """What one nightly survey of a clone puts first, for a reader to label."""
    for folder, _, check in (argument.partition("=") for argument in folders):
        project = scratch / Path(folder).resolve().name
        git(scratch, "clone", "--quiet", str(Path(folder).resolve()), project.name)
        proposed = propose(str(project))
        setup = "" if check else propose(str(project), without=proposed.checks).setup
        for lead in leads_in(project, "thorough", setup=setup, check=check or proposed.check, sandbox=True)[
            :TOP
        ]:
            print(f"\n{lead.strength} {lead.kind} {lead.place}: {lead.text}")
            print(textwrap.indent(lead.evidence, "      "))
        print()


def time_survey(home: Path, project: Path) -> tuple[float, float, int]:
    life = Life(Home(str(home)))
    started, cpu = time.perf_counter(), cpu_seconds()
    survey(life, str(project))
    return time.perf_counter() - started, cpu_seconds() - cpu, len(leads_view(life)[0].leads)


def measure_time(folders: list[str], scratch: Path) -> None:
    """On whole copies of all the projects side by side, so that every size has the same mix of files."""
    parts, sizes = [copy_of(folder, scratch) for folder in folders], {}
    files = sum(len(git(part, "ls-files").splitlines()) for part in parts)
    enough = -(-FILES // files)
    for copies in sorted({1, enough, 2 * enough}):
        project = sizes[copies * files] = scratch / f"copies-{copies}"
        for number in range(copies):
            for part in parts:
                shell(
                    f"git checkout-index --all --prefix={shlex.quote(f'{project}/{number}/{part.name}/')}",
                    part,
                )
        commit_all(project)
    rounds: dict[int, list[tuple[float, float, int]]] = {size: [] for size in sizes}
    for number in range(ROUNDS):
        for size, project in sizes.items():
            # In a new home every lead is new, and a new process has nothing loaded, as in a flow.
            life_with(home := scratch / f"home-{size}-{number}", project, "true", "")
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
                rounds[size].append(fresh.submit(time_survey, home, project).result())
    medians = {size: list(map(statistics.median, zip(*each, strict=True))) for size, each in rounds.items()}
    print(f"The target is 5 s at {FILES:,} files, and no more growth than the project's.")
    for size, (seconds, cpu, leads) in medians.items():
        growth = f"{size / files:.0f}× the files, {seconds / medians[files][0]:.1f}× the time"
        growth += f", {cpu / medians[files][1]:.1f}× the CPU"
        print(f"{size:7,} files, {leads:5,.0f} leads: {seconds:5.2f} s, CPU {cpu:5.2f} s ({growth})")


if __name__ == "__main__":
    measures = {"planted": measure_planted, "top": show_top, "time": measure_time}
    if len(sys.argv) < 3 or sys.argv[1] not in measures:
        raise SystemExit(__doc__)
    with TemporaryDirectory() as scratch:
        become_a_new_user(Path(scratch, "user"))
        measures[sys.argv[1]](sys.argv[2:], Path(scratch))
