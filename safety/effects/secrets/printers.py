"""Programs whose job is to print a secret."""

import re

from safety.disk.git import answer_or_empty
from safety.disk.secret_lines import Line, lines_in_file, regular_file
from safety.effects.secrets.filters import gets_through
from safety.effects.secrets.passing import marked
from safety.effects.shell.interpreter import Shell
from safety.effects.shell.ledger import STAND_IN, Carried, ledger_of, secrets_in
from safety.effects.shell.registry import Model, program_name, wraps
from safety.parse.marks import carriers_in
from safety.parse.options import Options
from storage.secrets.names import is_secret_name

# What a search of the environment is tried on.
_USUAL_VARIABLES = (
    "ANTHROPIC_API_KEY OPENAI_API_KEY GEMINI_API_KEY AWS_SECRET_ACCESS_KEY AZURE_CLIENT_SECRET GITHUB_TOKEN GH_TOKEN "
    "GITLAB_TOKEN NPM_TOKEN HF_TOKEN SLACK_BOT_TOKEN STRIPE_SECRET_KEY CLOUDFLARE_API_TOKEN VAULT_TOKEN DATABASE_URL "
    "DB_PASSWORD PGPASSWORD POSTGRES_PASSWORD SUPABASE_SERVICE_ROLE_KEY TWILIO_AUTH_TOKEN SENDGRID_API_KEY JWT_SECRET"
)
# Each is sought at the start of a word of the arguments. NAME is a word that names a secret.
_PRINTS_SECRET = {
    "gh": r"auth token|auth status.* (?:-t|--show-token)|config get.* oauth_token|auth git-credential get",
    "glab": r"auth status.* (?:-t|--show-token)|config get token|variable (?:get NAME|export)",
    "git": r"credential(?:-\w+)? (?:fill|get)|config (?:--\S+ |get )*NAME$",
    "kubectl oc": (
        r"config view.* --(?:raw|flatten)|create token|whoami (?:-t|--show-token)"
        r"|view-secret|extract secret.*=-"
    ),
    "aws": (
        r"secretsmanager (?:batch-)?get-secret-value|ssm get-parameter.* --with-decryption|configure get NAME"
        r"|configure export-credentials|sts (?:get-session-token|get-federation-token"
        r"|assume-role\S*)|iam create-access-key"
        r"|ecr\S* get-login\S*|\S+ get-(?:authorization-token|token|role-credentials)"
        r"|rds generate-db-auth-token|kms decrypt"
        r"|apigateway get-api-key.* --include-values?"
    ),
    "gcloud": r"print-(?:access|identity|refresh)-token|secrets versions access|api-keys get-key-string|config-helper",
    "az": (
        r"account get-access-token|keyvault secret show|keys list|list-keys"
        r"|show-connection-string|credential (?:show|reset)"
        r"|create-for-rbac|list-publishing-\S+|acr login.* --expose-token"
    ),
    "vault bao": r"kv get|read (?!sys/)\S+|print token|token (?:create|lookup)",
    "op": (
        r"read|item get.* (?:--reveal|--otp|--fields?[ =]\S*(?:password|credential)\S*"
        r"|--format[ =]json)|document get|inject"
    ),
    "bw": r"get (?:password|item|totp|notes)|list items|unlock",
    "bws": r"secret (?:get|list)",
    "pass gopass": (
        r"^(?:show )?(?!-|(?:ls|list|find|search|init|insert|edit|rm|mv|cp|git"
        r"|generate) )\S+/\S+$|^show \w\S*$"
    ),
    "lpass": r"show",
    "security": r"find-\w+-password.* -\w*[wg]|dump-keychain.* -d",
    "secret-tool": r"lookup|search",
    "keyring": r"get",
    "doppler": r"secrets get|secrets download.* --no-file|configure get token",
    "infisical": r"secrets get",
    "heroku": r"auth:token|config:get.* NAME|(?:pg|redis):credentials(?::url)?|authorizations:create",
    "fly flyctl": r"auth token|tokens create",
    "netlify ntl": r"env:get NAME",
    "firebase": r"functions:secrets:access|functions:config:get|login:ci",
    "wrangler": r"auth token",
    "supabase": r"projects api-keys",
    "stripe": r"config --list",
    "doctl": r"auth token|databases (?:connection|user get)|registry docker-config|kubeconfig show",
    "terraform tofu terragrunt": r"output.* (?:-raw NAME|-json NAME|-json$)|state pull|show.* -json",
    "pulumi": r"--show-secrets|config get NAME",
    "npm pnpm yarn": r"config get NAME|token create",
    "sops": r"-d|--decrypt|decrypt",
    "ansible-vault": r"view|decrypt.* --output[ =]-",
    "age": r"-d|--decrypt",
    "chamber": r"read",
    "dotenvx": r"get NAME",
    "rails": r"credentials:(?:show|fetch)|secrets:show",
    "gpg": r"--export-secret-(?:sub)?keys?",
    "kubeadm": r"token (?:create|list)",
    "rclone": r"config (?:show|dump)",
    "wg": r"showconf|private-key$",
    "docker-credential-desktop docker-credential-osxkeychain docker-credential-pass": r"get",
}
_PRINTS_VARIABLES = {
    "heroku": r"^config(?: -|$)",
    "doppler": r"^secrets(?: -|$)",
    "infisical": r"^(?:secrets(?: -|$)|export)",
    "railway": r"^(?:variables|vars)(?: -(?!-set)|$)",
    "netlify ntl": r"env:list.* --(?:plain|json)",
    "chamber": r"^(?:env|export)",
    "dotenvx": r"^get(?: -|$)",
    "az": r"appsettings list",
    "aws": r"lambda get-function(?:-configuration)? (?!.*--query (?!\S*Environment))",
    "helm": r"get (?:values|all)\b",
    "docker podman": r"inspect.*\.Config\.Env\S*",
    "systemctl": r"show-environment",
    "direnv": r"^(?:export|dump)",
}
_SHOWS_NOTHING = (
    r"(?:^| )(?:--help|-h|help|--only-names|--out-file|--in-place|--clip|(?:-o|--output)[ =]none)(?:[ =]|$)"
)
_QUERIES_METADATA = (
    r"--query[ =]\S*\b(?:Name|ARN|Version\w*|\w+Date|Expiration|expiresOn|name|id"
    r"|keyName|attributes\S*)(?: |$)"
)
_WRITE_TO_FILE = {"op": "-o", "sops": "-i --output", "age": "-o --output", "gpg": "-o --output", "pass": "-c"}


