"""Programs that are themselves scripts, or that take their commands from the project's files."""

from safety.effects.shell.interpreter import Shell
from safety.effects.shell.registry import ANY_OTHER, BY_PATH, PIPED_FILES, models, program_name
from safety.parse.marks import UNKNOWN, carriers_in, unknown_from

_RUN_SEVERAL = ("npm-run-all", "npm-run-all2", "run-s", "run-p", "concurrently", "turbo", "lerna")


@models(BY_PATH)
def run_by_path(shell: Shell, args: list[str], stdin: str) -> str:
    """Nothing, if it is not a script of the user's."""
    from safety.effects.scripts.files import run_directly

    printed = run_directly(shell, [shell.argv[0], *args], stdin)
    return "" if printed is None else printed or UNKNOWN


@models(PIPED_FILES)
def run_piped_files(shell: Shell, args: list[str], stdin: str) -> str:
    from safety.effects.scripts.files import run_piped

    return run_piped(shell, "shell", args, [])


@models(ANY_OTHER)
def run_other(shell: Shell, args: list[str], stdin: str) -> str:
    """make and its like are here, as having a model would say that nothing they write goes unseen."""
    program = program_name(shell.argv[0])
    if program in ("make", "gmake"):
        from safety.effects.scripts.tasks import run_make

        printed = run_make(shell, args)
    elif program == "just":
        from safety.effects.scripts.tasks import run_just

        printed = run_just(shell, args)
    elif program in ("task", "go-task"):
        from safety.effects.scripts.tasks import run_task

        printed = run_task(shell, args)
    elif program in _RUN_SEVERAL:
        from safety.effects.scripts.packages import run_several

        printed = run_several(shell, program, args)
    else:
        from safety.effects.scripts.files import run_console_script

        printed = run_console_script(shell, program, args) or ""
    return unknown_from(stdin, *args) + carriers_in(printed)
