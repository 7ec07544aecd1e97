import os
import signal

import psutil
import pytest

from tests.support.commands import wait_until
from world.processes import Tree


@pytest.mark.parametrize("keeper_is_killed", [False, True])
def test_an_orphan_whose_mark_cannot_be_read_is_ended(tmp_path, keeper_is_killed):
    script = "(env -i sleep 300 & echo $! > orphan); echo $PPID > keeper; exec env -i sleep 300"
    with open(tmp_path / "log", "wb") as log:
        tree = Tree(["sh", "-c", script], tag="TEST_TREE", cwd=str(tmp_path), env=os.environ, stdout=log)
    wait_until(lambda: (tmp_path / "keeper").exists() and (tmp_path / "keeper").read_text())
    orphan = psutil.Process(int((tmp_path / "orphan").read_text()))
    if keeper_is_killed:
        os.kill(int((tmp_path / "keeper").read_text()), signal.SIGKILL)
    tree.end()
    assert not orphan.is_running() or orphan.status() == psutil.STATUS_ZOMBIE
