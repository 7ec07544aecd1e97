ALTER TABLE work ADD COLUMN started_on TEXT;
ALTER TABLE work ADD COLUMN commits JSON DEFAULT '[]';
ALTER TABLE work ADD COLUMN builds_on JSON DEFAULT '[]';
ALTER TABLE work ADD COLUMN unfinished TEXT;
ALTER TABLE work ADD COLUMN question TEXT;
ALTER TABLE work ADD COLUMN revised_from TEXT;
ALTER TABLE work ADD COLUMN stale TEXT;
ALTER TABLE work ADD COLUMN stale_detail TEXT DEFAULT '';
ALTER TABLE work ADD COLUMN compared_with TEXT;
ALTER TABLE work ADD COLUMN published TEXT;
ALTER TABLE work ADD COLUMN url TEXT;
ALTER TABLE work ADD COLUMN delivery_problem TEXT DEFAULT '';

ALTER TABLE sessions ADD COLUMN purpose TEXT;

ALTER TABLE agenda ADD COLUMN after INTEGER;
ALTER TABLE agenda ADD COLUMN forgiven_through INTEGER DEFAULT 0;

CREATE TABLE remarks (
    id INTEGER PRIMARY KEY,
    work INTEGER NOT NULL,
    "at" TIMESTAMP NOT NULL,
    kind TEXT NOT NULL,
    author TEXT NOT NULL,
    text TEXT NOT NULL,
    source TEXT,
    session INTEGER
);

-- Work that was reverted counts as rejected. A question with no change is no verdict on its session.
CREATE OR REPLACE VIEW judged_sessions AS
SELECT s.*, coalesce(r.status, s.rating) AS verdict, coalesce(r.reason, '') AS verdict_reason,
    CASE WHEN s.status IN ('waiting', 'running', 'skipped') THEN s.status
         WHEN s.status != 'done' THEN 'not done'
         WHEN verdict IN ('accepted', 'rejected') THEN verdict
         WHEN self_reported THEN if(vibe < 0, 'not done', 'self-reported')
         ELSE 'done' END AS result
FROM sessions s LEFT JOIN (
    SELECT session, arg_max(if(status = 'reverted', 'rejected', status), id) AS status, arg_max(reason, id) AS reason
    FROM reviews WHERE kind = 'work' AND status != 'withdrawn' GROUP BY session
) r ON r.session = s.id AND (s.changes != '' OR s.work IS NULL);
