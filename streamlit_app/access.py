"""The token that lets the buttons act. The browser keeps it, so no address has to."""

import streamlit as st

from storage.home import Home
from world import dashboard

READ_ONLY = "This tab can only read. To use the buttons, open the link that `intrusive dashboard` prints."
# Not a cookie, which would also go to every other server on this machine.
_KEEPER = """
export default function ({data, setStateValue}) {
  let kept = "";
  try {
    if (data.token) localStorage.setItem("token", data.token);
    kept = localStorage.getItem("token") ?? "";
  } catch {} // A browser that keeps nothing still has the link.
  if (data.is_wanted) setStateValue("kept", kept);
}
"""


def admit() -> None:
    """Takes the token from the link, or else waits a moment for the browser to hand it back."""
    state = st.session_state
    if (given := st.query_params.get("token")) is not None:
        del st.query_params["token"]
        if _is_token(given):
            state["token"] = given
    data = {"token": state["token"] if may_act() else "", "is_wanted": "token" not in state}
    keeper = st.components.v2.component("token", js=_KEEPER)
    kept = keeper(key="keeper", data=data, on_kept_change=lambda: None).kept
    if "token" not in state:
        if kept is None:
            st.stop()
        state["token"] = str(kept)


def may_act() -> bool:
    return _is_token(st.session_state.get("token", ""))


def _is_token(given: str) -> bool:
    return dashboard.is_token(Home.locate(), given)
