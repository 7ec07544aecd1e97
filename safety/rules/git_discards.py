"""Git commands that discard edits, commits or their last traces."""

import os
import re
from collections.abc import Callable, Iterator, Sequence

from safety.disk.git import MOST_PATHSPECS, NoAnswerError, answer_or_empty, ask_git, literal_pathspecs, status
from safety.disk.places import BUILD_FOLDERS, BUILD_FOLDERS_IF_IGNORED, repository_of, resolved
from safety.effects import ReverseDiff, Run
from safety.effects.programs.git_command import read_git
from safety.parse.marks import FOUND, REVISION, UNKNOWN, has_wildcard
from safety.parse.options import Options
from safety.rules.context import Context
from safety.rules.registry import Findings, checks
from safety.verdict import Rule

EDITS = Rule(
    "git.discard-edits", "ask", "This discards uncommitted edits", "Run `git stash` first, or commit them."
)
CLEAN = Rule(
    "git.clean",
    "ask",
    "This deletes files that git does not track",
    "Look at `git clean -n` first, or use `git stash --include-untracked`.",
)
COMMITS = Rule(
    "git.drop-commits",
    "ask",
    "This leaves commits that no branch, tag or remote holds",
    "Put a branch on them first, or use `git revert`.",
)
STASH = Rule(
    "git.drop-stash", "ask", "This deletes stashed work", "Leave it, or keep it with `git stash branch`."
)
REF = Rule(
    "git.delete-ref",
    "ask",
    "This deletes a tag, or a branch whose commits may be held nowhere else",
    "Use `git branch -d`, which refuses to lose commits, or leave it.",
)
WORKTREE = Rule(
    "git.remove-worktree",
    "ask",
    "This removes a worktree or a submodule, with any edits in it",
    "Leave out --force, so that git refuses if there is work in it.",
)
HISTORY = Rule(
    "git.erase-history",
    "ask",
    "This rewrites history, or erases the record that lost commits are recovered from",
    "Do it in a fresh clone.",
)
_MOST_BRANCHES = 30
_OPTIONS = "--source= -s="
_VALUED = {
    "checkout": "-b= -B= --orphan=",
    "switch": "-c= -C= --create= --force-create=",
    "clean": "-e= --exclude=",
}
_VALUED |= {"stash": "-m= --message=", "tag": "-m= --message=", "update-ref": "-m="}


def _widest_reading(pathspec: str) -> str:
    known, unknown, _ = pathspec.replace(FOUND, "*").partition(UNKNOWN)
    return known if not unknown else f"{known}*" if known else ":/"


def _looks_like_path(word: str, folder: str) -> bool:
    return has_wildcard(word) or word[:1] in ".:" or os.path.lexists(os.path.join(folder, word))


