"""The agent hosts, one module each."""

from world.hosts import claude, codex, command, gemini, openclaw
from world.hosts.contract import Host

HOSTS: dict[str, Host] = {
    "claude": claude,
    "codex": codex,
    "command": command,
    "gemini": gemini,
    "openclaw": openclaw,
}
