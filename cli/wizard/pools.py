"""Questions about the mood palette and the thought pool."""

from cli.wizard.interview import Interview
from storage.errors import IntrusiveError
from storage.settings.draft import new_id

_KINDS = {
    "build": "Making something new",
    "fix": "Mending what is broken",
    "tidy": "Cleaning up",
    "explore": "Finding things out",
    "reflect": "Stepping back",
    "social": "Talking with you",
    "play": "Having fun",
}
_SLOTS = {"night": "In the night workshop", "day": "In a pop-in", "both": "In either"}
_PRODUCTS = {"message": "A message to you", "change": "Changed files, for you to review"}
_FAVOURED = 2.5
_WEIGHTS, _USUAL_WEIGHT = ["1", "2", "3", "4", "5"], "2"


def moods(ask: Interview) -> None:
    palette = ask.draft.catalog.moods
    options = {name: mood.description for name, mood in palette.items()}

    def keep_some() -> None:
        enabled = [name for name, mood in palette.items() if mood.enabled]
        ticked = ask.terminal.tick("Which moods can it wake in?", options, enabled)
        ask.draft.enable_moods({name: name in ticked for name in palette})

    ask.until_accepted(keep_some)
    while _add_mood(ask):
        pass


def _add_mood(ask: Interview) -> bool:
    name, mood_id = ask.line(
        "Add a mood of your own? Its name:",
        "none",
        lambda typed: (typed, typed and new_id(typed, ask.draft.catalog.moods)),
    )
    if not name:
        return False
    emoji = ask.line("Its emoji?", "none", str)
    description = ask.line('What is the agent told of it, as in "You check twice."?', "nothing", str)
    favoured = ask.terminal.tick("Which thoughts does it favour?", _KINDS, [])
    table = {"emoji": emoji, "description": description, "leanings": dict.fromkeys(favoured, _FAVOURED)}
    ask.draft.add_mood(mood_id, {"name": name} | {key: value for key, value in table.items() if value})
    return True


def thoughts(ask: Interview) -> None:
    for when, slots in {"at night": ("night", "both"), "by day": ("day",)}.items():
        pool = {
            name: thought for name, thought in ask.draft.catalog.thoughts.items() if thought.slot in slots
        }
        if pool:
            options = {name: thought.prompt for name, thought in pool.items()}
            enabled = [name for name, thought in pool.items() if thought.enabled]
            ticked = ask.terminal.tick(f"Which thoughts can come {when}?", options, enabled)
            ask.draft.enable_thoughts({name: name in ticked for name in pool})
    while _add_thought(ask):
        pass


def _add_thought(ask: Interview) -> bool:
    thought_id = ask.line(
        "Add a thought of your own? Its name:",
        "none",
        lambda typed: typed and new_id(typed, ask.draft.catalog.thoughts),
    )
    if not thought_id:
        return False
    table = {
        "slot": ask.terminal.choose("When can it come?", _SLOTS, "night"),
        "kind": ask.terminal.choose("What kind is it?", _KINDS, "explore"),
        "produces": ask.terminal.choose("What comes of it?", _PRODUCTS, "message"),
        "weight": int(ask.word("How likely is it?", _WEIGHTS, _USUAL_WEIGHT)),
    }

    def add(prompt: str) -> None:
        if not prompt:
            raise IntrusiveError("A thought needs a prompt.")
        ask.draft.add_thought(thought_id, table | {"prompt": prompt})

    ask.line("What should the agent do?", "required", add)
    return True
