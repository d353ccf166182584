"""Each kind's demo with record N's marker in all of its words, and a review that people have worked through."""

import csv
import re
import shutil
from pathlib import Path

from localcal import Project, demo
from localcal.records import conflicts
from localcal.store import labels, reviewers
from localcal.tasks.contract import TASKS
from tests import fakes, markers

KINDS = [kind for kind in TASKS if kind not in ("screening", "custom")]
REVIEWER = f"{markers.MARK} reviewer"


def _word(name):
    return markers.marker(int(name.removeprefix("synthetic-")))


def sources(kind, folder):
    """Write the kind's files and rules.toml in a new folder, and give what there is to import."""
    example = Path(demo.__file__).parent / kind
    (folder / "texts").mkdir(parents=True)
    rules = (example / "rules.toml").read_text(encoding="utf-8")
    extra = '\n[[fields]]\nname = "site"\ntype = "text"\ndescription = "the site"\n' * (kind == "extraction")
    (folder / "rules.toml").write_text(rules + extra, encoding="utf-8")
    for table in example.glob("*.csv"):
        rows = list(csv.DictReader(table.read_text(encoding="utf-8").splitlines()))
        for row in rows:
            word = _word(row["id"])
            worded = row.keys() & {"title", "abstract", "request", "intervention"}
            row |= {name: f"{word} {row[name]}" for name in worded} | {"id": word, "reviewer": REVIEWER}
            if "outcome" in row:
                row["site"] = f"{word} clinic" * bool(row["intervention_group_size"])
        fakes.write_csv(folder / table.name, rows)
    for text in example.glob("texts/*"):
        word = _word(text.stem)
        lines = re.sub(r"(?m)^(\W*)(?=\w)", rf"\1{word} ", text.read_text(encoding="utf-8"))
        (folder / "texts" / f"{word}.md").write_text(lines, encoding="utf-8")
    return [*sorted(folder.glob("*.csv")), *[folder / "texts"] * (example / "texts").exists()]


def task(kind, folder, **options):
    """A project in `folder / "review"` that is calibrated, tested and run."""
    files = sources(kind, folder / "in")
    project = Project.init(folder / "review", task=kind, criteria=folder / "in/rules.toml", model="fake")
    project.import_files(files)
    project.calibrate(**{"budget": 1, **options})
    project.evaluate(metric=options.get("metric"))
    project.run()
    return project


def reviewed(project, truth):
    """Two reviewers screen in two copies, disagree twice, and settle once. `truth` is by record number."""
    first, second = f"{REVIEWER} one", f"{REVIEWER} two"
    project.db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    copy = shutil.copytree(project.folder, project.folder.with_name("copy"))
    order = sorted(truth, key=lambda number: truth[number] != "include")
    for number in order[:-12]:
        labels.decide(project.db, number, truth[number], picked="ranked", reviewer=first, note=markers.MARK)
    labels.decide(project.db, order[-1], "include", picked="ranked", reviewer=first)
    reviewers.undo(project.db, first)
    with Project.open(copy) as theirs:
        for at, number in enumerate(order[:30]):
            label = "exclude" if at < 2 else truth[number]
            labels.decide(theirs.db, number, label, picked="ranked", reviewer=second)
    project.merge(copy)
    conflicts.settle(project.db, order[0], "include", reviewer=first)
    project.draw_sample(2)
    project.extend_sample(2)
    queue = project.sample_queue()
    for number in queue.records[:3]:
        labels.decide(project.db, number, truth[number], picked=queue.picked, reviewer=first)
    return project
