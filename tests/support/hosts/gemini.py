import json

from tests.support.hosts.rig import KEY, Rig, write_in_home
from tests.support.scripted_model import Failure


def prepare(url):
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "model": {"name": "gemini-2.5-pro"},
        "privacy": {"usageStatisticsEnabled": False},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False, "maxAttempts": 1},
    }
    write_in_home(".gemini/settings.json", json.dumps(settings))
    return {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": KEY}


def failure(code, status, *details):
    return Failure(
        code, {"error": {"code": code, "message": "Refused.", "status": status, "details": details}}
    )


def retry_in(seconds):
    return {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": f"{seconds}s"}


RIG = Rig(
    prepare,
    shell=lambda command: ("run_shell_command", {"command": command}),
    read=lambda path: ("read_file", {"file_path": path}),
    write=lambda path: ("write_file", {"file_path": path, "content": "x"}),
    usage_limit=failure(429, "RESOURCE_EXHAUSTED", retry_in(7200)),
    failed_login=failure(401, "UNAUTHENTICATED"),
    other_model="gemini-2.5-flash",
    with_no_questions=("-p", "go", "--skip-trust", "--approval-mode", "yolo"),
    low_effort='"thinkingBudget": 1024',
    transcripts=".gemini/tmp",
)
