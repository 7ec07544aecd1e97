"""Questions about what runs the sessions, what they may cost and what guards them."""

import shutil

from cli.wizard.interview import Interview, program
from cli.wizard.terminal import tell
from mind.limits.budget import what_a_night_buys
from safety.hosts import HOSTS
from storage.errors import IntrusiveError
from storage.search.encoders import has_encoder
from storage.settings.agent import BudgetSettings
from world.hosts import all_hosts, host_named
from world.hosts.contract import Host

OPINION_COST = (
    "That takes one more agent run for each change, and another if it goes back, "
    "paid from the same session's cap and timeout."
)
_PLANS = {
    "api": "By the token, with an API key",
    "subscription": "By subscription. Whatever a host bills all the same counts against the dollar limits",
}
# Tokens that are not billed can be spent more freely. A limit of the user's own is left alone.
_USUAL_TOKENS = {"api": BudgetSettings().tokens_per_day, "subscription": 60_000_000}
_SAME_HOST = "same"
_GUARD_MODES = {
    "observe": "Log what it would have stopped",
    "rules": "Stop what breaks a rule",
    "everything": "Also ask about calls that are new or out of place",
}
_GUARD_SETTINGS: dict[str, dict[str, object]] = {
    "observe": {"guard.observe_only": True, "guard.hook_enforcement": False},
    "rules": {"guard.observe_only": False, "guard.aegis_enabled": True, "guard.phase": 1},
    "everything": {"guard.observe_only": False, "guard.aegis_enabled": True, "guard.phase": 2},
}


def host(ask: Interview) -> None:
    before = ask.host
    ask.choice("agent.host", "What runs its sessions?", {host.name: _blurb(host) for host in all_hosts()})
    chosen = ask.host
    if chosen != before and chosen.starts_agent and before.starts_agent:
        ask.draft.set({"agent.executable": "", "agent.model": ""})  # They belonged to the other host.
        if not ask.draft.config.work.opinion_host:
            ask.draft.set({"work.opinion_model": ""})
    if chosen.runs_users_command:
        ask.command("agent.command", "The program, with its arguments?")
    elif chosen.starts_agent and (ask.draft.config.agent.executable or not shutil.which(chosen.name)):
        ask.optional_text("agent.executable", f"The path to {chosen.name}?", program)


def _blurb(host: Host) -> str:
    return (
        host.blurb
        or f"{host.title}, unattended ({'found' if shutil.which(host.name) else 'not on the PATH'})"
    )


def opinion(ask: Interview) -> None:
    config = ask.draft.config
    if ask.is_brief and not config.work.projects:
        return
    tell(
        f"A fresh agent can try to show each change to code wrong, with commands that are then run. {OPINION_COST}"
    )
    by_default = config.projects()[0].model_copy(update={"second_opinion": "auto"}).has_challenger
    is_on = by_default if config.work.second_opinion == "auto" else bool(config.work.second_opinion)
    if (is_wanted := ask.agrees("Get that second opinion?", is_on)) != is_on:
        ask.draft.set({"work.second_opinion": "auto" if is_wanted and by_default else is_wanted})
    if ask.is_brief or not is_wanted:
        return
    hosts = {_SAME_HOST: "The host that did the work"} | {
        host.name: _blurb(host)
        for host in all_hosts()
        if host.name == config.work.opinion_host
        or (host.starts_agent and (config.agent.command or not host.runs_users_command))
    }
    current = config.work.opinion_host or _SAME_HOST
    if (chosen := ask.terminal.choose("Who gives it?", hosts, current)) != current:
        ask.draft.set({"work.opinion_host": "" if chosen == _SAME_HOST else chosen, "work.opinion_model": ""})
    ask.optional_text("work.opinion_model", "With a model of its own? Its name:")


def budget(ask: Interview) -> None:
    before = ask.draft.config.budget
    ask.choice("budget.plan", "How do you pay for it?", _PLANS)
    plan = ask.draft.config.budget.plan
    if plan != before.plan and before.tokens_per_day == _USUAL_TOKENS[before.plan]:
        ask.draft.set({"budget.tokens_per_day": _USUAL_TOKENS[plan]})
    if plan == "api":
        tell(what_a_night_buys(ask.draft.config))
        ask.text("budget.usd_per_day", "Its budget for a day, in US dollars?", _amount)
    if ask.is_brief:
        return
    if plan == "api":
        ask.text("budget.usd_per_month", "For a month?", _amount)
        ask.text("budget.usd_per_session", "For one session?", _amount)
    elif any(host_named(name).reports_quota for name in ask.draft.config.hosts()):
        ask.text("budget.quota_share", "Up to what share of your quota may it work?", _share)
        ask.text("budget.morning_share", "And of the five-hour window that you wake into?", _share)
    else:
        ask.text("budget.tokens_per_day", "How many tokens a day, cached input included?", _count)
    ask.text("budget.sessions_per_day", "How many sessions a day, at most?")


def _share(typed: str) -> str:
    """As 0.6 or 60%."""
    try:
        return str(float(typed[:-1]) / 100) if typed.endswith("%") else typed
    except ValueError:
        raise IntrusiveError("Give a share such as 0.6 or 60%.") from None


def _count(typed: str) -> str:
    return typed.replace(",", "")


def _amount(typed: str) -> str:
    return typed.strip("$ ")


def guard(ask: Interview) -> None:
    tell("The guard judges each tool call, and can stop a destructive one.")
    if ask.host.starts_agent:
        ask.switch("guard.enforce_unattended", "Always enforce it in unattended sessions?")
    titles = {name: host_named(name).title for name in HOSTS}
    ask.hooks = ask.terminal.tick("Add it to your own sessions on a host?", titles, ask.hooks)
    if ask.hooks:
        current = guard_mode(ask)
        chosen = ask.terminal.choose("What does it do there?", _GUARD_MODES, current)
        if chosen != current:
            ask.draft.set(_GUARD_SETTINGS[chosen])
            ask.hooks_enforce = chosen != "observe"
        ask.switch("memory.in_own_sessions", "Add its mood and pinned rules to them?")


def guard_mode(ask: Interview) -> str:
    mode = ask.draft.config.guard.mode._replace(opted_in=ask.hooks_enforce)
    return "everything" if mode.enforces_learned else "rules" if mode.enforces_aegis else "observe"


def model(ask: Interview) -> None:
    if folder := ask.draft.config.models.encoder_folder:
        tell(f"The sentence encoder is read from {folder}.")
    elif has_encoder(ask.draft.home):
        tell("The sentence encoder is already here.")
    else:
        tell("A small local model lets memory and the guard go by meaning. Both work without it.")
        ask.wants_encoder = ask.agrees("Download MiniLM (23 MB) from Hugging Face?", ask.wants_encoder)
