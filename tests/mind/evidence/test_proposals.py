import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mind.evidence.ci_steps import Steps
from mind.evidence.proposals import not_covered, propose
from mind.evidence.signs import Signs
from tests.support.projects import make_repository, write_files
from world.git import git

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
        (
            CASES | {"setup.py": "", "setup.cfg": "[flake8]\nexclude = .git,.tox\n"},
            "python3 -m venv .tox/.venv && ln -sfn .tox/.venv .venv && .venv/bin/pip install -q -e .",
            ".venv/bin/python -m unittest discover -s tests",
        ),
        (CASES | {"tests/__init__.py": ""}, "", "python3 -m unittest"),
        (package("jest") | {"package-lock.json": ""}, "npm ci", "CI=true npm test"),
        (package("echo Testing && tap"), "npm install --no-package-lock", "CI=true npm test"),
        (package("jest") | {"yarn.lock": "__metadata:"}, "yarn install --immutable", "CI=true yarn run test"),
        (package("jest") | {"bun.lock": ""}, "bun install --frozen-lockfile", "CI=true bun run test"),
        (package("vitest") | {"package-lock.json": ""}, "npm ci", f"CI=true npm test -- {REPORT}"),
        (package("vitest run", packageManager="pnpm@9"), "pnpm install", f"CI=true pnpm run test {REPORT}"),
        (CASES | {"Cargo.toml": ""}, "cargo fetch", "cargo test --workspace --no-fail-fast"),
        ({"go.mod": ""}, "go mod download", "go test ./..."),
        (
            {"pom.xml": ""},
            "mvn --batch-mode --quiet test -Dmaven.test.failure.ignore",
            "mvn --batch-mode --offline test",
        ),
        (
            {"build.gradle.kts": "", "gradlew": ""},
            "./gradlew --no-daemon testClasses && (./gradlew --no-daemon test --continue || true)",
            "./gradlew --no-daemon --offline cleanTest test",
        ),
        ({"Makefile": "check: lint\ntest: all\n"}, "", "make test"),
        ({"justfile": "test *args:\n  run\n"}, "", "just test"),
    ],
)
def test_the_files_decide_the_commands(tmp_path, files, setup, check):
    assert propose(str(make_repository(tmp_path / "shop", files)))[:2] == (setup, check)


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
    assert propose(str(make_repository(tmp_path / "shop", files))) == ("", "", {}, [])


def test_only_the_projects_own_committed_files_count(tmp_path):
    root = make_repository(tmp_path / "shop", {"Cargo.toml": "", "api/go.mod": ""})
    write_files(root, {"api/Cargo.toml": ""})
    assert propose(str(root / "api")).check == "go test ./..."


def test_the_table_names_only_signs_that_it_has(tmp_path):
    table = Signs(str(make_repository(tmp_path / "shop", TESTS)), "HEAD").table
    named = {*re.findall(r"\{(\w+)\}", table.model_dump_json(exclude={"patterns", "calls"}))}
    named |= {name for recipe in table.recipes for name in recipe.when}
    named |= {tool.unless for tool in table.tools.values()} | {each.when for each in table.families.values()}
    assert named - {"", "found", "tool", "command", "task", "skip"} == table.signs.keys()


PYTHON = TESTS | {"pyproject.toml": "[project]\n"}
IN_VENV = 'PATH="$PWD/.venv/bin:$PATH"'
TOX = "[testenv]\ncommands = pytest {posargs}\n[testenv:typing]\ndeps = mypy\ncommands = mypy src\n"
NOX = """
@nox.session(name="types")
def check_types(session):
    session.install("mypy")
    session.run("mypy", *session.posargs)
@nox.session
def lint(session):
    session.run("ruff", "check", "--fix")
"""
HOOKS = """
repos:
- {repo: somewhere, hooks: [{id: ruff}, {id: uv-lock}, {id: check-yaml}, {id: slow, stages: [manual]}]}
- repo: local
  hooks: [{id: types, entry: mypy, language: system}, {id: own, entry: ./own.sh, language: script}]
"""


def workflow(*steps, on="pull_request", **job):
    steps = [{"run": step} if isinstance(step, str) else step for step in steps]
    return {".github/workflows/ci.yml": f"on: {on}\njobs: {json.dumps({'main': {'steps': steps, **job}})}"}


def scripts(**lines):
    tools = dict.fromkeys(["eslint", "prettier", "typescript"], "^1")
    return {"package.json": json.dumps({"scripts": {"test": "jest"} | lines, "devDependencies": tools})}


@pytest.fixture
def proposal(tmp_path):
    return lambda files: propose(str(make_repository(tmp_path / "shop", files)))


