import json
import os
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mind.day import mood, ritual
from mind.life import Life
from mind.limits import budget, trust
from mind.reports import journal
from mind.reports.review import list_view
from mind.session import manual
from mind.transfer.original import saving, source
from mind.transfer.original.importing import import_original
from mind.transfer.original.trust import held_back
from storage.errors import IntrusiveError
from storage.tables import memories, sessions, wal
from storage.tables.agenda import AGENDA
from storage.tables.awards import AWARDS
from storage.tables.days import pending_plan
from storage.tables.incidents import open_incidents
from storage.tables.memories import MEMORIES
from tests.support.commands import intrusive, intrusive_json
from tests.support.old_installs import (
    FILES,
    PRIVATE_MESSAGE,
    TOKEN,
    contents_of,
    episode,
    logged,
    old_install,
    pools,
    result,
    thought,
    write,
)
from tests.support.views import why_of

COUNTS = {
    "settings": 7,
    "moods": 2,
    "moods turned off": 7,
    "thoughts": 3,
    "days": 2,
    "sessions": 2,
    "memories": 3,
    "trust levels": 2,
    "log entries": 2,
    "agenda items": 1,
    "journal pages": 1,
    "achievements": 1,
}
READ_FILES = sorted(FILES.keys() - {"human_mood.json"})


@pytest.fixture
def old(tmp_path):
    return old_install(tmp_path / "old")


@pytest.fixture
def move(home, old, clock):
    return lambda dry_run=False: import_original(home, old, clock(), dry_run=dry_run)


@pytest.fixture
def moved(home, move, clock):
    def after_the_import():
        move()
        return Life(home, clock)

    return after_the_import


def read(life, reader, *arguments):
    with life.database.lease() as db:
        return reader(db, *arguments)


def history(life):
    return read(life, sessions.latest)[::-1]


def test_a_dry_run_writes_nothing_and_reports_what_the_real_run_does(home, old, move):
    untouched, rehearsed = contents_of(old), move(dry_run=True)
    assert not os.path.exists(home.root)
    assert move() == rehearsed
    assert (rehearsed.taken, rehearsed.damaged) == (COUNTS, [])
    written = contents_of(home.root)
    assert move(dry_run=True).already_there == COUNTS
    assert (contents_of(home.root), contents_of(old)) == (written, untouched)


def test_settings_carry_over_and_turn_nothing_on(moved):
    config = moved().config
    assert (config.agent.name, config.schedule.timezone, config.dashboard.port) == (
        "Sprocket",
        "Europe/Oslo",
        3200,
    )
    night = config.schedule.model_dump(mode="json", include={"night_start", "night_end", "night_sessions"})
    assert night == {"night_start": "23:30", "night_end": "02:00", "night_sessions": 2}
    assert (config.weather.location, config.notify.telegram_chat_id) == ("Tromsø", "4242")
    assert (config.agent.host, config.notify.telegram, config.weather.enabled) == ("manual", False, False)
    assert config.autonomy.permissions == ["message_human", "browse_web"]


def test_a_morning_that_was_off_only_silences_the_brief(old, moved):
    write(old, "config.json", {"scheduling": {"morning_mood_time": "Off"}})
    config = moved().config
    assert (config.notify.morning_brief, config.schedule.morning.hour) == (False, 7)


def test_what_the_user_chose_here_stands(home, live, moved):
    live(agent__name="Cinder")
    Path(home.moods).write_text("# Mine.\n[cozy]\nweight = 1\n")
    Path(home.thoughts).write_text('[gadget]\nslot = "day"\nprompt = "Admire a gadget."\n')
    life = moved()
    assert (life.config.agent.name, life.catalog.moods["cozy"].weight) == ("Cinder", 1)
    assert life.catalog.thoughts["gadget"].prompt == "Admire a gadget."
    assert Path(home.moods).read_text().startswith("# Mine.")


def test_the_palette_of_moods_carries_over(moved):
    moods = moved().catalog.moods
    assert {name: entry.weight for name, entry in moods.items() if entry.enabled} == {"cozy": 6, "wistful": 1}
    wistful = moods["wistful"]
    assert (wistful.weather, wistful.news, wistful.weekdays) == ({"clear": 1.3}, {"quiet": 0.8}, {"mon": 1.5})
    assert (moods["cozy"].weather["clear"], moods["cozy"].weather["rain"]) == (1, 1.3)


