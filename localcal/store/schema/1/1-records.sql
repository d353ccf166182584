-- A record's text is in `records` (fingerprint, source_id, doi, title, details, abstract, fields) and nowhere
-- else in this file: match keys are worked out at each import and never stored. `labels` has what people wrote
-- about a record (reason, note). Erase a group's members together; they share coalesce(duplicate_of, id).

CREATE TABLE imports (
    id INTEGER PRIMARY KEY,
    at TEXT NOT NULL,
    file_name TEXT NOT NULL,
    sha256 TEXT NOT NULL,
    format TEXT NOT NULL,
    source TEXT NOT NULL  -- the database's name in the flow diagram
);

-- One row for each record of each file. The earliest of a group of duplicates stands for the group.
CREATE TABLE records (
    id INTEGER PRIMARY KEY,
    import_id INTEGER NOT NULL REFERENCES imports,
    duplicate_of INTEGER REFERENCES records,  -- the group's earliest record
    title_from INTEGER,  -- on the earliest: the members whose title and abstract are read, if not its own
    abstract_from INTEGER,
    counted INTEGER NOT NULL DEFAULT 1,  -- 0 for a row that only brought a label or an abstract to a known record
    public INTEGER NOT NULL DEFAULT 0,
    erased INTEGER NOT NULL DEFAULT 0,
    fingerprint BLOB NOT NULL DEFAULT x'',  -- a hash of all that follows, to know the same row again
    source_id TEXT NOT NULL,
    doi TEXT NOT NULL,
    title TEXT NOT NULL,
    details TEXT NOT NULL DEFAULT '{}',  -- JSON: authors, year, journal and so on
    abstract TEXT NOT NULL,
    fields TEXT NOT NULL  -- JSON: every field of the source, under "used" or "other"
);
CREATE INDEX records_by_group ON records (coalesce(duplicate_of, id));
CREATE INDEX records_by_import ON records (import_id, counted, duplicate_of, erased);
-- Rows are long, so counts and joins read these two instead.
CREATE INDEX records_in_brief ON records (id, duplicate_of, erased);
CREATE INDEX records_without_abstract ON records (duplicate_of, abstract_from, erased) WHERE abstract = '';

-- Pairs that look alike. `why` is the name of a rule.
CREATE TABLE matches (
    first_id INTEGER NOT NULL REFERENCES records,
    second_id INTEGER NOT NULL REFERENCES records,
    state TEXT NOT NULL CHECK (state IN ('merged', 'doubtful', 'accepted', 'rejected')),
    why TEXT NOT NULL,
    PRIMARY KEY (first_id, second_id)
) WITHOUT ROWID;
CREATE INDEX matches_by_second ON matches (second_id);

-- People's decisions. Rows are only ever added.
CREATE TABLE labels (
    id INTEGER PRIMARY KEY,
    record_id INTEGER NOT NULL REFERENCES records,
    at TEXT NOT NULL,
    label TEXT NOT NULL CHECK (label IN ('include', 'exclude', 'unsure')),
    picked TEXT NOT NULL CHECK (picked IN ('unstated', 'random', 'ranked', 'known')),
    reviewer TEXT NOT NULL DEFAULT '',
    reason TEXT NOT NULL DEFAULT '',
    note TEXT NOT NULL DEFAULT '',
    import_id INTEGER REFERENCES imports,  -- empty for a decision made here
    overrules TEXT  -- JSON: the ids of the group's labels that this one replaces
);
CREATE INDEX labels_by_record ON labels (record_id, reviewer);
CREATE INDEX labels_that_overrule ON labels (overrules) WHERE overrules IS NOT NULL;

CREATE VIEW unique_records AS
SELECT r.id, r.source_id, t.title, a.abstract,
       iif(t.title = '', a.public, t.public AND (a.public OR a.abstract = '')) AS public
FROM records r
LEFT JOIN records t ON t.id = coalesce(r.title_from, r.id)
LEFT JOIN records a ON a.id = coalesce(r.abstract_from, r.id)
WHERE r.duplicate_of IS NULL AND NOT r.erased;

-- The cast lets SQLite index the views below for a join. Without it, a LEFT JOIN takes quadratic time.
CREATE VIEW members AS
SELECT id, CAST(coalesce(duplicate_of, id) AS INTEGER) AS unique_id
FROM records INDEXED BY records_in_brief WHERE NOT erased;

-- The labels that stand: each reviewer's latest on each record, unless overruled from within its group. So when a
-- merge is undone, each record has its own labels back.
CREATE VIEW votes AS
SELECT l.*, m.unique_id FROM labels l CROSS JOIN members m ON m.id = l.record_id
WHERE NOT EXISTS (SELECT 1 FROM labels n WHERE n.record_id = l.record_id AND n.reviewer = l.reviewer AND n.id > l.id)
  AND l.id NOT IN (
    SELECT old.id FROM labels new
    CROSS JOIN json_each(new.overrules) listed
    CROSS JOIN labels old ON old.id = listed.value
    CROSS JOIN members a ON a.id = new.record_id
    CROSS JOIN members b ON b.id = old.record_id
    WHERE new.overrules IS NOT NULL AND a.unique_id = b.unique_id
  );

-- `picked` is that of the earliest vote.
CREATE VIEW decisions AS
SELECT record_id, label, picked, reason FROM (
    SELECT unique_id AS record_id, min(id), label, picked,
           coalesce(group_concat(DISTINCT nullif(reason, '')), '') AS reason
    FROM votes GROUP BY unique_id HAVING count(DISTINCT label) = 1
);

CREATE VIEW conflicts AS
SELECT unique_id AS record_id FROM votes GROUP BY unique_id HAVING count(DISTINCT label) > 1;

-- Pairs of unique records that a person has yet to judge.
CREATE VIEW lookalikes AS
SELECT min(a.unique_id, b.unique_id) AS first_id, max(a.unique_id, b.unique_id) AS second_id, min(why) AS why
FROM matches
CROSS JOIN members a ON a.id = matches.first_id
CROSS JOIN members b ON b.id = matches.second_id
WHERE state IN ('doubtful', 'rejected') AND a.unique_id != b.unique_id
GROUP BY 1, 2 HAVING NOT max(state = 'rejected');
