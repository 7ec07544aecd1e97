CREATE TABLE decisions (
    id TEXT PRIMARY KEY,
    "at" TIMESTAMP NOT NULL,
    host TEXT NOT NULL,
    host_session TEXT NOT NULL,
    session INTEGER,
    tool TEXT NOT NULL,
    subject TEXT NOT NULL,
    cwd TEXT NOT NULL,
    verdict TEXT NOT NULL,
    enforced BOOLEAN NOT NULL,
    signal TEXT,
    rule TEXT,
    reason TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    permission TEXT NOT NULL,
    warning TEXT NOT NULL
);
