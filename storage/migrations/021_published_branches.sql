-- A published branch has commits of its own, and its pull request has a CI.
ALTER TABLE work ADD COLUMN pushed JSON DEFAULT '{}';
ALTER TABLE work ADD COLUMN ci JSON DEFAULT '{}';

-- Until now, the work's own tip was what got pushed.
UPDATE work SET pushed = json_object(
    'head', published,
    'onto', (SELECT arg_max(s.base, s.id) FROM sessions s WHERE s.work = work.id AND s.tip = work.published)
) WHERE published IS NOT NULL;

CREATE OR REPLACE VIEW full_work AS
SELECT w.*, r.title, s.folder, s.project, s.branch, s.base, s.tip, s.changes, s.evidence, s.other_warnings
FROM work w JOIN reviews r ON r.id = w.id JOIN sessions s ON s.id = w.session;
