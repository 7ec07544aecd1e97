-- Ids are never used twice, because the search index and the vectors are keyed by them.
CREATE SEQUENCE memory_ids;

CREATE TABLE memories (
    id INTEGER PRIMARY KEY DEFAULT nextval('memory_ids'),
    store TEXT NOT NULL,
    text TEXT NOT NULL,
    source TEXT NOT NULL,
    "at" TIMESTAMP NOT NULL,
    importance DOUBLE NOT NULL,
    project TEXT NOT NULL,
    thread TEXT NOT NULL,
    author TEXT NOT NULL,
    ref TEXT,
    pinned BOOLEAN NOT NULL DEFAULT false,
    strength DOUBLE NOT NULL DEFAULT 1,
    recalled_at TIMESTAMP,
    archived BOOLEAN NOT NULL DEFAULT false,
    merged_into INTEGER NOT NULL DEFAULT 0,
    replaced_by INTEGER NOT NULL DEFAULT 0,
    cites JSON NOT NULL DEFAULT '[]',
    successes INTEGER NOT NULL DEFAULT 0,
    failures INTEGER NOT NULL DEFAULT 0
);

CREATE TABLE agenda (
    id INTEGER PRIMARY KEY,
    text TEXT NOT NULL,
    author TEXT NOT NULL,
    created_at TIMESTAMP NOT NULL,
    status TEXT NOT NULL,
    priority TEXT NOT NULL,
    project TEXT,
    expires_at TIMESTAMP
);

CREATE TABLE wal (
    id INTEGER PRIMARY KEY,
    "at" TIMESTAMP NOT NULL,
    session INTEGER,
    kind TEXT NOT NULL,
    text TEXT NOT NULL
);

ALTER TABLE sessions ADD COLUMN task TEXT DEFAULT '';