@pytest.mark.parametrize(
    ("files", "checks"),
    [
        (
            PYTHON
            | workflow("uv run --group a ruff check .\npython -m mypy \\\n  src  # strict", "ruff check a"),
            {"lint": ".venv/bin/ruff check .", "types": ".venv/bin/mypy src"},
        ),
        (
            PYTHON | workflow("flake8", "pylint shop"),
            {"lint": ".venv/bin/flake8", "lint-2": ".venv/bin/pylint shop"},
        ),
        (
            PYTHON | {"ruff.toml": "fix = true", "Makefile": "lint:\n\truff check\n"},
            {"lint": ".venv/bin/ruff check --no-fix"},
        ),
        (PYTHON | {"Makefile": "lint:\n\t@echo hi\n\t@flake8 $(SRC)\n"}, {"lint": f"{IN_VENV} make lint"}),
        (PYTHON | {"Makefile": "lint:\n\tpip install -U flake8\n\tflake8\n"}, {"lint": ".venv/bin/flake8"}),
        (scripts(lint="sed -i s/a/b/ a.js && eslint ."), {"lint": "npx --no-install eslint ."}),
        (
            PYTHON | {"Makefile": "lint:\n\tuv run flake8\n", "uv.lock": ""},
            {"lint": f"UV_NO_SYNC=1 {IN_VENV} make lint"},
        ),
        (PYTHON | {"tox.ini": TOX}, {"types": ".venv/bin/tox run --skip-pkg-install -e typing"}),
        (
            TESTS | {"pyproject.toml": '[tool.tox.env.typing]\ncommands = [["mypy", {replace = "posargs"}]]'},
            {"types": ".venv/bin/tox run --skip-pkg-install -e typing"},
        ),
        (PYTHON | {"noxfile.py": NOX}, {"types": ".venv/bin/nox -R -s types"}),
        (
            PYTHON | {".pre-commit-config.yaml": HOOKS} | workflow("ruff check ."),
            {
                "lint": ".venv/bin/ruff check .",
                "pre-commit": f"SKIP=ruff,uv-lock,own {IN_VENV} pre-commit run --all-files",
            },
        ),
        (scripts(lint="eslint .", format="prettier --write ."), {"lint": "npm run lint"}),
        (scripts(lint="eslint .", pretest="npm run lint"), {}),
        (scripts(lint="eslint .", test="eslint src && jest"), {}),
        (
            scripts(ci="run-s ci:*", **{"ci:a": "tsc --noEmit", "ci:b": "prettier -c ."})
            | {"pnpm-lock.yaml": ""}
            | workflow("pnpm ci"),
            {"types": "pnpm run ci:a", "format": "pnpm run ci:b"},
        ),
        (
            scripts(pretty="prettier .") | workflow("npm run pretty -- --check"),
            {"format": "npx --no-install prettier . --check"},
        ),
        (
            {"Cargo.toml": ""} | workflow("cargo fmt --check", "cargo clippy -- -D warnings"),
            {"format": "cargo fmt --all -- --check", "lint": "cargo clippy -- -D warnings"},
        ),
        (
            {"go.mod": ""} | workflow('test -z "$(gofmt -l .)"'),
            {"format": "gofmt -l . | (! grep .)", "lint": "go vet ./..."},
        ),
    ],
)
def test_named_checks_come_from_the_workflows_and_tasks(proposal, files, checks):
    assert proposal(files).checks == checks


def test_what_rewrites_files_or_cannot_run_here_is_not_proposed(proposal):
    steps = [
        *("ruff check --fix .", "ruff format .", "black .", "isort .", "npx prettier --write .", "npx tsc"),
        *("mypy ${{ matrix.folder }}", "pylint --rcfile=${{ secrets.RC }} a", "flake8 $FILES", "npx xo"),
        *("cd api && mypy .", "flake8 || true", "cargo clippy", "sphinx-build -W docs out", "npm run lint"),
        {"run": "mypy .", "working-directory": "api"},
        {"run": "codespell", "continue-on-error": True},
    ]
    files = PYTHON | scripts(lint="eslint . --fix") | {"docs/conf.py": "intersphinx_mapping = {}"}
    proposed = proposal(files | workflow(*steps))
    assert proposed.checks == {}
    assert "cd api && mypy ." in proposed.not_run and not re.search("secrets|{{", str(proposed))


@pytest.mark.parametrize(
    ("files", "installs"),
    [
        ({}, ".venv/bin/pip install -q mypy"),
        ({"requirements/lint.txt": "mypy==1"}, ".venv/bin/pip install -q -r requirements/lint.txt"),
        (
            {"pyproject.toml": "[project.optional-dependencies]\na = ['mypy-extensions']\nb = ['mypy>1']"},
            ".venv/bin/pip install -q -e '.[b]'",
        ),
        (
            {"pyproject.toml": "[project]\n[dependency-groups]\ntyping = ['mypy']", "uv.lock": ""},
            "uv sync --frozen --inexact --group typing",
        ),
    ],
)
def test_the_set_up_installs_a_tool_from_where_the_project_lists_it(proposal, files, installs):
    assert proposal(PYTHON | workflow("mypy") | files).setup.endswith(f"{installs}; true)")


