import pytest

from localcal.records import conflicts
from localcal.records.labels import parse_label
from localcal.store import labels
from tests.records.desk import OTHER, TITLE


@pytest.mark.parametrize(
    ("label", "spellings"),
    [
        ("include", ["1", "1.0", "1,00", "Yes", "Included", "TRUE", "relevant"]),
        ("exclude", ["0", "0.0", "no", "EXCLUDED", "Not relevant", "false"]),
        ("unsure", ["Maybe", "unsure", "?"]),
        (None, ["", "N/A", "-1", "not seen"]),
    ],
)
def test_spellings(label, spellings):
    assert {parse_label(text) for text in spellings} == {label}


def test_rayyan_gives_reviewers_reasons_and_conflicts(desk):
    desk.add_rows(
        {
            "title": TITLE,
            "notes": 'Mine | RAYYAN-INCLUSION: {"A"=>"Excluded"} | RAYYAN-EXCLUSION-REASONS: wrong drug',
        },
        {"title": OTHER, "notes": 'RAYYAN-INCLUSION: {"A"=>"Included", "B"=>"Excluded"}'},
    )
    assert [(record.label, record.reason) for record in desk.records] == [
        ("exclude", "wrong drug"),
        (None, ""),
    ]
    assert desk.exported()[1]["conflict"] == "A: include; B: exclude"


@pytest.mark.parametrize(("last", "picked"), [("", "ranked"), ("0", "unstated")])
def test_a_partly_labelled_asreview_export_is_ranked(desk, last, picked):
    desk.add(f"title,included,asreview_label,asreview_note\nOne,0,1,good\nTwo,1,{last},\n")
    assert (desk.records[0].label, desk.records[0].picked) == ("include", picked)
    assert desk.exported()[0]["note"] == "good"


def test_asreview_notes_in_ris(desk):
    desk.add(
        "".join(f"TY  - JOUR\nTI  - {n}\nN1  - ASReview_{n}\nER  - \n" for n in ("irrelevant", "not_seen"))
    )
    assert [(record.label, record.picked) for record in desk.records] == [("exclude", "ranked"), (None, None)]


def test_the_flag_that_eppi_reviewer_sets_on_arrival_is_no_decision(desk):
    report = desk.add("Included,ID,ShortTitle,Title\nI,1,A (2020),One\n")
    assert desk.labels == [None]
    assert "--column label=" in report.warnings[0]


def test_how_labels_were_picked_can_be_stated_later(desk):
    desk.add_rows({"title": TITLE, "label": "0", "reason": "adults"})
    desk.add_rows({"title": TITLE, "label": "0", "reason": "adults"}, picked="random")
    assert [(r.label, r.picked, r.reason) for r in desk.records] == [("exclude", "random", "adults")]


def test_a_file_resolves_unsure_but_conflicts_with_a_decision(desk):
    desk.add("id,title,label\n1,One,maybe\n2,Two,include\n")
    assert desk.add("id,label\n1,exclude\n2,exclude\n").conflicts == 1
    assert desk.labels == ["exclude", None]
    assert conflicts.settle_by_latest(desk.db) == 1
    assert desk.labels == ["exclude", "exclude"]


def test_a_label_typed_beside_an_exported_conflict_settles_it(desk):
    desk.add_rows({"title": TITLE, "notes": 'RAYYAN-INCLUSION: {"A"=>"Included", "B"=>"Excluded"}'})
    desk.add_rows(desk.exported()[0] | {"label": "exclude"})
    assert desk.labels == ["exclude"]


def test_back_from_asreview_only_the_new_labels_are_ranked(desk):
    desk.add("title,label\nOne,1\nTwo,\nThree,\n")
    rows = desk.exported()
    rows[1] |= {"asreview_label": "0", "asreview_time": "2020-01-01"}
    desk.add_rows(*rows)
    assert [(r.label, r.picked) for r in desk.records] == [
        ("include", "unstated"),
        ("exclude", "ranked"),
        (None, None),
    ]


def test_an_old_file_does_not_reopen_a_changed_decision(desk):
    desk.add("title,label\nOne,include\n")
    labels.decide(desk.db, 1, "exclude", picked="known")
    desk.add("title,label\nOne,include\n")
    assert desk.labels == ["exclude"]
    assert desk.db["labels"].count == 2


def test_a_reviewer_replaces_only_their_own_label(desk):
    desk.add("title\nOne\n")
    for reviewer, label, decision in [
        ("A", "include", "include"),
        ("B", "exclude", None),
        ("A", "exclude", "exclude"),
    ]:
        labels.decide(desk.db, 1, label, picked="ranked", reviewer=reviewer)
        assert desk.labels == [decision]
        assert [vote.id for vote in labels.standing(desk.db, 1)] == [
            row["id"] for row in desk.db["votes"].rows
        ]
