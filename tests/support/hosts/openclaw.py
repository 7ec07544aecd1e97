import json

from tests.support.hosts.rig import KEY, Rig, write_in_home
from tests.support.scripted_model import Failure


def prepare(url):
    model = {"id": "m1", "name": "m1", "cost": {"input": 1, "output": 5, "cacheRead": 0, "cacheWrite": 0}}
    thinks = {"reasoning": True, "compat": {"supportsReasoningEffort": True}}
    provider = {
        "baseUrl": f"{url}/v1",
        "apiKey": KEY,
        "api": "openai-completions",
        "models": [model | thinks, model | {"id": "m2"}],
    }
    settings = {
        "models": {"providers": {"mock": provider}},
        "agents": {
            "defaults": {"model": {"primary": "mock/m1"}, "skipBootstrap": True},
            "entries": {"main": {}},
        },
        "plugins": {"allow": ["memory-core"]},
        "update": {"checkOnStart": False},
    }
    write_in_home(".openclaw/openclaw.json", json.dumps(settings))
    return {}


RIG = Rig(
    prepare,
    shell=lambda command: ("exec", {"command": command}),
    read=lambda path: ("read", {"path": path}),
    write=lambda path: ("write", {"path": path, "content": "x"}),
    usage_limit=Failure(
        429,
        {"error": {"type": "usage_limit_reached", "message": "The usage limit has been reached"}},
        {"retry-after": "7200"},
    ),
    failed_login=Failure(
        401, {"error": {"code": "invalid_api_key", "message": "Incorrect API key provided"}}
    ),
    other_model="mock/m2",
    other_model_thinks=False,
    with_no_questions=("agent", "--local", "--agent", "main", "--message", "go", "--json"),
)
