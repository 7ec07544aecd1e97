ALTER TABLE sessions ADD COLUMN cap_usd DOUBLE;
ALTER TABLE sessions ADD COLUMN project TEXT;
ALTER TABLE sessions ADD COLUMN branch TEXT;
ALTER TABLE sessions ADD COLUMN base TEXT;
ALTER TABLE sessions ADD COLUMN tip TEXT DEFAULT '';
ALTER TABLE sessions ADD COLUMN continues INTEGER;
ALTER TABLE sessions ADD COLUMN request INTEGER;
ALTER TABLE sessions ADD COLUMN changes TEXT DEFAULT '';
ALTER TABLE sessions ADD COLUMN check_result TEXT;
ALTER TABLE sessions ADD COLUMN check_output TEXT DEFAULT '';
ALTER TABLE sessions ADD COLUMN warnings JSON DEFAULT '[]';
ALTER TABLE sessions ADD COLUMN guarded BOOLEAN;

CREATE TABLE reviews (
    id INTEGER PRIMARY KEY,
    kind TEXT NOT NULL,
    created_at TIMESTAMP NOT NULL,
    title TEXT NOT NULL,
    session INTEGER,
    thought TEXT,
    folder TEXT,
    detail TEXT NOT NULL,
    permissions JSON NOT NULL,
    fingerprint TEXT NOT NULL,
    status TEXT NOT NULL,
    decided_at TIMESTAMP,
    reason TEXT NOT NULL,
    settled BOOLEAN NOT NULL
);

CREATE TABLE trust_events (
    id INTEGER PRIMARY KEY,
    "at" TIMESTAMP NOT NULL,
    category TEXT NOT NULL,
    before DOUBLE NOT NULL,
    after DOUBLE NOT NULL,
    cause TEXT NOT NULL
);

CREATE TABLE incidents (
    id INTEGER PRIMARY KEY,
    part TEXT NOT NULL,
    opened_at TIMESTAMP NOT NULL,
    detail TEXT NOT NULL,
    closed_at TIMESTAMP
);

CREATE TABLE outbox (
    id INTEGER PRIMARY KEY,
    topic TEXT NOT NULL,
    channel TEXT NOT NULL,
    text TEXT NOT NULL,
    created_at TIMESTAMP NOT NULL,
    not_before TIMESTAMP NOT NULL,
    attempts INTEGER NOT NULL,
    error TEXT NOT NULL,
    sent_at TIMESTAMP
);
