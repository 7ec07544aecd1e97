"""The whole stack, with a real Prefect server."""

import socket
from pathlib import Path

import httpx
import yaml

from tests.support.commands import intrusive, intrusive_json, processes_of, running_up, wait_until
from tests.support.homes import configure, zone_where_it_is_noon
from tests.support.web import feed_reply, weather_reply

PREFECT_YAML = Path(__file__).parents[2] / "prefect.yaml"


def test_up_is_private_matches_prefect_yaml_restarts_its_parts_and_leaves_nothing(home):
    configure(home, schedule__timezone=zone_where_it_is_noon().key)
    with running_up(home) as up:
        address = f"http://127.0.0.1:{up.port}"
        assert "<html" in httpx.get(address, follow_redirects=True).text
        assert httpx.post(f"{address}/api/flow_runs/filter").status_code in (401, 403)
        foreign = httpx.get(f"{address}/api/health", headers={"Origin": "http://evil.example"})
        assert "access-control-allow-origin" not in foreign.headers
        assert "already running" in intrusive("up", check=False).stderr

        def crons(deployments, cron_of):
            return {
                d["entrypoint"]: [cron_of(entry) for entry in d.get("schedules", [])] for d in deployments
            }

        def served():
            return crons(up.api("/deployments/filter"), lambda entry: entry["schedule"]["cron"])

        assert served() == crons(
            yaml.safe_load(PREFECT_YAML.read_text())["deployments"], lambda entry: entry["cron"]
        )

        def pids(word):
            return {p.pid: p for p in processes_of(home) if word in p.info["cmdline"][3:4]}

        for word in ("safety.resident", "flows.serve", "prefect", "streamlit_app.server"):
            [(old_pid, victim)] = pids(word).items()
            victim.kill()
            wait_until(lambda word=word, old_pid=old_pid: pids(word).keys() - {old_pid})
        configure(home, schedule__morning="06:45")
        intrusive("guard", "install", "--host", "claude")
        wait_until(
            lambda: intrusive_json("status")["light"] == "green" and "restarting" in up.output.read_text(),
            120,
        )
        wait_until(lambda: _quietly(served).get("flows.morning.morning_ritual") == ["45 6 * * *"], 120)

        intrusive("down")
        assert up.process.wait(10) == 0
    assert processes_of(home) == [] and intrusive_json("status")["light"] == "red"


def _quietly(read):
    try:
        return read()
    except httpx.HTTPError:
        return {}


def test_killing_up_itself_leaves_no_process(home):
    with running_up(home) as up:
        up.process.kill()
        wait_until(lambda: not processes_of(home), 30)


def test_a_busy_port_gets_a_clear_message():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = intrusive("up", "--prefect-port", port, check=False)
    assert result.returncode == 1 and f"Port {port} cannot be used" in result.stderr


def test_the_ritual_runs_without_up_and_goes_on_past_a_broken_source(home, web):
    feeds = [
        web.serve("/down", "", 503),
        web.serve("/html", "<html>"),
        web.serve("/good", feed_reply("AI wins")),
    ]
    weather = web.serve("/weather", weather_reply(302, 2))
    configure(home, weather__enabled=True, weather__url=weather, news__enabled=True, news__feeds=feeds)
    mood = intrusive_json("run", "morning")["mood"]
    assert (mood["signs"]["skies"], mood["signs"]["topics"]) == (["rain", "cold"], ["ai"])
    assert [note.split(": ")[1] for note in mood["signs"]["notes"]] == [
        "answered with status 503",
        "the reply is not a feed",
    ]
    paths = [request.path for request in web.requests]
    assert (paths.count("/down"), paths.count("/html")) == (2, 1), "only a passing fault is retried"
    assert processes_of(home) == []


def test_a_file_that_breaks_while_up_runs_is_told_to_the_human(live, home, clock, tmp_path):
    from flows.serve import Aligner, tend

    clock.advance(hours=5)
    life = live(notify__command=["sh", "-c", f"cat >> {tmp_path}/told"])
    Path(home.config).write_text("[agent]\ntypo = 1\n")
    assert tend(tend(life, Aligner()), Aligner()) is life
    assert (tmp_path / "told").read_text().count("agent.typo: unknown key") == 1


def test_evolve_and_health_run_as_flows_without_up(home):
    intrusive("log", "make-a-toy", "night", "Made one")
    intrusive("log", "build-small-tool", "night", "Built one")
    intrusive("rate", 1, "good"), intrusive("rate", 2, "bad")
    changes = intrusive_json("run", "evolve")["adaptation"]["changes"]
    learned = {change["name"]: change["after"] for change in changes}
    assert learned["make-a-toy"] > 1 > learned["add-missing-test"] > learned["build-small-tool"]
    assert "learned: of 1 session, 1 accepted" in intrusive("why", "make-a-toy").stdout
    assert "1 rejected" in intrusive("evolution", "history").stdout
    assert intrusive_json("evolution", "rollback") == {"rolled_back": [1]}
    lights = {check["part"]: check["light"] for check in intrusive_json("run", "health")["checks"]}
    assert (lights["scheduler"], lights["evolution"]) == ("yellow", "green")
