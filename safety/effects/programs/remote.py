"""Programs that run a command on another machine, or in a container."""

from safety.effects import Send
from safety.effects.shell.interpreter import Shell
from safety.effects.shell.registry import models, program_name
from safety.effects.shell.state import REMOTE_HOME
from safety.parse.marks import UNKNOWN, passed_on
from safety.parse.options import Options

_SSH = " ".join(f"-{letter}=" for letter in "BbcDEeFIiJLlmOopQRSWw")
_ENGINE = "-H= --host= -c= --context= --config= -l= --log-level= -n= --namespace="
_COMPOSE = "-f= --file= -p= --project-name= --profile= --env-file= --project-directory= --progress= --ansi="
_CONTAINER = (
    "-e= --env= --env-file= -u= --user= -w= --workdir= --index= -v= --volume= --mount= --volumes-from= --name= "
    "-p= --publish= --network= --net= --entrypoint= --platform= -l= --label= -m= --memory= --cpus= --gpus= "
    "--add-host= --cap-add= --device= --restart= --pull= -h= --hostname= --link= --security-opt= --shm-size="
)
_MAX_MOUNTS = 32
KUBECTL = (
    "-n= --namespace= --context= --kubeconfig= --cluster= -c= --container= -s= --server= --as= --user= "
    "-f= --filename= -l= --selector= -o= --request-timeout= --kube-context= --token="
)


def container_words(program: str, args: list[str]) -> list[str]:
    """A docker or podman command from its verb on, with the engine's and Compose's own options removed."""
    if program.endswith("-compose") or program == "sail":
        args = ["compose", *args]
    words = Options(args, _ENGINE, stop_at_operand=True).operands
    if words[:1] == ["compose"]:
        options = Options(words[1:], _COMPOSE, stop_at_operand=True)
        return ["compose", *options.operands, *(["--dry-run"] if options.only_looks else [])]
    return words[1:] if words[:1] == ["container"] else words


@models("ssh mosh autossh")
def ssh(shell: Shell, args: list[str], stdin: str) -> str:
    after_host = Options(args, _SSH, stop_at_operand=True).operands[1:]
    script = " ".join(Options(after_host, _SSH, stop_at_operand=True).operands)
    shell.emit(Send(shell.origin, text=stdin + script))
    there = shell.elsewhere(cwd=REMOTE_HOME)
    return passed_on(there.run_script(script, stdin) if script else there.run_script(stdin))


@models("docker podman nerdctl docker-compose podman-compose")
def container(shell: Shell, args: list[str], stdin: str) -> str:
    words = container_words(program_name(shell.argv[0]), args)
    in_compose = words[:1] == ["compose"]
    verb, *rest = words[in_compose:] or [""]
    if verb not in ("exec", "run"):
        return UNKNOWN
    options = Options(rest, _CONTAINER, stop_at_operand=True)
    has_data = verb == "exec" or in_compose or options.has("-v", "--volume", "--mount", "--volumes-from")
    there = shell.elsewhere(
        "remote" if has_data else "disposable", options.value("-w", "--workdir") or UNKNOWN
    )
    there.mounts = _bind_mounts(shell, options) if shell.machine == "local" else {}
    there.export(dict(pair.split("=", 1) for pair in options.values("-e", "--env") if "=" in pair))
    command = options.values("--entrypoint") + options.operands[1:]
    return passed_on(there.run(command[command[:1] == ["--"] :], stdin))


def _bind_mounts(shell: Shell, options: Options) -> dict[str, str]:
    pairs = [volume.split(":")[:2] for volume in options.values("-v", "--volume") if ":" in volume]
    for mount in options.values("--mount"):
        fields = dict(field.split("=", 1) for field in mount.split(",") if "=" in field)
        source = fields.get("source") or fields.get("src", "")
        pairs.append([source, fields.get("target") or fields.get("dst") or fields.get("destination", "")])
    return {
        inside.rstrip("/"): shell.path(outside).rstrip("/")
        for outside, inside in pairs[:_MAX_MOUNTS]
        if outside.startswith(("/", ".")) and inside.strip("/")
    }


@models("kubectl oc lxc incus")
def cluster_exec(shell: Shell, args: list[str], stdin: str) -> str:
    options = Options(args, KUBECTL)
    if options.verb not in ("exec", "run", "debug", "rsh"):
        return UNKNOWN
    there = shell.elsewhere("disposable" if options.verb == "run" else "remote")
    return passed_on(there.run(options.operands[options.operands_before_dashes or 2 :], stdin))


@models("chroot")
def chroot(shell: Shell, args: list[str], stdin: str) -> str:
    return shell.elsewhere(cwd="/").run(Options(args, stop_at_operand=True).operands[1:], stdin)


@models("vagrant gcloud fly flyctl heroku")
def hosted_shell(shell: Shell, args: list[str], stdin: str) -> str:
    if args[:1] == ["run"] and program_name(shell.argv[0]) == "heroku":
        command = Options(args[1:], "-a= --app=", stop_at_operand=True).operands
        shell.elsewhere("disposable").run_script(" ".join(command), stdin)
    elif args[:1] in (["pg:psql"], ["psql"]):
        shell.fork().run(["psql", *args[1:]], stdin)
    elif "ssh" in args:
        script = Options(args, "-c= -C= --command=").value("-c", "-C", "--command")
        shell.elsewhere(cwd=REMOTE_HOME).run_script(script, stdin)
    return UNKNOWN
