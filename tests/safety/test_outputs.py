"""Undo saves what a call names, so the analysis has to name each file that a program would overwrite."""

import shutil

import pytest

from safety.effects import Write, slips
from safety.effects.programs import outputs
from tests.support.projects import write_files

PATCH = "--- a/docs/a.txt\n+++ b/docs/a.txt\n@@ -1 +1 @@\n-x\n+y\n"
CASES = {
    "sort -n -o a.txt b.txt": "a.txt",
    "uniq b.txt a.txt": "a.txt",
    "iconv -f latin1 b.txt -o a.txt": "a.txt",
    "gcc -o a.txt b.txt": "a.txt",
    "gawk -i inplace NF a.txt b.txt": "a.txt b.txt",
    "ffmpeg -y -i b.txt a.txt": "a.txt",
    "gzip a.txt": "a.txt",
    "gzip -c a.txt": "",
    "gunzip -kf a.txt.gz": "a.txt",
    "unzip -o new.zip": "a.txt docs/a.txt",
    "unzip -o new.zip -d docs": "docs/a.txt",
    "unzip -n new.zip": "",
    "unzip -l new.zip": "",
    "7z x -y new.zip": "a.txt docs/a.txt",
    "tar xzf new.tar.gz": "a.txt docs/a.txt",
    "tar xz < new.tar.gz": "a.txt docs/a.txt",
    "tar xf new.tar.gz --strip-components 2": "a.txt",
    "tar xkf new.tar.gz": "",
    "tar xf b.txt": "",
    "tar czf a.txt b.txt": "a.txt",
    "cp -r new/. .": "a.txt docs/a.txt",
    "cp -r new/docs .": "docs/a.txt",
    "cp -r new/* .": "a.txt docs/a.txt",
    "mv new/*.txt .": "a.txt",
    "cp -rn new/docs .": "",
    "rsync -a new/ ./": "a.txt docs/a.txt",
    "scp box:a.txt docs": "docs/a.txt",
    "aws s3 cp s3://b/a.txt .": "a.txt",
    "curl -o a.txt https://a.example -o b.txt https://b.example": "a.txt b.txt",
    "curl -O --output-dir docs https://a.example/a.txt?v=1": "docs/a.txt",
    "http -o a.txt a.example": "a.txt",
    "patch -p1 < fix.diff": "docs/a.txt",
    "patch b.txt fix.diff": "b.txt",
    "patch --dry-run -p1 -i fix.diff": "",
    "git apply fix.diff": "docs/a.txt",
    "git archive -o a.txt HEAD": "a.txt",
    "git mv -f b.txt a.txt": "a.txt",
    "rename b a b*.txt": "a.txt",
    "rename -n b a b.txt": "",
    "find . -fprint a.txt": "a.txt",
}


def test_the_files_that_a_program_overwrites_are_named(tmp_path):
    names = ["a.txt", "b.txt", "docs/a.txt", "new/a.txt", "new/c.txt", "new/docs/a.txt"]
    write_files(tmp_path, dict.fromkeys(names, "x\n") | {"fix.diff": PATCH})
    for kind in ("zip", "gztar"):
        shutil.make_archive(str(tmp_path / "new"), kind, tmp_path / "new")

    def overwritten(command):
        shell = slips.WatchfulShell(str(tmp_path), {"HOME": "/home/x"})
        shell.run_script(command)
        paths = {e.path for e in shell.trace.effects if isinstance(e, Write) and e.how in ("replace", "edit")}
        return " ".join(sorted(path.removeprefix(f"{tmp_path}/") for path in paths))

    assert {command: overwritten(command) for command in CASES} == CASES


@pytest.mark.parametrize("rest", ["", "-o", "-i -", "s", "'' -p x src/*", "-- -"])
def test_every_writer_is_reached_and_takes_odd_arguments(guard, project, rest):
    assert outputs.WRITERS.keys() == slips.WRITERS
    assert [name for name in slips.WRITERS if guard.check_command(f"{name} {rest}", project).rule] == []
