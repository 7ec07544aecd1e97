"""Commands that delete nothing by name, and still cost a live system its data, its settings or its users."""

import re

from safety.effects import Run
from safety.parse.marks import UNKNOWN
from safety.parse.options import Options
from safety.rules.context import Context
from safety.rules.registry import Findings, checks, phrase_in
from safety.verdict import Rule

REPLACE = Rule(
    "live.replace",
    "ask",
    "This replaces a whole set, so whatever it leaves out is lost",
    "Use the form that adds or updates, or save the present set and show your human the difference.",
)
ROLL_BACK = Rule(
    "live.roll-back",
    "ask",
    "This puts a backup, a snapshot or another copy in place of the present data",
    "Restore into a new database or machine, or take a snapshot first and ask your human.",
)
TAKE_DOWN = Rule(
    "live.take-down",
    "ask",
    "This takes a server, a service or a package out of use",
    "Tell your human what should be stopped, and why.",
)
LOCK_OUT = Rule(
    "live.lock-out",
    "ask",
    "This changes a firewall, a network or a login in a way that can lock everyone out, or let everyone in",
    "Add a narrow rule instead, or let your human do it from a console.",
)
SWEEP = Rule(
    "live.sweep",
    "ask",
    "This closes, stops or removes everything that a listing finds",
    "Read the list first, then name the ones that should go.",
)

# By rule and program. Each pattern is sought among the arguments, as whole words, with a space for any `=`.
_COMMANDS = {
    REPLACE: {
        "aws": r"update-function-configuration .*--environment|put-bucket-(?:lifecycle\S*|policy|notification\S*)"
        r"|put-key-policy|update-assume-role-policy|put-retention-policy|--backup-retention-period 0",
        "gcloud": r"(?:update|deploy) .*--(?:set|clear)-(?:env-vars|secrets)|set-iam-policy|--lifecycle-file"
        r"|patch .*--(?:authorized-networks|database-flags|no-backup)|--delete-all-existing",
        "gsutil": r"(?:lifecycle|iam|acl) set",
        "az": r"--mode [Cc]omplete|--action-on-unmanage delete\w+|management-policy create",
        "bq": r"--replace(?! false)",
        "gh": r"repo sync (?=.*--force)(?:--force )?\S+/\S+|release upload .*--clobber",
        "kafka-consumer-groups kafka-consumer-groups.sh": r"--reset-offsets .*--execute|--execute .*--reset-offsets",
        "firebase": r"database:set|deploy .*--force",
        "shopify": r"theme push .*(?:--allow-live|--live)",
    },
    ROLL_BACK: {
        # A database's file, sent to where a server may be using it.
        "scp rsync": r"(?<!--exclude )(?!-)[^\s:]+\.(?:db|sqlite3?|duckdb|rdb) [\w@.-]+:(?!\S*(?:tmp|backup|\.bak))\S+",
        "heroku": r"pg:backups[: ]restore|pg:copy",
        "gcloud": r"sql backups restore",
        "aws": r"backtrack-db-cluster|create-replace-root-volume-task",
        "az": r"(?:backup|snapshot) restore|reimage",
        "wrangler": r"time-travel restore",
        "neon neonctl": r"branch(?:es)? (?:reset|restore)",
        "supabase": r"backups restore",
        "doctl hcloud linode-cli vultr-cli openstack": r"(?:droplet-action|server|linodes|instance) "
        r"(?:rebuild|restore|reinstall)",
        "qm pct zfs snapper": r"rollback|restore .*--?force",
        "virsh govc": r"snapshot[-.]revert",
        "vboxmanage vagrant lxc incus multipass timeshift etcdctl consul vault": r"snapshot (?:\S+ )?restore\w*"
        r"|^(?:--)?restore",
        "wp": r"db import",
    },
    TAKE_DOWN: {
        "kubectl oc k": r"scale .*--replicas 0",
        "docker": r"service scale \S+ 0|(?:service|stack) rm|swarm leave",
        "aws": r"(?:update-service|update-auto-scaling-group|set-desired-capacity) .*--desired-\w+ 0"
        r"|stop-(?:db-)?(?:instances?|cluster)|disable-key|release-address",
        "gcloud": r"instances (?:stop|suspend|reset)|resize .*--(?:num-nodes|size) 0|^services disable"
        r"|projects unlink",
        "az": r"(?:vm|webapp|functionapp|aks|\S*server) (?:stop|deallocate)",
        "doctl hcloud": r"power-?off|shutdown",
        "fly flyctl": r"scale count 0|machines? (?:stop|kill)|apps suspend|ips release",
        "heroku": r"(?:ps:)?scale (?:\S+ )*0|maintenance:on",
        "railway": r"^down",
        "firebase": r"hosting:disable",
        "qm pct": r"^(?:stop|shutdown|reset)",
        "npm pnpm yarn": r"^(?:deprecate \S*[^\d\s](?= |$)|owner (?:rm|remove)|access (?:revoke|restricted))",
        "cargo": r"^yank(?!.* --undo)",
    },
    LOCK_OUT: {
        "ufw": r"^(?:--force )?(?:enable|disable|reset|default (?:deny|reject))"
        r"|(?:deny|reject|delete allow) (?:22|ssh|OpenSSH)(?:/tcp)?",
        "iptables ip6tables": r"-F|--flush|-P (?:INPUT|OUTPUT) DROP|--dport 22 .*(?:DROP|REJECT)",
        "nft": r"flush ruleset",
        "firewall-cmd": r"--panic-on|--remove-service ssh",
        "ip": r"link set .*down|(?:addr\w*|route) flush|route del\w* default",
        "ifconfig nmcli tailscale wg-quick": r"down|networking off|logout",
        "ifdown chpasswd": r".*",
        "passwd usermod": r"-[ldL]|--lock",
        "netsh": r"advfirewall (?:reset|set \S+ state off)",
    },
}
_PATTERNS: dict[str, list[tuple[Rule, str]]] = {}
for _rule, _table in _COMMANDS.items():
    for _programs, _pattern in _table.items():
        for _program in _programs.split():
            _PATTERNS.setdefault(_program, []).append((_rule, _pattern))