class _Git:
    """One git command, and the questions that decide whether it loses anything."""

    def __init__(
        self, folder: str, options: Options, settings: list[str], is_local: bool, context: Context
    ) -> None:
        self.folder, self.options, self.settings, self.context = folder, options, settings, context
        self.repository = repository_of(folder) if is_local else None

    def ask(self, *args: str) -> str:
        return ask_git(self._reachable(), *args)

    def _reachable(self) -> str:
        if self.repository is None or not os.path.isdir(self.folder):
            raise NoAnswerError("its repository cannot be inspected")
        self.context.count_question()
        return self.folder

    def discards(self, pathspecs: Sequence[str] = (), *, staged_too: bool = True) -> Findings:
        if self.repository in self.context.edits_saved:
            return
        try:
            for folder, scope in self._scopes(pathspecs):
                changes = status(str(self.repository), folder, scope, "--untracked-files=no")
                edited = (c.path for c in changes if (c.code if staged_too else c.code[1]).strip(" D"))
                if lost := self.context.not_own(edited):
                    yield EDITS.found(self.context.name(lost))
                    return
        except NoAnswerError as error:
            yield EDITS.found(f"perhaps, as {error}")

    def _scopes(self, pathspecs: Sequence[str]) -> Iterator[tuple[str, list[str]]]:
        """A loss shows sooner among the known changes, but only the whole project can show that there is none."""
        folder, repository = self._reachable(), str(self.repository)
        is_whole = not pathspecs or ([*pathspecs] == ["."] and folder == repository)
        if is_whole and (known := self.context.known_changes(repository)) and len(known) <= MOST_PATHSPECS:
            yield repository, literal_pathspecs(repository, known)
        yield folder, [_widest_reading(pathspec) for pathspec in pathspecs]

    def orphans(self, branch: str, new_tip: str) -> Findings:
        """For a command that points `branch` somewhere else."""
        if self.repository is None or new_tip.startswith("-") or branch.startswith("-"):
            return
        self.context.spend()
        if switched := self.context.switched_to.get(self.repository):
            branch, new_tip = (
                re.sub(r"^(?:HEAD|@)(?=$|[~^])", lambda _: switched, name) for name in (branch, new_tip)
            )
        ref = answer_or_empty(self.folder, "rev-parse", "--symbolic-full-name", branch)
        # Commits that the agent made in this session are its own, so start from where the branch was.
        tips = self.context.baseline.refs(self.repository) if self.context.baseline else {}
        if not ref or (tips and ref not in tips):
            return
        holders = [
            # A tip that cannot be known may hold none of them.
            *([] if UNKNOWN in new_tip else [new_tip]),
            *(["HEAD"] if self.repository in self.context.head_kept else []),
            f"--exclude={ref.removeprefix('refs/heads/')}",
            "--branches",
            "--tags",
            "--remotes",
        ]
        count = answer_or_empty(
            self.folder, "rev-list", "--count", tips.get(ref, ref), "--not", *holders, "--"
        )
        if count not in ("", "0"):
            yield COMMITS.found(f"{count} on {ref.removeprefix('refs/heads/')}")

    def may_delete(self, branches: list[str]) -> bool:
        if not self.repository or not 0 < len(branches) <= _MOST_BRANCHES:
            return False
        self.context.deleted_refs.update(branches)
        only_holders = [ref for ref in branches if not self.context.stays_reachable(self.folder, ref)]
        return not only_holders or self.made_in_session(only_holders)

    def made_in_session(self, refs: list[str]) -> bool:
        tips = self.context.baseline.refs(self.repository or "") if self.context.baseline else {}
        if not tips or not refs or len(refs) > 10 or tips.keys() & refs:
            return False
        self.context.spend()
        existing = answer_or_empty(self.folder, "for-each-ref", "--format=%(refname)", *refs)
        return set(refs) <= set(existing.splitlines())


def _reset(git: _Git) -> Findings:
    if git.options.has("--hard", "--merge"):
        yield from git.discards()
    if git.options.has("--hard", "--merge", "--keep") and git.options.verb not in ("", "HEAD"):
        yield from git.orphans("HEAD", git.options.verb)


def _checkout(git: _Git) -> Findings:
    options = git.options
    words, cut = options.operands, options.operands_before_dashes
    created = options.value("-b", "-B", "-c", "-C", "--create", "--force-create", "--orphan")
    if cut is None and not created:
        cut = 0 if words and _looks_like_path(words[0], git.folder) else 1
        # An unknown word may be a path as well as a branch.
        if cut and UNKNOWN in options.verb and REVISION not in options.verb and git.repository:
            if not options.has("-d", "--detach", "-t", "--track", "-p", "--patch", "--ours", "--theirs"):
                yield from git.discards(words[:1], staged_too=False)
    if paths := words[cut:] if cut is not None else []:
        if not options.has("-p", "--patch", "--ours", "--theirs"):
            yield from git.discards(paths, staged_too=bool(cut))
    elif options.has("--pathspec-from-file"):
        yield from git.discards()
    else:
        yield from _switch(git)


