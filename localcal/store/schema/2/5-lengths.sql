-- No table is added here. These indexes tell whether a prediction or an output is current without reading any text.

CREATE INDEX records_with_lengths
ON records (id, duplicate_of, erased, title_from, abstract_from, length(title), length(abstract));
CREATE INDEX predictions_in_brief ON predictions (artefact_id, record_id, characters, id, label);
DROP INDEX predictions_by_record;
CREATE INDEX pages_with_lengths ON pages (document_id, length(text));

-- How long each unique record's title and abstract are together.
CREATE VIEW unique_lengths AS
SELECT r.id,
       iif(r.title_from IS NULL, length(r.title), (
           SELECT length(title) FROM records INDEXED BY records_with_lengths WHERE id = r.title_from))
       + iif(r.abstract_from IS NULL, length(r.abstract), (
           SELECT length(abstract) FROM records INDEXED BY records_with_lengths WHERE id = r.abstract_from))
       AS characters
FROM records r INDEXED BY records_with_lengths WHERE r.duplicate_of IS NULL AND NOT r.erased;

DROP VIEW current_predictions;
CREATE VIEW current_predictions AS
SELECT p.id, p.run_id, p.artefact_id, r.id AS record_id, p.characters, p.label, p.score, p.answers, p.checks, p.problem
FROM unique_lengths r
CROSS JOIN predictions p ON p.id = (
    SELECT max(id) FROM predictions
    WHERE artefact_id = (SELECT id FROM current_artefact) AND record_id = r.id AND characters = r.characters
);
