-- No column of this file holds a record's or a person's words. Rows are only ever added.

-- Each time that a colleague's copy brought something. `contract` is the hash of its rules.
CREATE TABLE merges (
    id INTEGER PRIMARY KEY,
    at TEXT NOT NULL,
    contract TEXT NOT NULL
);

-- One row for each label that was decided here or merged in. Imported labels, and those of format 1, have none.
CREATE TABLE label_origins (
    label_id INTEGER PRIMARY KEY REFERENCES labels,
    uid TEXT NOT NULL,  -- the same in every copy
    horizon INTEGER NOT NULL,  -- its record was picked from among those of the imports up to this one
    settles INTEGER NOT NULL,  -- an adjudication
    merge_id INTEGER REFERENCES merges  -- empty for a decision made here
);

-- Rows are long, and the stopping test needs this of every labelled record.
CREATE INDEX records_with_import ON records (id, import_id);

-- Labels that were undone.
CREATE TABLE withdrawals (
    label_id INTEGER PRIMARY KEY REFERENCES labels,
    at TEXT NOT NULL
);

CREATE TABLE samples (
    id INTEGER PRIMARY KEY,
    at TEXT NOT NULL,
    uid TEXT NOT NULL UNIQUE,  -- the same in every copy
    pool TEXT NOT NULL CHECK (pool IN ('undecided', 'excluded', 'all')),
    seed INTEGER NOT NULL,
    frame TEXT NOT NULL  -- JSON: the id of every record of the pool, in the order drawn
);

-- A sample is the start of its frame, up to the largest of its sizes.
CREATE TABLE sample_sizes (
    id INTEGER PRIMARY KEY,
    at TEXT NOT NULL,
    sample_id INTEGER NOT NULL REFERENCES samples,
    size INTEGER NOT NULL
);

-- A withdrawn label neither stands nor replaces another. A merged one replaces only those that it lists, since
-- the order of arrival says nothing about what its author had seen.
DROP VIEW votes;
CREATE VIEW votes AS
SELECT l.*, m.unique_id FROM labels l CROSS JOIN members m ON m.id = l.record_id
WHERE l.id NOT IN (SELECT label_id FROM withdrawals)
  AND NOT EXISTS (
    SELECT 1 FROM labels n WHERE n.record_id = l.record_id AND n.reviewer = l.reviewer AND n.id > l.id
      AND n.id NOT IN (SELECT label_id FROM withdrawals)
      AND NOT EXISTS (SELECT 1 FROM label_origins WHERE label_id = n.id AND merge_id IS NOT NULL)
  )
  AND l.id NOT IN (
    SELECT old.id FROM labels new
    CROSS JOIN json_each(new.overrules) listed
    CROSS JOIN labels old ON old.id = listed.value
    CROSS JOIN members a ON a.id = new.record_id
    CROSS JOIN members b ON b.id = old.record_id
    WHERE new.overrules IS NOT NULL AND a.unique_id = b.unique_id
      AND new.id NOT IN (SELECT label_id FROM withdrawals)
  );

-- `picked` is that of the earliest vote, but a record of a random sample stays one if a colleague reached it
-- first in another way. Otherwise a merge would take the sample's likeliest records out of it.
DROP VIEW decisions;
CREATE VIEW decisions AS
SELECT record_id, label, picked, reason FROM (
    SELECT unique_id AS record_id, label, picked,
           min(iif(picked = 'random' AND id IN (SELECT label_id FROM label_origins), 0, id)),
           coalesce(group_concat(DISTINCT nullif(reason, '')), '') AS reason
    FROM votes GROUP BY unique_id HAVING count(DISTINCT label) = 1
);
