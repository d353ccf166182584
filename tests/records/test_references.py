"""A task's values, into a project and out of it."""

import csv

import pytest

from localcal import Project
from localcal.core.errors import InputError
from tests import coded, fakes


@pytest.fixture
def project(fake, tmp_path):
    coded.lean(fake, by=0)
    with coded.project(tmp_path, coded.rows(0, 6)) as made:
        yield made


def take(project, text, **options):
    path = project.folder / "values.csv"
    path.write_text(text, encoding="utf-8")
    return project.import_files([path], **options)[0]


def references(project):
    return {case["id"]: case["reference"] for case in project.show("values")["cases"] if case["reference"]}


def exported(project, name="out.csv", **options):
    project.export(project.folder / name, **options)
    with (project.folder / name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_values_are_read_as_people_save_them(project):
    report = take(
        project, "Coding sheet\n\nID;DESIGN;age_group\ns1; Trial ;ADULTS\ns2;;Children\ns3;NA;\n;;\n"
    )
    assert references(project) == {
        "s1": {"design": "trial", "Age group": "adults"},
        "s2": {"Age group": "children"},
    }
    assert (report.labelled, project.status()["imported"]) == (2, 6)


def test_a_column_can_be_named_and_a_missing_one_is_noticed(project):
    report = take(project, "id,Kind\ns1,audit\n", columns={"design": "kind"})
    assert references(project) == {"s1": {"design": "audit"}}
    assert "No column was found for Age group" in report.warnings[0]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,design\ns1,trial\ns2,poem\n", "row 3: `design` has a value"),
        ("id,design\ns1,trial; audit\n", "row 2: `design` has a value"),
        ("id,design\ns1,trial\ns99,trial\n", "row 3 has no title and names no record"),
    ],
)
def test_a_bad_row_is_named_and_nothing_is_kept(project, text, cause):
    with pytest.raises(InputError, match=cause):
        take(project, text)
    assert not references(project)


def test_a_table_of_ids_may_come_with_its_full_texts(project, tmp_path):
    (tmp_path / "new1.md").write_text("# A report\n\nThis trial was in children, at some length.")
    (tmp_path / "more.csv").write_text("id,design\nnew1,trial\n")
    project.import_files([tmp_path / "more.csv", tmp_path / "new1.md"])
    assert references(project) == {"new1": {"design": "trial"}}
    assert [project.status()[name] for name in ("records", "full_texts")] == [7, 1]


def test_a_later_file_corrects_and_two_reviewers_must_agree(project):
    take(project, "id,design,reviewer\ns1,trial,A\ns1,audit,B\ns2,trial,A\ns2,trial,B\n")
    assert list(references(project)) == ["s2"] and project.status()["disputed"] == 1
    take(project, "id,design,reviewer\ns1,trial,B\n")
    assert references(project)["s1"] == {"design": "trial"}


def test_an_edit_to_the_fields_is_seen_by_the_next_import(project):
    path = project.folder / "review.toml"
    path.write_text(path.read_text(encoding="utf-8").replace('"audit"', '"poem"'), encoding="utf-8")
    take(project, "id,design\ns1,poem\n")
    assert references(project) == {"s1": {"design": "poem"}}


def test_a_flagged_value_is_not_exported_as_found(project, fake):
    copy = fake.quote
    fake.quote = lambda prompt, ask: (
        "Words of its own making." if "audit" in prompt.body else copy(prompt, ask)
    )
    project.run()
    for row in (rows := exported(project)):
        if "audit" in row["abstract"]:
            assert row["design_flag"] and not (row["design_model"] or row["design_quote"])
        else:
            assert row["design_model"] in row["design_quote"] and row["design_quote"] in row["abstract"]
    assert [len(rows), *(len(exported(project, only=[kind])) for kind in ("flagged", "predicted-trial"))] == [
        6,
        2,
        2,
    ]
    assert not exported(project, only=["predicted-audit"])


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx", "out.jsonl"])
def test_an_export_comes_back_with_peoples_values_alone(project, name):
    take(project, "id,design\ns1,audit\n")
    project.run()
    project.export(project.folder / name)
    project.import_files([project.folder / name])
    assert references(project) == {"s1": {"design": "audit"}} and project.status()["imported"] == 6


@pytest.mark.parametrize("name", ["kept.csv", "kept.ris"])
def test_one_reviews_includes_go_on_without_becoming_references(make_project, tmp_path, name):
    make_project().export(tmp_path / name, only=["include"])
    with Project.init(
        tmp_path / "next", task="eligibility", criteria=tmp_path / "criteria.txt"
    ) as eligibility:
        eligibility.import_files([tmp_path / name])
        assert [eligibility.status()[key] for key in ("records", "references", "included")] == [24, 0, 0]
        take(eligibility, "id,label\nsrc-1,Included\nsrc-2,0\nsrc-3,maybe\n")
        assert [row["id"] for row in exported(eligibility, only=["include"])] == ["src-1"]


def test_rows_about_one_study_are_its_cases_and_stay_on_one_side(fake, tmp_path):
    from localcal import demo
    from localcal.calibration import splits

    with demo.start(tmp_path / "trials", task="extraction", model="fake") as project:
        counts, split = project.status(), splits.current(project.db, 10)
        assert counts["cases"] > counts["records"] == counts["imported"]
        sides = [{case.id for case in part} for part in (split.train, split.val, split.test)]
        assert sum(map(len, sides)) == len(set.union(*sides))
        fake.lives = counts["records"]  # one prompt for each
        assert project.run().remaining == 0


