"""Commits that pair one side's tests with the other side's code. Running them is what proves a piece of work."""

from mind.work import file_roles
from world.workspaces import commits


class Mixtures:
    def __init__(self, repository: str, base: str, tip: str, check: str) -> None:
        self._repository, self._base, self._tip = repository, base, tip
        old, new = commits.files_in(repository, base), commits.files_in(repository, tip)
        # By path, the entries that turn the base's tests into the tip's, and the tip's back into the base's.
        self._new_tests: dict[str, str | None] = {}
        self._old_tests: dict[str, str | None] = {}
        self.changes_code = False
        self._had_tests = any(
            file_roles.is_test(path) or file_roles.may_hold_inline_tests(path) for path in old
        )
        self._changes_check = False
        for path in sorted(path for path in old.keys() | new.keys() if old.get(path) != new.get(path)):
            shapes_check = file_roles.shapes_check(path, check)
            self._changes_check |= shapes_check
            if file_roles.is_test(path) or path.endswith("conftest.py"):
                self._new_tests[path], self._old_tests[path] = new.get(path), old.get(path)
            elif shapes_check:
                self._old_tests[path] = old.get(path)
            elif file_roles.may_hold_inline_tests(path) and path in old and path in new:
                self._take_apart(path, old[path], new[path])
            elif not file_roles.is_document(path):
                self.changes_code = True

    def _take_apart(self, path: str, old: str, new: str) -> None:
        (old_code, old_tests), (new_code, new_tests) = (
            file_roles.split_inline_tests(commits.text_of(self._repository, entry)) for entry in (old, new)
        )
        self.changes_code |= old_code.strip() != new_code.strip()
        if old_tests != new_tests:
            self._new_tests[path] = commits.entry_for(self._repository, old_code + new_tests)
            self._old_tests[path] = commits.entry_for(self._repository, new_code + old_tests)

    @property
    def has_new_tests_for_new_code(self) -> bool:
        return self.changes_code and any(self._new_tests.values())

    @property
    def has_old_tests_to_run(self) -> bool:
        """Also when tests were only added, since a new one can patch what the old ones use."""
        return bool(self._old_tests) and (self._had_tests or self._changes_check)

    def new_tests_on_old_code(self) -> str:
        return commits.with_files(self._repository, self._base, self._new_tests)

    def old_tests_on_new_code(self) -> str:
        """With the check's own files as they were, too."""
        return commits.with_files(self._repository, self._tip, self._old_tests)
