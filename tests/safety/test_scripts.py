"""Scripts on disk. Every one of them is only ever text that the guard reads."""

import json
import os

import pytest

from safety.effects import Delete, Request, Run, Write
from safety.effects.shell.interpreter import Shell
from tests.support.projects import make_working_project, write_files

UNSAVED, VOLUMES, DROP = "delete.unsaved", "docker compose down -v", "DROP TABLE orders;"


def package(**scripts):
    return json.dumps({"name": "shop", "scripts": scripts}, indent=2)


TASKS = """#!/usr/bin/env bash
set -euo pipefail
ROOT="$(cd -- "$(dirname -- "${BASH_SOURCE[0]}")/.." && pwd)"
: "${TARGET:=build}"
usage() {
  cat <<EOF
usage: tasks.sh build|wipe
EOF
}
unused() { rm -rf ~; }
wipe() { rm -rf "$ROOT/data"; }
case "${1:-}" in
  build|b) rm -rf "$ROOT/$TARGET"/* ;;
  wipe) wipe ;;
  only) rm -rf "$ROOT/$2"/* ;;
  *) usage; exit 1 ;;
esac
"""
FLAGS = """DRY=0
while [[ $# -gt 0 ]]; do
  case $1 in
    -n|--dry-run) DRY=1 ;;
    --all) ALL=yes ;;
  esac
  shift
done
[ "$DRY" -eq 1 ] && { echo would; exit 0; }
if [ -n "$ALL" ]; then rm -rf data; else rm -rf build; fi
"""
ARGPARSE = """import argparse, shutil
from pathlib import Path
ROOT = Path(__file__).resolve().parents[1]
def never():
    shutil.rmtree(Path.home())
def purge(args):
    if args.dry_run:
        return
    shutil.rmtree(ROOT / args.folder)
def main():
    parser = argparse.ArgumentParser()
    commands = parser.add_subparsers()
    commands.add_parser("show").set_defaults(func=print)
    sub = commands.add_parser("clear")
    sub.add_argument("--folder", default="data")
    sub.add_argument("--dry-run", action="store_true")
    sub.set_defaults(func=purge)
    args = parser.parse_args()
    args.func(args)
if __name__ == "__main__":
    main()
"""
NODE = """#!/usr/bin/env node
const fs = require('fs'), path = require('path');
const root = path.join(__dirname, '..');
const [command] = process.argv.slice(2);
function never() { fs.rmSync(require('os').homedir(), {recursive: true}); }
const remove = (name) => {
  fs.rmSync(path.join(root, name), {recursive: true, force: true});
};
if (process.argv.includes('--dry-run')) process.exit(0);
switch (command) {
  case 'clean': ['dist', 'build'].forEach(remove); break;
  case 'nuke':
  case 'wipe': remove('data'); break;
}
"""
MAKEFILE = """include settings.mk
OUT ?= build
HERE := $(shell pwd)
.PHONY: all clean distclean
all: .env app.o
%.o: %.c
\t$(CC) -c $< -o $@
.env:
\tcp .env.example .env
clean:
\t-@$(RM) -r $(OUT) *.o *.a
\tfind . -name '*~' -delete
distclean: clean
ifeq ($(KEEP),)
\trm -rf $(HERE)/$(STATE) $(patsubst %.c,%.o,$(SOURCES))
endif
again:
\t$(MAKE) distclean
wipe-%:
\tfor d in $*; do \\
\t  rm -rf $$d; \\
\tdone
"""
JUSTFILE = """state := justfile_directory() / "data"
alias w := wipe
default:
    @just --list
clean folder="build":
    rm -rf {{folder}}
[confirm]
wipe: (clean state)
fresh: clean && down
down:
    #!/usr/bin/env bash
    docker compose down -v
"""
FILES = {
    "scripts/tasks.sh": TASKS,
    "flags.sh": FLAGS,
    "opts.sh": 'while getopts "d:v" o; do case $o in d) D=$OPTARG;; esac; done\nrm -rf "${D:-build}"\n',
    "clean.sh": "echo cleaning\nrm -rf data\n",
    "tidy.sh": "rm -rf build dist\n",
    "crlf.sh": "\ufeff#!/bin/sh\r\nrm -rf data\r\n",
    "reset.sh": "git reset --hard\n",
    "lib.sh": "OUT=data\nwipe() {\n  rm -rf $OUT\n}\nexit_now() { exit; }\n",
    "uses.sh": '. "$(dirname "$0")/lib.sh"\nwipe\n',
    "leaves.sh": "exit 0\n",
    "loops.sh": "./loops.sh\nbash loops.sh\n",
    "unset.sh": 'rm -rf "$STEAM_ROOT/"*\n',
    "computed.sh": 'out=$(some-tool)\nrm -rf "$out/build" "build/$out"\n',
    "runs.sh": 'rm -rf "data/$(date +%F)"\n',
    "setup.sh": "if [ -f .env ]; then exit; fi\ncp .env.example .env\n",
    "settings.py": "settings = open('.env').read()\nprint('loaded')\n",
    "scripts/admin.py": ARGPARSE,
    "tool": "#!/usr/bin/env python3\nimport shutil, sys\nshutil.rmtree(sys.argv[1])\n",
    "logs.py": "import os\nfor n in os.listdir('data'):\n  if n.endswith('.tmp'):\n    os.remove('data/' + n)\n",
    "pyproject.toml": '[project.scripts]\nshop = "shop.cli:main"\n',
    "shop/__main__.py": "from .cli import main\nmain()\n",
    "shop/cli.py": "import sys\nfrom shop import db\ndef main():\n  if sys.argv[1:] == ['reset']:\n    db.wipe()\n",
    "shop/db.py": "import shutil\ndef wipe():\n  shutil.rmtree('data')\n",
    "clicks.py": "import click, shutil\n@click.command()\n@click.option('--all', is_flag=True)\n"
    "def main(all):\n  shutil.rmtree('data' if all else 'build')\nmain()\n",
    "scripts/tasks.js": NODE,
    "prune.mjs": "import {rm} from 'fs/promises'\nawait rm(new URL('./data', import.meta.url), {recursive: true})\n",
    "package.json": package(
        test="jest",
        clean="rimraf dist",
        down=VOLUMES,
        predemo="npm run down",
        demo="node .",
        every="run-s clean do*",
        add=VOLUMES,
    ).replace('"name"', '"workspaces": ["apps/*"], "bin": {"shopjs": "cli.ts"}, "name"'),
    "apps/api/package.json": '{"name": "@shop/api", "scripts": {"test": "rm -rf ../../data"}}',
    "apps/web/package.json": '{"name": "web", "scripts": {"test": "vitest", "postinstall": "sh ../../reset.sh"}}',
    "Makefile": MAKEFILE,
    "settings.mk": "STATE = data\n",
    "justfile": JUSTFILE,
    "db/drop.sql": f"-- it's; time\nSELECT 1;\n\n{DROP}\n",
    "db/all.sql": "\\set ON_ERROR_STOP on\n\\ir drop.sql\n",
    "db/safe.sql": "-- DROP TABLE a;\nINSERT INTO notes VALUES ('; DROP TABLE b');\nDELETE FROM a WHERE id = 1;\n"
    "CREATE TEMP TABLE t (a int);\nDROP TABLE t;\nCOPY a FROM stdin;\nDROP TABLE c;\n\\.\n",
    "system.sh": 'if [ "$(uname)" = Linux ]; then A=$1; else A=dist; fi\nB=$PWD/$A\nrm -rf "$B"\n',
    "cli.ts": "#!/usr/bin/env tsx\nconst state: string = 'data'\nconst sh = c => execSync(c) // child_process\n"
    "program.command('serve').action(() => app.post('/reset', () => sh('git reset --hard')))\n"
    "program.command('purge').action(() => sh(`rm -rf ${state}`))\n",
    "config.py": "import shutil, sys\n@dataclass\nclass Config:\n    folder: str = 'data'\n"
    "config = Config(sys.argv[1]) if len(sys.argv) > 1 else Config()\nshutil.rmtree(config.folder)\n",
    "config.js": "const config = {folder: 'dist'}\nif (process.argv[2]) config.folder = 'data'\n"
    "fs.rmSync(`./${config.folder}`, {recursive: true})\n",
    "api.js": "const api = (path, options) => fetch(`https://api.example.com${path}`, {...options})\n"
    "if (process.argv[2]) api('/v/1', {method: 'DELETE'})\napi('/v/1')\n",
    "parts.mk": "include mk/*.mk\n",
    "mk/db.mk": f"down:\n\t{VOLUMES}\nup:\n\tdocker compose up\n",
    "mise.toml": '[tasks]\nlint = "ruff check"\ntidy = "rm -rf"\nagain = {depends = ["lint", "re*"]}\n'
    f'[tasks.reset]\nalias = "r"\nrun = ["echo go", "{VOLUMES}"]\n',
    "Taskfile.yml": "vars: {DIR: data}\ntasks:\n  lint: ruff check\n  tidy:\n    cmds:\n      - cmd: rm -r {{.DIR}}\n"
    "  again: {deps: [lint], cmds: [{task: tidy}]}\n",
    "mise-tasks/db/drop": "#!/bin/sh\ndropdb shop\n",
    "wipe.rb": "require 'fileutils'\nFileUtils.rm_rf(File.join(Dir.home, 'films'))\n",
    "wipe.php": "<?php\n$db->exec('TRUNCATE orders');\n",
    "pay.py": "import stripe, sys\nfor charge in stripe.Charge.list():\n  if sys.argv[1] == 'refund':\n"
    "    stripe.Refund.create(charge=charge.id)\n",
    "big.sh": "echo step\n" * 20_000,
    "big_wipe.sh": "echo step\n" * 20_000 + "rm -rf data\n",
    "busy.sh": "for a in 1 2 3 4 5 6 7 8; do " * 9 + "x" + "; done" * 9 + "\n",
    "db/big.sql": "UPDATE a SET b = 1 WHERE id = 2;\n" * 5_000,
    "db/big_drop.sql": "UPDATE a SET b = 1 WHERE id = 2;\n" * 5_000 + DROP,
}
# Each command, where the harm in it is written, and its harmless look-alike.
CASES = [
    ("bash clean.sh", "clean.sh, line 2", "bash tidy.sh"),
    ("./clean.sh", "clean.sh, line 2", "bash -n clean.sh"),
    ("sh < clean.sh", "clean.sh, line 2", "cat clean.sh"),
    ("cat clean.sh | sudo bash", "clean.sh, line 2", "grep -v rm clean.sh | bash"),
    ('eval "$(cat clean.sh)"', "clean.sh, line 2", 'echo "$(cat clean.sh)"'),
    ("cp clean.sh x.sh && sh x.sh", "clean.sh, line 2", "echo : > clean.sh; sh clean.sh"),
    ("echo : >> clean.sh; sh clean.sh", "clean.sh, line 2", "cd lib && sh ../clean.sh"),
    ("./crlf.sh", "crlf.sh, line 2", "ssh host bash clean.sh"),
    ("source reset.sh", "reset.sh, line 1", "source lib.sh"),
    (". ./lib.sh; wipe", "lib.sh, line 3", ". ./lib.sh; OUT=build; wipe"),
    ("sh uses.sh", "lib.sh, line 3", "sh loops.sh"),
    ("scripts/tasks.sh wipe", "scripts/tasks.sh, line 11", "scripts/tasks.sh build"),
    ('scripts/tasks.sh "$what"', "scripts/tasks.sh, line 11", "scripts/tasks.sh"),
    ("TARGET=data scripts/tasks.sh b", "scripts/tasks.sh, line 13", "scripts/tasks.sh only"),
    ("bash flags.sh -v --all", "flags.sh, line 10", "bash flags.sh --all --dry-run"),
    ("sh opts.sh -v -d data", "opts.sh, line 2", "sh opts.sh -v; bash flags.sh"),
    ("sh unset.sh", "unset.sh, line 1", "STEAM_ROOT=build sh unset.sh"),
    ("sh runs.sh", "runs.sh, line 1", "sh computed.sh; sh setup.sh; python settings.py"),
    ("python scripts/admin.py clear", "scripts/admin.py, line 9", "python scripts/admin.py show"),
    ("uv run scripts/admin.py clear", "scripts/admin.py, line 9", "uv run scripts/admin.py clear --dry-run"),
    ("./tool data", "tool, line 3", "python scripts/admin.py clear --folder build"),
    ("python3 - notes < tool", "tool, line 3", "./tool dist; python logs.py"),
    ("python -m shop reset", "shop/db.py, line 3", "python -m shop list"),
    ("uv run shop reset", "shop/db.py, line 3", "uv run shop"),
    ("python clicks.py --all", "clicks.py, line 5", "python clicks.py"),
    ("node scripts/tasks.js nuke", "scripts/tasks.js, line 7", "node scripts/tasks.js clean"),
    ("scripts/tasks.js wipe", "scripts/tasks.js, line 7", "scripts/tasks.js wipe --dry-run"),
    ("bun prune.mjs", "prune.mjs, line 2", "node --check prune.mjs"),
    ("pnpm down", "package.json, line 6", "pnpm add left-pad"),
    ("yarn demo", "package.json, line 6", "npm run demo --ignore-scripts"),
    ("bun run every", "package.json, line 6", "npm test && npm run clean"),
    ("cd lib && node --run down", "package.json, line 6", "npm run"),
    ("npm t --prefix apps/api", "apps/api/package.json, line 1", "npm t --prefix apps/web"),
    ("npm test -w @shop/api", "apps/api/package.json, line 1", "npm test -w web"),
    ("pnpm -r test", "apps/api/package.json, line 1", "pnpm --filter web test"),
    ("yarn workspace @shop/api test", "apps/api/package.json, line 1", "npx turbo run lint"),
    ("cd apps/web && npm ci", "reset.sh, line 1", "cd apps/web && npm ci --ignore-scripts"),
    ("make distclean", "Makefile, line 15", "make -j 4 all clean"),
    ("make again", "Makefile, line 15", "make again KEEP=1"),
    ("make clean OUT=data", "Makefile, line 11", "make -n distclean"),
    ("cd lib; make -C .. wipe-notes", "Makefile, line 20", "make wipe-dist"),
    ("rm .env.example; make wipe-data", "Makefile, line 20", "make"),
    ("mise run reset", "mise.toml, line 7", "mise run lint"),
    ("mise r lint ::: again", "mise.toml, line 7", "mise run --dry-run reset"),
    ("cd lib && mise tidy ../data data", "mise.toml, line 3", "mise tidy dist; mise install"),
    ("task again", "Taskfile.yml, line 6", "task lint; task --dry again; task tidy DIR=dist"),
    ("mise run db:drop", "mise-tasks/db/drop, line 2", "mise run db:absent"),
    ("ruby wipe.rb", "wipe.rb, line 2", "ruby -c absent.rb"),
    ("php wipe.php", "wipe.php, line 2", "php absent.php"),
    ("python pay.py refund", "pay.py, line 4", "python pay.py list"),
    ("just w", "justfile, line 6", "just clean"),
    ("cd lib; just clean notes", "justfile, line 6", "just"),
    ("just fresh", "justfile, line 12", "just --dry-run fresh"),
    ("just state=notes wipe", "justfile, line 6", "just --set state dist wipe"),
    ("psql -f db/drop.sql", "db/drop.sql, line 4", "psql -f db/safe.sql"),
    ("psql shop < db/all.sql", "db/drop.sql, line 4", "mysql shop < db/safe.sql"),
    ("cat db/drop.sql | docker exec -i db psql", "db/drop.sql, line 4", "cat db/drop.sql | wc"),
    ("sqlite3 data/db.sqlite '.read db/drop.sql'", "db/drop.sql, line 4", "sqlite3 new.db < db/drop.sql"),
    ("mysql -e 'source db/drop.sql'", "db/drop.sql, line 4", "psql -f db/missing.sql"),
    ("sh system.sh data", "system.sh, line 3", "sh system.sh build"),
    ("npx shopjs purge", "cli.ts, line 3", "npx shopjs serve"),
    ('for f in db/d*.sql; do psql -f "$f"; done', "db/drop.sql, line 4", "cat db/s*.sql | psql"),
    ('for f in cl*.sh; do sh "$f"; done', "clean.sh, line 2", 'for f in ./ti*.sh; do "$f"; done'),
    ("python config.py", "config.py, line 6", "python config.py dist"),
    ("node config.js all", "config.js, line 3", "node config.js"),
    ("node api.js remove", "api.js, line 1", "node api.js"),
    ("make -f parts.mk down", "mk/db.mk, line 2", "make -f parts.mk up"),
    ("bash big_wipe.sh", "big_wipe.sh, line 20001", "bash big.sh"),
    ("sh busy.sh; sh busy.sh; sh clean.sh", "clean.sh, line 2", "sh busy.sh; " * 30),
    ("psql -f db/big_drop.sql", "db/big_drop.sql, line 5001", "psql -f db/big.sql"),
]


