import json

from tests.support.hosts.rig import KEY, Rig, write_in_home
from tests.support.scripted_model import Failure


def prepare(url):
    model = {"cost": {"input": 1, "output": 5}}
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{url}/v1", "apiKey": KEY},
        "models": {"m1": model | {"reasoning": True}, "m2": model},
    }
    settings = {"model": "mock/m1", "provider": {"mock": provider}, "autoupdate": False}
    # On any start, it adds this to settings that lack it.
    settings["$schema"] = "https://opencode.ai/config.json"
    write_in_home(".config/opencode/opencode.json", json.dumps(settings))
    # Unless it finds this, it fetches a package for plugins before it loads any.
    lock = {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}
    write_in_home(".config/opencode/package-lock.json", json.dumps(lock))
    write_in_home(".config/opencode/node_modules/.keep", "")
    return {"OPENCODE_DISABLE_MODELS_FETCH": "1", "npm_config_offline": "true"}


RIG = Rig(
    prepare,
    shell=lambda command: ("bash", {"command": command}),
    read=lambda path: ("read", {"filePath": path}),
    write=lambda path: ("write", {"filePath": path, "content": "x"}),
    usage_limit=Failure(
        429,
        {"error": {"type": "usage_limit_reached", "message": "The usage limit has been reached"}},
        {"retry-after": "7200"},
    ),
    failed_login=Failure(401, {"error": {"code": "invalid_api_key", "message": "Refused."}}),
    other_model="mock/m2",
    with_no_questions=("run", "--auto", "go"),
    transcripts=".local/share/opencode",
)
