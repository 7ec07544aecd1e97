"""What the store lets go of, and what it must not."""

import gzip
import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from safety.hook import Hook
from safety.undo.history import list_points, restore_point
from safety.undo.keeper import Keeper
from storage.settings.config_file import inline
from storage.settings.protection import UndoSettings
from storage.undo import pruning
from storage.undo.kept import KeptConnection
from storage.undo.settings import limits_of
from storage.undo.store import open_store
from tests.support.commands import intrusive, intrusive_json
from tests.support.homes import configure
from tests.support.hooks import decision_in
from tests.support.projects import make_repository, write_files
from tests.support.undo import after, before, point_for


@pytest.mark.parametrize("checkpoint_bytes", [30_000, 400_000])
def test_versions_of_a_checkpoint_go_before_the_only_copy_of_a_lost_file(home, own_project, checkpoint_bytes):
    configure(home, undo__max_mb=2)
    (photo := own_project / "photo.raw").write_bytes(content := os.urandom(900_000))
    point = point_for(home, "./tidy", own_project)
    photo.unlink()
    write_files(own_project, {"notes/idea.md": "overwritten"})
    after(home, "./tidy", own_project)
    for _ in range(2 + 1_200_000 // checkpoint_bytes):
        (own_project / "model.ckpt").write_bytes(os.urandom(checkpoint_bytes))
        before(home, "./train", own_project)
    with open_store(home) as store:
        assert store.bytes_used() <= 2_000_000
    assert not restore_point(home, point.id).failed
    assert photo.read_bytes() == content and (own_project / "notes/idea.md").read_text() == "two\n"


def test_the_copy_of_a_file_that_is_still_there_goes_first(home, own_project, monkeypatch):
    configure(home, undo__max_mb=2)
    monkeypatch.setattr(pruning, "_HOUR_SECONDS", 0)
    points = []
    for name in ("deleted", "idle", "new"):
        (project := make_repository(own_project.parent / name, {"a": "1"})).joinpath("data").write_bytes(
            os.urandom(800_000)
        )
        points.append(point_for(home, "./tidy", project))
        (own_project.parent / "deleted/data").unlink(missing_ok=True)
    assert [point.saved for point in list_points(home)] == [1, 0, 1]


@pytest.mark.parametrize(
    "settings",
    [
        "[undo]\nmax_mb = 9000\nkeep_days = 90\n[agent\n",
        "[undo]\nmax_mb = 9000\nkeep_dyas = 90\n",
        "[udno]\nmax_mb = 9000\nkeep_days = 90\n",
        "max_mb = 9000\nkeep_days = 90\n",
        '[undo]\nmax_mb = "9000"\nkeep_days = "90"\n',
    ],
)
def test_a_slip_in_the_settings_prunes_nothing(home, own_project, settings):
    first = point_for(home, "rm run.log", own_project)
    with open_store(home) as store:
        store.db.execute("UPDATE contents SET bytes = 5000000000")
        store.db.execute("UPDATE points SET at = at - 30 * 86400")
    os.unlink(home.path("undo", "pruned"))
    Path(home.config).write_text(settings)
    write_files(own_project, {"run.log": "new"})
    before(home, "rm run.log", own_project)
    assert [point.paths for point in list_points(home)] == [first.paths] * 2


@given(
    key=st.sampled_from(list(UndoSettings.model_fields)),
    value=st.booleans()
    | st.integers(-1, 99)
    | st.sampled_from([0.0, 1.0, 30.0, 2.5, "30", " 30 ", "+30", "030", "30.0", "1_000", "3 0", "", "1e3"])
    | st.sampled_from(["true", "False", "YES", "no", "on", "off", "t", "n", "0", "1", "maybe"]),
)
def test_the_guard_reads_a_value_as_the_settings_do(home, key, value):
    Path(home.folder(), "config.toml").write_text(f"[undo]\n{key} = {inline(value)}\n")
    limits = limits_of(home)
    try:
        expected = getattr(UndoSettings(**{key: value}), key)
    except ValidationError:
        assert limits.problem
    else:
        assert (getattr(limits, key), limits.problem) == (expected, "")


def in_the_store(home, secret):
    files = [path for path in Path(home.path("undo")).rglob("*") if path.is_file()]
    return any(
        secret in (gzip.decompress if path.suffix == ".gz" else bytes)(path.read_bytes()) for path in files
    )


def test_forget_drops_every_copy_of_a_file_under_any_name_and_nothing_else(home, own_project):
    configure(home, undo__max_file_mb=1)
    hook = Hook(home, keeper=Keeper(home, kept=KeptConnection()))
    for text in ("KEY=first-secret", "KEY=second-secret" * 100_000, "", "KEY=third-secret"):
        (own_project / ".env").unlink()
        write_files(own_project, {".env": text, ".env.local": "other", "empty": ""})
        before(home, "./tidy", own_project, hook=hook)
    write_files(own_project, {"backup": "KEY=third-secret"})
    before(home, "rm backup", own_project, hook=hook)
    (own_project / "backup").unlink()
    assert all(in_the_store(home, secret) for secret in (b"first-secret", b"second-secret", b"third-secret"))

    said = intrusive("undo", "forget", ".env", cwd=own_project).stdout
    assert "4 saved versions" in said and f"saved as {own_project}/backup" in said and "Still on disk" in said
    assert not in_the_store(home, b"-secret") and not list_points(home, str(own_project / ".env"))
    assert list_points(home)[-1].not_saved == [{"path": f"{own_project}/backup", "why": pruning.FORGOTTEN}]
    assert "no copy of" in intrusive("undo", "forget", ".env", cwd=own_project, check=False).stderr

    point = point_for(home, "./tidy", own_project, hook=hook)
    for name in (".env", ".env.local", "empty"):
        (own_project / name).unlink()
    assert len(restore_point(home, point.id).restored) == 3, "the resident saves it anew"
    assert intrusive_json("undo", "forget", own_project / "app")["paths"] == [
        f"{own_project}/app/[id]/draft.js"
    ]


def test_only_the_human_can_forget(home, own_project):
    configure(home, guard__observe_only=False)
    before(home, "rm run.log", own_project)
    assert decision_in(before(home, "intrusive undo forget run.log", own_project)) == "deny"
    refused = intrusive("undo", "forget", own_project, check=False, env={"INTRUSIVE_SESSION": "1"})
    assert "for the human" in refused.stderr and list_points(home)[0].saved == 1
