"""Gives a settings file that 0.1.0 or 0.2.0 wrote the present limits for a session, where it has theirs.

Those releases wrote every default into the file. It is known by their comment on usd_per_session, which goes with the
upgrade, so that an old value that the user sets afterwards stays.
Whoever has lowered a limit to spend less keeps them all.
"""

import re
from contextlib import suppress

from storage.errors import BadFileError
from storage.files import parse_toml, read_text, write_atomically
from storage.home import Home
from storage.locks import lock
from storage.settings.agent import BudgetSettings
from storage.settings.config import Config

_OLD_COMMENT = re.compile(
    r"^# (?:Passed to hosts that take a limit"
    r"|A session is ended here, if its host takes a limit or shows its cost as it runs)\.$",
    re.MULTILINE,
)
_OLD_DEFAULTS: dict[str, dict[str, float]] = {
    "agent": {"timeout_seconds": 900},
    "budget": {"usd_per_session": 0.75, "tokens_per_session": 10_000_000, "tokens_per_day": 10_000_000},
}
_OLD_BOUNDS = _OLD_DEFAULTS["budget"] | {"sessions_per_day": 12}


def upgrade_defaults(home: Home) -> None:
    # Whoever reads the settings reports a bad file, and a full disk only leaves the lower limits in place.
    with suppress(BadFileError, OSError):
        if _OLD_COMMENT.search(read_text(home.config)):
            with lock(home, "config"):
                write_atomically(home.config, _upgraded(read_text(home.config), home.config))


def _upgraded(text: str, source: str) -> str:
    # These load a TOML writer, which the quick commands do without.
    from storage.settings.config_file import edited
    from storage.settings.lines import value_at

    written, defaults = parse_toml(text, source), Config().model_dump()
    is_frugal = any(
        isinstance(own := value_at(written, ["budget", key]), int | float) and own < old
        for key, old in _OLD_BOUNDS.items()
    )
    changes = {
        section: {key: defaults[section][key] for key in old if value_at(written, [section, key]) == old[key]}
        for section, old in _OLD_DEFAULTS.items()
        if not is_frugal
    }
    comment = f"# {BudgetSettings.model_fields['usd_per_session'].description}"
    return edited(_OLD_COMMENT.sub(comment, text), {key: new for key, new in changes.items() if new}, source)
