"""Follows a host's output while it runs, and adds what was seen there to its last report."""

from collections.abc import Callable
from dataclasses import replace

from mind.session.caps import tokens_of
from world.hosts.contract import Figure, Meter, Report
from world.processes import Finished


class Metering:
    def __init__(self, meter: Meter, should_end: Callable[[Report], bool]) -> None:
        self._meter, self._should_end = meter, should_end
        self._so_far = Report()

    def follow(self, lines: str, is_running: bool) -> bool:
        self._so_far = self._meter(lines)
        return is_running and self._should_end(self._so_far)

    def completed(self, report: Report, finished: Finished) -> Report:
        """Fills gaps in the report from the meter: a run that was ended prints no totals, and long output is cut."""
        seen, was_ended = self._so_far, finished.ending != "exited"
        if (
            report.refusal
            and not (report.cost_usd or tokens_of(report))
            and (seen.cost_usd or tokens_of(seen))
        ):
            # Its zeros are those of the refused request, and say nothing of the ones before.
            report = replace(report, input_tokens=None, output_tokens=None, cost_usd=None)

        def figure(last: Figure | None, metered: Figure | None) -> Figure | None:
            if last is None or metered is None:
                return metered if last is None else last
            return max(last, metered) if was_ended or finished.is_cut else last

        return replace(
            report,
            input_tokens=figure(report.input_tokens, seen.input_tokens),
            output_tokens=figure(report.output_tokens, seen.output_tokens),
            cost_usd=figure(report.cost_usd, seen.cost_usd),
            used_tools=report.used_tools or (seen.used_tools and finished.is_cut),
            conversation=report.conversation or seen.conversation,
            refusal=report.refusal or (seen.refusal if was_ended else None),
            is_billed=report.is_billed or seen.is_billed,
            quota=(*seen.quota, *report.quota),
            warnings=tuple(dict.fromkeys((*seen.warnings, *report.warnings))),
        )
