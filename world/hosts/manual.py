"""No program: a thought waits until an agent claims it with `day` or `night`."""

from world.hosts.contract import Host

HOST = Host(
    "manual",
    "Manual",
    driver=None,
    blurb="Nothing is started or spent. A thought waits until you claim it.",
    is_always_guarded=False,
)
