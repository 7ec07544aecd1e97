"""The wizard, driven through a real pseudo-terminal."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from mind.day import mood
from mind.day.mood import Signs
from mind.life import Life
from mind.session import manual
from storage.errors import BadFileError
from storage.guard.mode import saved_mode
from storage.settings.config import Config
from storage.settings.draft import Draft
from tests.support.commands import intrusive
from tests.support.homes import configure
from tests.support.projects import make_repository
from tests.support.wizard import CTRL_C, CTRL_D, DOWN, Wizard, changing, files_in

TOKEN = "123456789:made-up-token-made-up-token-made-up"


@pytest.fixture
def project(tmp_path):
    return str(make_repository(tmp_path / "shop", {"README.md": "Shop\n"}))


def test_an_archetype_is_picked_from_menus(home, project):
    wizard = Wizard(term="xterm", PATH=f"{fake_host(home)}:{os.defpath}")
    wizard.press("build-your-own", f"{DOWN}\r")
    wizard.press("What is its name?", "Nova\r")
    wizard.press("A program of yours", f"{DOWN}\r")
    wizard.press("git project", f"{project}\r")
    wizard.press("work pass", "\r")
    wizard.press("second opinion?", "\r")
    wizard.press("By subscription", "\r")
    wizard.press("US dollars", "$4\r")
    wizard.child.expect_exact("Save this")
    assert not os.path.exists(home.root)
    wizard.child.send("\r")
    assert wizard.finish() == 0
    config = Life(home).config
    assert (config.agent.preset, config.agent.name, config.agent.host) == ("tinkerer", "Nova", "claude")
    assert (config.work.projects, config.budget.usd_per_day) == ([project], 4)
    assert (config.schedule.pop_ins, config.schedule.timezone) == ("minimal", "Europe/Oslo")
    for promise in (
        "started unattended",
        "$4.00 a day",
        "A night buys up to $4.00",
        "stops a session at $3.00",
        "install software",
        "UNTESTED",
    ):
        assert promise in wizard.shown


def fake_host(home):
    folder = Path(home.root).parent / "bin"
    folder.mkdir()
    (folder / "claude").touch(0o755)
    return folder


def test_menus_tick_and_hide_a_secret(home):
    wizard = Wizard(term="xterm")
    for awaited in ("build-your-own", "What is its name?", "A program of yours"):
        wizard.press(awaited, "\r")
    wizard.press("Save this", "c\r")
    wizard.press("Choose again", f"{DOWN * 11}\r")
    wizard.press("words its memories", f"{DOWN * 3} \r")
    wizard.press("bot's token?", f"{TOKEN}\r")
    wizard.press("chat to send to", "42\r")
    wizard.press("brief each morning", "\r")
    wizard.press("Save this", "\r")
    assert wizard.finish() == 0
    secret = Path(home.path("secrets", "telegram-token"))
    assert (secret.read_text().strip(), secret.stat().st_mode & 0o777) == (TOKEN, 0o600)
    assert "made-up" not in wizard.shown + Path(home.config).read_text()
    assert Life(home).config.notify.telegram


@pytest.mark.parametrize("script", [[], [("archetype", "build-your-own")]], ids=["brief", "own"])
def test_enter_alone_gives_the_defaults_and_touches_nothing_else(home, tmp_path, script):
    wizard = Wizard()
    assert wizard.answer(*script) == 0
    defaults = Config(schedule={"timezone": "Europe/Oslo"}, work={"sandbox": True})
    assert Life(home).config.model_dump() == defaults.model_dump()
    assert not files_in(tmp_path / "user")
    assert not os.path.exists(home.path("models"))
    assert "No agent is started" in wizard.shown
    assert script or wizard.questions == 4
    assert "\x1b" not in wizard.screen.getvalue()


def test_every_answer_reaches_its_setting(home, project):
    answers = [
        ("its name", "Nova", "agent.name", "Nova"),
        ("What is it like", 'A "dry" crab', "agent.persona", 'A "dry" crab'),
        ("time zone", "asia/tokyo", "schedule.timezone", "Asia/Tokyo"),
        ("morning ritual", "8:30", "schedule.morning", "08:30"),
        ("night sessions", "2", "schedule.night_sessions", 2),
        ("night start", "23:00", "schedule.night_start", "23:00"),
        ("it end", "01:00", "schedule.night_end", "01:00"),
        ("pop in", "2", "schedule.pop_ins", "minimal"),
        ("weekends", "silent", "schedule.weekends", "silent"),
        ("Quiet hours", "off", "schedule.quiet_hours", "off"),
        ("unasked", "2, push_code", "autonomy.permissions", ["message_human", "push_code"]),
        ("How much autonomy", "full", "autonomy.level", "full"),
        ("machine's state", "frugal", "hardware.awareness", "frugal"),
        ("heat", "n", "hardware.temperature", False),
        ("fade", "elephant", "memory.forgetting", "elephant"),
        ("pays off", "off", "evolution.mode", "off"),
        ("achievement", "no", "notify.achievements", False),
        ("journal", "narrative", "journal.style", "narrative"),
        ("runs its sessions", "command", "agent.host", "command"),
        ("its arguments", "echo 'a b'", "agent.command", ["echo", "a b"]),
        ("git project", project, "work.projects", [project]),
        ("work pass", "make test", "work.check", "make test"),
        ("fresh checkout", "make deps", "work.setup", "make deps"),
        ("Try this now", "keep", "work.overrides", []),
        ("second opinion", "yes", "work.second_opinion", True),
        ("Who gives it", "codex", "work.opinion_host", "codex"),
        ("model of its own", "large", "work.opinion_model", "large"),
        ("for a day", "3", "budget.usd_per_day", 3),
        ("a month", "30", "budget.usd_per_month", 30),
        ("one session", "0.5", "budget.usd_per_session", 0.5),
        ("sessions a day", "4", "budget.sessions_per_day", 4),
        ("Always enforce", "no", "guard.enforce_unattended", False),
        ("connected to", "1 2 3 4 5 6 7", "notify.desktop", True),
        ("which place", "Bergen", "weather.location", "Bergen"),
        ("weather matter", "9", "weather.sensitivity", 9),
        ("news matter", "1", "news.sensitivity", 1),
        ("bot's token", TOKEN, "notify.telegram", True),
        ("chat to send", "-42", "notify.telegram_chat_id", "-42"),
        ("each message", "cat", "notify.command", ["cat"]),
        ("API", "http://127.0.0.1:9/v1", "llm.url", "http://127.0.0.1:9/v1"),
        ("model's name", "small", "llm.model", "small"),
        ("Its key", "made-up-key", "llm.enabled", True),
        ("The address", "json://127.0.0.1:9/made-up", "notify.apprise", True),
        ("brief each", "no", "notify.morning_brief", False),
    ]
    wizard = Wizard()
    assert wizard.answer(("archetype", "build-your-own"), *(answer[:2] for answer in answers)) == 0
    saved = Draft(home)
    assert {key: saved.get(key) for *_, key, _ in answers} == {key: value for *_, key, value in answers}
    assert saved.config.weather.enabled and saved.config.news.enabled
    assert Path(home.path("secrets", "llm-key")).read_text() == "made-up-key\n"
    assert "made-up" not in wizard.shown
    for warning in (
        "real bill can be higher",
        "unguarded",
        "`make test` runs code that the agent wrote",
        "one more agent run for each change",
        "work would not be challenged",
    ):
        assert warning in wizard.shown


def test_moods_and_thoughts_are_dropped_and_added(home):
    code = Wizard().answer(
        ("archetype", "build-your-own"),
        ("Which moods", "1 2 3 4 5 6 7 8"),
        ("Which moods", "chaotic"),
        ("Add a mood", "Cozy"),
        ("Add a mood", "Très Calme"),
        ("emoji", "🐢"),
        ("told of it", "You take your time."),
        ("favour", "tidy"),
        ("by day", "code-haiku"),
        ("Add a thought", "Check translations"),
        ("When can it", "both"),
        ("What kind", "fix"),
        ("What comes", "change"),
        ("How likely", "5"),
        ("agent do", ""),
        ("agent do", "Translate."),
    )
    catalog = Life(home).catalog
    assert code == 0
    assert [name for name, entry in (catalog.moods | catalog.thoughts).items() if not entry.enabled] == [
        "chaotic",
        "code-haiku",
    ]
    calm, own = catalog.moods["très-calme"], catalog.thoughts["check-translations"]
    assert (calm.label, calm.description, calm.leanings) == (
        "🐢 Très Calme",
        "You take your time.",
        {"tidy": 2.5},
    )
    assert (own.slot, own.kind, own.produces, own.weight, own.prompt) == (
        "both",
        "fix",
        "change",
        5,
        "Translate.",
    )
    assert Path(home.moods).read_text().startswith("# Your changes to the moods.")


def test_bad_answers_are_asked_again_with_the_cause(home, tmp_path):
    bad = [
        ("archetype", "wizard", "wizard is not in the list"),
        ("its name", "x" * 31, "at most 30 characters"),
        ("its name", "a\x1bb", "control character"),
        ("time zone", "Mars/Olympus", "expected an IANA time zone"),
        ("morning ritual", "25:00", "expected a 24-hour time"),
        ("its arguments", "no-such-agent", "was not found"),
        ("its arguments", "echo 'a", "No closing quotation"),
        ("git project", str(tmp_path / "user"), "is not a git checkout"),
        ("git project", str(tmp_path / "nowhere"), "is not a folder"),
        ("for a day", "-1", "greater than or equal to 0"),
        ("for a day", "lots", "a valid number"),
        ("Save this", "maybe", "Answer yes or no or change"),
    ]
    script = [entry[:2] for entry in bad]
    wizard = Wizard()
    own, command = ("A number or name", "build-your-own"), ("runs its sessions", "command")
    assert wizard.answer(script[0], own, *script[1:5], command, *script[5:]) == 0
    assert [cause for *_, cause in bad if cause not in wizard.shown] == []
    assert "Set agent.command" in wizard.shown
    assert (Life(home).config.agent.name, Life(home).config.work.projects) == ("Ember", [])


@pytest.mark.parametrize(
    ("ending", "code"), [(("Save this", "no"), 0), (("Save this", CTRL_C), 130), (("chat to", CTRL_D), 130)]
)
def test_leaving_writes_nothing_at_all(tmp_path, ending, code):
    before, wizard = files_in(tmp_path), Wizard()
    script = [("archetype", "build-your-own"), ("your own sessions", "claude"), ("Download", "yes")]
    assert wizard.answer(*script, ("connected to", "telegram"), ("bot's token", TOKEN), ending) == code
    assert files_in(tmp_path) == before
    assert "Nothing was changed." in wizard.shown


@pytest.mark.parametrize("key", [CTRL_C, CTRL_D])
def test_leaving_a_menu_keeps_an_existing_home(home, tmp_path, key):
    configure(home)
    before, wizard = files_in(tmp_path), Wizard(term="xterm")
    wizard.press("build-your-own", f"{DOWN}\r")
    wizard.press("What is its name?", "Nova\r")
    wizard.press("A program of yours", key)
    assert (wizard.finish(), files_in(tmp_path)) == (130, before)


def test_a_dry_run_previews_and_saves_nothing(home):
    wizard = Wizard("--dry-run")
    assert wizard.answer(("archetype", "night-owl")) == 0
    assert "7 sessions from 23:30 to 07:30" in wizard.shown
    assert not os.path.exists(home.root)


@pytest.fixture
def edited_by_hand(home, project, tmp_path):
    """As a Windows editor would save it."""
    configure(home)
    (tmp_path / "user/shop").symlink_to(project)
    texts = {
        home.config: """# Mine
