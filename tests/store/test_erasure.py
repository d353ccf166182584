import sqlite3

import pytest

from localcal import Project
from localcal.audit.verify import verify
from localcal.calibration.air_gap import AirGap
from localcal.calibration.outgoing import ReplyAwaited
from localcal.core.errors import ContractError, InputError, StoreError
from localcal.records import duplicates
from localcal.store import erasure, ledger, ranking, records
from localcal.store.connection import damage
from tests import coded, fakes, markers
from tests.audit import marked as kinds
from tests.markers import marker


@pytest.fixture
def marked(make_project, fake):
    return make_project(markers.rows())


def one(project, sql):
    return project.db.execute(sql).fetchone()[0]


def shown_to_reflector(project):
    return one(project, "SELECT min(record_id) FROM exposures WHERE role = 'reflector'")


def assert_gone(project, word):
    assert markers.tables(project.db, word) == [] and not damage(project.db)
    assert markers.found(project.folder, word) == []


@pytest.mark.parametrize(
    ("style", "options", "passphrase"),
    [
        ("checklist", {"budget": 2}, None),
        ("checklist", {"budget": 2}, "a passphrase"),
        ("paper", {"budget": 2, "metric": "paper"}, None),
        ("label", {"budget": 2, "few_shot": 2}, None),
    ],
)
def test_a_training_record_goes_from_everywhere_and_the_review_goes_on(
    make_project, fake, tmp_path, style, options, passphrase
):
    project = make_project(markers.rows(), style=style, passphrase=passphrase)
    fake.noise = 3.0
    project.calibrate(**options)
    project.evaluate()
    project.run()
    number = shown_to_reflector(project)
    assert {"records", "labels", "texts"} <= set(markers.tables(project.db, marker(number)))

    erased = project.erase([f"{marker(number)}-id"])

    assert erased.records == [number] and erased.calls
    assert_gone(project, marker(number))
    assert one(project, f"SELECT count(*) FROM states WHERE record_id = {number}") == 0
    status = project.status()
    assert status["records"] == 71 and [note["record_id"] for note in status["erased"]] == [number]
    if erased.recalibrate:
        with pytest.raises(ContractError, match="localcal calibrate"):
            project.run()
    else:
        assert options.get("metric") == "paper"
    for topic in ("harness", "decision", "candidates"):
        project.show(topic)
    project.report(tmp_path / "report.html")
    project.bundle(tmp_path / "before.zip")
    assert verify(tmp_path / "before.zip").ok
    project.calibrate(**options)
    project.evaluate()
    project.run()
    assert project.status()["predicted"] >= 12
    assert_gone(project, marker(number))


def test_a_record_that_calibration_never_read_costs_nothing_else(marked, fake):
    marked.calibrate(budget=1)
    marked.run()
    erased = marked.erase([f"https://doi.org/10.1000/{marker(70).upper()}"])
    assert (erased.records, erased.recalibrate, erased.harnesses) == ([70], False, 0)
    assert_gone(marked, marker(70))
    fake.asked.clear()
    assert marked.run().predicted == 0 and marked.status()["predicted"] == 11
    marked.calibrate(budget=1)
    assert fake.asked == []


def test_a_reflectors_paraphrase_goes_too_and_so_does_a_later_copy_of_it(marked, fake, tmp_path):
    fake.proposals = ["Is it about the paraphrased stroke?"]
    marked.calibrate(budget=2)
    (tmp_path / "copy.toml").write_text(f'overall = "{fake.proposals[0]}"')
    marked.calibrate(harness=tmp_path / "copy.toml")
    assert {"calls", "harnesses", "texts"} <= set(markers.tables(marked.db, "paraphrased"))
    assert marked.erase(numbers=[shown_to_reflector(marked)]).recalibrate
    assert_gone(marked, "paraphrased")


def test_a_demonstration_takes_its_harness_and_what_was_read_under_it(make_project, fake):
    project = make_project(markers.rows(), style="paper")
    project.calibrate(few_shot=2, metric="paper")
    project.run()
    number = project.show("harness")["demonstrations"][0]
    assert project.erase(numbers=[number]).recalibrate
    assert_gone(project, marker(number))
    assert one(project, "SELECT count(*) FROM predictions WHERE checks != ''") == 0
    with pytest.raises(ContractError, match="erased"):
        project.run()


