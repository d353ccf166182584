"""From a PDF to metafor's table, on a real model under each back end."""

import csv
from contextlib import ExitStack

import pytest

from localcal import Project
from localcal.models import library
from localcal.records import cases
from localcal.tasks.fields import NOT_REPORTED
from localcal.tasks.numbers import has_number
from tests import servers
from tests.records.pdfs import pdf

pytestmark = pytest.mark.model

MODEL = "smollm2-135m"
RULES = """
outcomes = [{name = "Pain score", intervention = "walking", comparator = "rest"}]
fields = [
    {name = "design", choices = ["randomised trial", "retrospective cohort"], per = "study"},
    {name = "size", type = "integer", description = "n", group = "intervention", anywhere = true, metafor = "n1i"},
    {name = "mean", type = "number", group = "intervention", metafor = "m1i"},
]
"""
PAGES = ("A randomised trial of walking (n = 61) or rest.", "With walking, the mean pain score was 3.5.")


@pytest.mark.parametrize("backend", ["llama.cpp", "ollama", "llama_server"])
def test_values_keep_to_the_schema_and_to_their_pages(backend, tmp_path):
    (tmp_path / "rules.toml").write_text(RULES)
    (tmp_path / "trial.pdf").write_bytes(pdf(*PAGES))
    with ExitStack() as stack:
        model, host = MODEL, ""
        if backend != "llama.cpp":
            server = stack.enter_context(getattr(servers, backend)(library.locate(MODEL).path))
            model, host = "ollama:" * (backend == "ollama") + server.model, f'server = "{server.url}"\n'
        project = stack.enter_context(
            Project.init(
                tmp_path / "review", criteria=tmp_path / "rules.toml", task="extraction", model=model
            )
        )
        with (project.folder / "review.toml").open("a") as file:
            file.write(host)
        project.import_files([tmp_path / "trial.pdf"])
        project.run()
        project.export(tmp_path / "out.metafor.csv")
        (result,) = cases.results(project.db, cases.task(project.db))
    assert result.values["design"].text in ("randomised trial", "retrospective cohort", NOT_REPORTED)
    with (tmp_path / "out.metafor.csv").open(encoding="utf-8-sig", newline="") as file:
        (row,) = csv.DictReader(file)
    found = [name for name in ("n1i", "m1i") if row[name]]
    assert found
    for name in found:
        assert row[f"{name}_quote"] == PAGES[int(row[f"{name}_page"]) - 1]
        assert has_number(row[f"{name}_quote"], row[name])
