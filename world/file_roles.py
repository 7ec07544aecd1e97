"""Which files are tests, which decide what the check does, and which only tools read. The rest is code."""

import os
import re
import shlex
from collections.abc import Iterator

_TEST_FOLDERS = {
    *("test", "tests", "t", "spec", "specs", "e2e", "testdata", "test-data", "fixtures"),
    *("__tests__", "__snapshots__", "__mocks__", "__fixtures__"),
}
_TEST_NAME = r"(?i:(?:^|[._-])(?:tests?|specs?|tst)(?:[._-]|\d|$))"
_TEST_NAME += r"|[a-z\d](?:Tests?|Spec|IT)\.\w+$|^Test[A-Z]|\.(?:t|bats|snap)$"
_DOCUMENT = (
    r"(?i)\.(?:md|rst|adoc)$|(?:^|/)(?:readme|change(?:s|log)|news|history|authors|licen[cs]e)(?:\.txt)?$"
)
_MANIFESTS = (
    r"(?:GNUm|[Mm])akefile(?:\.\w+)?|[Jj]ustfile|Taskfile\.ya?ml|Rakefile|CMakeLists\.txt|meson\.build|package\.json"
    r"|pyproject\.toml|setup\.(?:cfg|py)|Cargo\.toml|pom\.xml|build\.gradle(?:\.kts)?|composer\.json|\.?mise\.toml"
)
_RUNNER_SETTINGS = (
    r"tox\.ini|\.?pytest\.(?:ini|toml)|noxfile\.py|conftest\.py|(?:site|user)customize\.py|\.coveragerc|\.?ruff\.toml"
    r"|\.?mypy\.ini|\.flake8|\.rspec|\.proverc|\.npmrc|phpunit\.xml.*|\.golangci\.\w+|nextest\.toml|tsconfig.*\.json"
    r"|(?:jest|vitest|eslint|ava|karma|playwright)\.(?:config|conf|setup)\.\w+|\.(?:mocha|eslint|nyc|c8|tap)rc.*"
    r"|(?:run[_-]?)?(?:tests?|checks?|ci|lint)\.(?:sh|bash)|run[_-]?tests?(?:\.\w+)?"
)
_TOOLING = (
    r".*\.lock|.*-lock\.(?:json|yaml)|requirements.*\.txt|Pipfile|Gemfile|.*\.gemspec|go\.(?:mod|sum)"
    r"|.*\.csproj|.*\.(?:config|conf)\.\w+|conf\.py|build\.rs|_*version_*\.py|pnpm-workspace\.yaml"
)
_PROGRAM = r"\.(?:py|[cm]?[jt]sx?|vue|svelte|rb|go|rs|java|kt|scala|c|cc|cpp|cxx|h|hpp|cs|php|pl|pm|lua|swift|exs?|sh)$"
_NOT_PRODUCT = r"(?:^|/)(?:docs?|examples?|bench(?:es|marks?)?|vendor|dist)/|\.d\.ts$|\.min\.js$"
_INTERPRETERS = r"(?:ba|z|da)?sh|python[\d.]*|node|deno|bun|ruby|perl|php|lua|source|\."
_LAUNCHERS = r"uv|poetry|pipenv|bundle|npx"
_WRAPPERS = r"\w+=.*|env|exec|time|nice|timeout|\d+[smh]?|run|!|if|then|else|do|\{"
# Rust keeps a module's tests at the end of its own file.
_INLINE_TESTS = re.compile(r"(?m)^#\[cfg\((?:all\()?test\b.*\]\s*(?:#\[.*\]\s*)*(?:pub )?mod \w+ *\{")


def is_test(path: str) -> bool:
    *folders, name = path.split("/")
    return has_test_name(name) or not _TEST_FOLDERS.isdisjoint(map(str.lower, folders))


def has_test_name(path: str) -> bool:
    """As test runners look for one."""
    return bool(re.search(_TEST_NAME, os.path.basename(path))) and not is_document(path)


def is_source(path: str) -> bool:
    return bool(re.search(r"\.(?:py|[cm]?[jt]sx?|rb|go)$", path)) and not path.endswith("conf.py")


def is_document(path: str) -> bool:
    return bool(re.search(_DOCUMENT, path))


def programs_in(line: str) -> Iterator[str]:
    """What a shell line runs: each command's program, and what that starts if it is an interpreter or launcher."""
    lexer = shlex.shlex(line.replace("\n", " ; "), posix=True, punctuation_chars=True)
    lexer.whitespace_split, is_program = True, True
    try:
        words = list(lexer)
    except ValueError:
        words = line.split()
    for word in words:
        if re.fullmatch(r"[;&|(]+", word):
            is_program = True
        elif is_program and word in ("-m", "-c", "-e"):
            is_program = False
        elif is_program and not word.startswith("-") and not re.fullmatch(_WRAPPERS, word):
            yield os.path.normpath(os.path.expanduser(word))
            is_program = bool(re.fullmatch(f"{_INTERPRETERS}|{_LAUNCHERS}", os.path.basename(word)))


def is_run_by(line: str, path: str) -> bool:
    return any(f"/{path}".endswith(f"/{program}") for program in programs_in(line))


def shapes_check(path: str, check: str) -> bool:
    if re.fullmatch(f"{_MANIFESTS}|{_RUNNER_SETTINGS}", os.path.basename(path)):
        return True
    return is_run_by(check, path) and not is_test(path)


def is_program(path: str) -> bool:
    return bool(re.search(_PROGRAM, path))


def is_product(path: str) -> bool:
    """Unlike an example, a benchmark or a copy of other people's code."""
    return not re.search(_NOT_PRODUCT, path)


def is_tooling(path: str) -> bool:
    """What a build reads before it gets to any source: lists of packages, and the settings of tools."""
    return bool(re.fullmatch(_TOOLING, os.path.basename(path))) or f"/{path}".find("/.") >= 0


def may_hold_inline_tests(path: str) -> bool:
    return path.endswith(".rs") and not is_test(path)


def split_inline_tests(text: str) -> tuple[str, str]:
    """The code, and the tests that follow it."""
    at = found.start() if (found := _INLINE_TESTS.search(text)) else len(text)
    return text[:at], text[at:]