def test_hand_written_wording_goes_only_if_it_quotes_the_record(make_project, fake, tmp_path):
    rows = markers.rows()
    for row in rows[68:]:
        row["abstract"] += " Each had an MRI."
    project = make_project(rows)
    (tmp_path / "own.toml").write_text(
        f'overall = "Is it like {rows[69]["title"]}?"\ninclude_1 = "Stroke, by MRI?"'
    )
    project.calibrate(harness=tmp_path / "own.toml")
    assert project.erase(numbers=[71]).harnesses == 0
    assert project.erase(numbers=[70]).recalibrate
    assert_gone(project, marker(70))
    assert "Stroke, by MRI?" in [part["text"] for part in project.show("harness")["parts"]]


def test_a_public_record_leaves_the_ledger_whose_entry_stays(make_project, fake, tmp_path):
    project = make_project(markers.rows())
    project.import_files([tmp_path / "review.csv"], public=True)
    request, reply = tmp_path / "request.txt", tmp_path / "reply.txt"
    with pytest.raises(ReplyAwaited) as paused:
        project.calibrate(budget=2, reflector=AirGap(request))
    number = ledger.listed(project.db)[0]["records"][0]
    reply.write_text(f"{paused.value.code}\nNew question: Is it like {marker(number)}?")
    project.calibrate(budget=2, reflector=AirGap(request, reply, finish=True))

    assert project.erase(numbers=[number]).payloads == 1

    assert_gone(project, marker(number))
    (entry,) = ledger.listed(project.db)
    assert (entry["payload"], entry["reply"]) == ("", None) and number in entry["records"]
    with pytest.raises(ReplyAwaited):
        project.calibrate(budget=2, reflector=AirGap(tmp_path / "next.txt"))


def test_duplicates_go_together_whichever_is_named(marked, tmp_path):
    copy = {**markers.rows()[4], "id": "second", "ward": "secondward"}
    marked.import_files([fakes.write_csv(tmp_path / "more.csv", [copy])])
    assert marked.erase(["second"]).records == [5, 73]
    assert_gone(marked, marker(5))
    assert_gone(marked, "secondward")


def test_text_that_was_read_under_a_merge_since_undone_goes_too(make_project, fake):
    rows = markers.rows()
    rows[71]["abstract"] *= 2
    project = make_project(rows, style="paper")
    duplicates.accept(project.db, [(71, 72)])
    project.run()
    duplicates.undo(project.db, [72])
    assert project.erase(numbers=[72]).records == [72]
    assert_gone(project, marker(72))
    assert records.load(project.db, [71])[0].title == rows[70]["title"]


def test_a_wrong_or_ambiguous_name_erases_nothing(marked, tmp_path):
    other = {**fakes.rows(1, 0, 0, seed=9, first_id=500)[0], "id": f"{marker(1)}-id"}
    marked.import_files([fakes.write_csv(tmp_path / "other.csv", [other])])
    for names, numbers, message in (
        ([f"{marker(2)}-id", f"{marker(1)}-id"], [], "numbers 1, 73"),
        (["2"], [], "No record has"),
        ([""], [], "No record has"),
        ([], [2, 10**30], "no record"),
        ([], [], "No record was named"),
    ):
        with pytest.raises(InputError, match=message):
            marked.erase(names, numbers=numbers)
    assert marked.status()["erased"] == []


def test_an_erasure_that_a_reader_holds_up_is_finished_by_the_next_command(marked, monkeypatch):
    monkeypatch.setattr(erasure, "READER_SECONDS", 0)
    reader = sqlite3.connect(marked.folder / "review.db", isolation_level=None)
    reader.execute("BEGIN")
    reader.execute("SELECT * FROM records").fetchall()
    with pytest.raises(StoreError, match="erasure is unfinished"):
        marked.erase(numbers=[1])
    reader.close()
    assert markers.found(marked.folder, marker(1))
    Project.open(marked.folder).close()
    assert_gone(marked, marker(1))