def test_rows_named_by_an_exports_stand_in_ids_stay_apart(tmp_path):
    with coded.project(tmp_path, [{"title": "Gout in winter"}, {"title": "Flu at school"}]) as project:
        take(project, "id,design\nlocalcal-1,trial\nlocalcal-2,audit\n")
        assert references(project) == {"localcal-1": {"design": "trial"}, "localcal-2": {"design": "audit"}}


def test_two_studies_of_one_title_stay_two(tmp_path):
    rows = [
        {"title": "Editorial", "authors": f"{name}, A", "design": "audit"} for name in ("First", "Second")
    ]
    with coded.project(tmp_path, rows) as project:
        assert project.status()["records"] == 2


def test_the_label_option_names_the_column_of_a_tasks_one_field(project, tmp_path):
    with pytest.raises(InputError, match="no field named label"):
        take(project, "id,Kind\ns1,audit\n", columns={"label": "Kind"})
    with Project.init(tmp_path / "next", task="eligibility") as eligibility:
        take(eligibility, "id,title,Verdict\na,Gout,no\n", columns={"label": "Verdict"})
        assert references(eligibility) == {"a": {"eligible": "exclude"}}


def test_an_option_that_looks_like_a_number_keeps_its_spelling(tmp_path):
    rules = '[[variables]]\nname = "code"\noptions = ["1.1", "1.10"]'
    with coded.project(tmp_path, [{"title": "Gout", "code": "1.10"}], rules=rules) as project:
        assert exported(project)[0]["code"] == "1.10"


def test_a_project_with_no_fields_yet_exports_its_records(tmp_path):
    with coded.project(tmp_path, coded.rows(0, 2), task="extraction", rules="[extraction]") as project:
        assert len(exported(project)) == 2


class TestOutcomes:
    RULES = """
        outcomes = [{ name = "Pain" }, { name = "Sleep" }]
        fields = [{ name = "mean", type = "number" }, { name = "sd", type = "number" }]
    """

    @pytest.fixture
    def project(self, fake, tmp_path):
        with coded.project(tmp_path, coded.rows(0, 1), task="extraction", rules=self.RULES) as made:
            yield made

    def cases(self, project):
        return [(one["inputs"]["outcome"], one["reference"]) for one in project.show("values")["cases"]]

    def test_an_edited_export_changes_only_the_cells_that_were_filled(self, project):
        project.run()
        pain, _ = exported(project)
        project.import_files([fakes.write_csv(project.folder / "edited.csv", [pain | {"mean": "2"}])])
        assert self.cases(project) == [("Pain", {"mean": "2"}), ("Sleep", {})]
        assert project.status()["predicted"] == 2

    def test_a_confirmed_case_does_not_come_back_as_a_second(self, project):
        project.run()
        project.confirm(project.awaiting()[0], {"mean": "2", "sd": "1"})
        exported(project)
        project.import_files([project.folder / "out.csv"])
        assert self.cases(project) == [("Pain", {"mean": "2", "sd": "1"}), ("Sleep", {})]

    def test_a_later_table_need_not_repeat_the_groups(self, project):
        take(project, "id,outcome,comparator\ns1,Pain,rest\ns1,Falls,rest\ns1,Falls,yoga\n")
        take(project, "id,outcome,mean\ns1,pain,2\n")
        assert self.cases(project) == [("Pain", {"mean": "2"}), ("Falls", {}), ("Falls", {})]
        with pytest.raises(InputError, match="row 2: it fits 2"):
            take(project, "id,outcome,mean\ns1,Falls,2\n")

    def test_a_trailing_zero_is_no_dispute(self, project):
        take(project, "id,outcome,mean,sd,reviewer\ns1,Pain,4.10,1.5,A\ns1,Pain,4.1,1.05,B\n")
        assert self.cases(project) == [("Pain", {"mean": "4.10"})]

    def test_the_id_column_comes_before_a_studys_name(self, project):
        take(project, "study,id,outcome,mean\nAuthor A 2020,s1,Pain,2\n")
        assert self.cases(project) == [("Pain", {"mean": "2"})]

    def test_a_row_under_a_merged_cell_is_no_study_of_its_own(self, project):
        with pytest.raises(InputError, match="row 3 does not say which study"):
            take(project, "id,title,outcome,mean\ns2,Gout,Pain,2\n,,Sleep,3\n")


def test_an_answer_stays_with_its_criterion_when_another_is_put_before_it(tmp_path):
    (tmp_path / "criteria.txt").write_text("Inclusion criteria:\n- Adults\n- A trial\n")
    (tmp_path / "rows.csv").write_text("title,eligible,include_1,include_2\nA survey of adults,no,yes,no\n")
    with Project.init(
        tmp_path / "p", task="eligibility", criteria=tmp_path / "criteria.txt", model="smollm2-135m"
    ) as made:
        made.import_files([tmp_path / "rows.csv"])
        rules = made.folder / "review.toml"
        rules.write_text(rules.read_text().replace('"Adults"', '"In English", "Adults"'))
        made.freeze()
        (case,) = made.show("values")["cases"]
    assert case["reference"] == {"eligible": "exclude", "include_2": "yes", "include_3": "no"}
