"""Writes the pages that are made from the code. A test fails when they are out of date."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from storage.settings.config import Config
from storage.settings.config_file import describe, inline, sections
from world.hosts import all_hosts
from world.hosts.contract import Host

DOCS = Path(__file__).parents[1] / "docs"
NOTICE = "<!-- Written by scripts/generate_docs.py. Change the code, then run it. -->"


def configuration() -> str:
    lines = [
        NOTICE,
        "# Configuration",
        "",
        "Edit `config.toml` in the home, or run `intrusive config set KEY VALUE`, where VALUE is TOML or plain text.",
        "Keys and choices may be in any letter case, and an unknown key is an error. The file is UTF-8, up to 1 MB.",
        "A running `up` follows a change within half a minute, but `dashboard.*` and `prefect.*` need a restart.",
    ]
    for name, section in sections(Config()):
        lines += [
            "",
            f"## {name}",
            "",
            str(section.__doc__),
            "",
            "| Key | Default | Meaning |",
            "|---|---|---|",
        ]
        for key, value in section.model_dump(mode="json").items():
            lines.append(
                f"| `{name}.{key}` | `{inline(value)}` | {describe(type(section).model_fields[key])} |"
            )
    return "\n".join(lines) + "\n"


def hosts() -> str:
    """The page is prose, but for the table that follows each marker."""
    started = [host for host in all_hosts() if host.starts_agent]
    tables = {
        "tools": _table(
            ["Tools", "Sandbox", "Closes the network"],
            [(h, h.facts.tools, h.facts.sandbox, _yes_or_no(h.closes_network)) for h in started],
        ),
        "logins": _table(
            ["Logins that work headless", "Reports"],
            [(h, h.facts.logins, _reports_of(h)) for h in started if h.facts.logins],
        ),
    }
    marked = r"(<!-- scripts/generate_docs.py writes the table of (\w+)\. -->\n)(?:\|.*\n)*"
    page = (DOCS / "hosts.md").read_text(encoding="utf-8")
    return re.sub(marked, lambda found: found[1] + tables[found[2]], page)


def _table(headings: list[str], rows: Iterable[tuple[Host, *tuple[str, ...]]]) -> str:
    def line(cells: Sequence[str]) -> str:
        return f"| {' | '.join(cells)} |\n"

    body = "".join(line([f"`{host.name}`", *cells]) for host, *cells in rows)
    return line(["Host", *headings]) + "|---" * (len(headings) + 1) + "|\n" + body


def _yes_or_no(is_so: bool) -> str:
    return "Yes" if is_so else "No"


def _reports_of(host: Host) -> str:
    return f"{host.facts.reports}, quota" if host.reports_quota else host.facts.reports


PAGES = {"configuration.md": configuration, "hosts.md": hosts}

if __name__ == "__main__":
    for page, write in PAGES.items():
        (DOCS / page).write_text(write(), encoding="utf-8")