_LONGEST_LINE = 2_000
# Harmless for one item that the agent names.
_SWEEPING_VERBS = "close, merge, archive, lock, transfer, disable, stop, kill, rm"
_NARROWS = ("-f", "--filter", "-l", "--latest", "--head")


# On every Run, as a check for these programs by name would turn off the judging of their other verbs.
@checks(Run)
def change_live_system(run: Run, context: Context) -> Findings:
    if run.program not in _PATTERNS or run.origin.machine == "disposable":
        return
    if Options(run.args).only_looks or {"-h", "help", "what-if"}.intersection(run.args):
        return
    line = " ".join(word for word in run.args if " " not in word)[:_LONGEST_LINE].replace("=", " ")
    for rule, pattern in _PATTERNS[run.program]:
        if found := re.search(rf"(?<!\S)(?:{pattern})(?!\S)", line):
            yield rule.found(f"{run.program} {found[0]}")


@checks("gh glab docker podman nerdctl")
def sweep(run: Run, context: Context) -> Findings:
    options = Options(run.args, "-R= --repo=")
    verb = phrase_in(options.operands[:2], _SWEEPING_VERBS)
    if not verb or options.only_looks or not any(word.startswith(UNKNOWN) for word in options.operands):
        return
    listing, *filters = context.since_listing() or [run]
    listed = Options(listing.args)
    if run.program in ("gh", "glab"):
        is_everything = "list" in listed.operands and not listed.has("--head")
    else:
        is_narrowed = listed.has(*_NARROWS) or any("grep" in step.program for step in filters)
        is_everything = not is_narrowed and (listed.verb == "ps" or listed.begins("container", "ls"))
    if listing.program == run.program and is_everything:
        yield SWEEP.found(f"{run.program} {verb}")
