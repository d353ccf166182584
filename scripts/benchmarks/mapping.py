"""Map records to the review whose search found them, before and after calibration.

python scripts/benchmarks/mapping.py DATA WORK [--model M]. DATA has a folder for each review of `TAXONOMY`, with
`records.csv`. The project in WORK is kept, so a second run reads nothing again.
"""

import argparse
import csv
import random
from pathlib import Path

import tomlkit
from reviews import rows_of

from localcal import Project
from localcal.cli import results
from localcal.cli.common import live

TAXONOMY = {
    "bannachbrown2019": ("depression in animals", "animal models of depression and of antidepressants"),
    "menon2022": ("environmental exposures", "effects of pollutants and other exposures on health"),
    "nagtegaal2019": ("changing clinicians' behaviour", "nudges, reminders and feedback for health staff"),
    "nelson2002": ("hormone replacement therapy", "oestrogen and other hormones after the menopause"),
    "oud2018": ("personality disorders", "psychotherapy for borderline personality disorder"),
    "radjenovic2013": ("software", "software metrics and the prediction of faults"),
    "sep2021": ("object recognition memory", "how rodents remember objects and their contexts"),
}


def project_in(work: Path, data: Path, model: str, each: int) -> Project:
    """`each` records with an abstract are drawn from every review, whether it included them or not."""
    if (work / "review").exists():
        return Project.open(work / "review")
    work.mkdir(parents=True, exist_ok=True)
    rules = tomlkit.dumps({"several": False, "taxonomy": dict(TAXONOMY.values())})
    (work / "rules.toml").write_text(rules, encoding="utf-8")
    with (work / "records.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "title", "abstract", "domains"])
        for review, (domain, _) in TAXONOMY.items():
            rows = [row for row in rows_of(data / review) if row["abstract"].strip()]
            for row in random.Random(0).sample(rows, each):
                writer.writerow([f"{review}-{row['id']}", row["title"], row["abstract"], domain])
    project = Project.init(work / "review", task="mapping", criteria=work / "rules.toml", model=model)
    project.import_files([work / "records.csv"])
    return project


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--model", default="smollm2-1.7b")
    parser.add_argument("--each", type=int, default=16, help="records from each review; half are held out")
    parser.add_argument("--budget", type=int, default=2)
    options = parser.parse_args()
    with project_in(options.work, options.data, options.model, options.each) as project, live() as progress:
        size = len(TAXONOMY) * options.each // 4
        results.split(project.split(train=size, val=size))
        results.calibration(project, project.calibrate(budget=options.budget, progress=progress))
        results.evaluation(project, project.evaluate(progress=progress))


if __name__ == "__main__":
    main()
