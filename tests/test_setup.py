"""`scripts/install.py`, with stand-ins for uv that only note how they were called."""

import json
import runpy
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.support.projects import write_files

SCRIPT = Path(__file__).parents[1] / "scripts/install.py"
INSTALL = runpy.run_path(str(SCRIPT))
# A build backend that needs nothing fetched: it hands over a wheel that lies beside it.
PROJECT = {
    "pyproject.toml": '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n',
    "backend.py": "import shutil\ndef build_editable(folder, *_, **__):\n"
    "    shutil.copy(name := 'tiny-1-py3-none-any.whl', folder)\n    return name\n",
}


def write_wheel(folder, name):
    with zipfile.ZipFile(folder / f"{name}-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{name}.py", "")
        wheel.writestr(f"{name}-1.dist-info/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
        wheel.writestr(f"{name}-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(f"{name}-1.dist-info/RECORD", "")


def test_uv_gets_the_users_pip_settings_and_pip_takes_over_when_it_fails(tmp_path):
    project, venv, seen = tmp_path / "my project", tmp_path / "my env", tmp_path / "seen"
    (index := tmp_path / "index" / "pip").mkdir(parents=True)
    write_files(project, PROJECT)
    write_wheel(project, "tiny")
    write_wheel(index, "pip")
    note = f"json.dump([sys.argv, dict(os.environ)], open({str(seen)!r}, 'w'))"
    write_files(
        tmp_path,
        {
            "bin/uv": f"#!{sys.executable}\nimport json, os, sys\n{note}\nsys.exit(1)\n",
            "index/pip/index.html": '<a href="pip-1-py3-none-any.whl">pip</a>',
            "pip.conf": f"[global]\nindex-url = {index.parent.as_uri()}\n",
        },
    )
    (tmp_path / "bin/uv").chmod(0o755)
    env = {"PATH": f"{tmp_path}/bin", "PIP_CONFIG_FILE": f"{tmp_path}/pip.conf", "HOME": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, "-I", SCRIPT, venv, project], env=env, capture_output=True, text=True
    )
    assert done.returncode == 0 and "pip installs it" in done.stdout, done.stderr
    argv, uv_env = json.loads(seen.read_text())
    assert argv[-1] == str(project) and uv_env["UV_INDEX_URL"] == index.parent.as_uri()
    assert list(venv.glob("lib/*/site-packages/tiny.py"))


@pytest.mark.parametrize(
    ("listing", "own", "expected"),
    [
        (":env:.index-url='c'\nglobal.index-url='a'\ninstall.index-url='b'", {}, {"UV_INDEX_URL": "c"}),
        ("download.index-url='a'\nglobal.index-url='https://h/?k=v'", {}, {"UV_INDEX_URL": "https://h/?k=v"}),
        ("global.index-url='a'", {"UV_INDEX_URL": "mine"}, {"UV_INDEX_URL": "mine"}),
        (r"global.find-links='\n/a\n/b'", {}, {"UV_FIND_LINKS": "/a,/b"}),
        (
            "global.extra-index-url='a b'",
            {},
            {"UV_EXTRA_INDEX_URL": "a b", "UV_INDEX_STRATEGY": "unsafe-best-match"},
        ),
    ],
)
def test_pips_settings_reach_uv_in_pips_order_and_after_uvs_own(monkeypatch, listing, own, expected):
    monkeypatch.setattr("os.environ", own)
    assert INSTALL["uv_environment"](INSTALL["settings_in"](listing)) == expected
