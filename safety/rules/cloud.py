"""Kubernetes, infrastructure as code, cloud resources and hosted repositories."""

import re

from safety.effects import McpCall, Run
from safety.options import Options
from safety.rules.registry import Findings, checks, phrase_in
from safety.scene import Scene
from safety.shell.network import CURL
from safety.shell.remote import KUBECTL
from safety.verdict import Rule

KUBERNETES = Rule(
    "cloud.kubernetes",
    "ask",
    "This deletes Kubernetes resources or a cluster",
    "Try it with --dry-run=client, and check the context and namespace.",
)
INFRASTRUCTURE = Rule(
    "cloud.infrastructure",
    "ask",
    "This can destroy infrastructure without anyone seeing the plan",
    "Save a plan, and have your human read it before it is applied.",
)
RESOURCE = Rule(
    "cloud.delete",
    "ask",
    "This deletes something at a cloud provider",
    "List what it would delete, and ask your human.",
)
REPOSITORY = Rule(
    "cloud.repository",
    "ask",
    "This deletes a hosted repository, release or package",
    "Archive or deprecate it instead.",
)
_CLUSTER_TOOLS = {"helm": "uninstall, delete, del, un", "helmfile": "destroy", "kubeadm": "reset"}
_CLUSTER_TOOLS |= dict.fromkeys(
    ["kind", "minikube", "k3d", "eksctl", "argocd", "flux", "kops"], "delete, uninstall"
)
_PROVIDERS = (
    "aws gcloud az doctl hcloud linode-cli oci scw vultr-cli fly flyctl heroku vercel netlify railway wrangler "
    "supabase firebase neonctl neon pscale turso gsutil bq s3cmd mc rclone openstack vault"
)
_DELETING_VERB = (
    r"(?:\w+:)*(?:batch-)?(?:delete|destroy|terminate|purge|deregister|rm|rb|del|remove|deletefile)"
)
_PROVIDER_APIS = r"https?://[^/]*(?:api\.github|gitlab|googleapis|amazonaws|azure|digitalocean|cloudflare|heroku|vercel)\.com/"


@checks("kubectl oc k", " ".join(_CLUSTER_TOOLS))
def kubernetes(run: Run, scene: Scene) -> Findings:
    options = Options(run.args, KUBECTL)
    if run.program in _CLUSTER_TOOLS:
        deletes = bool(
            phrase_in(options.operands[: 1 if run.program == "helm" else 2], _CLUSTER_TOOLS[run.program])
        )
    else:
        replaces = (options.verb == "replace" and options.has("--force")) or options.has("--prune")
        deletes = options.verb in ("delete", "drain") or replaces
    if deletes and not options.only_looks and not options.has("-h"):
        yield KUBERNETES.found(" ".join(options.operands))


@checks("terraform tofu terragrunt pulumi cdk cdktf sam serverless sls sst vagrant")
def infrastructure(run: Run, scene: Scene) -> Findings:
    # Terraform's long options have one dash.
    options = Options([f"-{word}" if re.match(r"-\w\w", word) else word for word in run.args])
    words = options.operands[:3]
    unseen = phrase_in(words, "apply, up") and options.has("--auto-approve", "--destroy", "--yes", "-y")
    destroys = phrase_in(words, "destroy, state rm, workspace delete, stack rm, state delete")
    removes = run.program in ("sam", "serverless", "sls", "sst") and options.verb in ("remove", "delete")
    answered = options.verb == "apply" and "yes" in run.stdin
    if (unseen or destroys or removes or answered) and not (
        options.only_looks or options.has("--preview-only")
    ):
        yield INFRASTRUCTURE.found(" ".join([run.program, *words]))


@checks(_PROVIDERS)
def provider(run: Run, scene: Scene) -> Findings:
    options = Options(
        run.args, "--profile= --region= --project= --query= --output= --name= -n= -m= --message="
    )
    words = options.operands[:5]
    ending = r"(?:-[\w-]+)?" if run.program in ("aws", "az") else ""
    verb = next((word for word in words if re.fullmatch(_DELETING_VERB + ending, word)), None)
    mirrors = phrase_in(words, "sync, rsync, mirror") and (
        run.program == "rclone"
        or options.has("--delete", "-d", "--remove", "--delete-unmatched-destination-objects")
    )
    is_local = phrase_in(
        words, "config, configure, configurations, components, extension, plugins, run, ssh"
    ) and (words[:1] != ["run"] or run.program != "gcloud")
    pretends = (
        options.only_looks
        or words[-1:] == ["help"]
        or (run.program in ("rclone", "gsutil") and "-n" in run.args)
    )
    if (verb or mirrors or "schedule-key-deletion" in words) and not is_local and not pretends:
        yield RESOURCE.found(" ".join([run.program, *words]))


@checks("gh glab hub npm pnpm yarn gem")
def repository(run: Run, scene: Scene) -> Findings:
    options = Options(run.args, "-X= --method= -R= --repo=")
    if run.program in ("gh", "glab", "hub"):
        is_local = options.verb in ("alias", "extension", "cache", "config")
        deletes = not is_local and any(
            word.startswith("delete") for word in options.operands[:2] if " " not in word
        )
        deletes = (deletes and options.verb not in ("search", "api")) or options.value(
            "-X", "--method"
        ).upper() == "DELETE"
    else:
        deletes = options.verb in ("unpublish", "yank")
    if deletes and not options.only_looks:
        yield REPOSITORY.found(" ".join([run.program, *options.operands[:3]]))


@checks("curl")
def provider_api(run: Run, scene: Scene) -> Findings:
    options = Options(run.args, CURL)
    if options.value("-X", "--request").upper() == "DELETE":
        yield from (RESOURCE.found(url) for url in options.operands if re.match(_PROVIDER_APIS, url))


@checks(McpCall)
def provider_tool(call: McpCall, scene: Scene) -> Findings:
    things = (
        "repo|repository|database|project|bucket|cluster|volume|table|collection|namespace|instance|stack"
    )
    if re.search(rf"(?:^|[_-])(?:delete|drop|destroy|terminate)[_-]?(?:{things})s?$", call.name):
        yield RESOURCE.found(call.name)
