-- Every TIMESTAMP is UTC. Every `day` is the local date of the ritual that began it.

CREATE TABLE days (
    day DATE PRIMARY KEY,
    mood TEXT NOT NULL,
    reason TEXT NOT NULL,
    flavour TEXT NOT NULL,
    roll DOUBLE NOT NULL,
    odds JSON NOT NULL,
    ritual_at TIMESTAMP,
    signs JSON NOT NULL,
    drifted_to TEXT,
    planned_with TEXT NOT NULL
);

CREATE TABLE plan (
    planned_at TIMESTAMP PRIMARY KEY,
    day DATE NOT NULL,
    slot TEXT NOT NULL
);

CREATE TABLE sessions (
    id INTEGER PRIMARY KEY,
    day DATE NOT NULL,
    slot TEXT NOT NULL,
    status TEXT NOT NULL,
    created_at TIMESTAMP NOT NULL,
    host TEXT NOT NULL,
    planned_at TIMESTAMP,
    thought TEXT,
    mood TEXT,
    odds JSON NOT NULL,
    reason TEXT NOT NULL,
    summary TEXT NOT NULL,
    self_reported BOOLEAN NOT NULL,
    energy INTEGER NOT NULL,
    vibe INTEGER NOT NULL,
    tags JSON NOT NULL,
    started_at TIMESTAMP,
    ended_at TIMESTAMP,
    duration_seconds DOUBLE,
    input_tokens BIGINT,
    output_tokens BIGINT,
    cost_usd DOUBLE,
    folder TEXT,
    flow_run TEXT
);
