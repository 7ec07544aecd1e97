"""Container volumes. Containers and images can be made again; what is in a volume cannot."""

from safety.effects import Run
from safety.options import Options
from safety.rules.registry import Findings, checks
from safety.scene import Scene
from safety.shell.remote import container_words
from safety.verdict import Rule

VOLUMES = Rule(
    "container.volumes",
    "ask",
    "This deletes container volumes, which is where databases keep their data",
    "Stop or remove the containers without their volumes.",
)


@checks("docker podman nerdctl docker-compose podman-compose")
def remove_volumes(run: Run, scene: Scene) -> Findings:
    options = Options(container_words(run.program, run.args), "--volumes --filter= -t= --timeout= --rmi=")
    first, second = [*options.operands, "", ""][:2]
    names_volumes = (first == "volume" and second in ("rm", "remove", "prune")) or (first, second) == (
        "system",
        "reset",
    )
    takes_volumes = first == "rm" or (first, second) in (
        ("compose", "down"),
        ("compose", "rm"),
        ("system", "prune"),
    )
    if (names_volumes or (takes_volumes and options.has("-v", "--volumes"))) and not options.only_looks:
        yield VOLUMES.found(" ".join(options.operands))
