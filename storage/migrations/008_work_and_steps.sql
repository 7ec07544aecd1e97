-- Facts that were read out of other columns get columns of their own.
ALTER TABLE sessions ADD COLUMN dispatched BOOLEAN DEFAULT false;
ALTER TABLE sessions ADD COLUMN cause TEXT;
ALTER TABLE sessions ADD COLUMN agenda_item INTEGER;
ALTER TABLE sessions ADD COLUMN resumes INTEGER;
ALTER TABLE sessions ADD COLUMN work INTEGER;
ALTER TABLE reviews ADD COLUMN agenda_item INTEGER;
ALTER TABLE reviews ADD COLUMN rejected_with INTEGER;

-- The id is that of its row in `reviews`, which holds the human's decision.
CREATE TABLE work (
    id INTEGER PRIMARY KEY,
    title TEXT NOT NULL,
    folder TEXT NOT NULL,
    project TEXT,
    branch TEXT,
    base TEXT,
    tip TEXT NOT NULL,
    changes TEXT NOT NULL,
    "check" TEXT NOT NULL,
    proof TEXT,
    warnings JSON NOT NULL,
    findings JSON NOT NULL
);

CREATE TABLE steps (
    id INTEGER PRIMARY KEY,
    session INTEGER NOT NULL,
    name TEXT NOT NULL,
    started_at TIMESTAMP NOT NULL,
    ended_at TIMESTAMP,
    result TEXT NOT NULL,
    output TEXT NOT NULL,
    role TEXT,
    host TEXT,
    prompt TEXT NOT NULL,
    cost_usd DOUBLE,
    input_tokens BIGINT,
    output_tokens BIGINT
);

UPDATE sessions s SET
    dispatched = cap_usd IS NOT NULL,
    cause = CASE
        WHEN contains(tags::TEXT, '"rate-limited"') AND cap_usd IS NOT NULL THEN 'rate-limited'
        WHEN reason LIKE 'the host is rate-limited%' THEN 'rate-limited'
        WHEN reason LIKE 'overdue by %' THEN 'overdue'
        WHEN reason LIKE 'paused: %' OR reason LIKE '% was ended by `pause`' THEN 'paused'
        WHEN reason LIKE 'another session was %' THEN 'busy'
        WHEN reason LIKE 'quiet hours %' THEN 'quiet-hours'
        WHEN reason LIKE 'the machine is strained%' THEN 'strained'
        WHEN reason LIKE 'no room in the budget%' OR reason LIKE 'the rest of today''s budget%' THEN 'budget'
        WHEN reason LIKE 'no % thought can be drawn%' THEN 'no-thought'
        WHEN reason LIKE 'expired: %' THEN 'expired'
        WHEN reason LIKE 'the process that ran it was killed%' THEN 'killed'
        WHEN reason LIKE 'work.setup did not succeed%' THEN 'project'
        WHEN status = 'failed' AND reason LIKE 'the check %' THEN 'check'
        WHEN status IN ('failed', 'timed-out') THEN 'agent'
    END,
    agenda_item = if(task != '', try_cast(regexp_extract(thought, '^agenda-([0-9]+)$', 1) AS INTEGER), NULL),
    resumes = if(contains(tags::TEXT, '"resumed"') AND cap_usd IS NOT NULL,
                 (SELECT max(id) FROM sessions e WHERE e.id < s.id AND e.cap_usd IS NOT NULL), NULL),
    work = (SELECT min(r.id) FROM reviews r
            WHERE r.kind = 'work' AND r.folder = s.folder AND (r.session >= s.id OR r.status = 'pending'));

UPDATE reviews r SET
    agenda_item = try_cast(regexp_extract(thought, '^agenda-([0-9]+)$', 1) AS INTEGER),
    rejected_with = if(kind = 'request' AND status = 'rejected' AND reason = 'its work was rejected',
                       (SELECT max(w.id) FROM reviews w
                        WHERE w.kind = 'work' AND w.status = 'rejected' AND w.folder = r.folder), NULL);

INSERT INTO work
SELECT r.id, regexp_replace(r.title, ': [0-9]+ files?, \+[0-9]+ -[0-9]+$', ''), coalesce(r.folder, s.folder, ''),
    s.project, s.branch, s.base, coalesce(s.tip, ''), coalesce(s.changes, ''),
    CASE s.check_result WHEN 'passed' THEN 'passed' WHEN 'failed' THEN 'failed' WHEN 'timed-out' THEN 'failed' ELSE 'none' END,
    NULL,
    coalesce((SELECT json_group_array(json_object(
                  'kind', if(regexp_matches(text, '^(removes|skips|changes) '), 'weakened-tests', 'left-out'),
                  'text', 'The diff ' || text || '.'))
              FROM unnest(from_json(s.warnings, '["VARCHAR"]')) AS listed(text)), '[]'),
    '[]'
FROM reviews r LEFT JOIN sessions s ON s.id = r.session WHERE r.kind = 'work';

-- Of an older session, only these two steps are known.
INSERT INTO steps
SELECT row_number() OVER (ORDER BY session, name), * FROM (
    SELECT id AS session, 'build' AS name, started_at, started_at + to_seconds(duration_seconds),
        CASE WHEN status IN ('timed-out', 'interrupted') THEN status
             WHEN cause IN ('agent', 'rate-limited') THEN 'failed' ELSE 'done' END,
        summary, 'build', host, '', cost_usd, input_tokens, output_tokens
    FROM sessions WHERE dispatched AND started_at IS NOT NULL AND duration_seconds IS NOT NULL
    UNION ALL
    SELECT id, 'check', started_at + to_seconds(coalesce(duration_seconds, 0)), ended_at, check_result, check_output,
        NULL, NULL, '', 0, NULL, NULL
    FROM sessions WHERE started_at IS NOT NULL AND check_result IS NOT NULL
);

-- A view keeps the columns that its tables had when it was made.
CREATE OR REPLACE VIEW judged_sessions AS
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
