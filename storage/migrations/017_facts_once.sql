-- What a session left is stored in its own row alone. Work points at the session whose version it shows.
-- A later session that neither changed nor checked the work left the evidence as it was.
CREATE TEMP TABLE shown AS
SELECT w.*, json_array_length(w.commits) = 0 AND w.branch IS NOT NULL AND w.changes != '' AS is_format_7,
    r.status = 'pending' OR (r.status = 'rejected' AND NOT r.settled) AS is_open, (
    SELECT arg_max(s.id, (s.check_result IS NOT NULL, s.id)) FROM sessions s
    WHERE s.id = r.session
       OR (s.id < r.session AND s.work = w.id AND s.tip = w.tip AND s.check_result IS NOT NULL AND w."check" != 'none')
) AS session
FROM work w LEFT JOIN reviews r USING (id);

CREATE TEMP TABLE left_by AS
SELECT s.id, coalesce(w.base, s.base) AS base, coalesce(w.tip, s.tip) AS tip, coalesce(w.changes, s.changes) AS changes,
    list_filter(
        coalesce(from_json(s.warnings, '["VARCHAR"]'), []),
        lambda said: NOT list_has_any(coalesce(w.warnings ->> '$[*].text', []), [said, 'The diff ' || said || '.'])
    ) AS other_warnings,
    json_object(
        'check', coalesce(w."check", replace(s.check_result, 'timed-out', 'failed'), 'none'),
        'proof', w.proof,
        -- Format 7 was not searched for credentials. This warning has that done once, and stops a push until then.
        'warnings', list_concat(coalesce(w.warnings, '[]')::JSON[], if(w.is_format_7 AND w.is_open, [
            json_object('kind', 'secret', 'text', 'It has not been searched for credentials yet.')
        ], [])),
        'findings', list_filter(
            coalesce(from_json(w.findings, '["VARCHAR"]'), []), lambda said: NOT list_contains(other_warnings, said)
        )
    ) AS evidence
FROM sessions s LEFT JOIN shown w ON w.session = s.id;

DROP VIEW judged_sessions;

-- The check's output is in `steps`.
ALTER TABLE sessions DROP COLUMN check_result;
ALTER TABLE sessions DROP COLUMN check_output;
ALTER TABLE sessions RENAME COLUMN warnings TO other_warnings;
ALTER TABLE sessions ADD COLUMN evidence JSON DEFAULT '{}';
UPDATE sessions SET base = l.base, tip = l.tip, changes = l.changes, other_warnings = to_json(l.other_warnings),
    evidence = l.evidence
FROM left_by l WHERE l.id = sessions.id;

DROP TABLE work;
CREATE TABLE work (
    id INTEGER PRIMARY KEY,
    session INTEGER NOT NULL,
    started_on TEXT,
    commits JSON NOT NULL,
    builds_on JSON NOT NULL,
    unfinished TEXT,
    question TEXT,
    revised_from TEXT,
    stale TEXT,
    stale_detail TEXT NOT NULL,
    compared_with TEXT,
    published TEXT,
    url TEXT,
    delivery_problem TEXT NOT NULL
);
-- Format 7 noted only the last commit.
INSERT INTO work
SELECT id, session, started_on,
    if(is_format_7, json_array(tip), commits),
    builds_on, unfinished, question, revised_from, stale, stale_detail, compared_with, published, url, delivery_problem
FROM shown;

ALTER TABLE reviews DROP COLUMN folder;
UPDATE reviews SET title = w.title FROM shown w WHERE w.id = reviews.id;
UPDATE reviews SET thought = nullif(reviews.thought, s.thought), agenda_item = nullif(reviews.agenda_item, s.agenda_item)
FROM sessions s WHERE s.id = reviews.session;

ALTER TABLE flow_marks RENAME TO flow_finishes;

DROP TABLE shown;
DROP TABLE left_by;

-- A view keeps the columns that its tables had when it was made, so make it again after adding one.
CREATE VIEW full_work AS
SELECT w.*, r.title, s.folder, s.project, s.branch, s.base, s.tip, s.changes, s.evidence, s.other_warnings
FROM work w JOIN reviews r ON r.id = w.id JOIN sessions s ON s.id = w.session;

CREATE VIEW full_reviews AS
SELECT r.* REPLACE (coalesce(r.thought, s.thought) AS thought, coalesce(r.agenda_item, s.agenda_item) AS agenda_item),
    if(r.kind IN ('work', 'request'), s.folder, NULL) AS folder
FROM reviews r LEFT JOIN sessions s ON s.id = r.session;

CREATE VIEW judged_sessions AS
SELECT s.*, nullif(s.evidence ->> 'check', 'none') AS check_result,
    coalesce(r.status, s.rating) AS verdict, coalesce(r.reason, '') AS verdict_reason,
    CASE WHEN s.status IN ('waiting', 'running', 'skipped') THEN s.status
         WHEN s.status != 'done' THEN 'not done'
         WHEN verdict IN ('accepted', 'rejected') THEN verdict
         WHEN self_reported THEN if(vibe < 0, 'not done', 'self-reported')
         ELSE 'done' END AS result
FROM sessions s LEFT JOIN (
    SELECT session, arg_max(if(status = 'reverted', 'rejected', status), id) AS status, arg_max(reason, id) AS reason
    FROM reviews WHERE kind = 'work' AND status != 'withdrawn' GROUP BY session
) r ON r.session = s.id AND (s.changes != '' OR s.work IS NULL);
