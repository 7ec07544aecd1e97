"""Ways to reach the human: Telegram, Apprise, the desktop, or a command of their own."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import suppress

from storage.errors import BadFileError, IntrusiveError
from storage.home import Home
from storage.secrets.given import TELEGRAM_TOKEN
from storage.secrets.masking import masked_end
from storage.settings.services import NotifySettings
from world.apprise_channel import APPRISE, addresses, send_by_apprise
from world.environments import without_our_credentials
from world.processes import run_to_end, tree_tag

SEND_LIMIT_SECONDS = 20
TELEGRAM_UTF16_UNITS = 4096
DESKTOP_CHARACTERS = 500


class SendError(IntrusiveError):
    def __init__(self, message: str, wait_seconds: float = 0) -> None:
        super().__init__(message)
        self.wait_seconds = wait_seconds


class RefusedError(SendError):
    """Sending the same message to the same recipient again would be refused too."""


def recipient(channel: str, settings: NotifySettings) -> str:
    return f"{channel} {settings.telegram_chat_id}" if channel == "telegram" else channel


def enabled_channels(settings: NotifySettings) -> list[str]:
    return [name for name in ("telegram", "desktop", "command", APPRISE) if getattr(settings, name)]


def destinations(settings: NotifySettings, home: Home) -> list[str]:
    """Each Apprise address is a channel of its own, so that one which fails is retried alone."""
    channels = enabled_channels(settings)
    # With no address to be had, messages wait under the bare name, and sending them says why.
    with suppress(BadFileError):
        if settings.apprise and (listed := addresses(home)):
            channels.remove(APPRISE)
            channels += listed
    return channels


def kind_of(channel: str) -> str:
    """The setting that switches it on."""
    return channel.partition(" ")[0]


def pieces(channel: str, text: str) -> Iterator[str]:
    """The text in parts that the channel will take, cut at line ends where it can be."""
    while channel == "telegram" and len(encoded := text.encode("utf-16-le")) > 2 * TELEGRAM_UTF16_UNITS:
        head = encoded[: 2 * TELEGRAM_UTF16_UNITS].decode("utf-16-le", errors="ignore")
        head = head[: head.rfind("\n") + 1] if head.rfind("\n") > len(head) // 2 else head
        yield head
        text = text[len(head) :]
    yield text


def send(channel: str, text: str, settings: NotifySettings, home: Home) -> None:
    if channel == "telegram":
        _send_telegram(text, settings, home)
        return
    if kind_of(channel) == APPRISE:
        send_by_apprise(channel, text, home)
        return
    argv = _desktop_command(text[:DESKTOP_CHARACTERS]) if channel == "desktop" else settings.command
    finished = run_to_end(
        [os.path.expanduser(argv[0]), *argv[1:]],
        tag=tree_tag(home, "notify"),
        cwd=home.root,
        env=without_our_credentials(),
        stdin=text,
        timeout_seconds=SEND_LIMIT_SECONDS,
    )
    if finished.exit_code != 0:
        cause = "it timed out" if finished.ending == "timed-out" else masked_end(finished.stderr, 200)
        raise SendError(f"exit {finished.exit_code}: {cause}")


def _desktop_command(text: str) -> list[str]:
    text = text.replace("\0", "")
    if sys.platform == "darwin":
        script = [
            "on run argv",
            'display notification (item 1 of argv) with title "Intrusive Thoughts"',
            "end run",
        ]
        return ["osascript", *(word for line in script for word in ("-e", line)), "--", text]
    from html import escape

    # Notification servers read the body as markup, and notify-send reads backslashes as escapes.
    return ["notify-send", "--", "Intrusive Thoughts", escape(text, quote=False).replace("\\", "\\\\")]


def _send_telegram(text: str, settings: NotifySettings, home: Home) -> None:
    import httpx

    from world.proxies import REQUEST_FAULTS, proxy_problem

    if problem := proxy_problem():
        raise SendError(problem)
    token = TELEGRAM_TOKEN.read(home)
    if not token or not settings.telegram_chat_id:
        raise SendError(
            f"it needs notify.telegram_chat_id, and the bot's token in {TELEGRAM_TOKEN.path(home)}"
        )
    # The token is part of the address, which httpx would log and put in its errors.
    logging.getLogger("httpx").setLevel(logging.WARNING)
    body = {"chat_id": settings.telegram_chat_id, "text": text, "link_preview_options": {"is_disabled": True}}
    try:
        url = f"{settings.telegram_url.rstrip('/')}/bot{token}/sendMessage"
        response = httpx.post(url, json=body, timeout=SEND_LIMIT_SECONDS)
        reply = response.json()
        if reply.get("ok"):
            return
        hints = reply.get("parameters") or {}
        moved = (
            f"; set notify.telegram_chat_id to {hints['migrate_to_chat_id']}"
            if "migrate_to_chat_id" in hints
            else ""
        )
        # Any other status is about the bot or the moment, and holds for the next message too.
        error = (RefusedError if response.status_code == httpx.codes.BAD_REQUEST else SendError)(
            f"{reply.get('description')}{moved}".replace(token, "…"), float(hints.get("retry_after", 0))
        )
    except (*REQUEST_FAULTS, ValueError, AttributeError, TypeError) as fault:
        error = SendError(f"no usable answer from Telegram ({type(fault).__name__})")
    raise error
