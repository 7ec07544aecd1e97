"""Questions about what the agent hears from outside, and how it reaches the human."""

import re

from cli.wizard.interview import Interview
from cli.wizard.terminal import tell
from storage.errors import IntrusiveError
from storage.secrets.given import APPRISE_URLS, LANGUAGE_MODEL_KEY, TELEGRAM_TOKEN, GivenSecret
from world.channels import enabled_channels

_OFFERED = {
    "weather": "The weather tilts the morning mood",
    "news": "Headlines tilt it too, and never reach the agent",
    "desktop": "Messages as desktop notifications",
    "telegram": "Messages from a Telegram bot of yours",
    "command": "Messages to a program of yours",
    "llm": "A language model words its memories",
    "apprise": "Messages to Slack, Discord, ntfy or mail",
}
_SWITCHES = {
    "weather": "weather.enabled",
    "news": "news.enabled",
    "desktop": "notify.desktop",
    "telegram": "notify.telegram",
    "llm": "llm.enabled",
    "apprise": "notify.apprise",
}


def in_use(ask: Interview) -> list[str]:
    return [name for name in _OFFERED if ask.draft.get(_SWITCHES.get(name, "notify.command"))]


def integrations(ask: Interview) -> None:
    ticked = ask.terminal.tick("What should it be connected to?", _OFFERED, in_use(ask))
    ask.draft.set({key: name in ticked for name, key in _SWITCHES.items()})
    if "weather" in ticked:
        tell("With no place, the weather service guesses from your IP address.")
        ask.optional_text("weather.location", "The weather of which place?")
        ask.text("weather.sensitivity", "How much does the weather matter, from 0 to 10?")
    if "news" in ticked:
        ask.text("news.sensitivity", "How much does the news matter, from 0 to 10?")
    if "telegram" in ticked:
        _telegram(ask)
    else:
        ask.draft.secrets.pop(TELEGRAM_TOKEN, None)
    if "command" in ticked:
        ask.command("notify.command", "The program that gets each message on stdin?")
    else:
        ask.draft.set({"notify.command": []})
    if "llm" in ticked:
        _language_model(ask)
    else:
        ask.draft.secrets.pop(LANGUAGE_MODEL_KEY, None)
    if "apprise" in ticked:
        tell("Apprise names a service by an address, such as ntfys://ntfy.sh/TOPIC.")
        _secret(ask, APPRISE_URLS, "The address?", r"\w+://\S+", "a service's name, :// and then the rest")
    else:
        ask.draft.secrets.pop(APPRISE_URLS, None)
    if enabled_channels(ask.draft.config.notify):
        ask.switch("notify.morning_brief", "Send you the brief each morning?")


def _telegram(ask: Interview) -> None:
    tell("@BotFather in Telegram makes a bot, and gives you its token.")
    _secret(ask, TELEGRAM_TOKEN, "The bot's token?", r"\d+:[\w-]+", "digits, a colon and then letters")
    ask.text("notify.telegram_chat_id", "The id of the chat to send to?", _chat_id)


def _chat_id(typed: str) -> str:
    if not re.fullmatch(r"-?\d+|@\w+", typed):
        raise IntrusiveError("Expected a number, or a channel's @name.")
    return typed


def telegram_is_ready(ask: Interview) -> bool:
    has_token = TELEGRAM_TOKEN in ask.draft.secrets or TELEGRAM_TOKEN.read(ask.draft.home)
    return bool(ask.draft.config.notify.telegram_chat_id and has_token)


def _language_model(ask: Interview) -> None:
    ask.text("llm.url", "The address of its OpenAI-compatible API?")
    ask.text("llm.model", "The model's name there?")
    _secret(ask, LANGUAGE_MODEL_KEY, "Its key, if it needs one?", r"[!-~]+", "one word, with no spaces")


def _secret(ask: Interview, secret: GivenSecret, question: str, pattern: str, expected: str) -> None:
    if secret.in_environment():
        tell(f"{secret.variable} is set, and is used in place of secrets/{secret.file}.")
        return
    has_one = secret in ask.draft.secrets or secret.read(ask.draft.home)

    def attempt() -> None:
        if typed := ask.terminal.secret(f"{question}{' (Enter keeps it)' if has_one else ''}").strip():
            if not re.fullmatch(pattern, typed, re.ASCII):
                raise IntrusiveError(f"Expected {expected}.")
            ask.draft.secrets[secret] = typed

    ask.until_accepted(attempt)
