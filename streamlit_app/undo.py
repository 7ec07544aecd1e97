"""The Amygdala page's list of what calls destroyed, with the buttons that give it back."""

from functools import partial

import streamlit as st

from mind.life import Life
from mind.reports.undo import failure_lines, restore_lines, state_of, what_was_lost
from safety.undo.history import FileView, LaterEditsError, PointView, list_points, restore_point, saved_path
from safety.undo.saving import HOW_TO_LIST, notice
from storage.errors import IntrusiveError
from streamlit_app import actions, paging, palette
from streamlit_app.actions import Answer
from streamlit_app.markup import advice, card, card_for_widgets, chip, muted, row, show, text

AT_A_TIME = 10


def section(life: Life) -> None:
    show(advice("muted", notice(life.home).removesuffix(HOW_TO_LIST)))
    wanted = paging.words("The path of a file or folder, to find its saved versions")
    shown_key = f"undo-shown-{wanted}"
    room = st.session_state.setdefault(shown_key, AT_A_TIME)
    try:
        path = saved_path(life.home, wanted) if wanted else None
        points = list_points(life.home, path, only_losses=not path, limit=room + 1)[::-1]
    except IntrusiveError as error:
        show(card(text("words", str(error)), colour=palette.RED))
        return
    if not points:
        show(
            muted(
                "No restore point holds that path." if path else "No call is known to have destroyed a file."
            )
        )
    for point in points[:room]:
        _point(life, point, path)
    if len(points) > room:
        st.button("Show earlier ones", on_click=partial(st.session_state.update, {shown_key: room * 2}))


def _point(life: Life, point: PointView, path: str | None) -> None:
    with card_for_widgets(f"undo-{point.id}"):
        show(
            row(
                chip(f"Restore point {point.id}"),
                muted(f"{life.local(point.at):%a %-d %b, %H:%M}"),
                muted("" if point.is_restore else point.tool),
                muted(point.cwd),
            ),
            text("mono", point.subject),
            text("words", f"It {what_was_lost(point)}."),
            muted(point.note),
        )
        files = [file for file in point.files if file.kind != "folder"]
        if point.is_restore and point.can_give_back and not path:
            consequence = (
                "The files go back to how they were before this restore. Those that it put back are removed."
            )
            with actions.asking_first("Take this restore back", f"undo-{point.id}", consequence):
                _button("Take it back", f"undo-all-{point.id}", point, [])
        elif point.can_give_back or path:
            label = "Restore this version" if path else "Restore"
            _button(label, f"undo-all-{point.id}", point, [path] if path else [])
        if files:
            with st.expander("Choose files"):
                _choose(point, files)


def _choose(point: PointView, files: list[FileView]) -> None:
    labels = {
        file.path: f"{point.name(file.path)} ({state_of(file)})" for file in files if not file.not_saved
    }
    show(
        *(muted(f"{point.name(f.path)} was not saved, because {f.not_saved}.") for f in files if f.not_saved)
    )
    chosen = st.multiselect("Files", labels, format_func=labels.__getitem__, key=f"undo-files-{point.id}")
    _button("Restore these", f"undo-some-{point.id}", point, chosen, disabled=not chosen)


def _button(label: str, key: str, point: PointView, paths: list[str], *, disabled: bool = False) -> None:
    actions.button(label, key, partial(_restore, point.id, paths), icon="undo", disabled=disabled)


def _restore(number: int, paths: list[str], life: Life, force: bool = False) -> Answer:
    try:
        done = restore_point(life.home, number, paths, force=force)
    except LaterEditsError as error:
        # With no paths, `force` would also undo the edits that the call had nothing to do with.
        planned = restore_point(life.home, number, paths, dry_run=True)
        anyway = partial(_restore, number, paths or [*planned.restored, *planned.removed], force=True)
        words = f"{error.cause} If you restore over them, what is there now is saved first."
        return Answer(words, is_refusal=True, offer=("Restore over later edits", anyway))
    return Answer(
        "\n".join([*failure_lines(done), *restore_lines(done)]),
        is_refusal=bool(done.failed),
        offer=("Take this restore back", partial(_restore, done.undo_id, [])) if done.undo_id else None,
    )
