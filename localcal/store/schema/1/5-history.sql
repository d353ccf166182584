-- The secret behind the keyed hashes that stand for records and reviewers in a bundle.
CREATE TABLE alias_key (secret BLOB NOT NULL);
INSERT INTO alias_key VALUES (randomblob(32));

-- The hash chain: one link for each row of the tables below. `key` is that row's primary key, as a JSON array.
CREATE TABLE history (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    key TEXT NOT NULL,
    hash BLOB NOT NULL
);

-- The rows that the open transaction has added. They get their links just before it commits.
CREATE TABLE unsealed (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    key TEXT NOT NULL
);

CREATE TRIGGER chain_contracts AFTER INSERT ON contracts
BEGIN INSERT INTO unsealed VALUES (NULL, 'contracts', json_array(NEW.id)); END;
CREATE TRIGGER chain_environments AFTER INSERT ON environments
BEGIN INSERT INTO unsealed VALUES (NULL, 'environments', json_array(NEW.hash)); END;
CREATE TRIGGER chain_labels AFTER INSERT ON labels
BEGIN INSERT INTO unsealed VALUES (NULL, 'labels', json_array(NEW.id)); END;
CREATE TRIGGER chain_splits AFTER INSERT ON splits
BEGIN INSERT INTO unsealed VALUES (NULL, 'splits', json_array(NEW.id)); END;
CREATE TRIGGER chain_split_members AFTER INSERT ON split_members
BEGIN INSERT INTO unsealed VALUES (NULL, 'split_members', json_array(NEW.split_id, NEW.record_id)); END;
CREATE TRIGGER chain_runs AFTER INSERT ON runs
BEGIN INSERT INTO unsealed VALUES (NULL, 'runs', json_array(NEW.id)); END;
CREATE TRIGGER chain_run_results AFTER INSERT ON run_results
BEGIN INSERT INTO unsealed VALUES (NULL, 'run_results', json_array(NEW.id)); END;
CREATE TRIGGER chain_candidates AFTER INSERT ON candidates
BEGIN INSERT INTO unsealed VALUES (NULL, 'candidates', json_array(NEW.id)); END;
CREATE TRIGGER chain_exposures AFTER INSERT ON exposures
BEGIN INSERT INTO unsealed VALUES (NULL, 'exposures', json_array(NEW.run_id, NEW.record_id, NEW.role)); END;
CREATE TRIGGER chain_artefacts AFTER INSERT ON artefacts
BEGIN INSERT INTO unsealed VALUES (NULL, 'artefacts', json_array(NEW.id)); END;
CREATE TRIGGER chain_adoptions AFTER INSERT ON adoptions
BEGIN INSERT INTO unsealed VALUES (NULL, 'adoptions', json_array(NEW.id)); END;
CREATE TRIGGER chain_predictions AFTER INSERT ON predictions
BEGIN INSERT INTO unsealed VALUES (NULL, 'predictions', json_array(NEW.id)); END;
CREATE TRIGGER chain_truths AFTER INSERT ON truths
BEGIN INSERT INTO unsealed VALUES (NULL, 'truths', json_array(NEW.run_id, NEW.record_id)); END;
CREATE TRIGGER chain_ledger AFTER INSERT ON ledger
BEGIN INSERT INTO unsealed VALUES (NULL, 'ledger', json_array(NEW.id)); END;