def test_the_set_up_has_every_extra_if_the_ci_does(proposal):
    files = PYTHON | {"uv.lock": ""} | workflow("uv sync --group a --all-extras")
    assert proposal(files).setup == "uv sync --frozen --all-extras"


def test_a_check_that_is_left_out_takes_its_set_up_with_it(tmp_path):
    project = str(make_repository(tmp_path / "shop", PYTHON | {"tox.ini": TOX} | workflow("tox -e typing")))
    assert "tox run --notest -e typing" in propose(project).setup
    assert propose(project, without=["types"]) == (f"{PIP} -e . pytest", PYTEST, {}, ["tox -e typing"])


def test_only_verifying_steps_that_no_line_covers_are_named(tmp_path):
    steps = [
        *({"uses": name} for name in ("actions/checkout@v4", "codecov/codecov-action@v5", "a/setup-lint@v1")),
        {"uses": "golangci/golangci-lint-action@v8"},
        *("pip install pytest\nsudo apt-get install -y shellcheck", "tox -e ${{ matrix.env }}", "make all"),
        *("pytest -m integration", "./scripts/check-links.sh", "twine upload dist/*", "echo tests done"),
    ]
    files = PYTHON | {"tox.ini": TOX, "Makefile": "all: a\n\tmypy\na:\n\tflake8\n"} | workflow(*steps)
    project = str(make_repository(tmp_path / "shop", files))
    missing = not_covered(project, "HEAD", ["uv run pytest -q", "make a", "./scripts/check-links.sh"])
    assert missing == ["golangci-lint run", "mypy", "pytest -m integration"]


@pytest.mark.parametrize(
    ("step", "missing"),
    [("tox -e py312", []), ("tox", ["tox -e typing"]), ("tox -e pylint", ["tox -e pylint"])],
)
def test_the_tests_do_not_stand_for_all_that_tox_runs(tmp_path, step, missing):
    files = PYTHON | {"tox.ini": f"[tox]\nenvlist = py{{39,312}}, typing\n{TOX}"} | workflow(step)
    assert not_covered(str(make_repository(tmp_path / "shop", files)), "HEAD", ["pytest"]) == missing


@pytest.mark.parametrize("on", ["release", "{push: {tags: ['v*']}}", "[schedule, pull_request_target]"])
def test_a_workflow_that_judges_no_change_is_not_read(proposal, on):
    assert proposal(PYTHON | workflow("mypy", "npm test", on=on))[2:] == ({}, [])


def test_the_commit_that_is_named_is_read(tmp_path):
    root = make_repository(tmp_path / "shop", PYTHON | workflow("mypy"))
    git(str(root), "rm", "-rq", ".github")
    git(str(root), "-c", "user.name=a", "-c", "user.email=a@example.com", "commit", "-qm", "No CI")
    assert (list(propose(str(root), "HEAD~1").checks), propose(str(root)).checks) == (["types"], {})


BOMB = "a0: &a0 {k: v}\n" + "".join(f"a{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}]}}\n" for n in range(60))
VALID = workflow("mypy")[".github/workflows/ci.yml"]


@pytest.mark.parametrize(
    "text",
    [
        *(
            "{broken",
            "[1]",
            "on: push\njobs: {a: {steps: [3]}}",
            "[" * 5000,
            "a: &a [*a]",
            "a: !!python/name:id",
        ),
        BOMB + VALID,
        f"{VALID}\n#{'-' * 600_000}",
    ],
    ids=range(8),
)
def test_a_damaged_or_huge_file_gives_no_clue(proposal, text):
    names = [".github/workflows/ci.yml", ".pre-commit-config.yaml", "tox.ini", "noxfile.py", "package.json"]
    assert proposal(PYTHON | dict.fromkeys(names, text))[1:] == (PYTEST, {}, [])


def test_tasks_that_call_each_other_come_to_an_end(proposal):
    assert proposal(scripts(lint=" && ".join(["npm run lint"] * 30))).checks == {}


def test_any_line_can_be_followed(tmp_path):
    files = scripts(lint="eslint .") | {"tox.ini": TOX, ".pre-commit-config.yaml": HOOKS}
    signs = Signs(str(make_repository(tmp_path / "shop", files)), "HEAD")
    words = [*re.split(" ", "npm run lint tox -e nox -s pre-commit make cd && ; ' # $( [ * A=1"), *'"\\\n']
    steps = Steps(signs)

    @settings(max_examples=200, derandomize=True, deadline=None, database=None)
    @given(st.lists(st.sampled_from(words), max_size=10))
    def check(line):
        assert all(leaf.command for step in steps.of(" ".join(line)) for leaf in step.leaves())

    check()
