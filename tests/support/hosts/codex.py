from tests.support.hosts.rig import KEY, RESETS_AT, Rig, write_in_home
from tests.support.scripted_model import Failure


def prepare(url):
    write_in_home(
        ".codex/config.toml",
        'model = "gpt-5.5"\nmodel_provider = "mock"\ncheck_for_update_on_startup = false\n'
        "[analytics]\nenabled = false\n[features]\nplugins = false\n"
        f'[model_providers.mock]\nname = "mock"\nbase_url = "{url}/v1"\n'
        'env_key = "MOCK_KEY"\nwire_api = "responses"\nrequest_max_retries = 0\nstream_max_retries = 0\n',
    )
    return {"MOCK_KEY": KEY}


def shell(command):
    return "exec_command", {"cmd": command}


RIG = Rig(
    prepare,
    shell=shell,
    read=lambda path: shell(f"cat {path}"),
    write=lambda path: shell(f"echo x > {path}"),
    usage_limit=Failure(429, {"error": {"type": "usage_limit_reached", "resets_at": RESETS_AT}}),
    failed_login=Failure(401, {"error": {"code": "token_expired", "message": "Refused."}}),
    other_model="gpt-5.4",
    with_no_questions=("exec", "--skip-git-repo-check", "--dangerously-bypass-approvals-and-sandbox", "go"),
    tells_reset=True,
    transcripts=".codex/sessions",
)
