CREATE TABLE goals (
    id INTEGER PRIMARY KEY,
    measure TEXT NOT NULL,
    higher BOOLEAN NOT NULL,
    "until" DOUBLE,
    unit TEXT
);

CREATE TABLE goal_attempts (
    session INTEGER PRIMARY KEY,
    goal INTEGER NOT NULL,
    "at" TIMESTAMP NOT NULL,
    start TEXT NOT NULL,
    tip TEXT NOT NULL,
    result TEXT NOT NULL,
    "before" DOUBLE,
    "after" DOUBLE,
    title TEXT NOT NULL,
    detail TEXT NOT NULL
);