def test_a_bad_multiplier_costs_only_its_weekday(old, moved):
    week = {"monday": {"wistful": "n/a"}, "friday": {"ｗｉｓｔｆｕｌ": 2}}
    write(old, "moods.json", FILES["moods.json"] | {"day_of_week": {"multipliers": week}})
    assert moved().catalog.moods["wistful"].weekdays == {"fri": 2}


def test_risky_thoughts_cannot_be_drawn_without_permission(moved):
    life = moved()
    thoughts = life.catalog.thoughts
    assert (thoughts["whittle"].slot, thoughts["whittle"].weight) == ("both", 3)
    assert (thoughts["moltbook-wave"].enabled, thoughts["moltbook-wave"].needs) == (False, ["post_online"])
    weights = {odds.id: odds.weight for odds in why_of(life).next["night"]}
    assert weights["gadget"] == 0 < weights["whittle"]


@pytest.mark.parametrize(
    ("prompt", "needs", "enabled"),
    [
        ("Tweet a riddle.", ["post_online"], True),
        ("Say hello on Moltbook.", ["post_online"], False),
        ("Think about Moltbook's design.", [], True),
        ("Fix a typo and push it.", ["push_code"], True),
        ("Try `brew` for a new pager.", ["install_software"], True),
        ("Tune the Postgres indexes.", [], True),
    ],
)
def test_a_prompt_is_read_for_what_it_needs(old, moved, prompt, needs, enabled):
    write(old, "thoughts.json", pools(day=[thought("own", prompt)]))
    own = moved().catalog.thoughts["own"]
    assert (own.needs, own.enabled) == (needs, enabled)


def test_too_many_thoughts_cannot_make_the_home_unreadable(old, move, live):
    write(old, "thoughts.json", pools(day=[thought(f"long-{n}", "ø" * 8000) for n in range(80)]))
    report = move()
    assert any("does not fit" in line for line in report.skipped)
    assert sum(name.startswith("long-") for name in live().catalog.thoughts) == report.taken["thoughts"] > 50


def test_history_becomes_self_reported_sessions(moved):
    night, day = history(moved())
    assert (night.day, night.slot, night.mood, night.energy, night.vibe) == (
        date(2026, 6, 1),
        "night",
        "cozy",
        1,
        1,
    )
    assert (night.self_reported, night.tags) == (True, ["imported", "shipped", "skill:git"])
    assert (day.day, day.slot, day.mood, day.energy, day.vibe) == (date(2026, 6, 2), "day", "wistful", -1, 0)


def test_odd_rows_are_kept(old, moved):
    rows = [
        result("2026-06-02T07:50:00", mood="curious", energy="wired"),
        result(
            "2026-06-02T12:00:00", mood="unknown", thought_id=None, summary=17, vibe=["?"], shipped="maybe"
        ),
    ]
    write(old, "history.json", rows)
    late, noon = history(moved())
    assert (late.slot, late.day, late.mood, late.energy) == ("night", date(2026, 6, 1), "curious", 0)
    assert (noon.slot, noon.thought, noon.summary, noon.vibe) == ("day", "unknown", "17", 0)


def test_local_times_are_in_the_original_zone_across_clock_changes(old, live, moved):
    live(schedule__timezone="Asia/Tokyo")
    clocks = [
        "2025-03-30T01:30",
        "2025-03-30T03:30",
        "2025-10-26T02:50",
        "2025-10-26T02:10",
        "2025-10-26T04:00",
    ]
    write(old, "history.json", [result(clock) for clock in clocks])
    in_utc = [f"{session.created_at:%H:%M}" for session in history(moved())]
    assert in_utc == ["00:30", "01:30", "00:50", "01:10", "03:00"]


def test_the_other_records_read_as_ours_do(moved):
    life = moved()
    texts = {memory.text: memory.store for memory in read(life, MEMORIES.select)}
    assert texts == {
        "The kiln needs a new thermostat": "episodic",
        "Glaze ran": "episodic",
        "sand: fine": "procedural",
    }
    entries = [(entry.kind, entry.text) for entry in read(life, wal.search, "kiln", None, 9)]
    assert entries == [("action", "Fire the kiln"), ("outcome", "Fire the kiln (failure)")]
    [entry] = journal.journal_view(life, date(2026, 6, 1), 1)
    assert "Carved a parser" in entry.text and "A **quiet** night" in entry.text
    [award] = read(life, AWARDS.select)
    assert (award.name, award.earned_at) == ("Steady Hand", datetime(2026, 6, 2, 1, 22, tzinfo=UTC))


