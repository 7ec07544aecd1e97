"""Leads, as the tests read them."""

from mind.reports.leads import leads_view
from mind.reports.review import show_view
from mind.reports.thoughts import why_view
from mind.scout.surveying import survey

TODO = {"cart.py": "def total(lines):\n    # TODO: round to cents\n    return sum(lines)\n"}
FINISH = "sed -i '/TODO: round/d; s/sum(lines)/round(sum(lines), 2)/' cart.py"


def leads_of(life, kind=None, **options):
    found = [lead for view in leads_view(life, **options) for lead in view.leads]
    return [lead for lead in found if kind in (None, lead.kind)]


def surveyed(life, kind=None, **options):
    for path in life.config.work.projects:
        survey(life, path)
    return leads_of(life, kind, **options)


def states_of(life):
    return [lead.state for lead in leads_of(life, settled_too=True)]


def odds_of(life, slot="night"):
    return {odds.id: odds for odds in why_view(life).next[slot]}


def prompt_of(life, item):
    return [step.prompt for step in show_view(life, item).steps if step.name == "build"][-1]
