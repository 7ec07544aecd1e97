ALTER TABLE decisions ADD COLUMN exceptions JSON DEFAULT '[]';
