import json

from tests.support.hosts.rig import KEY, RESETS_AT, Rig, write_in_home
from tests.support.scripted_model import Failure


def prepare(url):
    """As a subscriber, since only such a login is told of its quota."""
    login = {
        "accessToken": "-".join(["sk", "ant", "oat01", KEY]),
        "expiresAt": 1000 * RESETS_AT,
        "scopes": ["user:inference"],
        "subscriptionType": "pro",
    }
    write_in_home(".claude/.credentials.json", json.dumps({"claudeAiOauth": login}))
    return {
        "ANTHROPIC_BASE_URL": url,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "CLAUDE_CODE_MAX_RETRIES": "0",
    }


def failure(status, kind, headers=None):
    return Failure(status, {"type": "error", "error": {"type": kind, "message": "Refused."}}, headers or {})


def quota_headers(values):
    return {f"anthropic-ratelimit-unified-{name}": str(value) for name, value in values.items()}


_USED_UP = {
    "status": "rejected",
    "reset": RESETS_AT,
    "representative-claim": "five_hour",
    "overage-status": "rejected",
    "overage-disabled-reason": "org_level_disabled",
}
RIG = Rig(
    prepare,
    shell=lambda command: ("Bash", {"command": command}),
    read=lambda path: ("Read", {"file_path": path}),
    write=lambda path: ("Write", {"file_path": path, "content": "x"}),
    usage_limit=failure(429, "rate_limit_error", quota_headers(_USED_UP)),
    failed_login=failure(401, "authentication_error"),
    other_model="claude-haiku-4-5",
    other_model_thinks=False,
    with_no_questions=("-p", "go", "--permission-mode", "bypassPermissions"),
    tells_reset=True,
    transcripts=".claude/projects",
)
