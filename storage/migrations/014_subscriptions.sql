ALTER TABLE sessions ADD COLUMN notional BOOLEAN DEFAULT false;

ALTER TABLE steps ADD COLUMN notional BOOLEAN DEFAULT false;
ALTER TABLE steps ADD COLUMN refusal TEXT;
ALTER TABLE steps ADD COLUMN retry_at TIMESTAMP;
ALTER TABLE steps ADD COLUMN quota JSON DEFAULT '[]';

-- Unchanged, but a view keeps the columns that its tables had when it was made.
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