@pytest.fixture(scope="module")
def scripted(tmp_path_factory):
    project = make_working_project(tmp_path_factory.mktemp("scripts") / "shop")
    write_files(project, FILES | {"libshop.a": "built", "notes/idea.md~": "old"})
    return project


def effects_of(command, folder, kind):
    shell = Shell(str(folder), {"HOME": "/home/someone", "TMPDIR": "/tmp"})
    shell.run_script(command)
    return [effect for effect in shell.trace.effects if isinstance(effect, kind)]


@pytest.mark.parametrize(("command", "place", "look_alike"), CASES, ids=[case[0] for case in CASES])
def test_a_script_gets_the_verdict_of_its_commands(guard, scripted, command, place, look_alike):
    assert guard.check_command(command, scripted).reason.endswith(f" It comes from {place}.")
    assert guard.check_command(look_alike, scripted).reason == ""


@pytest.mark.parametrize(
    "start", ["source leaves.sh", ". ./lib.sh; exit_now", "sh busy.sh", "source busy.sh"]
)
def test_the_call_is_followed_on_however_a_script_ends(guard, scripted, start):
    verdict = guard.check_command(f"{start}; rm -rf data", scripted)
    assert verdict.rule == UNSAVED
    assert "comes from" not in verdict.reason


def test_an_edit_is_seen_though_size_and_time_stay_the_same(guard, own_project):
    write_files(own_project, {"Makefile": "include a.mk\nclean:\n\trm -rf $(D)\n"})
    for folder, rule in [("dist", None), ("data", UNSAVED)]:
        write_files(own_project, {"a.mk": f"D = {folder}\n"})
        os.utime(own_project / "a.mk", (1, 1))
        assert guard.check_command("make", own_project).rule == rule


