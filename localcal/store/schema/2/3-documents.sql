-- Full texts. A record's words can be in `documents.file_name` and `pages.text`, and nowhere else in this file.
-- Rows are only ever added. The newest document in a group of duplicates is the one that is read.

CREATE TABLE documents (
    id INTEGER PRIMARY KEY,
    record_id INTEGER NOT NULL REFERENCES records,
    at TEXT NOT NULL,
    sha256 TEXT NOT NULL,  -- of the file
    matched_by TEXT NOT NULL CHECK (matched_by IN ('id', 'doi', 'title', 'new')),  -- 'new' made its own record
    paged INTEGER NOT NULL,
    public INTEGER NOT NULL DEFAULT 0,
    file_name TEXT NOT NULL
);
CREATE INDEX documents_by_record ON documents (record_id);

CREATE TABLE pages (
    id INTEGER PRIMARY KEY,
    document_id INTEGER NOT NULL REFERENCES documents,
    number INTEGER NOT NULL,
    blank INTEGER NOT NULL,  -- its content could not be read, as on a scan
    text TEXT NOT NULL,
    UNIQUE (document_id, number)
);

CREATE VIEW current_documents AS
SELECT m.unique_id AS record_id, max(d.id) AS document_id
FROM documents d CROSS JOIN members m ON m.id = d.record_id GROUP BY m.unique_id;
