"""No program: a thought waits until an agent claims it with `day` or `night`."""

from world.hosts.contract import Host

HOST = Host("manual", driver=None, is_always_guarded=False)
