"""Real git repositories for tests."""

import subprocess
import tempfile
from pathlib import Path


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    done = subprocess.run(["git", "-C", str(folder), *identity, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def write_files(folder, files):
    for name, text in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def make_repository(folder, files):
    write_files(folder, files)
    git(folder, "init", "--quiet", "--initial-branch=main")
    git(folder, "add", "--all")
    git(folder, "commit", "--quiet", "--message=Start")
    return Path(folder)


def make_working_project(folder):
    """A checkout in mid-work. `src` has an edit, `notes` is untracked, `data` is ignored and `lib` is clean."""
    ignored = "node_modules/\nbuild/\ndata/\n.env\n*.log\n__pycache__/\n"
    tracked = [
        "src/app.py",
        "src/util.py",
        "lib/a.py",
        "lib/b.py",
        "README.md",
        ".env.example",
        "app/[id]/page.js",
    ]
    make_repository(folder, {".gitignore": ignored} | dict.fromkeys(tracked, "one\n"))
    others = [
        "src/app.py",
        "notes/idea.md",
        "data/db.sqlite",
        "data/sub/one.pyc",
        "data/sub/rows.csv",
        ".env",
    ]
    others += ["node_modules/x/index.js", "build/out.js", "dist/out.js", "lib/__pycache__/a.pyc", "run.log"]
    write_files(folder, dict.fromkeys([*others, "app/[id]/draft.js"], "two\n"))
    return Path(folder)


def commit_files(folder, files):
    write_files(folder, files)
    git(folder, "add", "--all")
    git(folder, "commit", "--quiet", "--message=Change")
    return git(folder, "rev-parse", "HEAD")


def push_as_teammate(bare, files, branch="main"):
    """From a clone of their own. Returns the commit."""
    with tempfile.TemporaryDirectory() as clone:
        git(clone, "clone", "--quiet", f"--branch={branch}", str(bare), ".")
        commit = commit_files(clone, files)
        git(clone, "push", "--quiet")
    return commit


# The least check that reads a project's files, and so can fail: none may begin with a closing bracket.
LINT = "! grep -rqs '^} )' ."


def linted(line):
    """For a line that would pass on broken source, and so give `inconclusive`."""
    return f"{LINT} && {{ {line}; }}"
