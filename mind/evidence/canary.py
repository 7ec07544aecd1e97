"""A commit in which the project's source is broken on purpose. A check that passes on it is not reading the source."""

import os

from world import file_roles
from world.git import git
from world.workspaces import commits

_RUBBISH = "} ) ] <<< ?\n"
_THROW = 'throw new Error("broken on purpose");\n'
# By ending, a last line that fails only when it is run. A linter before the tests then does not answer for them.
_FAILING_LINES = {
    ".py": '\n\nraise RuntimeError("broken on purpose")\n',
    ".rb": '\nraise "broken on purpose"\n',
    **dict.fromkeys((".js", ".cjs", ".mjs", ".jsx", ".ts", ".cts", ".mts", ".tsx"), f"\n{_THROW}"),
}
# Past this many, the files that are left are replaced instead, which takes no reading.
MAX_APPENDED = 5000


def files_of(project: str, commit: str) -> dict[str, str]:
    """The project's regular files, as in `commits.files_in`."""
    prefix = git(project, "rev-parse", "--show-prefix")
    entries = commits.files_in(project, commit).items()
    return {path: entry for path, entry in entries if path.startswith(prefix) and entry.startswith("100")}


def with_source_broken(project: str, commit: str, lines: str, *, runs_tests: bool) -> str | None:
    """With no source, its other files are broken. None if it has none. `lines` are the set-up and the check."""
    everything = files_of(project, commit)
    others = {
        path: entry
        for path, entry in everything.items()
        if not (
            file_roles.is_test(path) or file_roles.shapes_check(path, lines) or file_roles.is_tooling(path)
        )
    }
    # Without tests it may be a linter or a docs build, which need read no program.
    broken = (
        {path: entry for path, entry in others.items() if runs_tests and file_roles.is_program(path)}
        or others
        or everything
    )
    endings = {path: _FAILING_LINES.get(os.path.splitext(path)[1]) for path in broken if runs_tests}
    appended = [path for path, line in endings.items() if line and not path.endswith(".d.ts")][:MAX_APPENDED]
    texts = commits.texts_of(project, [broken[path] for path in appended])
    rubbish, *blobs = commits.blobs_for(
        project, [_RUBBISH, *(f"{text}{endings[path]}" for path, text in zip(appended, texts, strict=True))]
    )
    blob_of = dict(zip(appended, blobs, strict=True))
    files = {
        path: f"{entry.split()[0]} blob {blob_of.get(path, rubbish)}"
        for path, entry in broken.items()
        if not path.endswith(".d.ts")
    }
    return commits.with_files(project, commit, files) if files else None
