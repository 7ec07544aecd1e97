from pathlib import Path

from tests.support.hosts.rig import KEY, Rig, write_in_home
from tests.support.scripted_model import Failure

# It unpacks itself into its cache, which would take seconds in every scratch HOME.
_CACHE = Path(__file__).parents[2] / "hosts" / "node_modules" / ".cache" / "copilot"


def prepare(url):
    write_in_home(".copilot/config.json", "{}")
    return {
        "COPILOT_CACHE_HOME": str(_CACHE),
        "COPILOT_OFFLINE": "true",
        "COPILOT_PROVIDER_BASE_URL": f"{url}/v1",
        "COPILOT_PROVIDER_API_KEY": KEY,
        "COPILOT_MODEL": "m1",
    }


RIG = Rig(
    prepare,
    shell=lambda command: ("bash", {"command": command, "description": "A step"}),
    read=lambda path: ("view", {"path": path}),
    write=lambda path: ("create", {"path": path, "file_text": "x"}),
    usage_limit=Failure(
        429, {"error": {"code": "user_weekly_rate_limited", "message": "Refused."}}, {"retry-after": "7200"}
    ),
    failed_login=Failure(401, {"error": {"message": "Refused."}}),
    other_model="m2",
    other_model_thinks=True,
    with_no_questions=("--allow-all", "-p", "go"),
    transcripts=".copilot/session-state",
)
