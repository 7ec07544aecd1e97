CREATE TABLE leads (
    id INTEGER PRIMARY KEY,
    project TEXT NOT NULL,
    kind TEXT NOT NULL,
    key TEXT NOT NULL,
    source TEXT NOT NULL,
    path TEXT NOT NULL,
    line INTEGER,
    text TEXT NOT NULL,
    evidence TEXT NOT NULL,
    strength DOUBLE NOT NULL,
    found_at TIMESTAMP NOT NULL,
    status TEXT NOT NULL,
    gone_at TIMESTAMP,
    agenda_item INTEGER,
    forgiven_through INTEGER NOT NULL
);

CREATE TABLE surveys (
    project TEXT PRIMARY KEY,
    "at" TIMESTAMP NOT NULL,
    commit TEXT NOT NULL,
    settings TEXT NOT NULL,
    unread JSON NOT NULL,
    targets JSON NOT NULL,
    left_out JSON NOT NULL
);

CREATE TABLE mutes (
    review INTEGER PRIMARY KEY,
    thought TEXT NOT NULL,
    project TEXT,
    "at" TIMESTAMP NOT NULL,
    reason TEXT NOT NULL
);

ALTER TABLE sessions ADD COLUMN lead INTEGER;
ALTER TABLE sessions ADD COLUMN target TEXT;
