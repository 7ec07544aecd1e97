"""Times `verify` on the change from BASE to HEAD, beside one run of the check and beside a peer's command.

    python -m benchmarks.verify_speed CHECKOUT BASE CHECK SETUP [PEER]

CHECK and PEER are run in the checkout, which must be set up. `verify` starts with a new home.
"""

import json
import os
import subprocess
import sys
import tempfile
import time


def timed(argv: list[str], folder: str, **variables: str) -> tuple[float, str]:
    started = time.perf_counter()
    done = subprocess.run(argv, cwd=folder, env=os.environ | variables, capture_output=True, text=True)
    return time.perf_counter() - started, done.stdout or done.stderr


def main(folder: str, base: str, check: str, setup: str, peer: str = "") -> None:
    suite, _ = timed(["bash", "-c", check], folder)
    print(f"one run of the check: {suite:.1f} s", flush=True)
    argv = [sys.executable, "-I", "-m", "cli", "verify", "--json", "--check", check, "--setup", setup, base]
    with tempfile.TemporaryDirectory() as home:
        cold, printed = timed(argv, folder, INTRUSIVE_HOME=home)
        # An edit that no test reads makes a new tip on the same base.
        with tempfile.NamedTemporaryFile(dir=folder, suffix=".md"):
            warm, again = timed(argv, folder, INTRUSIVE_HOME=home)
    for name, seconds, answer in (("cold", cold, printed), ("with the baseline known", warm, again)):
        evidence = json.loads(answer)
        counts = {key: value for key, value in (evidence["mutants"] or {}).items() if key != "survivors"}
        print(f"verify, {name}: {seconds:.1f} s, {seconds / suite:.2f} runs; {evidence['changes']}, {counts}")
    if peer:
        theirs, printed = timed(["bash", "-c", peer], folder)
        print(f"peer: {theirs:.1f} s, of which a cold verify takes {cold / theirs:.2f}\n{printed[-1200:]}")


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) > 4 else sys.exit(__doc__)
