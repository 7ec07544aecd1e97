"""Container volumes. Containers and images can be made again; what is in a volume cannot."""

from safety.effects import Run
from safety.effects.programs.remote import container_words
from safety.parse.options import Options
from safety.rules.context import Context
from safety.rules.registry import Findings, checks
from safety.verdict import Rule

VOLUMES = Rule(
    "container.volumes",
    "ask",
    "This deletes container volumes, which is where databases keep their data",
    "Stop or remove the containers without their volumes.",
)
_ALWAYS = {"volume rm", "volume remove", "volume prune", "system reset", "machine rm", "machine reset"}
_WITH_VOLUMES_FLAG = {"compose down", "compose rm", "system prune"}


@checks("docker podman nerdctl docker-compose podman-compose sail")
def remove_volumes(run: Run, context: Context) -> Findings:
    options = Options(container_words(run.program, run.args), "--volumes --filter= -t= --timeout= --rmi=")
    first, second = [*options.operands, "", ""][:2]
    verb = f"{first} {second}"
    takes_volumes = (first == "rm" or verb in _WITH_VOLUMES_FLAG) and options.has("-v", "--volumes")
    if (verb in _ALWAYS or takes_volumes) and not options.only_looks:
        yield VOLUMES.found(" ".join(options.operands))


@checks("colima limactl ddev lando supabase")
def remove_environment(run: Run, context: Context) -> Findings:
    """These keep volumes inside a virtual machine or a stack of their own."""
    options = Options(run.args)
    drops_data = options.verb == "stop" and options.has("--no-backup", "--remove-data")
    if (options.verb in ("delete", "destroy") or drops_data) and not options.only_looks:
        yield VOLUMES.found(f"{run.program} {options.verb}")
