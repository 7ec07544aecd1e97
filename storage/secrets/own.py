"""Secrets that the product makes for itself, once for each home."""

import os
import secrets

from storage.files import read_text, write_atomically
from storage.home import Home
from storage.locks import lock


def own_secret(home: Home, name: str, prefix: str = "") -> str:
    """Deleting or emptying its file gets a new one."""
    path = os.path.join(home.folder("secrets"), name)
    with lock(home, "secrets"):
        if not (os.path.exists(path) and read_text(path).strip()):
            write_atomically(path, f"{prefix}{secrets.token_urlsafe(24)}\n")
        return read_text(path).strip()
