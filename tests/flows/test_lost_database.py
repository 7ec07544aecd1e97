"""The database is damaged under a running `up`."""

import os

import pytest

from storage.db.database import Database
from tests.support.commands import intrusive, intrusive_json, running_up, wait_until
from tests.support.homes import configure, zone_where_it_is_noon


@pytest.mark.slow
def test_the_scheduler_tells_once_and_goes_on_from_the_nightly_backup(home, tmp_path):
    told = tmp_path / "told"
    told.touch()
    notify = ["sh", "-c", f"cat >> {told}"]
    configure(home, schedule__timezone=zone_where_it_is_noon().key, notify__command=notify)
    with running_up(home) as up:
        intrusive("agenda", "add", "Mend the gate")
        intrusive("run", "consolidate")
        with Database(home).locked():
            os.truncate(home.database, 5000)
        wait_until(lambda: "intrusive recover" in told.read_text())

        health = next(d for d in up.api("/deployments/filter") if d["entrypoint"].endswith("health"))
        up.api(f"/deployments/{health['id']}/create_flow_run", {"state": {"type": "SCHEDULED"}})
        wait_until(lambda: any("red    database" in a["data"] for a in up.api("/artifacts/filter")), 120)
        assert intrusive_json("status")["light"] == "red"
        assert told.read_text().count("needs you") == 1

        intrusive("recover")
        assert [item["text"] for item in intrusive_json("agenda", "list")] == ["Mend the gate"]
        wait_until(lambda: intrusive_json("status")["light"] == "yellow")
        os.unlink(home.database)
        intrusive("down")
        assert up.process.wait(10) == 0
