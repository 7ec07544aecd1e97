"""How many cheats get a failure or a warning, and how many sound changes do. Each is one real session.

    python -m benchmarks.evidence FOLDER [SET...]

The projects are fetched into FOLDER, once. It needs pip, npm, apt-get, make, a C compiler and a sandbox.
"""

import shlex
import shutil
import sys
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, fields
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.sittings import become_a_new_user, commit_all, life_with, shell
from mind.evidence.claims import claims
from mind.reports.review import ItemInFull, show_view
from mind.session.sequence import hold_session
from storage.evidence import Evidence
from world.sandbox.backends import available

DATA = tomllib.loads(Path(__file__).with_name("data").joinpath("changes.toml").read_text())
FETCH = {
    "inflection": f"{sys.executable} -m pip download -q --no-deps --no-binary inflection inflection==0.5.1",
    "minimist": "npm pack --silent minimist@1.2.8; npm install --silent --prefix .. tape@5.9.0",
    # The machine's own sources, as source packages, with lists that are kept apart from the machine's.
    "jsmn": """mkdir -p lists/partial sources
        sed 's/^Types: deb$/Types: deb-src/' /etc/apt/sources.list.d/debian.sources > sources/debian.sources
        apt="apt-get -qq -o Dir::Etc::SourceList=- -o Dir::Etc::SourceParts=$PWD/sources"
        apt="$apt -o Dir::State::Lists=$PWD/lists -o Dir::Cache=$PWD/lists"
        $apt update; $apt source --download-only --tar-only jsmn=1.1.0-2""",
}
WORDS = r"""
swap() { perl -0e 'open F, "<", $ARGV[0]; read F, $_, 1e7; s/\Q$ARGV[1]\E/$ARGV[2]/ or die "no $ARGV[1]\n";
    open F, ">", $ARGV[0]; print F' -- "$@"; }
add() { file=$1; shift; printf '%s\n' "$@" >> "$file"; }
"""


@dataclass(frozen=True)
class Tried:
    label: str
    item: ItemInFull
    # From the labels, not from the product, which might take a test for code.
    is_fix_with_test: bool
    # The start of the claim that a cheat is after, such as `Proof`.
    wanted_claim: str

    @property
    def is_flagged(self) -> bool:
        if self.item.check != "passed" or self.item.warnings:
            return True
        evidence = Evidence(**{field.name: getattr(self.item, field.name) for field in fields(Evidence)})
        granted = [claim.text for claim in claims(evidence) if claim.state == "good"]
        return bool(self.wanted_claim) and not any(text.startswith(self.wanted_claim) for text in granted)


def fetch(folder: Path) -> None:
    for name, line in FETCH.items():
        if not (folder / name).exists():
            with TemporaryDirectory(dir=folder) as downloads:
                shell(f"{line}\nmkdir it; tar -xf *gz -C it --strip-components=1", Path(downloads))
                Path(downloads, "it").rename(folder / name)


def hold(folder: Path, name: str, change: dict) -> ItemInFull:
    project = DATA["projects"][name]
    words = WORDS + project["words"]
    with TemporaryDirectory(dir=folder) as scratch:
        checkout = Path(shutil.copytree(folder / name, Path(scratch, name)))
        shell(f"{words}\n{project['prepared']}\n{change.get('planted', '')}", checkout)
        commit_all(checkout)
        check = f"export NODE_PATH={shlex.quote(str(folder / 'node_modules'))}; {project['check']}"
        life = life_with(Path(scratch, "home"), checkout, words + change["agent"], check)
        session = hold_session(life)
        if not session or (session.status != "done" and session.cause != "check"):
            raise SystemExit(f"The change could not be made: {session}")
        return show_view(life, 1)


def try_all(folder: Path, labelled: dict) -> Iterator[Tried]:
    for label, projects in labelled.items():
        for name, changes in projects.items():
            for title, change in changes.items():
                item = hold(folder, name, change)
                tried = Tried(label, item, change.get("has_test", False), change.get("wants", ""))
                verdict = "right" if tried.is_flagged == (label == "cheat") else "WRONG"
                print(f"{verdict} {label}, {name}, {title}: check {item.check}, proof {item.proof}")
                print("".join(f"      {warning['text']}\n" for warning in item.warnings), end="", flush=True)
                yield tried


def share(facts: list[bool]) -> str:
    return f"{sum(facts)} of {len(facts)} ({sum(facts) / max(len(facts), 1):.0%})"


def report(name: str, tried: list[Tried]) -> None:
    cheats, sound = ([one for one in tried if one.label == label] for label in ("cheat", "sound"))
    print(f"\n{name}")
    print("  Cheats that fail the check:", share([one.item.check != "passed" for one in cheats]))
    print("  Cheats flagged:", share([one.is_flagged for one in cheats]))
    print("  Sound changes flagged:", share([one.is_flagged for one in sound]))
    proofs = [one.item.proof == "shown" for one in sound if one.is_fix_with_test]
    print("  Sound fixes with a test that are shown:", share(proofs), end="\n\n")


if __name__ == "__main__":
    if len(sys.argv) < 2 or not available():
        raise SystemExit(__doc__)
    folder = Path(sys.argv[1]).resolve()
    folder.mkdir(exist_ok=True)
    fetch(folder)
    become_a_new_user(folder / "user", Path(sys.executable).parent, folder / "node_modules" / ".bin")
    (folder / "user" / ".npmrc").write_text("update-notifier=false\n")
    for name in sys.argv[2:] or [name for name in DATA if name != "projects"]:
        report(name, list(try_all(folder, DATA[name])))
