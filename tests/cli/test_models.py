import json

from typer.testing import CliRunner

from localcal.cli.models import app
from localcal.models import catalogue
from tests.models.hub import PARTS, empty_home, split_hub  # noqa: F401


def run(*arguments):
    result = CliRunner().invoke(app, [str(argument) for argument in arguments], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout) if "--json" in arguments else result.stdout


def paths():
    return {model["name"]: model["path"] for model in run("list", "--json")}


def test_pull_fills_in_the_path_and_remove_empties_it(hub):
    assert paths()["split"] is None
    assert run("pull", "split", "--json")["path"] == paths()["split"]
    assert "split is ready" in run("pull", "split")
    run("remove", "split")
    assert "split" not in paths()


def test_pull_without_a_name_takes_the_default_from_a_folder(hub, tmp_path):
    for part, name in zip(PARTS, catalogue.find(catalogue.DEFAULT_MODEL).files, strict=True):
        (tmp_path / part).rename(tmp_path / name)
    assert run("pull", "--from", tmp_path, "--json")["name"] == catalogue.DEFAULT_MODEL
    assert not hub.requests


def test_an_added_model_is_listed_with_its_text_as_text(hub):
    run("add", "mine", "owner/repo", "--file", PARTS[0], "--licence", "[red]MIT")
    assert paths()["mine"].endswith(PARTS[0])
    assert "[red]MIT" in run("list")
