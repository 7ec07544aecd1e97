"""Running code straight from the network."""

from safety.effects import RunDownload
from safety.rules.registry import Findings, checks
from safety.scene import Scene
from safety.verdict import Rule

RUN = Rule(
    "download.run",
    "ask",
    "This runs a download that nobody has read",
    "Save it to a file, read it, and run it in a separate step.",
)


@checks(RunDownload)
def run_download(effect: RunDownload, scene: Scene) -> Findings:
    if effect.origin.machine != "disposable":
        yield RUN.found()
