-- Each version of review.toml. Its rules are frozen once an artefact has their hash.
CREATE TABLE contracts (
    id INTEGER PRIMARY KEY,
    at TEXT NOT NULL,
    hash TEXT NOT NULL,
    body TEXT NOT NULL,  -- the canonical JSON that was hashed
    source TEXT NOT NULL  -- review.toml as it stood
);

-- Packages, machine, back end and weights.
CREATE TABLE environments (
    hash TEXT PRIMARY KEY,
    body TEXT NOT NULL
);

CREATE TABLE splits (
    id INTEGER PRIMARY KEY,
    at TEXT NOT NULL,
    seed INTEGER NOT NULL,
    train INTEGER,  -- the sizes that the user asked for, if any
    val INTEGER,
    purpose TEXT NOT NULL CHECK (purpose IN ('project', 'study'))
);

CREATE TABLE split_members (
    split_id INTEGER NOT NULL REFERENCES splits,
    record_id INTEGER NOT NULL REFERENCES records,
    part TEXT NOT NULL CHECK (part IN ('train', 'val', 'test')),
    PRIMARY KEY (split_id, record_id)
) WITHOUT ROWID;

-- One use of a model. `key` hashes all that decides the outcome, so the same command finds its unfinished run.
CREATE TABLE runs (
    id INTEGER PRIMARY KEY,
    at TEXT NOT NULL,
    kind TEXT NOT NULL,  -- calibrate, evaluate, run, study, study-calibrate or round-trip
    key TEXT NOT NULL,
    contract TEXT NOT NULL,
    environment TEXT NOT NULL REFERENCES environments,
    split_id INTEGER REFERENCES splits,
    settings TEXT NOT NULL
);

CREATE TABLE run_results (
    id INTEGER PRIMARY KEY,
    at TEXT NOT NULL,
    run_id INTEGER NOT NULL UNIQUE REFERENCES runs,
    result TEXT NOT NULL
);

-- Prompt text, each piece stored once.
CREATE TABLE texts (
    id INTEGER PRIMARY KEY,
    hash TEXT NOT NULL UNIQUE,
    text TEXT NOT NULL
);

-- The records whose words a text may hold.
CREATE TABLE text_records (
    record_id INTEGER NOT NULL REFERENCES records,
    text_id INTEGER NOT NULL REFERENCES texts,
    PRIMARY KEY (record_id, text_id)
) WITHOUT ROWID;

-- Every model call. The prompt is `prefix` (JSON: messages and opening), `body` and `ask` (JSON: text and slots).
CREATE TABLE calls (
    id INTEGER PRIMARY KEY,
    at TEXT NOT NULL,
    run_id INTEGER NOT NULL REFERENCES runs,
    role TEXT NOT NULL CHECK (role IN ('student', 'reflector')),
    key TEXT NOT NULL,  -- hash of the model and the prompt, less the ask
    record_id INTEGER REFERENCES records,
    prefix_id INTEGER NOT NULL REFERENCES texts,
    body_id INTEGER NOT NULL REFERENCES texts,
    ask_id INTEGER NOT NULL REFERENCES texts,
    output TEXT NOT NULL,  -- JSON: each slot's value
    logprobs TEXT NOT NULL,
    cut INTEGER NOT NULL,
    tokens_read INTEGER NOT NULL,
    tokens_written INTEGER NOT NULL,
    seconds REAL NOT NULL
);
CREATE INDEX calls_by_key ON calls (key, ask_id);
CREATE INDEX calls_by_record ON calls (record_id);

-- The student's mean hidden state over a record, as little-endian float32.
CREATE TABLE states (
    key TEXT PRIMARY KEY,
    record_id INTEGER REFERENCES records,
    vector BLOB NOT NULL
);

-- A harness is private when a model wrote it after seeing private records, or when it shows one.
CREATE TABLE harnesses (
    hash TEXT PRIMARY KEY,
    body TEXT NOT NULL,
    private INTEGER NOT NULL
);

