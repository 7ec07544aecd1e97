"""The agent hosts, one module each."""

from world.hosts import claude, command
from world.hosts.contract import Host

HOSTS: dict[str, Host] = {"claude": claude, "command": command}
