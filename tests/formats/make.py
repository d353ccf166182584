"""Freeze a release's formats: from the root of its tree, `python -P PATH/make.py FOLDER` with PYTHONPATH=.

The records are synthetic, and the model is the scripted one. Folder 1 was made by commit 2ac8dba. A released
format's folder is never made again.
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

from localcal import Project
from tests import fakes

PASSPHRASE = "correct horse"


def review(scratch):
    """38 studies, of which 29 are labelled, one is in conflict, two come twice and one is erased."""
    rows = fakes.rows(12, 18, 8)
    again = [{**rows[0], "id": "again-1"}, {**rows[29], "id": "again-2", "label": "include"}]
    (scratch / "criteria.txt").write_text(fakes.CRITERIA)
    project = Project.init(scratch / "review", criteria=scratch / "criteria.txt", model="smollm2-135m")
    project.import_files([fakes.write_csv(scratch / "first.csv", rows)], picked="random")
    project.import_files([fakes.write_csv(scratch / "second.csv", again)])
    project.erase(["src-38"])
    project.calibrate(budget=2)
    return project


def make(scratch, folder):
    for name in ("plain", "encrypted"):
        (folder / name).mkdir(parents=True)
    with review(scratch) as project:
        figures = project.evaluate()
        project.run(limit=5)
        project.export(folder / "export.csv", everything=True)
        project.bundle(folder / "audit.zip")
        project.bundle(folder / "full.zip", with_text=True)
        facts = {
            "status": project.status(),
            "figures": {name: getattr(figures, name) for name in ("tp", "fp", "tn", "fn", "auc")},
        }
    (folder / "facts.json").write_text(json.dumps(facts, indent=2) + "\n")
    for name in ("review.db", "review.toml"):
        shutil.copy(project.folder / name, folder / "plain")
    with Project.open(project.folder) as project:
        project.encrypt(PASSPHRASE)
    for name in ("review.db", "review.toml"):
        shutil.copy(project.folder / name, folder / "encrypted")


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as scratch,
        patch("localcal.calibration.student.open_backend", return_value=fakes.FakeBackend()),
        patch("localcal.models.environment._processor", return_value="Processor"),
        patch("platform.release", return_value="0"),
    ):
        make(Path(scratch), Path(sys.argv[1]).absolute())
