from localcal.store import labels
from tests.audit import bags


def test_from_report_to_restored_project(cli, project, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    project.run()
    labels.decide(project.db, 70, "include", picked="ranked")
    assert cli("-C", "review", "report", "--json").json["report"] == str(project.folder / "report.html")
    assert "not signed" in cli("-C", "review", "bundle", "audit.zip").out
    checked = cli("verify", "audit.zip")
    assert checked.code == 0
    assert "cannot show who made it" in checked.out
    assert (
        cli("-C", "review", "verify", "audit.zip", "--replay", "--json").json["checks"][-1]["name"]
        == "replay"
    )

    contents = bags.files("audit.zip")
    record = bags.rows(contents, "tables/labels")[-1]["record"]
    assert "src-70" in cli("-C", "review", "identify", record).out
    failed = cli("verify", bags.pack("changed.zip", contents | {"data/report.html": b""}))
    assert failed.code == 1
    assert "The bundle failed: checksums, report." in failed.out

    assert "unencrypted" in cli("-C", "review", "bundle", "full.zip", "--with-text").out
    assert cli("restore", "full.zip", "back").code == 0
    assert cli("-C", "back", "status", "--json").json == cli("-C", "review", "status", "--json").json
