"""Draws a page again when what it shows has changed.

The browser asks for a stamp each second, and asks for the page once that differs. If the server started the redraw,
it could undo a click on a link that was on its way.
"""

import hashlib
from functools import lru_cache

import streamlit as st
from starlette.requests import Request
from starlette.responses import PlainTextResponse

from storage.errors import IntrusiveError
from storage.files import version_of
from storage.home import Home
from streamlit_app import jobs

STAMP_PATH = "/_intrusive/stamp"
REDRAW_EVERY_SECONDS = 60
_FOLLOWER = """
let timer;
export default function ({data, setTriggerValue}) {
  let known = data.stamp, drawnAt = Date.now();
  const look = async () => {
    const own = timer;
    const reply = document.hidden ? null : await window.fetchWithToken(data.address).catch(() => null);
    const stamp = reply?.ok ? await reply.text() : null;
    if (own !== timer) return;
    if (stamp && (stamp !== known || Date.now() - drawnAt > (data.lasts ?? Infinity))) {
      [known, drawnAt] = [stamp, Date.now()];
      setTriggerValue("change", drawnAt);
    }
    timer = setTimeout(look, data.pause);
  };
  clearTimeout(timer);
  timer = setTimeout(look, data.pause);
}
"""


def follow(with_records: bool, with_clock: bool) -> None:
    """Comes before the page is read. Every page follows the actions; some follow the records too, or each minute."""
    data = {
        "address": f"{STAMP_PATH}?records" if with_records else STAMP_PATH,
        "stamp": _stamp(with_records),
        "pause": 400 if jobs.any_running() else 1000,
        "lasts": 1000 * REDRAW_EVERY_SECONDS if with_clock else None,
    }
    follower = st.components.v2.component("follower", js=_FOLLOWER)
    follower(key="follower", data=data, on_change_change=lambda: None)


def serve_stamp(request: Request) -> PlainTextResponse:
    return PlainTextResponse(_stamp("records" in request.query_params), headers={"Cache-Control": "no-store"})


def _stamp(with_records: bool) -> str:
    facts = jobs.last_change(), _records(Home.locate()) if with_records else None
    return hashlib.sha256(repr(facts).encode()).hexdigest()


def _records(home: Home) -> object:
    from mind.reports.live import is_busy

    try:
        files = home.database, f"{home.database}.wal", home.config
        return is_busy(home), _progress(home.root, tuple(map(version_of, files)))
    except (IntrusiveError, OSError):
        return None  # The page says what is wrong.


@lru_cache(maxsize=1)
def _progress(root: str, versions: object) -> object:
    """The database is opened only once its files have changed."""
    from mind.life import Life
    from storage.tables.summaries import progress_marks

    with Life(Home(root)).database.lease() as db:
        return progress_marks(db)