def _by_program(table: dict[str, str]) -> dict[str, str]:
    return {program: pattern for programs, pattern in table.items() for program in programs.split()}


_SECRETS, _VARIABLES = _by_program(_PRINTS_SECRET), _by_program(_PRINTS_VARIABLES)


def variables_of(shell: Shell, name: str) -> Carried:
    lines = tuple(Line(0, f"{variable}={STAND_IN}", (STAND_IN,)) for variable in _USUAL_VARIABLES.split())
    return Carried(name, shell.origin, lines, is_listing=True)


@wraps(" ".join({*_SECRETS, *_VARIABLES}))
def print_secret(shell: Shell, args: list[str], stdin: str, model: Model) -> str:
    program = program_name(shell.argv[0])
    # A word with a space in it is a message or a script, and what follows `--` is another command.
    own = args[: args.index("--")] if "--" in args else args
    words = [word if " " not in word or "{" in word else "_" for word in own[:40]]
    secret = _printed_by(shell, program, words)
    output = model(shell, args, stdin)
    return marked(shell, output, [secret]) if secret and not carriers_in(output) else output


def _printed_by(shell: Shell, program: str, words: list[str]) -> Carried | None:
    line, name = " ".join(words)[:500], f"what {program} prints"
    if (program == "git" and not re.search("credential|config", line)) or words[:1] in (["run"], ["exec"]):
        return None
    if re.search(f"{_SHOWS_NOTHING}|{_QUERIES_METADATA}", line) or set(
        _WRITE_TO_FILE.get(program, "").split()
    ) & {*words}:
        return None
    if program in _VARIABLES and re.search(_VARIABLES[program], line):
        return variables_of(shell, name)
    if program in ("docker", "podman") and "inspect" in words[:2]:
        # It is mostly asked about other things, so only a search for a secret in it counts.
        return Carried(name, shell.origin, (Line(0, ""),), is_listing=True)
    if program in ("kubectl", "oc") and _gets_secret_data(words):
        return Carried("a Kubernetes secret", shell.origin)
    if pattern := _SECRETS.get(program):
        named = " ".join("NAME" if word[:1] != "-" and is_secret_name(word) else word for word in words)[:500]
        last = " ".join([*words[:-1], "NAME"])[:500] if words and is_secret_name(words[-1]) else line
        if any(re.search(rf"(?:^| )(?:{pattern})(?: |$)", form) for form in (line, named, last)):
            return Carried(name, shell.origin)
    return None