[Agent]
Name = "Rusty"  # after the cat
Preset = "Tinkerer"
host = "codex"
executable = "/nowhere/codex"
[schedule]
morning = 10:15:30
[autonomy]
permissions = ["Push_Code", "browse_web"]
[work]
projects = [
  "~/shop",  # the day job
  "/gone",
]
[[work.overrides]]
path = "/gone"
check = "true"
[guard]
phase = 7
observe_only = false
[notify]
telegram = true
command = ["/gone/notify"]
""",
        home.moods: "# Moods\n[Chaotic]\nEnabled = false  # too much\n[Curious.leanings]\nfix = 2\n",
        home.thoughts: "# Thoughts\ncode-haiku = { weight = 9 }\n",
    }
    for path, text in texts.items():
        Path(path).write_text(text, encoding="utf-8-sig", newline="\r\n")
    intrusive("guard", "install", "--host", "claude")


def test_a_second_run_with_enter_changes_nothing(edited_by_hand, tmp_path):
    before, wizard = files_in(tmp_path), Wizard()
    assert wizard.answer(*changing("everything")) == 0
    assert files_in(tmp_path) == before
    assert "[Rusty]" in wizard.shown and "Ritual at 10:15" in wizard.shown


def test_saving_keeps_comments_spelling_and_other_keys(edited_by_hand, home):
    wizard = Wizard()
    script = [("Which moods", "chaotic curious"), ("by day", "code-haiku"), ("projects stay", "2")]
    assert wizard.answer(("its name", "Nova"), *changing("everything", *script)) == 0
    assert 'agent.name: "Rusty" -> "Nova"' in wizard.shown
    text = Path(home.config).read_text()
    for kept in (
        "# Mine",
        'Name = "Nova"  # after the cat',
        '"~/shop",  # the day job',
        "10:15:30",
        "phase = 7",
    ):
        assert kept in text
    assert "Enabled = true  # too much" in Path(home.moods).read_text()
    life = Life(home)
    assert (len(life.config.work.projects), life.config.work.overrides) == (1, [])
    curious, haiku = life.catalog.moods["curious"], life.catalog.thoughts["code-haiku"]
    assert (curious.enabled, curious.leanings["fix"], haiku.enabled, haiku.weight) == (False, 2, False, 9)


def test_the_guard_is_installed_published_and_removed(home, tmp_path):
    settings = tmp_path / "user/.claude/settings.json"
    script = [("your own sessions", "claude"), ("do there", "rules"), ("pinned rules", "yes")]
    assert Wizard().answer(*changing("guard", *script)) == 0
    assert home.root in settings.read_text()
    assert saved_mode(home).enforces_aegis
    assert "You are Ember" in Path(home.path("guard", "context.md")).read_text()
    assert Wizard().answer(*changing("guard", ("do there", "observe"))) == 0
    assert not saved_mode(home).enforces_aegis
    assert Wizard().answer(*changing("guard", ("your own sessions", "claude"))) == 0
    assert json.loads(settings.read_text()) == {}


def test_a_failed_hook_or_download_is_reported_and_the_settings_stay(home, tmp_path, web):
    (tmp_path / "user/.claude").mkdir()
    (tmp_path / "user/.claude/settings.json").write_text("{broken")
    wizard = Wizard(HF_ENDPOINT=web.url)
    script = [("its name", "Nova"), ("your own sessions", "claude gemini"), ("Download", "yes")]
    assert wizard.answer(("archetype", "build-your-own"), *script) == 1
    assert "guard install --host claude" in wizard.shown and "intrusive models fetch" in wizard.shown
    assert "could not be downloaded" in wizard.shown
    assert (tmp_path / "user/.gemini/settings.json").exists()
    assert Life(home).config.agent.name == "Nova"


def test_it_refuses_without_a_terminal_and_inside_a_session(home):
    assert "intrusive init" in intrusive("wizard", check=False, stdin=subprocess.DEVNULL).stderr
    wizard = Wizard(INTRUSIVE_SESSION="1")
    assert (wizard.finish(), "is for the human" in wizard.shown) == (1, True)
    assert not os.path.exists(home.root)


def test_other_commands_do_not_load_questionary():
    probe = "import sys, cli.main; cli.main.build_app('status'); sys.exit('questionary' in sys.modules)"
    assert subprocess.run([sys.executable, "-I", "-c", probe]).returncode == 0


def test_an_archetype_that_is_dropped_again_leaves_no_trace(home):
    configure(home, agent__preset="guardian", schedule__morning="11:00")
    draft = Draft(home)
    draft.choose_archetype("tinkerer")
    assert "install_software" in draft.config.autonomy.permissions
    draft.choose_archetype("guardian")
    assert not draft.has_changes


def test_saving_checks_every_file_first_and_keeps_an_edit_made_meanwhile(home):
    configure(home)
    draft, moods = Draft(home), Path(home.moods).read_text()
    draft.enable_moods({"cozy": False})
    draft.set({"agent.name": "Nova"})
    configure(home, budget__usd_per_day=1)
    Path(home.thoughts).write_text("[broken")
    with pytest.raises(BadFileError, match="not valid TOML"):
        draft.save()
    assert (Path(home.moods).read_text(), Life(home).config.agent.name) == (moods, "Ember")
    Path(home.thoughts).unlink()
    draft.save()
    assert (Life(home).config.agent.name, Life(home).config.budget.usd_per_day) == ("Nova", 1)


def test_the_persona_reaches_the_prompt(live):
    assert "Your character" not in manual.claim(live(), "day").prompt
    assert "A dry crab" in manual.claim(live(agent__persona="A dry crab"), "night").prompt


@pytest.mark.parametrize(("weather", "news", "tilt"), [(0, 0, 1), (10, 0, 1.3**2), (0, 10, 1.2**2)])
def test_sensitivity_scales_the_tilt_of_weather_and_news(live, weather, news, tilt):
    life = live(weather__sensitivity=weather, news__sensitivity=news)
    with life.database.lease() as db:
        plain, tilted = (
            next(
                odds["weight"]
                for odds in mood.draw_day(life, db, life.today(), signs, 0).odds
                if odds["id"] == "curious"
            )
            for signs in (Signs(), Signs(skies=["clear"], topics=["ai"]))
        )
    assert tilted == pytest.approx(plain * tilt)
