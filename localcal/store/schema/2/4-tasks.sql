-- Every task but screening. A case is a record and its `inputs`: canonical JSON, '{}' where a record has one case.
-- Rows are only ever added. These columns can hold a record's or a person's words, and no other can:
-- cases.inputs; reference_values.inputs, .value and .reviewer; outputs.inputs and .found; metrics.source.

-- The cases that imported rows asked for. A record with none has the cases that the contract gives it.
CREATE TABLE cases (
    id INTEGER PRIMARY KEY,
    record_id INTEGER NOT NULL REFERENCES records,
    import_id INTEGER REFERENCES imports,
    inputs TEXT NOT NULL
);
CREATE INDEX cases_by_record ON cases (record_id);

-- People's values. One given here, with no import, overrules the earlier ones for its case and field.
CREATE TABLE reference_values (
    id INTEGER PRIMARY KEY,
    at TEXT NOT NULL,
    record_id INTEGER NOT NULL REFERENCES records,
    import_id INTEGER REFERENCES imports,
    output_id INTEGER REFERENCES outputs,  -- what the person was shown, if they confirmed or corrected it
    field TEXT NOT NULL,
    reviewer TEXT NOT NULL,
    inputs TEXT NOT NULL,
    value TEXT NOT NULL
);
CREATE INDEX reference_values_by_record ON reference_values (record_id);

-- The model's values. The latest for a case and artefact holds while the length of the text is unchanged.
CREATE TABLE outputs (
    id INTEGER PRIMARY KEY,
    run_id INTEGER NOT NULL REFERENCES runs,
    artefact_id INTEGER NOT NULL REFERENCES artefacts,
    record_id INTEGER NOT NULL REFERENCES records,
    characters INTEGER NOT NULL,  -- of the title, abstract, full text and inputs
    problem TEXT,
    flags TEXT NOT NULL,  -- JSON: each flagged field's flag, in fixed words
    passages TEXT NOT NULL,  -- JSON: the places that were read
    inputs TEXT NOT NULL,
    found TEXT NOT NULL  -- JSON: each field's value, probability, quotation and page
);
CREATE INDEX outputs_by_record ON outputs (artefact_id, record_id, inputs, id, characters, problem, flags);

-- How an evaluation scored each test case. Its figures follow from these rows, in id order.
CREATE TABLE marks (
    id INTEGER PRIMARY KEY,
    run_id INTEGER NOT NULL REFERENCES runs,
    artefact_id INTEGER NOT NULL REFERENCES artefacts,
    record_id INTEGER NOT NULL REFERENCES records,
    output_id INTEGER NOT NULL REFERENCES outputs,
    score REAL NOT NULL,
    facts TEXT NOT NULL  -- JSON: numbers, verdicts and the contract's own categories
);
CREATE INDEX marks_by_run ON marks (run_id, artefact_id);

-- A user's Python metric, for the record. It is never run from here.
-- `hash` is "python:" and the hash of the source, as a run's settings have it under `metric`.
CREATE TABLE metrics (
    hash TEXT PRIMARY KEY,
    source TEXT NOT NULL
);
