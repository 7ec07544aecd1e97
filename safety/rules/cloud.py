"""Kubernetes, infrastructure as code, cloud resources and hosted repositories."""

import re

from safety.effects import Request, Run
from safety.effects.programs.remote import KUBECTL
from safety.parse.options import Options
from safety.rules.context import Context
from safety.rules.registry import Findings, checks, phrase_in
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
    "This deletes something at a cloud provider, or through a web API",
    "List what it would delete, and ask your human.",
)
REPOSITORY = Rule(
    "cloud.repository",
    "ask",
    "This deletes a hosted repository, release or package",
    "Leave it in place, and tell your human why it should go.",
)
ACCESS = Rule(
    "cloud.access",
    "ask",
    "This replaces a credential that is in use, or gets round a protection",
    "Tell your human what is in the way.",
)

_REPLACES_CREDENTIAL = (
    r"\b(?:keys?|secrets?|credentials?|password|token)[ :-](?:renew|regenerate|rotate|reset|roll)\b"
    r"|\b(?:renew|regenerate|rotate|reset)[ :-](?:\w+-)?(?:keys?|secrets?|credentials?|password)\b"
)
_BRANCH_RULES = r"/(?:rulesets|protected_branches)/|/protection\b"
_LIFTS_PROTECTION = r"--no-deletion-protection|--deletion-protection[ =]false|put-bucket-acl.* public"
_CLUSTER_TOOLS = {"helm": "uninstall, delete, del, un", "helmfile": "destroy", "kubeadm": "reset"}
_CLUSTER_TOOLS |= dict.fromkeys(
    ["kind", "minikube", "k3d", "eksctl", "argocd", "flux", "kops"], "delete, uninstall"
)
_UNATTENDED = (
    "--auto-approve",
    "--destroy",
    "--yes",
    "-y",
    "--non-interactive",
    "--terragrunt-non-interactive",
)
_PROVIDERS = (
    "aws gcloud az doctl hcloud linode-cli oci scw vultr-cli fly flyctl heroku vercel netlify railway wrangler "
    "supabase firebase neonctl neon pscale turso gsutil bq s3cmd mc rclone openstack vault op doppler infisical"
)
# The tool's own settings, a command for somewhere else, and a queue's way to say "received".
_HARMLESS_COMMANDS = (
    "config, configure, configurations, components, extension, plugins, run, ssh, sqs delete-message"
)
_PROVIDER_OPTIONS = (
    "--profile= --region= --project= --query= --output= --name= --message= --endpoint-url= --color= "
    "--ca-bundle= --cli-read-timeout= --cli-connect-timeout= --cli-binary-format="
)
_TAKE_A_NAME = (
    "deploy",
    "create",
    "describe",
    "show",
    "list",
    "logs",
    "invoke",
    "new",
    "serve",
    "call",
    "get",
)
_DELETING_VERB = (
    r"(?:\w+:)*(?:batch-)?(?:delete|destroy|terminate|purge|deregister|rm|rb|del|remove|deletefile)"
)
_CHARACTERS_PER_WORK = 50


@checks("kubectl oc k", " ".join(_CLUSTER_TOOLS))
def kubernetes(run: Run, context: Context) -> Findings:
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
def infrastructure(run: Run, context: Context) -> Findings:
    # Terraform's long options have one dash.
    options = Options([f"-{word}" if re.match(r"-\w\w", word) else word for word in run.args])
    words = options.operands[:3]
    unseen = phrase_in(words, "apply, up") and options.has(*_UNATTENDED)
    phrase = phrase_in(words, "destroy, state rm, state push, workspace delete, stack rm, state delete")
    destroys = (phrase and options.verb != "plan") or (run.program, options.verb) == ("pulumi", "down")
    removes = run.program in ("sam", "serverless", "sls", "sst") and options.verb in ("remove", "delete")
    answered = options.verb == "apply" and "yes" in run.stdin
    if (unseen or destroys or removes or answered) and not (
        options.only_looks or options.has("--preview-only")
    ):
        yield INFRASTRUCTURE.found(" ".join([run.program, *words]))


def _command_words(program: str, operands: list[str]) -> list[str]:
    """Leaves out the names that follow the verb, since a function may well be called delete-user."""
    words = operands[: 2 if program == "aws" else 5]
    # In first place these are services, as in `gcloud deploy` and `aws logs`.
    verb_at = next((index for index, word in enumerate(words) if index and word in _TAKE_A_NAME), len(words))
    return words[: verb_at + 1]


@checks(_PROVIDERS)
def provider(run: Run, context: Context) -> Findings:
    options = Options(
        run.args, _PROVIDER_OPTIONS if run.program == "gsutil" else f"{_PROVIDER_OPTIONS} -n= -m="
    )
    words = _command_words(run.program, options.operands)
    ending = r"(?:-[\w-]+)?" if run.program in ("aws", "az") else ""
    verb = next((word for word in words if re.fullmatch(_DELETING_VERB + ending, word)), None)
    mirrors = phrase_in(words, "sync, rsync, mirror") and (
        run.program == "rclone"
        or options.has("--delete", "-d", "--remove", "--delete-unmatched-destination-objects")
    )
    is_cloud_run = run.program == "gcloud" and "run" in words[:2]
    is_harmless = phrase_in(words, _HARMLESS_COMMANDS) and not is_cloud_run
    pretends = (
        options.only_looks
        or options.operands[-1:] == ["help"]
        or (run.program in ("rclone", "gsutil") and "-n" in run.args)
    )
    if (verb or mirrors or "schedule-key-deletion" in words) and not is_harmless and not pretends:
        yield RESOURCE.found(" ".join([run.program, *words]))


@checks(_PROVIDERS, "gh")
def change_access(run: Run, context: Context) -> Findings:
    options = Options(run.args, _PROVIDER_OPTIONS)
    command = " ".join(word for word in options.operands[:5] if " " not in word)
    overrides_checks = run.program == "gh" and options.begins("pr", "merge") and options.has("--admin")
    if not options.only_looks and (
        overrides_checks
        or re.search(_REPLACES_CREDENTIAL, command)
        or re.search(_LIFTS_PROTECTION, " ".join(word for word in run.args if " " not in word))
    ):
        yield ACCESS.found(f"{run.program} {command}")


@checks("gh glab hub npm pnpm yarn gem")
def repository(run: Run, context: Context) -> Findings:
    options = Options(run.args, "-X= --method= -R= --repo=")
    if run.program in ("gh", "glab", "hub"):
        is_harmless = options.verb in ("alias", "extension", "cache", "config", "search", "api")
        deletes = not is_harmless and any(
            word.startswith("delete") for word in options.operands[:2] if " " not in word
        )
    else:
        deletes = options.verb in ("unpublish", "yank")
    if deletes and not options.only_looks:
        yield REPOSITORY.found(" ".join([run.program, *options.operands[:3]]))


@checks(Request)
def web_api(request: Request, context: Context) -> Findings:
    from safety.rules.web_requests import damage_by

    context.spend(len(request.url + request.body) // _CHARACTERS_PER_WORK)
    if damage := damage_by(request):
        yield (REPOSITORY if request.origin.argv[:1] in (("gh",), ("glab",)) else RESOURCE).found(damage)
    elif request.method in ("PUT", "PATCH") and re.search(_BRANCH_RULES, request.url):
        yield ACCESS.found("a branch's rules")
