#!/bin/sh
# Runs `intrusive wizard` from this checkout, and sets up its environment on first use.
set -eu
exec "$(dirname -- "$(readlink -f -- "$0")")/intrusive.sh" wizard "$@"
