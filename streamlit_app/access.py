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
  setStateValue("kept", kept);
}
"""


def admit() -> None:
    """Gives the browser the link's token, or takes the one that it has kept. The page waits a moment for that."""
    state, given = st.session_state, st.query_params.get("token", "")
    if "token" not in state:
        given = given if _is_token(given) else ""
        keeper = st.components.v2.component("token", js=_KEEPER)
        if (kept := keeper(key="keeper", data={"token": given}, on_kept_change=lambda: None).kept) is None:
            st.stop()
        state["token"] = given or str(kept)
    if "token" in st.query_params:
        del st.query_params["token"]


def may_act() -> bool:
    return _is_token(st.session_state.get("token", ""))


def _is_token(given: str) -> bool:
    return dashboard.is_token(Home.locate(), given)
