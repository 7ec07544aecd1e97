"""Which files hold credentials."""

import os
import re

from safety.disk.places import LONGEST_PATH
from safety.hosts import guarded_hosts

_STORES = (
    r"\.ssh(?:/(?!known_hosts|config|authorized_keys|rc$|sockets|.*\.pub$).*)?|\.gnupg(?:/.*)?"
    r"|\.aws(?:/(?:credentials|\*|sso/cache.*))?|\.azure(?:/.*(?:oken|rincipal).*)?|\.kube/config"
    r"|\.config/gcloud(?:/.*(?:credentials|tokens).*)?|\.config/gh/hosts\.yml|\.docker/config\.json"
    r"|\.cargo/credentials.*|\.gem/credentials|\.terraform\.d/credentials.*|\.password-store.*"
    r"|Library/Keychains.*|etc/g?shadow|etc/ssh/ssh_host_\w+_key|proc/[^/]+/environ"
)
_NAMES = (
    r"\.env(?:[._-].*|\*)?|.+\.env|id_(?:rsa|dsa|ecdsa|ed25519)(?:[\w*-]*|\.bak|\.old)"
    r"|\.(?:netrc|pgpass|pypirc|git-credentials|vault-token|s3cfg|boto|my\.cnf)|.+\.(?:p12|pfx|jks|keystore|ppk)"
    r"|\.?credentials(?:\.json)?|client_secret.*\.json|.*service[_-]?account.*\.json|secrets?\.(?:json|ya?ml|toml)"
    r"|dashboard-token"
)
_HARMLESS = r"(?:^|[._-])(?:example|sample|template|tmpl|tpl|dist|defaults?|schema)s?(?:[._-]|$)"
_HARMLESS += r"|\.(?:pub|md|ts|js|py|go)$"
# These names are as often public, so the contents decide.
_KEY_OR_CERTIFICATE = (".pem", ".key")
_FIRST_LOOK = (
    "env",
    "/.",
    "id_",
    "cred",
    "secret",
    "account",
    "-token",
    "keychains",
    "/etc/",
    ".p",
    ".k",
    ".jks",
)


def is_secret(path: str) -> bool:
    path = path.rstrip("/")
    lowered = path.lower()
    if len(path) > LONGEST_PATH or not any(hint in lowered for hint in _FIRST_LOOK):
        return False
    name = os.path.basename(lowered)
    if re.search(_HARMLESS, name):
        return False
    stores = "|".join([_STORES, *(host.login_files for host in guarded_hosts())])
    if re.search(rf"(?:^|/)(?:{stores})$", path):
        return True
    if name.endswith(_KEY_OR_CERTIFICATE):
        head = _head(path)
        looks_public = (
            b"CERTIFICATE" in head or b"PUBLIC KEY" in head or re.search(r"cert|chain|pub|^ca\b", name)
        )
        return b"PRIVATE KEY" in head or not looks_public
    if name == ".npmrc":
        return b"_auth" in _head(path) or not os.path.exists(path)
    # A folder named .env is a Python environment.
    return bool(re.fullmatch(_NAMES, name)) and not os.path.isdir(path)


def _head(path: str) -> bytes:
    try:
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return file.read(16_384)
    except OSError:
        pass
    return b""
