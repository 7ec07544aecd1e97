"""The product as a user installs it: outside the checkout, in an environment that holds nothing else."""

import json
import os
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from safety.installing.inspection import registered_argv
from safety.installing.install import settings_path
from tests.support.browser import PAGES, Tab, chromium
from tests.support.commands import intrusive, processes_of, wait_until
from tests.support.hooks import decision_in, payload, run_shim
from tests.support.projects import write_files
from world.import_path import harmless_python_path
from world.loopback import claim_port

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
PACKAGES = PROJECT["tool"]["importlinter"]["root_packages"]
# Taken before the tests clear the environment, for pip alone: it needs its settings, cache and certificates.
PIP_ENVIRONMENT = {
    name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "GIT_"))
}
DECOY = "raise SystemExit('the code in the working folder was imported')"


def run(*argv, **options):
    done = subprocess.run(argv, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def repository_of_the_source(folder):
    """A repository of its own, so that changes which are not yet committed are tested too."""
    for package in PACKAGES:
        shutil.copytree(ROOT / package, folder / package, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "prefect.yaml", ".gitignore", "intrusive_thoughts.py"):
        shutil.copy(ROOT / name, folder)
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for arguments in (["init"], ["add", "."], [*identity, "commit", "-m", "Release"]):
        run("git", *arguments, cwd=folder)
    return folder


def test_version_is_that_of_the_package():
    assert intrusive("--version").stdout == f"intrusive {PROJECT['project']['version']}\n"


def test_a_flow_run_keeps_of_pythonpath_only_what_cannot_stand_in_for_our_packages(tmp_path, monkeypatch):
    assert harmless_python_path() == {}
    write_files(tmp_path, {"a/tasks.py": "", "b/storage/__init__.py": "", "c/storage/photo.png": ""})
    monkeypatch.setenv("PYTHONPATH", f"{tmp_path}/a:src:{tmp_path}/b:{tmp_path}/c")
    assert harmless_python_path() == {"PYTHONPATH": f"src:{tmp_path}/c"}


@pytest.mark.release
@pytest.mark.timeout(900)
def test_a_wheel_runs_from_any_folder_and_its_hook_outlasts_an_upgrade_from_git(home, tmp_path):
    source, venv, folder = tmp_path / "source", tmp_path / "my tools" / "env", tmp_path / "my project"

    def pip(*arguments):
        run(sys.executable, "-m", "pip", "--python", venv / "bin/python", *arguments, env=PIP_ENVIRONMENT)

    def installed(*arguments):
        return json.loads(run(venv / "bin/intrusive", *arguments, "--json", cwd=folder, env=env))

    def lights():
        return {check["part"]: check["light"] for check in installed("status")["checks"]}

    def judge(command):
        """With the command that was registered before the upgrade. Also says who judged."""
        argv = [hook[0], "-X", "importtime", *hook[1:]]
        done = run_shim(home, "claude", payload("claude", command, folder), argv=argv)
        return decision_in(json.loads(done.stdout)), "shim" if "tree_sitter" in done.stderr else "resident"

    run(sys.executable, "-m", "venv", "--without-pip", venv)
    pip("wheel", "--no-deps", "--wheel-dir", tmp_path, repository_of_the_source(source))
    [wheel] = tmp_path.glob("*.whl")
    sources = {str(path.relative_to(source)) for name in PACKAGES for path in (source / name).rglob("*.*")}
    with zipfile.ZipFile(wheel) as archive:
        assert sources <= set(archive.namelist())
    pip("install", "--no-compile", wheel)
    assert (venv / "share/intrusive-thoughts/prefect.yaml").read_text() == (ROOT / "prefect.yaml").read_text()

    write_files(folder, dict.fromkeys(["tasks.py", "cli.py", "storage/__init__.py"], DECOY))
    env = os.environ | {"PYTHONPATH": f".:{folder}"}
    installed("config", "set", "guard.observe_only", "false")
    installed("guard", "install", "--host", "claude")
    hook = registered_argv("claude", settings_path("claude"))
    assert "python3" not in " ".join(hook).replace(str(tmp_path), "")

    ports = ["--port", str(claim_port(0)), "--prefect-port", str(claim_port(0))]
    argv = [venv / "bin/intrusive", "up", "--json", *ports]
    with subprocess.Popen(argv, cwd=folder, env=env, stdout=subprocess.PIPE) as up:
        try:
            welcome = json.loads(up.stdout.readline())
            assert welcome["schedule"]["ritual_held"]
            wait_until(lambda: judge("rm -rf ~") == ("deny", "resident"))
            assert lights()["guard"] == "green"
            with sync_playwright() as playwright:
                browser = playwright.chromium.launch(executable_path=chromium())
                Tab(browser.new_page(), welcome["dashboard_url"]).open(PAGES[-1])

            pip("install", "--no-compile", "--no-deps", "--force-reinstall", f"git+{source.as_uri()}")
            assert [judge("rm -rf ~"), judge("ls")] == [("deny", "shim"), ("pass", "shim")]
            assert {"guard": "yellow", "claude hook": "green"}.items() <= lights().items()
            assert installed("down") == {"stopped": True} and up.wait(30) == 0
        finally:
            up.terminate()
    assert processes_of(home) == []
    shutil.rmtree(venv)  # Over a gigabyte, which pytest would keep for three runs.