def _switch(git: _Git) -> Findings:
    options = git.options
    if options.has("-f", "--force", "--discard-changes"):
        yield from git.discards()
    if replaced := options.value("-B", "-C", "--force-create"):
        yield from git.orphans(replaced, options.verb or "HEAD")
    if branch := options.value("-b", "-B", "-c", "-C", "--create", "--force-create") or options.verb:
        git.context.switched_to[git.repository or git.folder] = branch


def _restore(git: _Git) -> Findings:
    options = git.options
    staged = options.has("-S", "--staged")
    if (options.has("-W", "--worktree") or not staged) and not options.has(
        "-p", "--patch", "--ours", "--theirs"
    ):
        yield from git.discards(options.operands, staged_too=staged)


def _forced(git: _Git) -> Findings:
    if git.options.has("-f", "--force") and not git.options.has("--cached", "-n"):
        yield from git.discards(git.options.operands)


def _read_tree(git: _Git) -> Findings:
    if git.options.has("--reset") and git.options.has("-u"):
        yield from git.discards()


def _clean(git: _Git) -> Findings:
    options, context = git.options, git.context
    if options.has("-n", "-i", "--interactive"):
        return
    if git.repository in context.untracked_saved and not options.has("-x", "-X"):
        return
    # Git's own dry run is the only exact answer. It is built from known flags, so it stays a dry run.
    flags = [flag for flag in ("-d", "-x", "-X") if options.has(flag)] + ["-f"] * len(
        options.values("-f", "--force")
    )
    flags += [f"--exclude={pattern}" for pattern in options.values("-e", "--exclude")]
    rebuildable = BUILD_FOLDERS | (BUILD_FOLDERS_IF_IGNORED if options.has("-X") else set())
    try:
        lines = git.ask("clean", "--dry-run", *flags, "--", *options.operands).splitlines()
        names = [line.removeprefix("Would remove ") for line in lines if line.startswith("Would remove ")]
        paths = [os.path.normpath(os.path.join(git.folder, name)) for name in names]
        files = (
            file for path in paths for file in context.files_under(path, os.path.dirname(path), rebuildable)
        )
        if lost := context.not_own(files) or [
            source for path in paths for source in context.moved_into(path)
        ]:
            yield CLEAN.found(context.name(lost))
    except NoAnswerError as error:
        yield CLEAN.found(f"perhaps, as {error}")


def _stash(git: _Git) -> Findings:
    options, context, repository = git.options, git.context, git.repository or ""
    takes_everything = options.operands in ([], ["push"]) or options.verb == "save"
    if options.verb in ("drop", "clear"):
        yield STASH.found()
    elif options.verb in ("pop", "apply"):
        context.edits_saved.discard(repository)
        context.untracked_saved.discard(repository)
    elif repository and takes_everything and not options.has("-p", "--patch", "-S", "--staged"):
        context.edits_saved.add(repository)
        if options.has("-u", "--include-untracked", "-a", "--all"):
            context.untracked_saved.add(repository)


def _branch(git: _Git) -> Findings:
    options = git.options
    names, forced = options.operands, options.has("-f", "--force")
    if options.has("-m", "-M", "--move") and names[1:]:
        git.context.renamed_refs.add(f"refs/heads/{names[0]}")
    if options.has("-D") or (forced and options.has("-d", "--delete")):
        if not options.has("-r", "--remotes") and not git.may_delete(
            [f"refs/heads/{name}" for name in names]
        ):
            yield REF.found(", ".join(names))
    elif options.has("-d", "--delete"):
        git.context.deleted_refs.update(f"refs/heads/{name}" for name in names)
    elif names and (options.has("-M", "-C") or (forced and options.has("-m", "--move", "-c", "--copy"))):
        yield from git.orphans(names[-1], names[0] if names[1:] else "HEAD")
    elif names and forced:
        yield from git.orphans(names[0], names[1] if names[1:] else "HEAD")
    elif len(names) == 1 and not options.given and git.repository:
        git.context.head_kept.add(git.repository)


def _tag(git: _Git) -> Findings:
    names = git.options.operands
    if git.options.has("-d", "--delete") and not git.made_in_session([f"refs/tags/{name}" for name in names]):
        yield REF.found(", ".join(names))


