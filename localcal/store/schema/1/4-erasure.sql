-- The note that an erasure leaves: when, and the number of each record that went. `purged` is 0 until the old
-- bytes have also left the write-ahead log and the file's unused space.
CREATE TABLE erasures (
    record_id INTEGER PRIMARY KEY REFERENCES records,
    at TEXT NOT NULL,
    purged INTEGER NOT NULL DEFAULT 0
);
