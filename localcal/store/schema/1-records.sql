CREATE TABLE imports (
    id INTEGER PRIMARY KEY,
    at TEXT NOT NULL,
    file_name TEXT NOT NULL,
    sha256 TEXT NOT NULL,
    format TEXT NOT NULL,
    source TEXT NOT NULL  -- the database's name in the flow diagram
);

CREATE TABLE records (
    id INTEGER PRIMARY KEY,
    import_id INTEGER NOT NULL REFERENCES imports,
    source_id TEXT NOT NULL,
    title TEXT NOT NULL,
    abstract TEXT NOT NULL,
    doi TEXT NOT NULL,
    fields TEXT NOT NULL,  -- every field of the source, as JSON
    public INTEGER NOT NULL DEFAULT 0,
    erased INTEGER NOT NULL DEFAULT 0,
    duplicate_of INTEGER REFERENCES records
);

-- People's decisions. Rows are only ever added.
CREATE TABLE labels (
    id INTEGER PRIMARY KEY,
    record_id INTEGER NOT NULL REFERENCES records,
    at TEXT NOT NULL,
    label TEXT NOT NULL CHECK (label IN ('include', 'exclude', 'unsure')),
    picked TEXT NOT NULL CHECK (picked IN ('unstated', 'random', 'ranked', 'known')),
    reviewer TEXT NOT NULL DEFAULT '',
    reason TEXT NOT NULL DEFAULT '',
    note TEXT NOT NULL DEFAULT ''
);
CREATE INDEX labels_by_record ON labels (record_id);

CREATE VIEW unique_records AS
SELECT id, source_id, title, abstract, public FROM records WHERE duplicate_of IS NULL AND NOT erased;

CREATE VIEW decisions AS
SELECT record_id, label, picked, reason FROM labels WHERE id IN (SELECT max(id) FROM labels GROUP BY record_id);

CREATE VIEW lookalikes AS SELECT id AS first_id, duplicate_of AS second_id FROM records WHERE 0;
