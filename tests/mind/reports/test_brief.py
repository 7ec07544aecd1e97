import json
import logging
import os
from pathlib import Path

import pytest

from mind import messages
from mind.day import ritual
from mind.day.mood import Signs
from mind.runtime.briefing import send_brief
from mind.session import manual
from mind.session.sequence import hold_session
from tests.support.homes import only_thought
from tests.support.hooks import guarded
from tests.support.projects import write_files
from tests.support.views import brief_of, status_of

TOKEN = "123456:made-up-token"


@pytest.fixture
def telegram(home, web, clock):
    clock.advance(hours=5)
    write_files(home.root, {"secrets/telegram-token": f"\ufeff{TOKEN}\r\n"})
    web.serve(f"/bot{TOKEN}/sendMessage", '{"ok": true}')
    return {"notify__telegram": True, "notify__telegram_chat_id": -42, "notify__telegram_url": web.url}


def say(life, text, topic="test"):
    with life.database.lease() as db:
        messages.tell(life, db, topic, text)
    messages.deliver(life)


def texts(web):
    return [json.loads(request.body)["text"] for request in web.requests]


def test_the_brief_never_dresses_a_failure_as_a_success(working, clock):
    hold_session(working("echo fixed > app.txt; echo Fixed the app.", work__check="! grep worse app.txt"))
    hold_session(working("echo Everything is great!"))
    life = working(f"echo worse > app.txt; {guarded('git stash')}")
    hold_session(life)
    manual.log_result(life, "learn", "night", "read a book")
    clock.advance(days=1)
    ritual.hold(life, Signs())
    head, attention, done, not_done, guard, to_rate, to_decide = brief_of(life).text.split("\n\n")
    assert "2 of 4 sessions done, $0.00, plus 3 of unknown cost" in head and "5 night sessions" in head
    assert "session 3 failed" in attention and "for 4 (learn)" in to_rate
    assert done.splitlines()[1:] == [
        "- chore (1 file, +1 -1; check passed; cost unknown; unguarded): Fixed the app.",
        "- learn (self-reported): read a book",
    ]
    assert "chore nothing" in not_done and "the check failed" in not_done and "great" not in not_done
    assert "blocked git stash" in guard and "intrusive review accept 2" in to_decide


def test_a_busy_day_still_fits_in_a_minute(live):
    life = live()
    for number in range(30):
        manual.log_result(life, f"thought-{number}", "day", "word " * 500)
    text = brief_of(life).text
    assert len(text.split()) < 250 and "and 24 more" in text


def test_the_command_host_is_labelled_unguarded_until_it_calls_the_shim(working):
    life = working("true")
    assert "unguarded" in str(status_of(life)) and "unguarded" in brief_of(life).text
    hold_session(working(guarded("true")))
    assert "unguarded" not in str(status_of(life))
    assert "enforce_unattended is off" in str(status_of(working("true", guard__enforce_unattended=False)))


def test_the_brief_is_sent_once_even_in_quiet_hours_unless_it_is_off(live, telegram, web):
    for wanted in (False, True, True):
        life = live(**telegram, schedule__quiet_hours="00:00-23:59", notify__morning_brief=wanted)
        send_brief(life, "Good morning")
        messages.deliver(life)
        assert texts(web) == ["Good morning"] * wanted


def test_a_pop_in_reaches_the_human_as_plain_text_after_quiet_hours(live, home, telegram, web, clock):
    only_thought(home, "message")
    life = live(
        **telegram,
        schedule__quiet_hours="11:00-13:00",
        agent__host="command",
        agent__command=["echo", "*a* <b>"],
    )
    hold_session(life, "day")
    assert texts(web) == []
    clock.advance(hours=1)
    messages.deliver(life)
    body = json.loads(web.requests[0].body)
    assert body["text"].endswith("Ember: *a* <b>") and body["chat_id"] == "-42" and "parse_mode" not in body
    hold_session(live(autonomy__permissions=[]), "day")
    assert len(texts(web)) == 1, "without the permission, it waits for the brief"


def test_a_long_message_is_split_at_telegrams_limit(live, telegram, web):
    text = "x" + "🦞" * 5000
    say(live(**telegram), text)
    assert "".join(texts(web)) == text and max(len(part.encode("utf-16-le")) for part in texts(web)) <= 8192


def test_an_unsent_message_is_kept_and_retried_when_telegram_says(live, telegram, web, clock, caplog):
    caplog.set_level(logging.DEBUG)
    life, path = live(**telegram), f"/bot{TOKEN}/sendMessage"
    web.serve(
        path, json.dumps({"ok": False, "description": "Too Many", "parameters": {"retry_after": 600}}), 429
    )
    say(life, "first", "one")
    say(life, "second", "two")
    assert "Too Many" in str(status_of(life)) and TOKEN not in str(status_of(life)) + caplog.text
    web.serve(path, '{"ok": true}')
    for minutes, expected in (
        (5, ["first"]),
        (6, ["first", "first", "second"]),
        (60, ["first", "first", "second"]),
    ):
        clock.advance(minutes=minutes)
        messages.deliver(life)
        assert texts(web) == expected


def test_a_desktop_notification_gets_the_text_as_one_inert_argument(live, clock, tmp_path, monkeypatch):
    clock.advance(hours=5)
    for program in ("notify-send", "osascript"):
        write_files(
            tmp_path, {program: f'#!/bin/sh\nfor last; do :; done; printf %s "$last" > {tmp_path}/shown'}
        )
        (tmp_path / program).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    say(live(notify__desktop=True), '-x "$(echo no)"')
    assert Path(tmp_path, "shown").read_text() == '-x "$(echo no)"'
