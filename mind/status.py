"""The light. It is green only on evidence that things are running."""

from datetime import timedelta
from pathlib import Path

from mind import views
from mind.amygdala import check_guard, check_hooks
from mind.checks import Check, Light, worst_light
from mind.life import Life
from mind.sessions import describe_span
from storage import sessions
from storage.locks import is_held
from storage.stack import last_beat, running_stack

STALE_BEAT = timedelta(seconds=90)
FAILURES = ("failed", "timed-out")


def check_scheduler(life: Life) -> Check:
    beat = last_beat(life.home)
    if beat is None:
        return Check("scheduler", "yellow", "has not run yet; start it with `intrusive up`")
    if not is_held(life.home, "scheduler"):
        advice = "`up` is restarting it" if running_stack(life.home) else "start it with `intrusive up`"
        return Check("scheduler", "red", f"not running, so nothing will fire; {advice}")
    if (silence := life.now() - beat) > STALE_BEAT:
        return Check(
            "scheduler", "red", f"silent for {describe_span(silence)}; see logs/scheduler.log in the home"
        )
    return Check("scheduler", "green", "running")


def check_ritual(mood: views.View) -> Check:
    if mood["ritual_at"] is None:
        return Check("ritual", "yellow", "not held today; `intrusive run morning` holds it")
    if notes := mood["signs"]["notes"]:
        return Check("ritual", "yellow", "; ".join(notes))
    return Check("ritual", "green", f"held at {mood['ritual_at']:%H:%M}")


def check_agent(life: Life) -> Check:
    host = life.config.agent.host
    if host == "manual":
        return Check("agent", "green", "manual: thoughts wait for `day` or `night`, and no agent is started")
    with life.database.lease() as db:
        results = [s for s in sessions.latest(db, 50) if s.has_result and not s.self_reported][:3]
    if results and results[0].status in FAILURES:
        light: Light = "red" if sum(result.status in FAILURES for result in results) == 3 else "yellow"
        return Check(
            "agent", light, f"{host}: session {results[0].id} {results[0].status}: {results[0].reason}"
        )
    return Check("agent", "green", host)


def status_view(life: Life, probe_from: Path | None = None) -> views.View:
    """With `probe_from`, also tries each host's hook as it applies in that folder, which takes a moment."""
    schedule, mood, stack = views.schedule_view(life), views.mood_view(life), running_stack(life.home)
    checks = [check_scheduler(life), check_ritual(mood), check_agent(life), check_guard(life)]
    checks += check_hooks(life, probe_from) if probe_from else []
    return {
        "light": worst_light(checks),
        "checks": [vars(check) for check in checks],
        "running": stack is not None,
        "prefect_url": f"http://127.0.0.1:{stack.prefect_port}" if stack else None,
        "home": life.home.root,
        "host": life.config.agent.host,
        "mood": mood["id"],
        "next": next((row for row in schedule["sessions"] if row["status"] == "planned"), None),
    }
