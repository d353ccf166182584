import json
import re

import pytest

from localcal import verify
from localcal.core.errors import InputError
from tests.audit import bags


def test_a_true_bundle_passes_every_check(finished):
    result = verify(finished / "signed.zip", public_key=finished / "key.pub")
    assert result.ok
    assert {check.name: check.status for check in result.checks} == dict.fromkeys(
        [
            "checksums",
            "signature",
            "history",
            "splits",
            "contracts",
            "records",
            "figures",
            "artefacts",
            "report",
        ],
        "passed",
    )


def test_the_readme_recipe_gives_the_same_chain(unsigned):
    assert bags.mend_chain(dict(unsigned))["data/history.csv"] == unsigned["data/history.csv"]


def test_a_change_to_any_file_is_named(finished, tmp_path, monkeypatch):
    # The slow checks are of no concern here.
    monkeypatch.setattr("localcal.audit.verify._contents", lambda *_: [])
    contents = bags.files(finished / "signed.zip")
    assert len(contents) > 30
    for name, content in contents.items():
        at = len(content) // 2
        changed = content[:at] + (b"1" if content[at : at + 1] != b"1" else b"2") + content[at + 1 :]
        result = verify(bags.pack(tmp_path / "b.zip", contents | {name: changed}))
        assert not result.ok, name
        assert name in " ".join(result.failed.values())


@pytest.mark.parametrize("name", ["data/report.html", "data/tables/truths.jsonl", "tagmanifest-sha256.txt"])
def test_a_missing_file_is_named(unsigned, tmp_path, name):
    del unsigned[name]
    assert f"{name} is missing" in verify(bags.pack(tmp_path / "b.zip", unsigned)).failed["checksums"]


@pytest.mark.parametrize("name", ["data/extra.txt", "fetch.txt", "../outside.txt"])
def test_an_added_file_is_named_and_never_written(unsigned, tmp_path, name):
    result = verify(bags.pack(tmp_path / "b.zip", unsigned | {name: b"x"}))
    assert f"{name} is not listed" in result.failed["checksums"]
    assert [path.name for path in tmp_path.iterdir()] == ["b.zip"]
    assert not (tmp_path.parent / "outside.txt").exists()


def flip_a_prediction(contents):
    predictions = bags.rows(contents, "tables/predictions")
    next(row for row in predictions if row["label"] == "include").update(label="exclude", score=0.0)
    bags.put(contents, "tables/predictions", predictions)
    return contents


def test_a_changed_prediction_shows_with_the_checksums_mended(unsigned, tmp_path):
    failed = verify(bags.pack(tmp_path / "b.zip", bags.mend_checksums(flip_a_prediction(unsigned)))).failed
    assert "checksums" not in failed
    assert re.match(r"Row \d+ of predictions does not fit", failed["history"])
    assert re.search(r"Evaluation \d+ reports (tp|fp) as", failed["figures"])


def test_a_signature_shows_what_a_mended_chain_hides(finished, tmp_path):
    contents = bags.mend_chain(flip_a_prediction(bags.files(finished / "signed.zip")))
    assert verify(bags.pack(tmp_path / "b.zip", contents)).failed.keys() >= {"signature", "figures"}


def part(contents, name):
    return next(row["record"] for row in bags.rows(contents, "tables/split_members") if row["part"] == name)


def result(rows, key):
    return next(row["result"] for row in rows if key in row["result"])


FORGERIES = {
    "saw test record": ("exposures", "splits", lambda rows, bag: rows[0].update(record=part(bag, "test"))),
    "reflector of calibration 1 saw val": (
        "exposures",
        "splits",
        lambda rows, bag: rows[0].update(record=part(bag, "val"), role="reflector"),
    ),
    "used in calibration": ("truths", "splits", lambda rows, bag: rows[0].update(record=part(bag, "train"))),
    "in two parts": (
        "split_members",
        "splits",
        lambda rows, bag: next(r for r in rows if r["part"] == "test").update(record=part(bag, "train")),
    ),
    "its rules were changed": ("contracts", "contracts", lambda rows, _: rows[0]["body"]["include"].pop()),
    "changed within run": (
        "artefacts",
        "contracts",
        lambda rows, _: rows[1].update(contract=rows[-1]["contract"]),
    ),
    "reports auc as 0.123": ("run_results", "figures", lambda rows, _: result(rows, "auc").update(auc=0.123)),
    "intervals recall": (
        "run_results",
        "figures",
        lambda rows, _: result(rows, "auc")["intervals"].update(recall=[0.99, 1.0]),
    ),
    "rows figures auc mean": (
        "run_results",
        "figures",
        lambda rows, _: result(rows, "trials")["rows"][0]["figures"]["auc"].update(mean=0.1),
    ),
    "candidate 0, reports score": ("candidates", "figures", lambda rows, _: rows[0].update(score=0.1)),
    "where its score means": (
        "predictions",
        "figures",
        lambda rows, _: next(r for r in rows if r["run_id"] == 3 and r["label"] == "exclude").update(
            label="include"
        ),
    ),
    "labels do not come to": ("labels", "records", lambda rows, _: rows[0].update(label="exclude")),
}


@pytest.mark.parametrize("cause", FORGERIES)
def test_a_forgery_shows_with_the_chain_mended_too(unsigned, tmp_path, cause):
    table, check, forge = FORGERIES[cause]
    rows = bags.rows(unsigned, f"tables/{table}")
    forge(rows, unsigned)
    bags.put(unsigned, f"tables/{table}", rows)
    failed = verify(bags.pack(tmp_path / "b.zip", bags.mend_chain(unsigned))).failed
    assert "history" not in failed
    assert cause in failed[check]


@pytest.mark.parametrize(
    ("name", "old", "new", "check"),
    [
        ("report.html", "30 test records", "300 test records", "report"),
        ("flow.svg", "(n = 102)", "(n = 103)", "report"),
        ("metric/metrics.py", "1.0", "0.9", "report"),
        ("records.csv", ",exclude,unstated", ",include,unstated", "records"),
        ("harnesses.jsonl", "stroke", "gout", "contracts"),
        ("artefacts/2.dspy.json", "stroke", "gout", "artefacts"),
        ("artefacts/2.prompt.txt", "stroke", "gout", "artefacts"),
        ("ro-crate-metadata.json", "flow.svg", "other.svg", "artefacts"),
        ("history.csv", "\n3,labels,", "\n3,labels,00", "history"),
        ("tables/runs.jsonl", "{", "[", "history"),
        ("project.json", "history", "story", "history"),
    ],
)
def test_each_kind_of_file_is_held_to_the_data(unsigned, tmp_path, name, old, new, check):
    assert old.encode() in unsigned[f"data/{name}"]
    unsigned[f"data/{name}"] = unsigned[f"data/{name}"].replace(old.encode(), new.encode())
    assert check in verify(bags.pack(tmp_path / "b.zip", bags.mend_checksums(unsigned))).failed


def test_another_builds_report_is_said_to_be_unchecked(finished, monkeypatch):
    monkeypatch.setattr("localcal.audit.layout.build", lambda: "another")
    result = verify(finished / "signed.zip")
    assert result.ok
    assert (result.checks[-1].name, result.checks[-1].status) == ("report", "not checked")


def test_a_later_format_is_refused(unsigned, tmp_path):
    unsigned["data/project.json"] = json.dumps({"format": 99}).encode()
    with pytest.raises(InputError, match="format 99"):
        verify(bags.pack(tmp_path / "b.zip", unsigned))