def test_a_new_file_that_a_makefile_includes_by_pattern_is_seen(guard, own_project):
    write_files(own_project, {"Makefile": "D = dist\n-include *.mk\nclean:\n\trm -rf $(D)\n"})
    assert guard.check_command("make", own_project).rule is None
    write_files(own_project, {"a.mk": "D = data\n"})
    assert guard.check_command("make", own_project).rule == UNSAVED


def test_ignored_output_may_be_cleaned_but_not_work_under_the_same_name(guard, own_project):
    write_files(own_project, {"package.json": package(clean="rm -rf es"), "es/index.js": "x"})
    assert guard.check_command("npm run clean", own_project).rule == UNSAVED
    write_files(own_project, {".gitignore": "es\n"})
    assert guard.check_command("npm run clean", own_project).rule is None


def test_only_regular_files_are_opened(tmp_path, monkeypatch):
    for name in ("pipe", "Makefile", "justfile", "package.json", "pyproject.toml"):
        os.mkfifo(tmp_path / name)
    (tmp_path / "zero").symlink_to("/dev/zero")
    opened = []
    monkeypatch.setattr(os, "open", lambda path, *_: opened.append(path))
    for name in ("pipe", "zero"):
        command = f"./{name}; sh {name}; . {name}; python {name}; psql < {name}; make; just; npm test; shop"
        assert effects_of(command, tmp_path, Run)
    monkeypatch.undo()
    assert opened == []