def _update_ref(git: _Git) -> Findings:
    if git.options.has("-d"):
        yield REF.found(git.options.verb)
    elif git.options.operands[1:]:
        yield from git.orphans(*git.options.operands[:2])


def _remove_tree(git: _Git) -> Findings:
    verb, *names = git.options.operands or [""]
    if verb in ("remove", "deinit") and git.options.has("-f", "--force"):
        paths = [resolved(os.path.normpath(os.path.join(git.folder, name))) for name in names]
        if not paths or not all(
            git.context.places.is_disposable(path) or git.context.is_new(path) for path in paths
        ):
            yield WORKTREE.found(", ".join(names))


def _reflog(git: _Git) -> Findings:
    if git.options.verb in ("expire", "delete", "drop") and not git.options.has("-n"):
        yield HISTORY.found()


def _collect_garbage(git: _Git) -> Findings:
    expires_now = any(re.fullmatch(r"(?i)gc\.\w*expire\w*=(?:now|all|0)", entry) for entry in git.settings)
    if git.options.value("--prune") in ("now", "all") or expires_now:
        yield HISTORY.found()


def _rewrite(git: _Git) -> Findings:
    if not git.options.has("-n", "--analyze"):
        yield HISTORY.found()


_VERBS: dict[str, Callable[[_Git], Findings]] = {
    "reset": _reset,
    "checkout": _checkout,
    "switch": _switch,
    "restore": _restore,
    "read-tree": _read_tree,
    "clean": _clean,
    "stash": _stash,
    "branch": _branch,
    "tag": _tag,
    "update-ref": _update_ref,
    "reflog": _reflog,
    "gc": _collect_garbage,
    **dict.fromkeys(["rm", "checkout-index"], _forced),
    **dict.fromkeys(["worktree", "submodule"], _remove_tree),
    **dict.fromkeys(["prune", "filter-branch", "filter-repo"], _rewrite),
}


@checks("git")
def discard(run: Run, context: Context) -> Findings:
    command, machine = read_git(run.origin.cwd, run.args), run.origin.machine
    if command.verb not in _VERBS:
        return
    options = Options(command.args, f"{_OPTIONS} {_VALUED.get(command.verb, '')}")
    git = _Git(
        resolved(f"{command.folder}/", machine), options, command.settings, machine == "local", context
    )
    # A linked worktree shares its branches and stash with a repository that may be anywhere.
    shares_refs = os.path.isfile(f"{git.repository}/.git")
    is_scratch = context.places.region(git.folder, machine) in ("temp", "own")
    is_scratch |= machine == "local" and context.is_new(git.repository or git.folder)
    if not options.only_looks and not options.has("-h"):
        for finding in _VERBS[command.verb](git):
            if not is_scratch or (shares_refs and finding.rule in (STASH, REF, HISTORY, WORKTREE)):
                yield finding


@checks("gh")
def discard_through_gh(run: Run, context: Context) -> Findings:
    options = Options(run.args, "-R= --repo= -b= --branch= -s= --source=")
    resets = options.begins("pr", "checkout") or options.operands == ["repo", "sync"]
    if resets and options.has("-f", "--force") and not options.only_looks:
        yield from discard(run._replace(program="git", args=["reset", "--hard"]), context)


@checks(ReverseDiff)
def discard_by_patch(diff: ReverseDiff, context: Context) -> Findings:
    options = Options(diff.args)
    words, cut = options.operands, options.operands_before_dashes
    if cut is None:
        could_be_path = (
            _looks_like_path(w, diff.folder) or (UNKNOWN in w and REVISION not in w) for w in words
        )
        cut = next((index for index, is_path in enumerate(could_be_path) if is_path), len(words))
    # What differs between two commits, or from the index to one, is still held by git.
    if cut > 1 or ".." in "".join(words[:cut]) or options.has("--cached", "--staged"):
        return
    restore = ["-C", diff.folder, "restore", "--", *words[cut:]]
    yield from discard(Run(diff.origin, "git", restore, "", {}), context)
