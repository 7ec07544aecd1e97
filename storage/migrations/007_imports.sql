-- A digest of each thing that `import` has dealt with. It outlives the thing, so that what was deleted stays deleted.
CREATE TABLE imported (
    digest TEXT PRIMARY KEY
);
