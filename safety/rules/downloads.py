"""Running code straight from the network."""

from safety.effects import RunDownload
from safety.rules.context import Context
from safety.rules.registry import Findings, checks
from safety.verdict import Rule

RUN = Rule(
    "download.run",
    "ask",
    "This runs a download that nobody has read",
    "Save it to a file, read it, and run it in a separate step.",
)


@checks(RunDownload)
def run_download(effect: RunDownload, context: Context) -> Findings:
    if effect.origin.machine != "disposable":
        yield RUN.found()
