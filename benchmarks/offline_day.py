"""A day with default settings, in a network namespace that has only loopback, with every connection traced.

The clock is moved on from one due thing to the next. It exits with 1 if anything reached for another address.
Usage: python -m benchmarks.offline_day   (Linux, with chromium, a C compiler, strace and iproute2)
"""

import json
import re
import subprocess
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.rig import PAGES, Rig, enter_namespaces, wait_until
from mind.calendar import ONE_DAY, ritual_time

CALLS = "connect,sendto,sendmsg,sendmmsg"


def live_a_day(rig: Rig) -> None:
    schedule = json.loads(rig.intrusive("schedule", "--json").stdout)
    for held, planned in enumerate(schedule["sessions"], start=1):
        rig.set_clock(datetime.fromisoformat(planned["at"]))
        wait_until(
            lambda held=held: len(rig.sql("SELECT id FROM sessions")) == held,
            f"the session at {planned['at']}",
        )
        thought = json.loads(rig.intrusive(planned["slot"]).stdout)["id"]
        rig.intrusive("log", thought, planned["slot"], "Done offline.").check_returncode()
    rig.set_clock(datetime.fromisoformat(schedule["next_ritual"]))
    wait_until(lambda: len(rig.sql("SELECT day FROM days WHERE ritual_at NOTNULL")) == 2, "the next ritual")
    wait_until(lambda: len(rig.sql("FROM flow_finishes")) == 2, "consolidation and evolution")
    log = Path(rig.home.path("logs", "scheduler.log"))
    wait_until(
        lambda: re.search(r"'Health' - Finished in state Completed", log.read_text()), "the health flow"
    )
    with rig.open_dashboard(seconds_a_page=0) as drawn:
        wait_until(lambda: len(drawn) >= len(PAGES), "every page")
    print(
        rig.sql("SELECT slot, status, count(*) FROM sessions GROUP BY ALL ORDER BY ALL"),
        rig.status()["light"],
    )


def outside_attempts(trace: str) -> list[str]:
    """Port 53 is a name being looked up, even where the resolver is on loopback."""
    lines = [line for line in trace.splitlines() if "sa_family=AF_INET" in line]
    print(f"{len(lines)} connections and sends to an IP address")
    return [line for line in lines if not re.search(r'"(127\.0\.0\.1|::1)"', line) or "htons(53)" in line]


if __name__ == "__main__":
    enter_namespaces("--net")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    with TemporaryDirectory() as folder:
        rig, trace = Rig(Path(folder), Path(folder, "home"), with_clock=True), Path(folder, "trace")
        rig.wrapper = [
            "strace",
            "--follow-forks",
            "--seccomp-bpf",
            "-qq",
            f"--trace={CALLS}",
            "-A",
            "-o",
            str(trace),
        ]
        rig.intrusive("init").check_returncode()
        rig.set_clock(ritual_time(rig.life().today() + ONE_DAY, rig.life().config.schedule))
        rig.start()
        try:
            live_a_day(rig)
        finally:
            rig.stop()
        attempts = outside_attempts(trace.read_text())
    print("\n".join(attempts) or "Every one was to loopback, and no name was looked up.")
    raise SystemExit(bool(attempts))
