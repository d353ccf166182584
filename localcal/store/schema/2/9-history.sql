-- The secret behind the digest of a chained row's words. Erasure keeps the digest and destroys the salt, so the
-- row still fits its link, and no guess at its words can be tested.
CREATE TABLE digests (
    name TEXT NOT NULL,
    row_id INTEGER NOT NULL,
    salt BLOB NOT NULL DEFAULT (randomblob(16)),
    kept TEXT,
    PRIMARY KEY (name, row_id)
) WITHOUT ROWID;

-- What people attached to a record: its full texts, the inputs of its cases, and their values. The comma lets a
-- capital that follows it count as the start of a name.
CREATE VIEW attachments AS
SELECT record_id, text FROM documents d JOIN pages ON document_id = d.id
UNION ALL SELECT record_id, ', ' || file_name FROM documents
UNION ALL SELECT record_id, ', ' || value FROM cases, json_each(inputs)
UNION ALL SELECT record_id, ', ' || value FROM reference_values;

CREATE TRIGGER chain_merges AFTER INSERT ON merges
BEGIN INSERT INTO unsealed VALUES (NULL, 'merges', json_array(NEW.id)); END;
CREATE TRIGGER chain_label_origins AFTER INSERT ON label_origins
BEGIN INSERT INTO unsealed VALUES (NULL, 'label_origins', json_array(NEW.label_id)); END;
CREATE TRIGGER chain_withdrawals AFTER INSERT ON withdrawals
BEGIN INSERT INTO unsealed VALUES (NULL, 'withdrawals', json_array(NEW.label_id)); END;
CREATE TRIGGER chain_samples AFTER INSERT ON samples
BEGIN INSERT INTO unsealed VALUES (NULL, 'samples', json_array(NEW.id)); END;
CREATE TRIGGER chain_sample_sizes AFTER INSERT ON sample_sizes
BEGIN INSERT INTO unsealed VALUES (NULL, 'sample_sizes', json_array(NEW.id)); END;
CREATE TRIGGER chain_marks AFTER INSERT ON marks
BEGIN INSERT INTO unsealed VALUES (NULL, 'marks', json_array(NEW.id)); END;
CREATE TRIGGER chain_documents AFTER INSERT ON documents BEGIN
    INSERT INTO unsealed VALUES (NULL, 'documents', json_array(NEW.id));
    INSERT INTO digests (name, row_id) VALUES ('documents', NEW.id);
END;
CREATE TRIGGER chain_cases AFTER INSERT ON cases BEGIN
    INSERT INTO unsealed VALUES (NULL, 'cases', json_array(NEW.id));
    INSERT INTO digests (name, row_id) VALUES ('cases', NEW.id);
END;
CREATE TRIGGER chain_reference_values AFTER INSERT ON reference_values BEGIN
    INSERT INTO unsealed VALUES (NULL, 'reference_values', json_array(NEW.id));
    INSERT INTO digests (name, row_id) VALUES ('reference_values', NEW.id);
END;
CREATE TRIGGER chain_outputs AFTER INSERT ON outputs BEGIN
    INSERT INTO unsealed VALUES (NULL, 'outputs', json_array(NEW.id));
    INSERT INTO digests (name, row_id) VALUES ('outputs', NEW.id);
END;
