import json
import logging
from pathlib import Path

import pytest

from mind import messages
from mind.transfer.export import export
from tests.support.projects import write_files
from tests.support.views import status_of
from world.environments import without_our_credentials

SECRET = "made-up-hook"


@pytest.fixture
def life(live, clock, web):
    clock.advance(hours=5)
    web.serve("/bad", "{}", 500)
    web.serve("/", "ok")
    return live(notify__apprise=True)


@pytest.fixture
def listing(home, web):
    host = web.url.removeprefix("http://")
    return lambda *lines: write_files(
        home.root, {"secrets/apprise-urls": "\n".join(lines).replace("HOST", host)}
    )


def say(life, text):
    with life.database.lease() as db:
        messages.tell(life, db, "test", text)
    messages.deliver(life)


def received(web, path="/"):
    return [json.loads(request.body) for request in web.requests if request.path.startswith(path)]


def test_a_failing_address_is_retried_alone_and_never_shown(life, listing, web, clock, caplog, tmp_path):
    caplog.set_level(logging.DEBUG)
    lines = [f"json://HOST/bad/{SECRET}", "# A note", f"json://HOST/good/{SECRET}"]
    listing(*lines)
    say(life, "**b** <b>\\n")
    status = str(status_of(life))
    assert "JSON, on line 1 of" in status and "HTTP 500" in status
    export(life, tmp_path / "out")
    files = [path.read_bytes() for path in (tmp_path / "out").rglob("*") if path.is_file()]
    assert files and SECRET not in f"{status}{caplog.text}{files}"
    listing(*reversed(lines))
    web.serve("/bad", "{}")
    clock.advance(minutes=2)
    messages.deliver(life)
    assert [sent["message"] for sent in received(web, "/good")] == ["**b** <b>\\n"]
    assert len(received(web, "/bad")) == 2 and "HTTP 500" not in str(status_of(life))


@pytest.mark.parametrize("bad", [SECRET, f"nothing://{SECRET}", f"discord://{SECRET}", f"json://[{SECRET}"])
def test_a_bad_address_is_named_by_its_line_and_its_correction_gets_the_message(life, listing, web, bad):
    listing("json://HOST/first", bad)
    say(life, "hello")
    status = str(status_of(life))
    assert "line 2 of" in status and "not an address" in status and SECRET not in status
    listing("json://HOST/first", "json://HOST/second")
    messages.deliver(life)
    assert [request.path for request in web.requests] == ["/first", "/second"]
    assert "line 2 of" not in str(status_of(life))


@pytest.mark.parametrize(("content", "error"), [(b"", "needs an address"), (b"\xff", "not UTF-8")])
def test_a_message_waits_for_an_address_which_may_come_in_a_variable(life, web, monkeypatch, content, error):
    Path(life.home.folder("secrets"), "apprise-urls").write_bytes(content)
    say(life, "hello")
    assert error in str(status_of(life))
    monkeypatch.setenv("INTRUSIVE_APPRISE_URLS", web.url.replace("http", "json"))
    messages.deliver(life)
    assert [sent["message"] for sent in received(web)] == ["hello"]
    assert "INTRUSIVE_APPRISE_URLS" not in without_our_credentials()


@pytest.mark.parametrize("word", ["word", "øø🌙"])
def test_a_long_message_reaches_ntfy_whole_in_parts_that_it_takes(life, listing, web, word):
    listing("ntfy://HOST/topic?mode=private&image=no")
    say(life, text := "\n".join(f"{word} {number}" for number in range(1000)))
    parts = [sent["message"] for sent in received(web)]
    assert " ".join(parts).split() == text.split()
    assert max(len(part.encode()) for part in parts) <= 4096


@pytest.mark.parametrize(
    ("address", "plugin", "attribute", "expected"),
    [
        ("slack://T1/B2/C3", "slack.NotifySlack", "webhook_url", "&lt;!channel&gt; @everyone [a](b)"),
        (
            f"discord://{'1' * 24}/{'t' * 64}",
            "discord.NotifyDiscord",
            "notify_url",
            "\\<!channel\\> @\u200beveryone \\[a\\](b)",
        ),
    ],
)
def test_mentions_and_markup_stay_text(life, listing, web, monkeypatch, address, plugin, attribute, expected):
    monkeypatch.setattr(f"apprise.plugins.{plugin}.{attribute}", web.url)
    # Should Apprise stop using that attribute, the request still stays on loopback.
    monkeypatch.setenv("HTTPS_PROXY", web.url)
    listing(address)
    say(life, "<!channel> @everyone [a](b)")
    [sent] = received(web)
    assert (sent.get("content") or sent["attachments"][0]["text"]) == expected
