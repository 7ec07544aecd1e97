-- What an incident began with, once its cause has changed.
ALTER TABLE incidents ADD COLUMN first_detail TEXT;

-- Whether the host was told to put the call to the human, and whether the rules were on.
ALTER TABLE decisions ADD COLUMN asked BOOLEAN DEFAULT false;
ALTER TABLE decisions ADD COLUMN judged BOOLEAN DEFAULT true;
UPDATE decisions SET asked = true
WHERE enforced AND verdict = 'ask' AND session IS NULL AND host IN ('claude', 'openclaw');
