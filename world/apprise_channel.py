"""Slack, Discord, ntfy, mail and the rest, through Apprise. Their addresses are secrets."""

import hmac
import logging
import re
from typing import TYPE_CHECKING

from storage.errors import IntrusiveError
from storage.home import Home
from storage.secrets.given import APPRISE_URLS
from storage.secrets.own import own_secret

if TYPE_CHECKING:
    from apprise import NotifyBase

APPRISE = "apprise"
SEND_LIMIT_SECONDS = 60
# ntfy makes a file of a message over 4,096 bytes, and Apprise counts characters.
NTFY_BYTES = 3600


def addresses(home: Home) -> dict[str, tuple[int, str]]:
    """Each one's line and text, under a channel name that outlasts a reordering and gives nothing away."""
    found = {}
    for number, line in enumerate(APPRISE_URLS.read(home).splitlines(), 1):
        if (address := line.strip()) and not address.startswith("#"):
            digest = hmac.digest(
                own_secret(home, "apprise-salt").encode(), address.encode(errors="replace"), "sha256"
            )
            found[f"{APPRISE} {digest.hex()[:12]}"] = number, address
    return found


def send_by_apprise(channel: str, text: str, home: Home) -> None:
    source = APPRISE_URLS.variable if APPRISE_URLS.in_environment() else APPRISE_URLS.path(home)
    if not (listed := addresses(home).get(channel)):
        raise IntrusiveError(f"it needs an address in {source}")
    number, address = listed
    from apprise import Apprise, AppriseAsset, NotifyFormat, OverflowMode

    # These log addresses, whole or in part.
    for name in ("apprise", "urllib3"):
        logging.getLogger(name).propagate = False
    asset = AppriseAsset(app_id="Intrusive Thoughts", app_desc="Intrusive Thoughts", async_mode=False)
    try:
        service = Apprise.instantiate(address, asset=asset)
    except Exception:  # Each service has its own parser, whose error may quote the address.
        service = None
    if service is None:
        raise IntrusiveError(f"line {number} of {source} is not an address that Apprise can use")
    service.overflow_mode = OverflowMode.SPLIT
    if service.service_name == "ntfy":
        service.body_maxlen = NTFY_BYTES // len(max(text, default=" ").encode())
    with Apprise(service, asset=asset).notify(
        _inert(text, service),
        body_format=NotifyFormat.TEXT,
        timeout=SEND_LIMIT_SECONDS,
        log_level=logging.WARNING,
    ) as result:
        if not result:
            # Apprise's own words may quote the address, so only a status is taken from them.
            status = re.search(r"error=(\d{3})\b", " ".join(entry.message for entry in result.logs()))
            cause = f"answered with HTTP {status[1]}" if status else "could not be reached, or refused"
            raise IntrusiveError(f"{service.service_name}, on line {number} of {source}, {cause}")


def _inert(text: str, service: "NotifyBase") -> str:
    """Apprise escapes text for Slack, and when it makes markup. Discord finds markup in plain text too."""
    from apprise import NotifyFormat

    is_plain = service.resolve_format(NotifyFormat.TEXT) == NotifyFormat.TEXT
    if service.service_name == "Discord":
        text = text.replace("@", "@\N{ZERO WIDTH SPACE}")
        return re.sub(r"[\\*_~`|<>#\[\]]", r"\\\g<0>", text) if is_plain else text
    return text
