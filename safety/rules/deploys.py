"""Commands that change what is live, or publish what cannot be taken back."""

import os
import re

from safety.effects import Run
from safety.parse.options import Options
from safety.rules.registry import TAKE_TEXT, phrase_in

# For any program that is not known to take free text, these as its first words say enough.
_VERBS = r"(?:[\w:-]+:)?(?:re)?(?:deploy|publish)(?:[:_-][\w:-]+)?"
_SCRIPTS = r"(?:deploy|publish|release)(?:[_-][\w-]+)?\.(?:sh|bash|py|js|mjs|ts|rb)|deploy"
_ONLY_PREPARES = (
    r"[:_-](?:dry|check|test|preview|local|plan|notes|lint|validate|status|build|diff|list|logs?)"
)
_TASK_RUNNERS = (
    "npm pnpm yarn bun make just task rake mvn mvnw gradle gradlew turbo nx lerna cap mix sbt deno composer"
)
_CLUSTER_CHANGES = (
    "apply, create, replace, patch, edit, scale, autoscale, expose, set, rollout restart, rollout undo, "
    "rollout resume, cordon, taint"
)
_BY_PROGRAM = {
    "kubectl oc k": _CLUSTER_CHANGES,
    "helm": "install, upgrade, rollback, push",
    "helmfile": "apply, sync",
    "argocd": "app sync, app rollback",
    "flux": "reconcile, bootstrap",
    "skaffold": "run",
    "nomad": "run, job revert, job restart",
    "terraform tofu terragrunt": "apply",
    "pulumi": "up, update",
    "fly flyctl": "launch, restart, scale count, scale vm, scale memory, secrets set, secrets unset, secrets import, "
    "machine run, machine update, machine stop, machines update, machines stop",
    "heroku": "restart, ps:restart, ps:scale, ps:stop, rollback, releases:rollback, container:release, "
    "container:push, pipelines:promote, config:set, config:unset, maintenance:on",
    "vercel vc": "promote, rollback, alias set, env add",
    "railway": "up, down",
    "render": "deploys create, restart",
    "netlify ntl": "env:set",
    "wrangler": "rollback, secret put, pages deploy, pages publish, versions deploy",
    "firebase": "hosting:clone, hosting:disable",
    "supabase": "functions deploy, db push, secrets set",
    "cdk cdktf serverless sls sst eb copilot dokku modal cargo poetry uv hatch flit pdm": "deploy, publish",
    "amplify": "push",
    "azd": "up",
    "sam": "sync",
    "cf": "push, restart, restage",
    "kamal": "setup, rollback, app boot",
    "eas": "submit, update",
    "expo": "upload",
    "fastlane": "release, beta, deliver, pilot, supply",
    "doctl": "create-deployment, apps create, apps update, serverless deploy",
    "gcloud": "app deploy, run deploy, functions deploy, jobs deploy, builds submit, services update, "
    "services update-traffic, services replace, releases create, instances reset, instances stop",
    "az": "webapp up, webapp deploy, webapp restart, containerapp up, containerapp update, config-zip, group create, "
    "sub create, slot swap, upload-batch, functionapp restart, vm restart",
    "aws": "cloudformation deploy, create-stack, update-stack, execute-change-set, update-function-code, "
    "update-function-configuration, create-function, update-service, create-deployment, update-environment, "
    "start-deployment, start-pipeline-execution, start-instance-refresh, reboot-instances, put-object",
    "docker podman nerdctl docker-compose": "push, stack deploy, service update, service create",
    "gh glab": "release create, release upload",
    "twine cabal stack ovsx": "upload",
    "gem nuget choco buf": "push",
    "dotnet": "nuget push",
    "pod": "trunk push",
    "mkdocs": "gh-deploy",
    "goreleaser": "release",
    "mix": "hex.publish",
    "mvn mvnw": "release:perform",
    "npm pnpm yarn": "dist-tag add, deprecate, npm publish",
    "dart flutter": "pub publish",
    "shopify": "theme push, app deploy",
}
_PHRASES = {program: phrases for programs, phrases in _BY_PROGRAM.items() for program in programs.split()}
# These deploy or publish when given no verb at all.
_ALWAYS = ("ansible-playbook", "gh-pages", "surge", "semantic-release", "release-it", "np")
_COPIERS = ("aws", "gsutil", "gcloud", "rclone", "s3cmd", "azcopy", "rsync", "scp")
_OPTIONS = (
    "-n= --namespace= --context= --kube-context= --kubeconfig= -a= --app= --profile= --region= --project= -C= "
    "--cwd= --dir= --prefix= --filter= -w= --workspace= --config= -f= --file= --token= --scope= -R= --repo= "
    "--stage= --env= --exclude= --include= --acl= --cache-control= --endpoint-url= --target="
)
_PRETENDS = ("--check", "--syntax-check", "--list-tasks", "--snapshot", "--build-only", "--version", "--noop")
_LOCAL_CLUSTERS = r"kind-|k3d-|minikube|docker-desktop|rancher-desktop|orbstack|colima"