def test_only_live_buffer_items_come_and_they_wait_in_review(moved):
    life = moved()
    assert [(i.text, i.author, i.status) for i in read(life, AGENDA.select)] == [
        ("Order clay", "agent", "proposed")
    ]
    assert [(item.kind, item.title) for item in list_view(life)] == [("agenda", "Order clay")]
    assert manual.claim(life, "night").id != "agenda-1"


def test_perfect_trust_opens_no_gate(old, live, moved):
    live(autonomy__level="full", autonomy__permissions=["install_software", "post_online", "push_code"])
    categories = {name: {"trust": 1} for name in ("system_changes", "external_api", "push_code")}
    write(old, "trust_store/trust_data.json", {"trust_level": 1, "action_categories": categories})
    life = moved()
    with life.database.lease() as db:
        assert trust.in_force(trust.gates(life, db, "cozy")) == set()
        assert trust.levels(db, life.now())["work"] > trust.STARTING_LEVELS["work"]


@given(st.dictionaries(st.sampled_from(sorted(trust.STARTING_LEVELS)), st.floats(0, 1)))
def test_no_mix_of_levels_reaches_a_guarded_threshold(imported):
    levels = {
        name: max(level, held_back(imported).get(name, 0)) for name, level in trust.STARTING_LEVELS.items()
    }
    for name in ("install_software", "post_online", "push_code"):
        assert (levels[name] + levels["work"]) / 2 < trust.THRESHOLDS[name] + trust.AUTONOMY_SHIFTS["full"]


def test_a_second_run_undoes_nothing(home, move, moved, live):
    life = moved()
    with life.database.lease() as db:
        memories.delete(db, [1])
    Path(home.thoughts).write_text("")
    Path(home.moods).write_text("")
    live(agent__name="Ember")
    report, life = move(), live()
    assert (report.taken, report.already_there) == ({}, COUNTS)
    assert (life.config.agent.name, len(read(life, MEMORIES.select))) == ("Ember", 2)
    assert "gadget" not in life.catalog.thoughts and life.catalog.moods["curious"].enabled


def test_a_grown_source_gives_its_new_rows_and_identical_rows_both_count(old, move, moved):
    write(old, "history.json", [result("2026-06-01T03:00:00Z"), result(), result()])
    assert move().taken["sessions"] == 3
    write(old, "history.json", [result(), result(), result(), result("2026-06-03T03:00:00Z")])
    assert move().taken == {"sessions": 2}
    assert [session.id for session in history(moved())] == [1, 2, 3, 4, 5]


def test_both_folders_are_read_and_a_copy_counts_once(old, move):
    write(old, "config.json", FILES["config.json"] | {"system": {"data_dir": "~/state"}})
    state = Path(os.environ["HOME"], "state")
    write(state, "history.json", [*FILES["history.json"], result("2026-06-04T03:00:00Z")])
    write(state, "journal/2026-06-04.md", "Another night.")
    taken = move().taken
    assert (taken["sessions"], taken["journal pages"]) == (3, 2)


def test_a_home_in_use_keeps_its_present(old, live, moved, monkeypatch):
    monkeypatch.setattr(saving, "BATCH", 3)
    write(old, "history.json", [result(f"2026-06-0{day}T03:00:00Z") for day in range(1, 9)])
    life = live()
    ritual.hold(life, mood.Signs())
    manual.log_result(life, "own-work", "night", "Done here")
    with life.database.lease() as db:
        trust.move(life, db, ["work"], trust.ACCEPTED, "accepted")

    def present(life):
        with life.database.lease() as db:
            latest = sessions.recent_picks(db, "night", 1), mood.todays(life, db), open_incidents(db)
            return (
                *latest,
                budget.spent(life, db),
                trust.levels(db, life.now()),
                pending_plan(db),
                life.config.schedule,
            )

    before, life = present(life), moved()
    assert present(life) == before
    assert [session.created_at.day for session in history(life)] == [*range(1, 9), 10]


@pytest.mark.parametrize("survived", [0, 1, 4])
def test_an_import_that_was_cut_short_finishes_next_time(move, moved, monkeypatch, survived):
    marks, mark = iter(range(99)), saving.record_imported

    def dying(db, digests):
        mark(db, digests)
        if next(marks) == survived:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(saving, "BATCH", 6)
        patch.setattr(saving, "record_imported", dying)
        move()
    life = moved()
    assert [len(read(life, table.select)) for table in (sessions.SESSIONS, MEMORIES, wal.WAL, AGENDA)] == [
        2,
        3,
        2,
        1,
    ]
    assert read(life, trust.levels, life.now())["message_human"] == 0.8
    assert move().already_there == COUNTS


