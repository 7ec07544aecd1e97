"""Whether schedule.keep_awake has its effect."""

from collections.abc import Iterator

from mind.health.checks import Check
from mind.life import Life
from storage.stack import running_stack
from world import power


def check_keep_awake(life: Life) -> Iterator[Check]:
    if not life.config.schedule.keep_awake:
        return
    if not power.keep_awake_command():
        detail = "it needs caffeinate or systemd-inhibit, and neither is installed"
        yield Check(
            "keep-awake",
            "yellow",
            detail,
            "install one, or run `intrusive config set schedule.keep_awake false`",
        )
    elif running_stack(life.home) and power.battery_in_use() is None and power.is_refused():
        detail = "systemd has not let `up` hold off sleep, so the machine may sleep through the night"
        yield Check("keep-awake", "yellow", detail, power.HOW_TO_ALLOW)
