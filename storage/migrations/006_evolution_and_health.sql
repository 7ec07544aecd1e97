ALTER TABLE sessions ADD COLUMN rating TEXT;

CREATE TABLE adaptations (
    id INTEGER PRIMARY KEY,
    "at" TIMESTAMP NOT NULL,
    status TEXT NOT NULL,
    changes JSON NOT NULL,
    weights JSON NOT NULL,
    review INTEGER,
    undone_at TIMESTAMP
);

CREATE TABLE flow_marks (
    flow TEXT PRIMARY KEY,
    finished_at TIMESTAMP NOT NULL
);

CREATE TABLE heartbeats (
    "at" TIMESTAMP PRIMARY KEY,
    light TEXT NOT NULL,
    load DOUBLE NOT NULL,
    free_gb DOUBLE NOT NULL,
    battery DOUBLE,
    celsius DOUBLE
);

CREATE TABLE awards (
    id TEXT PRIMARY KEY,
    earned_at TIMESTAMP NOT NULL,
    name TEXT NOT NULL,
    description TEXT NOT NULL
);

CREATE TABLE journal_pages (
    day DATE PRIMARY KEY,
    text TEXT NOT NULL
);

-- Each session with the human's verdict on it: the review of its work, or else its rating.
-- `result` is how it counts wherever it is shown. A failure stays one, whatever was made of it later.
CREATE VIEW judged_sessions AS
SELECT s.*, coalesce(r.status, s.rating) AS verdict, coalesce(r.reason, '') AS verdict_reason,
    CASE WHEN s.status IN ('waiting', 'running', 'skipped') THEN s.status
         WHEN s.status != 'done' THEN 'not done'
         WHEN verdict IN ('accepted', 'rejected') THEN verdict
         WHEN self_reported THEN if(vibe < 0, 'not done', 'self-reported')
         ELSE 'done' END AS result
FROM sessions s LEFT JOIN (
    SELECT session, arg_max(status, id) AS status, arg_max(reason, id) AS reason
    FROM reviews WHERE kind = 'work' AND status != 'withdrawn' GROUP BY session
) r ON r.session = s.id;
