-- Everything that was handed to a remote reflector, committed before it left. Rows are only ever added.
-- A request whose sending failed keeps its row, and gets another when a later command sends it again.
CREATE TABLE ledger (
    id INTEGER PRIMARY KEY,
    at TEXT NOT NULL,
    run_id INTEGER NOT NULL REFERENCES runs,
    channel TEXT NOT NULL CHECK (channel IN ('url', 'file')),
    destination TEXT NOT NULL,  -- the API's address, or the request file's name
    key TEXT NOT NULL,  -- the prompt's, as in `calls`
    records TEXT NOT NULL,  -- JSON: the ids of the public records that it quotes
    sha256 TEXT NOT NULL,  -- of the payload
    payload TEXT NOT NULL  -- in UTF-8, the very bytes of the HTTP body or the file
);
CREATE INDEX ledger_by_key ON ledger (key);

-- What came back. The reply's text and tokens are in its call. Rows are only ever added.
CREATE TABLE ledger_replies (
    id INTEGER PRIMARY KEY,
    at TEXT NOT NULL,
    ledger_id INTEGER NOT NULL UNIQUE REFERENCES ledger,
    call_id INTEGER NOT NULL REFERENCES calls,
    cost REAL  -- in the currency of the user's prices; empty where none was given
);
