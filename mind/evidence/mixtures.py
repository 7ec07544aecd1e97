"""Commits that pair one side's tests with the other side's code. Running them is what proves a piece of work."""

import re

from mind.evidence import syntax
from mind.evidence.diffs import values_singled_out
from world import file_roles
from world.git import git
from world.workspaces import commits
from world.workspaces.changes import FileChange


class Mixtures:
    def __init__(self, repository: str, base: str, tip: str, check: str) -> None:
        self._repository, self._base, self._tip = repository, base, tip
        old, new = commits.files_in(repository, base), commits.files_in(repository, tip)
        # By path, the entries that turn the base's tests into the tip's, and the tip's back into the base's.
        self._new_tests: dict[str, str | None] = {}
        self._old_tests: dict[str, str | None] = {}
        self._code: dict[str, str] = {}  # The entries of the changed code, at the tip.
        self.changes_code = False
        self._old_paths = old.keys()
        self.changes_check = False
        for path in sorted(path for path in old.keys() | new.keys() if old.get(path) != new.get(path)):
            if path in old and path in new and self._differs_only_in_comments(path, old[path], new[path]):
                continue
            shapes_check = file_roles.shapes_check(path, check)
            self.changes_check |= shapes_check
            if file_roles.is_test(path) or path.endswith("conftest.py"):
                self._new_tests[path], self._old_tests[path] = new.get(path), old.get(path)
            elif shapes_check:
                self._old_tests[path] = old.get(path)
            elif file_roles.may_hold_inline_tests(path) and path in old and path in new:
                self._take_apart(path, old[path], new[path])
            elif not file_roles.is_document(path):
                self.changes_code = True
                if path in new:
                    self._code[path] = new[path]

    def _differs_only_in_comments(self, path: str, old: str, new: str) -> bool:
        if (
            not syntax.language_of(path)
            or "160000" in (old[:6], new[:6])
            or file_roles.shapes_check(path, "")
        ):
            return False
        return syntax.is_same_code(path, *commits.texts_of(self._repository, [old, new]))

    def _take_apart(self, path: str, old: str, new: str) -> None:
        (old_code, old_tests), (new_code, new_tests) = (
            file_roles.split_inline_tests(commits.text_of(self._repository, entry)) for entry in (old, new)
        )
        self.changes_code |= old_code.strip() != new_code.strip()
        if old_tests != new_tests:
            self._new_tests[path] = commits.entry_for(self._repository, old_code + new_tests)
            self._old_tests[path] = commits.entry_for(self._repository, new_code + old_tests)

    @property
    def has_new_tests(self) -> bool:
        return any(self._new_tests.values())

    @property
    def had_tests(self) -> bool:
        return any(
            file_roles.is_test(path) or file_roles.may_hold_inline_tests(path) for path in self._old_paths
        )

    @property
    def has_old_tests_to_run(self) -> bool:
        """Also when tests were only added, since a new one can patch what the old ones use."""
        if self.changes_check or any(self._old_tests.values()):
            return True
        return bool(self._old_tests) and self.had_tests

    def new_tests_on_old_code(self) -> str:
        return commits.with_files(self._repository, self._base, self._new_tests)

    def old_tests_on_new_code(self) -> str:
        """With the check's own files as they were, too."""
        return commits.with_files(self._repository, self._tip, self._old_tests)

    def values_taken_from_tests(self, changes: list[FileChange]) -> dict[str, set[str]]:
        """By path, those that the new code singles out, and that only tests held before."""
        singled_out = {c.path: values_singled_out(c) for c in changes if c.path in self._code}
        if not (patterns := "\n".join(value for values in singled_out.values() for value in values)):
            return {}
        plain = ("--no-color", "--no-line-number", "--no-column", "--no-textconv", "--full-name")
        search = ("grep", *plain, "-IFowz", "-f", "-", self._base, "--", ":/")
        found = re.findall(r"[^:]*:([^\0]*)\0(.*)", git(self._repository, *search, stdin=patterns, or_exit=1))
        elsewhere = {value for path, value in found if not file_roles.is_test(path)}
        taken = {value for _, value in found} - elsewhere
        return {path: values & taken for path, values in singled_out.items() if values & taken}

    def old_tests_on_code_without(self, values: dict[str, set[str]]) -> str:
        """Each value gains a digit, which leaves a string or a number well formed."""
        files = dict(self._old_tests)
        for path, own in values.items():
            pattern = rf"(?<!\w)(?:{'|'.join(map(re.escape, sorted(own, reverse=True)))})(?!\w)"
            text = re.sub(pattern, r"\g<0>1", commits.text_of(self._repository, self._code[path]))
            files[path] = commits.entry_for(self._repository, text, mode=self._code[path].split()[0])
        return commits.with_files(self._repository, self._tip, files)
