"""The Markdown page that each flow leaves in Prefect's UI."""

from prefect import task
from prefect.artifacts import create_markdown_artifact
from prefect.cache_policies import NO_CACHE

from mind.evolution.control import describe
from mind.health.checks import Check, worst_light
from mind.life import Life
from mind.reports.day import mood_view, plan_view
from mind.reports.evolution import CycleView
from mind.reports.leads import leads_view
from mind.wording import as_text
from storage.secrets.masking import mask_secrets
from storage.tables.sessions import Session


@task(name="Publish the ritual", cache_policy=NO_CACHE, retries=2, retry_delay_seconds=2)
def publish_ritual(life: Life) -> None:
    mood, schedule = mood_view(life), plan_view(life)
    story = [f"{mood.emoji} {mood.name}. {mood.flavour}", mood.reason, *mood.signs.notes]
    lines = [f"# Ritual of {schedule.day:%A %d %B}", "", as_text("\n".join(story)), ""]
    lines += ["| Time | Session |", "|---|---|"]
    lines += [f"| {row.at:%a %H:%M} | {row.slot} |" for row in schedule.sessions]
    lines += ["", "| Mood | Chance |", "|---|---|"]
    lines += [f"| {odds.id} | {odds.chance:.0%} |" for odds in mood.odds]
    create_markdown_artifact("\n".join(lines), key="morning-ritual", description=f"{schedule.day}: {mood.id}")


@task(name="Publish the session", cache_policy=NO_CACHE, retries=2, retry_delay_seconds=2)
def publish_session(session: Session) -> None:
    facts = {
        "Status": session.status,
        "Mood": session.mood,
        "Host": session.host,
        "Changes": session.changes or "none",
        "Check": session.check_result or "none",
        "Seconds": session.duration_seconds and round(session.duration_seconds),
        "Tokens in": session.input_tokens,
        "Tokens out": session.output_tokens,
        "Cost in USD": "none, on a subscription" if session.notional else session.cost_usd,
    }
    lines = [f"# Session {session.id}: {session.thought or 'no thought'}", "", "| | |", "|---|---|"]
    lines += [f"| {name} | {'unknown' if value is None else value} |" for name, value in facts.items()]
    lines += [f"\n{as_text(text)}" for text in (session.reason, session.summary) if text]
    create_markdown_artifact(
        "\n".join(lines), key=f"{session.slot}-session", description=f"Session {session.id}"
    )


@task(name="Publish the brief", cache_policy=NO_CACHE, retries=2, retry_delay_seconds=2)
def publish_brief(text: str) -> None:
    create_markdown_artifact(f"# Morning brief\n\n{as_text(text)}", key="morning-brief")


@task(name="Publish what was learned", cache_policy=NO_CACHE, retries=2, retry_delay_seconds=2)
def publish_cycle(cycle: CycleView) -> None:
    adaptation = cycle.adaptation
    changes = map(describe, adaptation.changes) if adaptation else ["No weight changed."]
    title = f"Evolution: {adaptation.status}" if adaptation else "Evolution"
    text = "\n".join([*changes, *(finding.text for finding in cycle.findings)])
    create_markdown_artifact(f"# {title}\n\n{as_text(text)}", key="evolution")


@task(name="Publish the leads", cache_policy=NO_CACHE, retries=2, retry_delay_seconds=2)
def publish_leads(life: Life) -> None:
    text = "\n".join(line for project in leads_view(life) for line in (project.summary, *project.problems))
    create_markdown_artifact(f"# Leads\n\n{as_text(text or 'work.projects is empty.')}", key="leads")


@task(name="Publish the lights", cache_policy=NO_CACHE, retries=2, retry_delay_seconds=2)
def publish_health(checks: list[Check]) -> None:
    text = mask_secrets("\n".join(f"{check.light:6} {check}" for check in checks))
    create_markdown_artifact(f"# Health: {worst_light(checks)}\n\n{as_text(text)}", key="health")
