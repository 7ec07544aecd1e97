"""Live secrets that would be printed, committed or published, whatever file they are in."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase

from safety.disk.git import NoAnswerError, answer_or_empty, ask_git, status
from safety.disk.places import is_within, repository_of
from safety.disk.secret_files import is_secret
from safety.disk.secret_lines import (
    MAX_FILE_BYTES,
    Lines,
    is_fixture,
    lines_in_file,
    live_lines,
    regular_file,
)
from safety.effects import Publish, Run, Show, Stage
from safety.effects.shell.ledger import MAX_BYTES, MAX_FILES
from safety.parse.marks import UNKNOWN
from safety.parse.options import Options
from safety.rules.context import Context
from safety.rules.registry import Findings, checks
from safety.verdict import Rule

PRINT = Rule(
    "secret.print",
    "ask",
    "This prints a secret, which would then be in the conversation",
    'Use it without showing it, or test for it with `[ -n "$NAME" ]` or `grep -c`.',
)
COMMIT = Rule(
    "secret.commit",
    "ask",
    "This puts a live secret into git, where it stays in the history",
    "Read it from the environment, or from a file that git ignores.",
)
PUBLISH = Rule(
    "secret.publish",
    "ask",
    "This puts a live secret where others can read it",
    "Replace it with a placeholder first.",
)
MAKE_PUBLIC = Rule(
    "secret.make-public",
    "ask",
    "This makes a repository public, with any secret in its history",
    "Leave it for your human.",
)
_COMMIT_OPTIONS = (
    "-m= -F= -C= -c= -t= --message= --file= --author= --date= --fixup= --squash= --trailer= --all"
)
_MAX_PUSHED_COMMITS = 50


@checks(Show, Publish)
def expose(effect: Show | Publish, context: Context) -> Findings:
    # For a file that is secret by its name, this follows the finding of secret.read or secret.send.
    yield (PRINT if isinstance(effect, Show) else PUBLISH).found(_short(effect.secret, context), effect.path)


def _short(text: str, context: Context) -> str:
    return text.removeprefix(f"{context.places.project}/")


@checks("gh glab")
def make_public(run: Run, context: Context) -> Findings:
    options = Options(run.args, "--visibility= -f= -F= --field= --raw-field= -X= --method= --source= -s=")
    fields = set(options.values("-f", "-F", "--field", "--raw-field"))
    if options.only_looks:
        return
    is_edit = options.begins("repo", "edit") or options.begins("repo", "update")
    is_patch = options.verb == "api" and re.fullmatch(
        r"/?(?:repos/[^/]+|projects)/[^/]+", "".join(options.operands[1:2])
    )
    if (is_edit and options.value("--visibility").lower() == "public") or (
        is_patch and fields & {"private=false", "visibility=public"}
    ):
        yield MAKE_PUBLIC.found()
    elif options.begins("repo", "create") and options.has("--push") and run.origin.machine == "local":
        folder = os.path.join(run.origin.cwd, options.value("--source", "-s"))
        yield from commit(Stage(run.origin, os.path.normpath(folder), "push", []), context)


@checks(Stage)
def commit(stage: Stage, context: Context) -> Findings:
    if not (repository := repository_of(stage.folder)):
        return
    options = Options(stage.args, _COMMIT_OPTIONS if stage.verb == "commit" else "--force --all --update")
    if options.only_looks or (stage.verb != "commit" and options.has("-n", "-d", "--delete")):
        return
    # If git cannot say what it would take, nothing is known to be at stake.
    with suppress(NoAnswerError):
        if stage.verb == "push":
            found = _pushed(repository, context)
        elif stage.verb == "commit":
            found = _committed(stage, options, repository, context)
        else:
            found = _added(stage, options, repository, context)
        for path, line in found:
            if stage.verb != "push" and _is_spared(path, stage, options):
                continue
            yield COMMIT.found(_short(path, context) + (f", line {line}" if line else ""), path)
            return


def _is_spared(path: str, stage: Stage, options: Options) -> bool:
    # What the call has written since, or adds by force, is taken after all.
    patterns = [
        p
        for p in stage.spared
        if (p[0] == "*" and not options.has("-f")) or (p[0] != "*" and path not in stage.written)
    ]
    return any(fnmatchcase(f"{path}/", f"{pattern.rstrip('/')}/*") for pattern in patterns)


def _added(stage: Stage, options: Options, repository: str, context: Context) -> Iterator[tuple[str, int]]:
    forced, only_tracked = options.has("-f", "--force"), options.has("-u", "--update")
    pathspecs = [word for word in options.operands if UNKNOWN not in word]
    if not options.operands and (only_tracked or options.has("-A", "--all")):
        pathspecs = [repository]
    places = [os.path.normpath(os.path.join(stage.folder, word)) for word in pathspecs]
    for path in stage.written:
        is_named = any(is_within(path, place) or fnmatchcase(path, place) for place in places)
        if (
            is_named
            and not only_tracked
            and (forced or not _ask(context, repository, "check-ignore", "--", path))
        ):
            yield path, 0
    # Most commands name a few plain files, and git need not be asked about those.
    if all(os.path.isfile(path) for path in places) and not (forced or any(_live_files(places))):
        return
    context.count_question()
    listing = ["--untracked-files=no" if only_tracked else "--untracked-files=all"]
    if forced or stage.may_unignore:
        listing.append("--ignored" if forced else "--ignored=matching")
    changes = status(repository, stage.folder, pathspecs, *listing)
    yield from (
        (path, 0) for code, path in changes if code == "!!" and is_secret(path) and not is_fixture(path)
    )
    yield from _new_in([path for _, path in changes], repository, "HEAD", context)


def _committed(
    stage: Stage, options: Options, repository: str, context: Context
) -> Iterator[tuple[str, int]]:
    context.count_question()
    takes_edits = options.has("-a", "--all") or bool(options.operands)
    changes = status(repository, stage.folder, options.operands, "--untracked-files=no")
    yield from _new_in(
        [p for code, p in changes if takes_edits or code[1] == " "], repository, "HEAD", context
    )
    for path in stage.written if takes_edits else ():
        if is_within(path, repository) and _ask(context, repository, "ls-files", "--", path):
            yield path, 0
    for code, path in changes:
        # What was staged has since been edited, unless this very line stages it again.
        if not takes_edits and code[0] in "AM" and code[1] != " " and not stage.follows_add:
            staged = _ask(context, repository, "cat-file", "blob", f":{os.path.relpath(path, repository)}")
            lines = live_lines(os.fsencode(staged)[:MAX_FILE_BYTES], path)
            yield from _new_lines(path, lines, repository, "HEAD", context)


def _pushed(repository: str, context: Context) -> Iterator[tuple[str, int]]:
    """A secret that a later commit took out again is pushed all the same."""
    context.count_question()
    limit = f"--max-count={_MAX_PUSHED_COMMITS}"
    shown = (
        "--patch",
        "--unified=0",
        "--format=",
        "--no-ext-diff",
        "--no-textconv",
        "--no-color",
        "--no-prefix",
    )
    patch = ask_git(repository, "log", limit, *shown, "HEAD", "--not", "--remotes", "--")
    for section in f"\n{patch[:MAX_BYTES]}".split("\n+++ ")[1 : MAX_FILES + 1]:
        name, *lines = section[:MAX_FILE_BYTES].split("\n")
        added = "\n".join(line[1:] for line in lines if line.startswith("+"))
        path = f"{repository}/{name.rstrip()}"
        for _ in _new_lines(path, live_lines(os.fsencode(added), path), repository, "@{upstream}", context):
            yield path, 0


def _live_files(paths: list[str]) -> Iterator[tuple[str, Lines]]:
    size = 0
    for path in paths[:MAX_FILES]:
        # Git keeps a link, and not what it points to.
        if size < MAX_BYTES and not os.path.islink(path) and (found := regular_file(path)):
            size += min(found.st_size, MAX_FILE_BYTES)
            if lines := lines_in_file(path, found):
                yield path, lines


def _new_in(paths: list[str], repository: str, base: str, context: Context) -> Iterator[tuple[str, int]]:
    for path, lines in _live_files(paths):
        yield from _new_lines(path, lines, repository, base, context)


def _new_lines(
    path: str, lines: Lines, repository: str, base: str, context: Context
) -> Iterator[tuple[str, int]]:
    """A secret that the file already had in `base` is no news."""
    old = (
        _ask(context, repository, "cat-file", "blob", f"{base}:{os.path.relpath(path, repository)}")
        if lines
        else ""
    )
    yield from ((path, line.number) for line in lines if any(value not in old for value in line.values))


def _ask(context: Context, repository: str, *args: str) -> str:
    context.count_question()
    return answer_or_empty(repository, *args)