@pytest.mark.parametrize("config", [FILES["config.json"], json.dumps(FILES["config.json"])[:-9]])
def test_secrets_and_private_messages_go_nowhere(home, old, move, config):
    write(old, "config.json", config)
    write(old, "thoughts.json", pools(day=[thought("leak", f"Use {TOKEN}."), thought("bad", "x", TOKEN)]))
    write(old, "journal/2026-06-02.md", f"I saw {TOKEN}.")
    write(old, "memory_store/episodic.json", [episode("e1", TOKEN), episode("e2", "x", timestamp=TOKEN)])
    everything = repr(move()).encode() + b"".join(filter(None, contents_of(home.root).values()))
    assert b"Use [masked]." in everything
    assert TOKEN.encode() not in everything and PRIVATE_MESSAGE.encode() not in everything


def test_text_stays_text(old, moved):
    awkward = "'); DROP TABLE sessions; -- [red]$(true)[/] \"\"\" \\n\n[agent]\nhost = 'command' {0} ☕"
    write(old, "history.json", [result(summary=f"{awkward}\0\x1b[0m.")])
    write(old, "thoughts.json", pools(day=[thought("awkward", f"\x1b{awkward}")]))
    life = moved()
    assert history(life)[0].summary == f"{awkward}\0\x1b[0m."
    assert (life.catalog.thoughts["awkward"].prompt, life.config.agent.host) == (awkward, "manual")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows_read_the_same(old, move, encoding):
    for name in FILES:
        write(old, name, ((old / name).read_text().replace("\n", "\r\n\r\n")).encode(encoding))
    report = move(dry_run=True)
    assert (report.taken, report.damaged) == (COUNTS, [])


@pytest.mark.parametrize(
    ("bad", "complaint", "kept"),
    [
        ('"text"', "row 2: expected an object", 2),
        (json.dumps(result("9999-12-31T23:59:59-12:00")), "row 2: timestamp: expected a year", 2),
        (json.dumps(result(float("nan"))), "row 2: timestamp", 2),
        (json.dumps(result(vibe="positive.")), "row 2: vibe: expected one of", 3),
        (json.dumps(result("02/06/2026 03:20")), "row 2: timestamp: expected ISO 8601", 2),
        (json.dumps(result(duration_sec=float("inf"))), "row 2: duration_sec", 3),
        (json.dumps(result(summary="half \ud83d")), "row 2: summary: half a character", 3),
        (json.dumps(result(summary="x" * 100_001)), "row 2: summary: cut", 3),
        ('{"timestamp": "2026-06-02T0', "line 2: not valid JSON; whole rows found in it: 2", 2),
        ('{"a":' * 5000 + "1" + "}" * 5000, "nested too deeply", 2),
        ("9" * 5000, "absurdly long number", 2),
    ],
    ids=lambda value: f"{value!s:.25}",
)
def test_a_bad_row_is_named_and_its_neighbours_are_kept(old, move, bad, complaint, kept):
    write(old, "history.json", f"[{json.dumps(result())},\n{bad},\n{json.dumps(result())}]")
    report = move(dry_run=True)
    [line] = report.damaged
    assert line.startswith("history.json") and complaint in line
    assert report.taken == COUNTS | {"sessions": kept}


def test_a_bad_line_of_the_log_costs_only_itself(old, move):
    lines = [logged("a", "First").encode(), b"{cut", b"", logged("b", "Sn?").encode().replace(b"?", b"\xf8")]
    write(old, "wal/wal-2026-06.json", b"\n".join(lines))
    report = move()
    assert [line.split(":")[0] for line in report.damaged] == [
        f"wal/wal-2026-06.json, line {n}" for n in (4, 2)
    ]
    assert report.taken["log entries"] == 2


def test_a_mended_file_gives_only_what_was_lost(old, move):
    whole = (old / "history.json").read_text()
    write(old, "history.json", whole[:-30])
    assert move().taken["sessions"] == 1
    write(old, "history.json", whole)
    assert move().taken == {"sessions": 1}


def too_large(path):
    path.touch()
    os.truncate(path, source.MAX_FILE_BYTES + 1)


