-- The chat that refused the message for good. It is tried again only for another one.
ALTER TABLE outbox ADD COLUMN refused_by TEXT DEFAULT '';
