-- What was read out of a memory's sentence gets columns of its own.
ALTER TABLE memories ADD COLUMN gist TEXT DEFAULT '';
ALTER TABLE memories ADD COLUMN offers_work BOOLEAN DEFAULT false;
ALTER TABLE memories ADD COLUMN review INTEGER;
ALTER TABLE memories ADD COLUMN verdict TEXT;

-- Format 7 quoted replies with their `Remember:` lines, which are memories of their own. The session keeps the whole reply.
CREATE TEMP MACRO without_facts(reply) AS trim(regexp_replace(reply, '[-*# ]{0,9}\b(?i:remember)\**:.*', '', 'g'));

CREATE TEMP TABLE taken_apart AS
WITH parts AS (
    SELECT id, source, text, CASE
        WHEN source = 'session' AND NOT contains(text, '. It said: ') THEN regexp_extract(text,
            '(?s)^(.*?: (?:done|nothing|failed|blocked|timed-out|interrupted)\b.*?\. )(.+)()$', ['before', 'reply', 'after'])
        WHEN source = 'review' AND ref IS NULL THEN regexp_extract(text,
            '(?s)^(My human \w+ [^(]*\()(.*?)(\), and said: .*|\))$', ['before', 'reply', 'after'])
        WHEN source = 'consolidation' THEN regexp_extract(text, '(?s)^(.*? What worked: )(.*)()$', ['before', 'reply', 'after'])
        END AS part
    FROM memories WHERE source IN ('session', 'review', 'guard', 'consolidation')
), cleaned AS (
    SELECT id, source, without_facts(part.reply) AS reply,
        if(part.reply != '', trim(part.before || without_facts(part.reply) || part.after), text) AS text
    FROM parts
)
SELECT id,
    -- It also said "done" of work that had only been offered.
    if(source = 'session', regexp_replace(text, ': done(; (?:[^;]*; )?[\d,]+ files?, \+\d)', ': offered for review\1'), text) AS text,
    coalesce(CASE source
        WHEN 'session' THEN coalesce(reply, regexp_extract(text, '(?s)\. It said: (.+)', 1))
        WHEN 'guard' THEN regexp_extract(text, '(?s)^The guard refused `(.+?)`\. ', 1)
        WHEN 'review' THEN coalesce(nullif(regexp_extract(text, '(?s), and said: (.+)', 1), ''), regexp_extract(text, '(?s)\((.*)\)$', 1))
        ELSE coalesce(nullif(regexp_extract(text, '(?s)^(.+? tends to (?:work|fail).*?: it succeeded) \d', 1), ''),
                      regexp_extract(text, '(?s)^This keeps happening, .*?: (.+)', 1))
        END, '') AS gist
FROM cleaned;

-- A pinned memory stays as the human read it.
UPDATE memories m SET
    text = if(m.pinned, m.text, t.text),
    gist = t.gist,
    offers_work = m.source = 'session' AND regexp_matches(m.text, '; [\d,]+ files?, \+\d'),
    verdict = if(m.source = 'review', split_part(m.text, ' ', 3), NULL),
    review = CASE WHEN m.source != 'review' THEN NULL
        WHEN m.ref IS NOT NULL THEN try_cast(split_part(m.ref, ' ', 2) AS INTEGER)
        -- Format 7 named no review, so the time tells.
        ELSE (SELECT arg_max(r.id, r.decided_at) FROM reviews r
              WHERE m."at" BETWEEN r.decided_at AND r.decided_at + INTERVAL 1 MINUTE
              AND r.status = split_part(m.text, ' ', 3) AND ends_with(m.thread, coalesce(r.thought, ''))) END
FROM taken_apart t WHERE t.id = m.id;

UPDATE wal SET text = regexp_replace(text, '^done(; (?:[^;]*; )?[\d,]+ files?, \+\d)', 'offered for review\1')
WHERE kind = 'outcome';

DROP TABLE taken_apart;
DROP MACRO without_facts;