-- Every harness that a search proposed. Number 0 is the starting harness.
CREATE TABLE candidates (
    id INTEGER PRIMARY KEY,
    run_id INTEGER NOT NULL REFERENCES runs,
    number INTEGER NOT NULL,
    parent INTEGER,
    component TEXT NOT NULL,  -- what was changed
    harness TEXT REFERENCES harnesses,  -- empty when a guard refused the text
    status TEXT NOT NULL,  -- validated, or why it was dropped
    score REAL,  -- on the validation set
    scores TEXT NOT NULL,  -- JSON: the minibatch's before and after, and each validation record's in id order
    spent INTEGER NOT NULL,  -- metric calls so far
    UNIQUE (run_id, number)
);

-- The records that a calibration read, and those that it showed to the reflector.
CREATE TABLE exposures (
    run_id INTEGER NOT NULL REFERENCES runs,
    record_id INTEGER NOT NULL REFERENCES records,
    role TEXT NOT NULL CHECK (role IN ('student', 'reflector')),
    PRIMARY KEY (run_id, record_id, role)
) WITHOUT ROWID;

-- A harness and a decision, tied to one contract and one model. The baseline has no parent.
CREATE TABLE artefacts (
    id INTEGER PRIMARY KEY,
    at TEXT NOT NULL,
    hash TEXT NOT NULL UNIQUE,
    parent_id INTEGER REFERENCES artefacts,
    run_id INTEGER REFERENCES runs,
    route TEXT NOT NULL,  -- baseline, uncalibrated, gepa, manual or few-shot
    contract TEXT NOT NULL,
    model TEXT NOT NULL,  -- hash of the back end's identity
    harness TEXT NOT NULL REFERENCES harnesses,
    decision TEXT NOT NULL  -- JSON: weights and thresholds, with no word of any record
);

-- The part of a decision that is made from records: vocabulary and coefficients.
CREATE TABLE fitted (
    artefact_id INTEGER PRIMARY KEY REFERENCES artefacts,
    body TEXT NOT NULL
);

-- Rows are only ever added. The latest for a record and artefact holds while the record's text is unchanged.
CREATE TABLE predictions (
    id INTEGER PRIMARY KEY,
    run_id INTEGER NOT NULL REFERENCES runs,
    artefact_id INTEGER NOT NULL REFERENCES artefacts,
    record_id INTEGER NOT NULL REFERENCES records,
    characters INTEGER NOT NULL,  -- length of the title and abstract that were read
    label TEXT NOT NULL CHECK (label IN ('include', 'exclude', 'unsure')),
    score REAL,  -- probability of include; empty where the model could not judge
    answers TEXT NOT NULL,  -- JSON: each question's log-odds
    checks TEXT NOT NULL,
    problem TEXT
);
CREATE INDEX predictions_by_record ON predictions (artefact_id, record_id, characters);
CREATE INDEX predictions_by_run ON predictions (run_id);

-- The labels that an evaluation was scored against. Each such run is one look at a test set.
CREATE TABLE truths (
    run_id INTEGER NOT NULL REFERENCES runs,
    record_id INTEGER NOT NULL REFERENCES records,
    label TEXT NOT NULL CHECK (label IN ('include', 'exclude')),
    PRIMARY KEY (run_id, record_id)
) WITHOUT ROWID;

-- The artefact in use is the one adopted last under the current contract.
CREATE TABLE adoptions (
    id INTEGER PRIMARY KEY,
    at TEXT NOT NULL,
    artefact_id INTEGER NOT NULL REFERENCES artefacts
);

CREATE VIEW current_artefact AS
SELECT artefacts.* FROM adoptions JOIN artefacts ON artefacts.id = artefact_id
WHERE contract = (SELECT hash FROM contracts ORDER BY id DESC LIMIT 1)
ORDER BY adoptions.id DESC LIMIT 1;

CREATE VIEW current_predictions AS
SELECT p.* FROM unique_records r
JOIN predictions p ON p.id = (
    SELECT max(id) FROM predictions
    WHERE artefact_id = (SELECT id FROM current_artefact) AND record_id = r.id
      AND characters = length(r.title) + length(r.abstract)
);
