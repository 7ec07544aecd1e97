"""Runs `verify` on the latest changes that a project's maintainers merged.

    python -m benchmarks.replay REPOSITORY COUNT CHECK [SETUP]

It takes those first-parent commits that change code or tests. The repository is cloned, and left as it is.
"""

import sys
import tempfile
import time
from collections import Counter
from itertools import islice

from mind.evidence.mixtures import Mixtures
from mind.evidence.targets import is_mutable
from mind.evidence.verifying import verify
from storage.errors import IntrusiveError
from storage.home import Home
from world.file_roles import is_program, is_test
from world.git import git, git_paths


def changed(clone: str, commit: str) -> list[str]:
    return git_paths(clone, "diff-tree", "-r", "--name-only", f"{commit}^", commit)


def main(repository: str, count: str, check: str, setup: str = "") -> None:
    totals: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as folder:
        git(folder, "clone", "--quiet", "--", repository, clone := f"{folder}/clone")
        history = git(clone, "rev-list", "--first-parent", "--min-parents=1", "HEAD").split()
        wanted = (
            c
            for c in history
            if any(is_mutable(p) or (is_test(p) and is_program(p)) for p in changed(clone, c))
        )
        for commit in islice(wanted, int(count)):
            git(clone, "checkout", "--quiet", "--detach", commit)
            title, started = git(clone, "log", "-1", "--format=%h %s")[:70], time.monotonic()
            try:
                done = verify(Home(f"{folder}/home"), clone, "HEAD^", check, setup, (), (), lambda _: None)
            except IntrusiveError as error:
                totals.update(["changes", "set-up failed"])
                print(f"{title}: {error}", flush=True)
                continue
            evidence, mutants = done.evidence, done.evidence.mutants
            is_code = Mixtures(clone, done.base, commit, check).changes_code and any(
                map(is_mutable, changed(clone, commit))
            )
            facts = {
                "changes": True,
                evidence.check: True,
                "warned of": bool(evidence.warnings),
                "change code": is_code,
                "of those with proof or mutants": is_code
                and (evidence.proof == "shown" or bool(mutants and mutants["tried"])),
            }
            totals.update(fact for fact, holds in facts.items() if holds)
            took = f"{time.monotonic() - started:.0f} s"
            tally = mutants and f"{mutants['killed']} of {mutants['tried']} killed, {mutants['left']} left"
            print(f"{title}: {evidence.check}, proof {evidence.proof}, mutants {tally}, {took}")
            for line in [*evidence.findings, *evidence.warnings, *(mutants["survivors"] if mutants else ())]:
                print(f"    {line}")
            sys.stdout.flush()
    print(dict(totals))


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) > 3 else sys.exit(__doc__)