def test_copies_that_a_killed_command_left_are_deleted(marked):
    (marked.folder / ".bundle-left").mkdir()
    for name in (".bundle-left/review.db", "review.db.new"):
        (marked.folder / name).write_text(marker(1))
    marked.erase(numbers=[1])
    assert_gone(marked, marker(1))


@pytest.mark.parametrize("kind", kinds.KINDS)
def test_a_tasks_records_go_with_their_full_texts_cases_values_and_quotations(kind, fake, tmp_path):
    with kinds.task(kind, tmp_path) as project:
        chosen = (
            "SELECT min(record_id) FROM split_members GROUP BY part UNION SELECT max(record_id) FROM outputs"
        )
        for (number,) in project.db.execute(chosen).fetchall():
            word = project.find(numbers=[number])[0].source_id
            assert markers.found(project.folder, word)
            project.erase([word])
            assert_gone(project, word)
        assert verify(project.bundle(tmp_path / "b.zip").path).failed == {}
        assert one(project, "SELECT count(*) FROM digests WHERE kept IS NOT NULL AND salt != x''") == 0
        project.calibrate(budget=0)
        assert project.run().remaining == 0


def test_a_full_text_that_is_its_own_record_takes_its_files_name_along(fake, tmp_path):
    kinds.sources("extraction", tmp_path / "in")
    rules = tmp_path / "in/rules.toml"
    with Project.init(tmp_path / "review", task="extraction", criteria=rules, model="fake") as project:
        project.import_files([tmp_path / "in/texts"])
        project.run(limit=2)
        assert {"imports", "pages", "texts"} <= set(markers.tables(project.db, marker(1)))
        project.erase([marker(1)])
        assert_gone(project, marker(1))
        assert project.status()["full_texts"] == 9


def test_a_full_text_that_was_read_under_a_merge_since_undone_goes_too(fake, tmp_path):
    files, rules = kinds.sources("eligibility", tmp_path / "in"), tmp_path / "in/rules.toml"
    with Project.init(tmp_path / "review", task="eligibility", criteria=rules, model="fake") as project:
        project.import_files(files)
        last = project.status()["records"]
        duplicates.accept(project.db, [(last - 1, last)])
        assert marker(last) not in records.load(project.db, [last - 1])[0].title  # only the full text is lent
        project.run()
        duplicates.undo(project.db, [last])
        assert "outputs" in markers.tables(project.db, marker(last))
        project.erase(numbers=[last])
        assert_gone(project, marker(last))
        assert project.run().predicted == 1


def test_a_querys_terms_go_with_the_title_that_gave_them(fake, tmp_path):
    rows = [{"id": marker(at), "title": marker(at), "label": "include" * (at < 13)} for at in range(1, 20)]
    with coded.project(tmp_path, rows, task="query", rules='[query]\nobjective = "Music"') as project:
        project.calibrate(budget=0)
        project.run()
        query = one(project, "SELECT found FROM outputs WHERE record_id = 19")
        word = next(row["id"] for row in rows if row["id"] in query)
        assert project.erase([word]).recalibrate
        assert_gone(project, word)


@pytest.mark.parametrize("kind", ["query", "extraction", "routing"])
def test_a_tasks_wording_that_quotes_a_record_goes_from_every_prompt(kind, fake, tmp_path):
    with kinds.task(kind, tmp_path, budget=0) as project:
        part, title = project.show("harness")["parts"][-1]["name"], records.load(project.db, [1])[0].text
        (tmp_path / "own.toml").write_text(f'{part} = "As in {" ".join(title.split()[:7])}?"')
        project.calibrate(harness=tmp_path / "own.toml")
        project.run()
        assert project.erase(numbers=[1]).harnesses == 1
        assert_gone(project, marker(1))


def test_embeddings_go_and_so_do_those_of_a_record_that_was_once_merged_with_it(marked):
    vectors = [(record, marker(72).encode()) for record in records.load(marked.db, [71, 72])]
    ranking.save_embeddings(marked.db, "weights", [*vectors, (records.load(marked.db, [1])[0], b"kept")])
    duplicates.accept(marked.db, [(71, 72)])
    duplicates.undo(marked.db, [72])
    marked.erase(numbers=[72])
    assert_gone(marked, marker(72))
    assert one(marked, "SELECT group_concat(record_id) FROM embeddings") == "1"
