"""The quick counts and look-ups, held to the slow way of getting them."""

import random

import pytest

from localcal import demo
from localcal.records import cases, duplicates
from localcal.store import labels, predictions, records, reviewers
from localcal.tasks.contract import TASKS
from tests import fakes

BY_TEXT = """SELECT p.* FROM unique_records r JOIN predictions p ON p.id = (
    SELECT max(id) FROM predictions WHERE artefact_id = (SELECT id FROM current_artefact) AND record_id = r.id
    AND characters = length(r.title) + length(r.abstract)) ORDER BY r.id"""


def test_a_prediction_is_current_while_its_text_is_as_long(make_project, fake):
    rows = fakes.rows(0, 0, 8)
    rows[1]["abstract"] *= 3
    rows[3]["title"] = "≤ é " * 40
    project = make_project(rows)
    db = project.db

    def current():
        slow = db.execute(BY_TEXT).fetchall()
        assert db.execute("SELECT * FROM current_predictions ORDER BY record_id").fetchall() == slow
        assert predictions.counts(db) == {
            label: sum(row[5] == label for row in slow) for label in ("include", "unsure", "exclude")
        }
        return [row[3] for row in slow]

    assert current() == []
    project.run()
    duplicates.accept(db, [(1, 2), (3, 4), (5, 6)])
    assert (current(), predictions.waiting(db)) == ([5, 7, 8], [1, 3])
    project.run()
    assert current() == [1, 3, 5, 7, 8]
    duplicates.undo(db, [2])
    project.erase(numbers=[7])
    assert current() == [1, 2, 3, 5, 8]


def test_some_records_have_the_decisions_that_they_have_among_all(make_project):
    db, chance = make_project(fakes.rows(2, 2, 4)).db, random.Random(0)
    duplicates.accept(db, [(1, 2), (3, 7), (5, 6)])
    for _ in range(80):
        name = chance.choice(["", "A", "B"])
        if chance.random() < 0.2:
            reviewers.undo(db, name)
        else:
            labels.decide(
                db,
                chance.randint(1, 8),
                chance.choice(["include", "exclude", "exclude", "exclude"]),
                picked=chance.choice(["random", "ranked", "known"]),
                reviewer=name,
                reason=chance.choice(["", "age", "design"]),
                settles=chance.random() < 0.2,
            )
        ids = chance.sample(range(1, 10), 4)
        assert records.load(db, ids) == [record for record in records.load(db) if record.id in ids]


@pytest.mark.parametrize("kind", [kind for kind in TASKS if kind not in ("screening", "custom")])
def test_cases_are_counted_as_they_are_loaded(kind, fake, tmp_path):
    with demo.start(tmp_path / "review", task=kind, model="fake") as project:
        db, task = project.db, cases.task(project.db)

        def predicted():
            results = cases.results(db, task)
            waiting = project.awaiting()
            slow = {
                "cases": len(results),
                "references": sum(bool(one.case.reference) for one in results),
                "predicted": sum(one.output_id is not None for one in results),
                "awaiting": len(waiting),
                "flagged": sum(one.doubtful for one in waiting),
            }
            assert slow.items() <= project.status().items()
            last = results[-1].case.id
            assert cases.results(db, task, [last]) == [one for one in results if one.case.id == last]
            return slow["predicted"]

        assert predicted() == 0
        project.evaluate()
        evaluated = predicted()
        project.run()
        assert predicted() > evaluated > 0
        for result in [one for one in project.awaiting() if not one.doubtful][:1]:
            project.confirm(result)
        ids = [record.id for record in records.load(db)]
        duplicates.accept(db, [(ids[0], ids[-1]), (ids[1], ids[-2])])
        assert predicted() > 0
