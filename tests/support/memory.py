"""Filling memory, and reading what it would put in a prompt."""

import json

from mind.memory import consolidation, context, importing, remembering
from mind.memory.recall import Filters, Recall
from mind.session.records import new_session
from storage.tables.memories import MEMORIES


def add(life, text, **options):
    return remembering.add(life, text, **{"source": "human", **options})


def texts(life, query, **filters):
    return [found.text for found in Recall(life).search(query, 10, Filters(**filters))]


def stored(life, condition="true"):
    with life.database.lease() as db:
        return MEMORIES.select(db, f"WHERE {condition} ORDER BY id")


def only(life, condition):
    [memory] = stored(life, condition)
    return memory


def consolidate(life):
    return {name: count for step in consolidation.STEPS.values() for name, count in step(life).items()}


def import_rows(life, tmp_path, rows):
    (tmp_path / "rows.jsonl").write_text("\ufeff" + "\r\n\r\n".join(map(json.dumps, rows)))
    return importing.import_file(life, tmp_path / "rows.jsonl")


def prompt_for(life, project, task="Do the chore.", thought="chore", continues=None):
    """Memory's part of the prompt of a session that would start now."""
    with life.database.lease() as db:
        session = new_session(life, db, "night")
    session.thought, session.project, session.continues = thought, project and str(project), continues
    related = context.related_memories(life, session, task)
    with life.database.lease() as db:
        return "\n\n".join(filter(None, context.for_session(life, db, session, related)))
