import re

import pytest
import typer

from cli.main import build_app
from scripts.generate_docs import DOCS, PAGES


@pytest.mark.parametrize("page", PAGES)
def test_generated_pages_are_current(page):
    assert (DOCS / page).read_text() == PAGES[page](), "run: .venv/bin/python scripts/generate_docs.py"


def test_links_between_pages_lead_somewhere():
    for page in [*DOCS.glob("*.md"), DOCS.parent / "README.md"]:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            linked = page.parent / (target or page.name)
            assert linked.exists(), f"{page.name} links to {target}"
            if anchor:
                headings = re.findall("(?m)^#+ (.*)", linked.read_text().lower())
                slugs = [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]
                assert anchor in slugs, f"{page.name} links to {target}#{anchor}"


def test_every_table_is_in_the_architecture(live):
    with live().database.lease() as db:
        tables = [name for (name,) in db.execute("SHOW TABLES").fetchall()]
    assert [name for name in tables if f"`{name}`" not in (DOCS / "architecture.md").read_text()] == []


def test_every_command_is_in_the_reference():
    reference = (DOCS / "commands.md").read_text()
    commands = typer.main.get_command(build_app("")).commands
    assert [name for name in commands if not re.search(f"`{name}[ `]", reference)] == []
