"""The survey before each night."""

from prefect import flow

from mind.life import Life
from storage.home import Home
from tasks.artifacts import publish_leads
from tasks.runs import SCOUT_FLOW
from tasks.scout import survey_project


@flow(name=SCOUT_FLOW, flow_run_name=lambda: f"Scout, {Life(Home.locate()).today():%a %d %b}")
def scout() -> None:
    """Surveys every project at its base for leads. It starts no agent, and costs nothing."""
    life = Life(Home.locate())
    states = [survey_project(life, path, return_state=True) for path in life.config.work.projects]
    publish_leads(life)
    for state in states:  # A failure in one project has kept no other from its survey.
        state.result()
