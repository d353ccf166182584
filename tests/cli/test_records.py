import json

import pytest
from typer.testing import CliRunner

from localcal.cli.records import app
from localcal.project import Project
from tests.records.desk import TITLE


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "criteria.txt").write_text("Include trials in adults.")
    Project.init(tmp_path, criteria="criteria.txt").close()
    (tmp_path / "a.csv").write_text(
        f"id,name,doi,label\na,{TITLE}\x1b[2J,10.1000/a,1\nb,{TITLE}\x1b[2J,10.1000/b,0\n"
    )

    def run(line, code=0):
        result = CliRunner().invoke(app, line.split(), catch_exceptions=False)
        assert result.exit_code == code, result.output
        return json.loads(result.stdout) if "--json" in line else result.output

    return run


def test_import_judge_settle_export_and_undo(run, tmp_path):
    assert "localcal duplicates" in run("import a.csv --column title=name --picked random")
    listing = run("duplicates")
    assert "1 and 2: same title, other identifier" in listing
    assert "\x1b" not in listing
    assert run("duplicates accept --all --json") == {"merged": 1}
    assert [vote["label"] for vote in run("conflicts --json")[0]["votes"]] == ["include", "exclude"]
    run("conflicts settle 1 include --as A")
    assert run("export out.jsonl --only include --json")["records"] == 1
    assert json.loads((tmp_path / "out.jsonl").read_text())["picked"] == "random"
    assert run("duplicates list --merged --json")[0]["second"]["number"] == 2
    run("duplicates undo 2")
    assert run("export out.ris --json")["records"] == 2


@pytest.mark.parametrize(
    "line", ["import a.csv --column title", "duplicates accept", "duplicates reject 1", "conflicts settle 1"]
)
def test_wrong_usage_exits_with_2(run, line):
    assert "Usage" in run(line, code=2)
