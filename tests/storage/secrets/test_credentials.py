import tomllib

import pytest

from storage.secrets.credentials import Redactor
from storage.settings.config import Config
from storage.settings.config_file import inline, render

HOOK = "T01/B02/a1B2c3D4e5F6g7H8i9J0k1L2"


def redacted(tmp_path, text):
    (tmp_path / "config.toml").write_text(text)
    return Redactor([]).settings_file(tmp_path / "config.toml")


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        ("https://me:hunter2@feeds.example/rss", "https://feeds.example/rss"),
        ("https://hunter2@feeds.example/rss", "https://feeds.example/rss"),
        (
            "https://feeds.example/rss?q=rain&key=hunter2&n=3",
            "https://feeds.example/rss?q=rain&key=[masked]&n=3",
        ),
        ("https://feeds.example/rss?token=hunter2&n=3", "https://feeds.example/rss?token=[masked]&n=3"),
        (f"https://hooks.example/{HOOK}", "https://hooks.example/T01/B02/[masked]"),
        ("NPM_TOKEN=hunter2 npm ci", "NPM_TOKEN=[masked] npm ci"),
        (["agent", "--api-key", "hunter two", "-v"], ["agent", "--api-key", "[masked]", "-v"]),
        (["agent", "--token=hunter2"], ["agent", "--token=[masked]"]),
        (["/bin/curl", "-u", "me:hunter2", "x"], ["/bin/curl", "-u", "me:[masked]", "x"]),
        (["curl", "-H", "X-Api-Key: hunter", "x"], ["curl", "-H", "X-Api-Key: [masked]", "x"]),
        (
            ["curl", "-H", "Authorization: Bearer hunter2", "x"],
            ["curl", "-H", "Authorization: Bearer [masked]", "x"],
        ),
        (["push", "a1B2c3D4e5F6g7H8i9J0"], ["push", "[masked]"]),
    ],
)
def test_a_credential_goes_and_the_rest_stays(tmp_path, given, kept):
    text, keys = redacted(tmp_path, f"[notify]\ncommand = {inline(given)}  # mine\n")
    assert (tomllib.loads(text)["notify"]["command"], keys) == (kept, ["notify.command"])
    assert text.endswith("# mine\n")


@pytest.mark.parametrize(
    "text",
    [
        render(Config()),
        'feed = "https://news.example/search?q=python&hl=en#top-10-stories-of-2026"',
        'setup = "TOKEN=$MY_TOKEN git clone ssh://git@example.com/shop"',
        'command = ["agent", "--max-tokens", "4000", "--model", "small-4-5-20260101"]',
        '[[rule]]\ncommand = "deploy --token *"',
    ],
)
def test_a_file_without_credentials_is_unchanged(tmp_path, text):
    assert redacted(tmp_path, text) == (text, [])


def test_comments_and_nested_tables_are_searched_too(tmp_path):
    given = '# setup = "API_KEY=hunter2 make"\n[work]\noverrides = [{path = "/a", setup = "X_TOKEN=hunter2 make"}]\n'
    text, keys = redacted(tmp_path, given)
    assert (text, keys) == (given.replace("hunter2", "[masked]"), ["work.overrides.setup", "a comment"])
