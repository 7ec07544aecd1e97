"""Writes the pages that are made from the code. A test fails when they are out of date."""

from pathlib import Path

from safety.guard import UNREADABLE
from safety.rules import FAMILIES
from safety.verdict import Rule
from storage.settings.config import Config
from storage.settings.config_file import describe, inline, sections

DOCS = Path(__file__).parents[1] / "docs"
NOTICE = "<!-- Written by scripts/generate_docs.py. Change the code, then run it. -->"


def configuration() -> str:
    lines = [
        NOTICE,
        "# Configuration",
        "",
        "Settings live in `config.toml` in the home. Edit it, or use `intrusive config set KEY VALUE`, where VALUE is",
        "TOML or else a plain string. Keys and choices may be in any letter case. An unknown key is an error.",
        "The file is UTF-8, up to 1 MB. A running `up` follows a change within half a minute, and replans the rest",
        "of the day if it must; `dashboard.*` and `prefect.*` apply from the next `up`.",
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


def rules() -> str:
    lines = [
        NOTICE,
        "# Guard rules",
        "",
        "[The amygdala](amygdala.md) explains how they are applied and changed.",
    ]
    families = [(str(family.__doc__).splitlines()[0], vars(family).values()) for family in FAMILIES]
    for summary, members in [*families, ("Input past a limit, or a fault in the guard.", [UNREADABLE])]:
        lines += ["", f"**{summary}**", "", "| Rule | Verdict | Reason | Safer |", "|---|---|---|---|"]
        lines += [
            f"| `{r.id}` | {r.level} | {r.reason} | {r.safer} |" for r in members if isinstance(r, Rule)
        ]
    return "\n".join(lines) + "\n"


PAGES = {"configuration.md": configuration, "guard-rules.md": rules}

if __name__ == "__main__":
    for page, write in PAGES.items():
        (DOCS / page).write_text(write(), encoding="utf-8")