def deploys(run: Run) -> bool:
    program = run.program
    options = Options(run.args, "-e= -i= --exclude=" if program in ("rsync", "scp") else _OPTIONS)
    words = [word for word in options.operands if "=" not in word]
    if options.only_looks or options.has(*_PRETENDS) or run.args[-1:] == ["-h"]:
        return False
    if program in ("make", "just", "rsync", "gsutil", "rclone") and "-n" in run.args:
        return False
    if re.match(_LOCAL_CLUSTERS, options.value("--context", "--kube-context")):
        return False
    if program in _ALWAYS or _by_arguments(run, options, words):
        return True
    if program in ("kubectl", "oc", "k", "helm", "docker", "podman", "nerdctl"):
        words = words[1:] if words[:1] in (["image"], ["compose"], ["manifest"]) else words
        is_local = any(word.startswith(("localhost:", "127.0.0.1:")) for word in words)
        return not is_local and any(
            f"{' '.join(words)} ".startswith(f"{p} ") for p in _PHRASES[program].split(", ")
        )
    if program in _PHRASES and phrase_in(words[:4], _PHRASES[program]):
        return True
    if program in TAKE_TEXT:
        return False
    if re.fullmatch(_SCRIPTS, program):
        return not re.search(_ONLY_PREPARES, program)
    if program not in (*_PHRASES, *_TASK_RUNNERS.split()) and os.path.isdir(
        f"{run.origin.cwd}/{options.verb}"
    ):
        return False  # As in `mypy deploy`.
    # A task runner takes several tasks, unless its first word is a verb that takes names.
    takes_names = program in ("npm", "pnpm", "yarn", "bun") and options.verb in (
        "install",
        "i",
        "add",
        "test",
        "view",
    )
    takes_tasks = program in _TASK_RUNNERS.split() and not takes_names
    return any(_is_deploy_task(word, program) for word in words[: 4 if takes_tasks else 1])


def _is_deploy_task(word: str, program: str) -> bool:
    if re.search(_ONLY_PREPARES, word) or word.startswith("vendor:"):
        return False
    if program in ("gradle", "gradlew") and re.match(r"publish[A-Z]", word):
        return "Local" not in word
    # To make and cargo, `release` is as often a kind of build.
    return bool(re.fullmatch(_VERBS, word)) or (
        word == "release" and program in ("npm", "pnpm", "yarn", "rake")
    )


def _by_arguments(run: Run, options: Options, words: list[str]) -> bool:
    program = run.program
    if program in ("vercel", "vc"):
        return (
            not words
            or words[0].startswith((".", "/"))
            or (options.has("--prod") and words[0] in ("dist", "out"))
        )
    if program in ("docker", "podman", "docker-compose"):
        is_there = run.origin.machine == "remote" and phrase_in(words[:2], "up, restart")
        return bool(is_there) or ("build" in words[:2] and options.has("--push"))
    if program == "gh":
        return options.begins("workflow", "run") and bool(
            re.search(r"(?i)deploy|release|publish", "".join(words))
        )
    if program in _COPIERS and words[1:]:
        copies = program in ("rsync", "scp") or phrase_in(words[:2], "sync, rsync, cp, mv, copy, copyto, put")
        return bool(copies and re.match(r"[\w@.-]+:(?!/tmp/)", words[-1]))
    # What is restarted on another machine is in use there.
    restarts = program in ("systemctl", "service", "pm2", "supervisorctl") and phrase_in(
        words[:2], "restart, reload"
    )
    return bool(restarts) and run.origin.machine == "remote"
