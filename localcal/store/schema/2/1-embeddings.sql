-- An embedding model's vector for a record, as little-endian float16. It holds while the text's length is unchanged.
CREATE TABLE embeddings (
    id INTEGER PRIMARY KEY AUTOINCREMENT,  -- never used again, so a reader can go on from the last that it saw
    record_id INTEGER NOT NULL REFERENCES records,
    model TEXT NOT NULL,  -- hash of the weights
    characters INTEGER NOT NULL,
    vector BLOB NOT NULL,
    UNIQUE (record_id, model)
);