def _gets_secret_data(words: list[str]) -> bool:
    options = Options(words, "-o= --output= --template= -n= --namespace= --context= -l= --kubeconfig=")
    kinds = "".join(options.operands[1:2]).partition("/")[0].split(",")
    form = options.value("-o", "--output") + options.value("--template")
    if options.verb != "get" or not {"secret", "secrets"} & set(kinds):
        return False
    only_names = re.search(r"\$(\w+), ?\$(\w+) ?:=", form)
    if only_names and form.count(f"${only_names[2]}") == 1:
        return False
    return form in ("yaml", "json") or bool(re.search(r"\.data\b(?!\W+(?:tls|ca)\\?\.crt)|\{\.?\}", form))


@wraps("env printenv set")
def print_variables(shell: Shell, args: list[str], stdin: str, model: Model) -> str:
    is_bare = all(word in ("-0", "--null") for word in args) and shell.machine != "disposable"
    listing = [variables_of(shell, "the environment")] if is_bare else []
    return marked(shell, model(shell, args, stdin), listing)


@wraps("git")
def print_from_git(shell: Shell, args: list[str], stdin: str, model: Model) -> str:
    """The file on disk stands for its versions in git."""
    from safety.effects.programs.git_command import read_git

    git, inner = read_git(shell.cwd, args), shell.fork()
    output, inner.cwd = model(shell, args, stdin), git.folder
    options, words = Options(git.args), []
    if git.verb in ("show", "cat-file"):
        words = [word.partition(":")[2] for word in options.operands if ":" in word]
    elif git.verb in ("blame", "grep"):
        words = options.operands[git.verb == "grep" :]
    elif git.verb == "diff" and not options.has(
        "--stat", "--name-only", "--name-status", "--quiet", "--numstat"
    ):
        words = options.operands
    elif (git.verb == "remote" and (options.has("-v") or options.verb == "get-url")) or (
        git.verb == "config" and options.has("-l", "--list")
    ):
        words = [".git/config"]
    if shell.machine != "local" or not words:
        return output
    secrets = secrets_in(shell, [inner.path(word) for word in words[:50]])
    if git.verb == "diff" and secrets:
        shell.trace.spend(500)
        staged = ["--cached"] if options.has("--cached", "--staged") else []
        patch = answer_or_empty(git.folder, "diff", "--no-ext-diff", "--no-textconv", *staged, *words)
        secrets = [s for s in secrets if any(value in patch for line in s.lines for value in line.values)]
    elif git.verb == "grep":
        secrets = [secret for secret in secrets if gets_through("grep", git.args, secret)]
    return marked(shell, output, [secret for secret in secrets if secret.is_live])


@wraps("docker docker-compose podman")
def print_compose_file(shell: Shell, args: list[str], stdin: str, model: Model) -> str:
    """Compose prints its file with the values from .env filled in."""
    words, output = [program_name(shell.argv[0]).partition("-")[2], *args], model(shell, args, stdin)
    options = Options(args)
    is_summary = options.has(
        "-q", "--quiet", "--services", "--volumes", "--images", "--profiles", "--no-interpolate"
    )
    if "compose" not in words[:2] or options.operands[-1:] != ["config"] or is_summary:
        return output
    found = regular_file(path := shell.path(".env")) if shell.machine == "local" else None
    lines = lines_in_file(path, found) if found else ()
    return marked(shell, output, [Carried(path, shell.origin, lines, path)] if lines else [])


@wraps("curl")
def print_request(shell: Shell, args: list[str], stdin: str, model: Model) -> str:
    """Verbose curl prints the headers that it sends."""
    secrets = ledger_of(shell).within("".join(args))
    is_verbose = secrets and any(re.fullmatch(r"-[sSLkfiI]*v+[sSLkfiI]*|--verbose", word) for word in args)
    return marked(shell, model(shell, args, stdin), secrets if is_verbose else [])
