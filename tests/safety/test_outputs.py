"""A file that a program would overwrite can be given back, whether or not the analysis names it."""

import shutil

import pytest

from safety.undo.history import list_points, restore_point
from tests.support.homes import configure
from tests.support.hooks import ask_hook, payload
from tests.support.projects import write_files

PATCH = "--- a/docs/a.txt\n+++ b/docs/a.txt\n@@ -1 +1 @@\n-x\n+y\n"
CASES = {
    "sort -n -o a.txt b.txt": "a.txt",
    "uniq b.txt a.txt": "a.txt",
    "gawk -i inplace NF a.txt": "a.txt",
    "gunzip -kf a.txt.gz": "a.txt",
    "unzip -o new.zip": "docs/a.txt",
    "unzip -o new.zip -d ~/site": "../site/a.txt",
    "tar xzf new.tar.gz -C ~/site": "../site/docs/a.txt",
    "ffmpeg -y -i b.txt ~/site/a.txt": "../site/a.txt",
    "cp -r new/. ~/site": "../site/docs/a.txt",
    "rsync -a new/ ~/site/": "../site/a.txt",
    "scp box:a.txt ~/site": "../site/a.txt",
    "aws s3 cp s3://b/a.txt ~/site": "../site/a.txt",
    "curl -O --output-dir ~/site https://a.example/a.txt?v=1": "../site/a.txt",
    "cd ~/site && patch -p1 < ../shop/fix.diff": "../site/docs/a.txt",
    "git apply fix.diff": "docs/a.txt",
    "git mv -f b.txt a.txt": "a.txt",
    "rename b a b*.txt": "a.txt",
    "find . -fprint ~/site/a.txt": "../site/a.txt",
}


@pytest.mark.parametrize(("command", "name"), CASES.items())
def test_an_overwritten_file_can_be_given_back(home, own_project, command, name):
    configure(home)
    names = [
        "a.txt",
        "b.txt",
        "docs/a.txt",
        "new/a.txt",
        "new/docs/a.txt",
        "../site/a.txt",
        "../site/docs/a.txt",
    ]
    write_files(own_project, dict.fromkeys(names, "x\n") | {"fix.diff": PATCH})
    for kind in ("zip", "gztar"):
        shutil.make_archive(str(own_project / "new"), kind, own_project / "new")
    ask_hook(home, payload("claude", command, own_project))
    (own_project / name).write_text("overwritten")
    for point in list_points(home):
        restore_point(home, point.id, force=True)
    assert (own_project / name).read_text() == "x\n"
