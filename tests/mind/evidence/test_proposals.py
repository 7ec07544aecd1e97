import json
import re

import pytest

import presets
from mind.evidence.proposals import propose
from storage.files import read_toml
from tests.support.projects import make_repository, write_files

PYTEST = ".venv/bin/python -m pytest --junitxml=.venv/junit.xml"
PIP = "python3 -m venv .venv && .venv/bin/pip install -q"
TESTS = {"tests/test_a.py": "def test_a(): ..."}
CASES = {"tests/test_a.py": "import unittest"}
REPORT = "--reporter=default --reporter=junit --outputFile=node_modules/junit.xml"


def package(test, **more):
    return {"package.json": json.dumps({"scripts": {"test": test}, **more})}


@pytest.mark.parametrize(
    ("files", "setup", "check"),
    [
        (TESTS | {"pyproject.toml": "[project]"}, f"{PIP} -e . pytest", PYTEST),
        (TESTS | {"pyproject.toml": "[tool.ruff]"}, f"{PIP} pytest", PYTEST),
        (
            TESTS | {"pyproject.toml": "[project]\n[project.optional-dependencies]\ndev = []\ntest = []"},
            f"{PIP} -e '.[test]' pytest",
            PYTEST,
        ),
        (
            CASES | {"requirements.txt": "", "requirements-dev.txt": "pytest"},
            f"{PIP} -r requirements.txt -r requirements-dev.txt pytest",
            PYTEST,
        ),
        (
            TESTS | {"pyproject.toml": "[project]\n[dependency-groups]\ntests = []", "uv.lock": ""},
            "uv sync --frozen --group tests",
            PYTEST,
        ),
        (
            TESTS | {"pyproject.toml": "[tool.poetry]\nname = 'a'"},
            "unset VIRTUAL_ENV CONDA_PREFIX; POETRY_VIRTUALENVS_IN_PROJECT=true poetry install",
            PYTEST,
        ),
        (CASES | {"setup.py": ""}, f"{PIP} -e .", ".venv/bin/python -m unittest discover -s tests"),
        (CASES | {"tests/__init__.py": ""}, "", "python3 -m unittest"),
        (package("jest") | {"package-lock.json": ""}, "npm ci", "CI=true npm test"),
        (package("echo Testing && tap"), "npm install --no-package-lock", "CI=true npm test"),
        (package("jest") | {"yarn.lock": "__metadata:"}, "yarn install --immutable", "CI=true yarn run test"),
        (package("jest") | {"bun.lock": ""}, "bun install --frozen-lockfile", "CI=true bun run test"),
        (package("vitest") | {"package-lock.json": ""}, "npm ci", f"CI=true npm test -- {REPORT}"),
        (package("vitest run", packageManager="pnpm@9"), "pnpm install", f"CI=true pnpm run test {REPORT}"),
        (CASES | {"Cargo.toml": ""}, "cargo fetch", "cargo test --workspace"),
        ({"go.mod": ""}, "go mod download", "go test ./..."),
        ({"pom.xml": ""}, "", "mvn --batch-mode test"),
        ({"build.gradle.kts": "", "gradlew": ""}, "", "./gradlew --no-daemon test"),
        ({"Makefile": "check: lint\ntest: all\n"}, "", "make test"),
        ({"justfile": "test *args:\n  run\n"}, "", "just test"),
    ],
)
def test_the_files_decide_the_commands(tmp_path, files, setup, check):
    assert propose(str(make_repository(tmp_path / "shop", files))) == (setup, check)


@pytest.mark.parametrize(
    "files",
    [
        package('echo "Error: no test specified" && exit 1'),
        package("exit 0"),
        package(""),
        package(None),
        {"package.json": "{broken"},
        {"package.json": "[]"},
        {"pyproject.toml": "[project]"},
        {"Makefile": "test := 1\nall:\n"},
        {"vendor/go.mod": ""},
    ],
)
def test_nothing_is_proposed_without_real_tests(tmp_path, files):
    assert propose(str(make_repository(tmp_path / "shop", files))) is None


def test_only_the_projects_own_committed_files_count(tmp_path):
    root = make_repository(tmp_path / "shop", {"Cargo.toml": "", "api/go.mod": ""})
    write_files(root, {"api/Cargo.toml": ""})
    assert propose(str(root / "api")).check == "go test ./..."


def test_the_table_names_only_signs_that_it_has():
    table = read_toml(presets.FOLDER / "checks.toml")
    clues = [clue for sign in table["signs"].values() for clue in sign]
    lines = [entry.get(key, "") for entry in table["recipes"] + clues for key in ("setup", "check", "says")]
    named = {*re.findall(r"\{(\w+)\}", " ".join(lines)), *(n for r in table["recipes"] for n in r["when"])}
    assert named - {"found"} == table["signs"].keys()
