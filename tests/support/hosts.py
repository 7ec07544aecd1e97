"""Points the hosts that scripts/install-hosts installed at a scripted model, with made-up keys."""

import json
import os
from pathlib import Path

from storage.home import Home
from storage.settings.config import AgentSettings
from world.hosts import host_named
from world.hosts.contract import Assignment

BIN = Path(__file__).parents[1] / "hosts" / "node_modules" / ".bin"
KEY = "made-up-key"


def report_of(host, stdout, resumes=()):
    assignment = Assignment("", "/", AgentSettings(), Home("/nowhere"), 1, 1, resumes=resumes)
    return host_named(host).driver.read_report(assignment, stdout)


def _write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def prepare_host(host, url, monkeypatch):
    """Writes the host's settings into the scratch HOME, and returns the path of its program."""
    user = Path(os.environ["HOME"])
    variables = {"PATH": f"{BIN}:/usr/bin:/bin"}
    if host == "claude":
        variables |= {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": KEY}
        variables |= {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
    elif host == "codex":
        variables["MOCK_KEY"] = KEY
        _write(
            user / ".codex/config.toml",
            'model = "gpt-5.5"\nmodel_provider = "mock"\ncheck_for_update_on_startup = false\n'
            "[analytics]\nenabled = false\n[features]\nplugins = false\n"
            f'[model_providers.mock]\nname = "mock"\nbase_url = "{url}/v1"\n'
            'env_key = "MOCK_KEY"\nwire_api = "responses"\n',
        )
    elif host == "gemini":
        variables |= {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": KEY}
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "model": {"name": "gemini-2.5-pro"},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        }
        _write(user / ".gemini/settings.json", json.dumps(settings))
    else:
        model = {
            "id": "m1",
            "name": "m1",
            "cost": {"input": 1, "output": 5, "cacheRead": 0, "cacheWrite": 0},
        }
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
        _write(user / ".openclaw/openclaw.json", json.dumps(settings))
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert (BIN / host).exists(), "run scripts/install-hosts"
    return str(BIN / host)