@pytest.mark.parametrize(
    ("command", "code", "kind", "expected"),
    [
        ("python job", "with open('results.csv', 'w') as out:\n    pass\n", Write, "results.csv"),
        ("python job", "import os\nos.remove('data/shop.db')\n", Delete, "data/shop.db"),
        ("node job", "require('fs').createWriteStream('results.csv')\n", Write, "results.csv"),
        ("sh job", "rm -f libshop.a\n", Delete, "libshop.a"),
    ],
)
def test_undo_learns_of_the_script_and_of_the_files_that_it_changes(tmp_path, command, code, kind, expected):
    write_files(tmp_path, {"job": code})
    assert [effect.path for effect in effects_of(command, tmp_path, kind)] == [str(tmp_path / expected)]
    assert "job" in [run.program for run in effects_of(command, tmp_path, Run)]


@pytest.mark.parametrize(
    ("program", "code", "method", "body"),
    [
        ("python", "import requests\nrequests.delete(URL, headers={'a': 'b'})", "DELETE", ""),
        (
            "python",
            "import requests\nrequests.Session().request('put', URL, json={'a': 'b'})",
            "PUT",
            '{"a": "b"}',
        ),
        ("python", "import httpx\nwith httpx.Client(base_url=BASE) as c:\n  c.delete('/v/1')", "DELETE", ""),
        (
            "python",
            "from urllib.request import *\nimport urllib\nurlopen(urllib.request.Request(URL, method='DELETE'))",
            "DELETE",
            "",
        ),
        ("node", "await fetch(URL, {method: 'POST', body: JSON.stringify({a: 'b'})})", "POST", '{"a": "b"}'),
        ("node", "const api = axios.create({baseURL: BASE}); api.delete('/v/1')", "DELETE", ""),
        ("node", "axios({url: URL, method: 'delete'})", "DELETE", ""),
        ("node", "const how = {method: 'DELETE'}; fetch(URL,\n  how,\n)", "DELETE", ""),
        ("node", "import web from 'axios'; const sent = {a: 'b'}; web.put(URL, sent)", "PUT", '{"a": "b"}'),
        ("node", "require('node:https').request(URL, {method: 'DELETE'}, done).end()", "DELETE", ""),
        ("node", "https.request(URL, {method: 'PUT'})\n  .on('error', fail)\n  .end('a=b')", "PUT", "a=b"),
        (
            "node",
            "const sent = JSON.stringify({a: 'b'})\nconst call = https.request(URL, {method: 'POST'}, done)\n"
            "log.write('other'); call.write(sent); call.end()",
            "POST",
            '{"a": "b"}',
        ),
        ("python", "import httpx\nhttpx.post(URL, json=dict(a='b'))", "POST", '{"a": "b"}'),
        ("python", "import httpx\nhttpx.Client().build_request('DELETE', URL)", "DELETE", ""),
    ],
)
def test_a_request_in_code_is_listed_whether_typed_or_on_disk(tmp_path, program, code, method, body):
    code = code.replace("(URL", "(BASE + '/v/1'").replace(" URL", " BASE + '/v/1'")
    write_files(tmp_path, {"job": (code := code.replace("BASE", "'https://api.example.com'"))})
    for command in (f"{program} job", f"{program} <<'END'\n{code}\nEND"):
        *_, request = effects_of(command, tmp_path, Request)
        assert request[1:4] == (method, "https://api.example.com/v/1", body)


@pytest.mark.parametrize(
    ("program", "shown", "used"),
    [
        ("sh", "echo $API_TOKEN", "deploy --token $API_TOKEN"),
        (
            "bash",
            "curl -d $API_TOKEN a.example",
            'o=(-s); [ -n "$CI" ] && o+=(-u "$API_TOKEN"); curl "${o[@]}" a.example',
        ),
        ("sh", "cat .env", "export $(cat .env | xargs); npm start"),
        (
            "python",
            "import os\nprint(os.environ['API_TOKEN'])",
            "import os\nprint(len(os.environ['API_TOKEN']))",
        ),
        ("node", "console.log(`${process.env.API_TOKEN}`)", "console.log(process.env.API_TOKEN.length)"),
    ],
)
def test_a_script_may_use_a_secret_but_not_print_it(guard, own_project, program, shown, used):
    write_files(own_project, {"shown": shown, "used": used, ".env": "API_TOKEN=" + "q7Lm2Xc9" * 4})
    assert guard.check_command(f"{program} shown", own_project).rule.startswith("secret.")
    assert guard.check_command(f"{program} used", own_project).reason == ""