@pytest.mark.parametrize("put", [os.mkfifo, os.mkdir, too_large, lambda path: path.symlink_to(path)])
def test_whatever_stands_in_a_file_s_place_is_named(old, move, put):
    for name in READ_FILES:
        (old / name).unlink()
        put(old / name)
    report = move()
    assert (sorted(line.split(":")[0] for line in report.damaged), report.taken) == (READ_FILES, {})


@pytest.mark.parametrize("content", ["", "7", '"text"', "null", '{"unheard_of": 1}', "[" * 99_999])
def test_a_file_of_the_wrong_shape_is_named(old, move, content):
    names = ["history.json", "moods.json", "thoughts.json", "mood_history.json", "buffer/working_buffer.json"]
    for name in names:
        write(old, name, content)
    report = move(dry_run=True)
    assert sorted(line.split(":")[0] for line in report.damaged) == sorted(names)
    assert report.taken["memories"] == COUNTS["memories"]


def test_what_setup_leaves_is_not_damage(home, tmp_path, clock):
    for name in ("history.json", "mood_history.json", "achievements_earned.json"):
        write(tmp_path / "new", name, [])
    write(tmp_path / "new", "trust_store/trust_data.json", {"trust_level": 0.5, "action_categories": {}})
    report = import_original(home, tmp_path / "new", clock(), dry_run=True)
    assert (report.taken, report.damaged) == ({}, [])


def places_in(value):
    pairs = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    return [place for key, inner in pairs for place in [(value, key), *places_in(inner)]]


ODD_VALUES = [
    None,
    True,
    -1,
    1e308,
    float("nan"),
    10**30,
    " ",
    "\0",
    "\ud800",
    "é" * 300,
    [],
    [[]],
    {"\ud800": 1},
]


@settings(max_examples=60)
@given(data=st.data())
def test_no_odd_value_stops_the_import(old, move, data):
    name = data.draw(st.sampled_from([name for name in READ_FILES if not isinstance(FILES[name], str)]))
    content = json.loads(json.dumps(FILES[name]))
    holder, key = data.draw(st.sampled_from(places_in(content)))
    holder[key] = data.draw(st.sampled_from(ODD_VALUES))
    write(old, name, content)
    assert move(dry_run=True).taken["journal pages"] == 1
    write(old, name, FILES[name])


def test_a_long_history_takes_few_leases(old, move, monkeypatch):
    start, marks, mark = datetime(2024, 1, 1, tzinfo=UTC), [], saving.record_imported
    write(old, "history.json", [result((start + timedelta(hours=n)).isoformat()) for n in range(5000)])
    monkeypatch.setattr(saving, "record_imported", lambda db, digests: marks.append(mark(db, digests)))
    assert (move().taken["sessions"], len(marks)) == (5000, 3)


def test_a_home_inside_the_source_is_refused(home, clock):
    folder = old_install(Path(home.root).parent)
    with pytest.raises(IntrusiveError, match="must not change"):
        import_original(home, folder, clock(), dry_run=False)
    assert not os.path.exists(home.root)


def test_the_command_refuses_other_folders_and_agents(home, old, tmp_path):
    other = write(tmp_path / "other", "config.json", {"port": 1}).parent
    assert "is neither" in intrusive("import", other, check=False).stderr
    assert "is not a folder" in intrusive("import", other / "config.json", check=False).stderr
    assert "for the human" in intrusive("import", old, check=False, env={"INTRUSIVE_SESSION": "1"}).stderr
    assert not os.path.exists(home.root)


def test_the_command_moves_in_and_the_old_cron_prompts_go_on(home, old, tmp_path):
    today = datetime.now(UTC).date()
    moods = [{"date": str(today + timedelta(days=n)), "mood": "cozy"} for n in (-1, 0, 1)]
    write(old, "mood_history.json", moods)
    assert "Would take" in intrusive("import", old, "--dry-run").stdout
    assert intrusive_json("import", old)["taken"]["sessions"] == 2
    assert "before the move" in intrusive("mood").stdout
    drawn = json.loads(intrusive("night").stdout)
    intrusive("log", "--shipped", drawn["id"], "night", "Done", "--skills=a,b", "high", "positive")
    assert [row["thought"] for row in intrusive_json("history")] == ["whittle", "whittle", drawn["id"]]

    intrusive("export", tmp_path / "export")
    elsewhere = {"INTRUSIVE_HOME": str(tmp_path / "second")}
    assert intrusive_json("import", tmp_path / "export", env=elsewhere)["taken"]["sessions"] == 3
    assert "nothing new" in intrusive("import", old, env=elsewhere).stdout
