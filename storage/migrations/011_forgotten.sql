CREATE TABLE forgotten (
    digest TEXT PRIMARY KEY,
    words INTEGER NOT NULL,
    runs JSON NOT NULL
);
