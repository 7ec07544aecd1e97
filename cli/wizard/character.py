"""Questions about who the agent is, and how it lives."""

from typing import get_args

from cli.wizard.interview import Interview
from cli.wizard.terminal import tell
from storage.settings.agent import PresetName
from storage.settings.catalog import load_archetype

OWN = "build-your-own"
PERMISSIONS = {
    "message_human": "send you messages",
    "browse_web": "read the web",
    "install_software": "install software",
    "post_online": "post online",
    "push_code": "push code",
    "deploy": "deploy and publish releases",
}


def archetype(ask: Interview) -> bool:
    """Whether the user would rather build their own."""
    options: dict[str, str] = {name: load_archetype(name).description for name in get_args(PresetName)}
    options["none"] = "The defaults: a little of everything."
    options[OWN] = "No archetype, and every question."
    chosen = ask.terminal.choose("Which archetype?", options, ask.draft.config.agent.preset)
    ask.draft.choose_archetype("none" if chosen == OWN else chosen)
    return chosen == OWN


def identity(ask: Interview) -> None:
    ask.text("agent.name", "What is its name?")
    if not ask.is_brief:
        tell('Creature, style, humour or outlook, such as "A formal old lobster with a dry wit."')
        ask.optional_text("agent.persona", "What is it like?")


def schedule(ask: Interview) -> None:
    ask.text("schedule.timezone", "Your time zone?")
    ask.text("schedule.morning", "When is the morning ritual?")
    ask.text("schedule.night_sessions", "How many night sessions? (0 for none)")
    if ask.draft.config.schedule.night_sessions:
        ask.text("schedule.night_start", "When does the night start?")
        ask.text("schedule.night_end", "When does it end?")
    rates = {
        "off": "Never",
        "minimal": "Half as often as its mood would like",
        "active": "As its mood likes: 2 to 7 times with the built-in moods",
        "hyperactive": "Half as often again",
    }
    ask.choice("schedule.pop_ins", "How often does it pop in by day?", rates)
    if ask.draft.config.schedule.pop_ins != "off":
        weekends = {"same": "As on weekdays", "reduced": "Half as often", "silent": "Never"}
        ask.choice("schedule.weekends", "And at weekends?", weekends)
    ask.text("schedule.quiet_hours", "Quiet hours, with no pop-ins or messages? (or off)")


def autonomy(ask: Interview) -> None:
    tell("It may always work in its own folder. Anything unticked needs your approval each time.")
    ask.ticks("autonomy.permissions", "What may it do unasked, once trusted?", PERMISSIONS)
    if ask.draft.config.autonomy.permissions:
        levels = {
            "conservative": "Cautious: it needs more trust before it acts unasked",
            "balanced": "The usual amount",
            "full": "Bold: it needs less",
        }
        ask.choice("autonomy.level", "How much autonomy?", levels)


def hardware(ask: Interview) -> None:
    levels = {
        "oblivious": "Ignore it",
        "aware": "Let load, battery and disk shade the morning mood",
        "frugal": "Also put off sessions while the machine is strained",
        "survival": "Put them off sooner, and whenever on battery",
    }
    ask.choice("hardware.awareness", "What does it make of the machine's state?", levels)
    if ask.draft.config.hardware.awareness != "oblivious":
        ask.switch("hardware.temperature", "Does heat count as strain?")


def memory(ask: Interview) -> None:
    rates = {"aggressive": "Quickly", "normal": "At the usual pace", "elephant": "Very slowly"}
    ask.choice("memory.forgetting", "How fast do memories fade?", rates)
    modes = {
        "off": "No",
        "restricted": "It proposes each change, and you decide",
        "full": "It adjusts its own weights, and you can roll them back",
    }
    ask.choice("evolution.mode", "Does it learn what pays off?", modes)
    ask.switch("notify.achievements", "Tell you when it earns an achievement?")
    ask.choice("journal.style", "How does its journal read?", {"bullets": "A list", "narrative": "Prose"})
