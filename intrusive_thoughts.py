"""Where the `intrusive` script starts: the one module of ours whose name nobody else's project has."""

import os
import sys


def main() -> None:
    # PYTHONPATH goes last, so that a project's own `storage` or `cli` cannot stand in for ours.
    theirs = {os.path.abspath(folder) for folder in os.environ.get("PYTHONPATH", "").split(os.pathsep)}
    sys.path.sort(key=lambda folder: folder in theirs and folder != os.path.dirname(__file__))
    from cli import main as command_line

    command_line.main()
