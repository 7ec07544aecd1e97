#!/bin/sh
# Runs `intrusive` from this checkout, and sets up its environment on first use.
set -eu
root=$(dirname -- "$(readlink -f -- "$0")")
"$root/scripts/setup"
exec "$root/.venv/bin/python" -I -m cli "$@"
