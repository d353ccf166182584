"""Draw docs/review.svg: the review screen, on the demo's synthetic records.

    python scripts/picture.py

The keys follow the demo's labels. No language model is used.
"""

import asyncio
import csv
import re
import tempfile
from pathlib import Path

from localcal import Project, demo
from localcal.cli.review.screening import Screening
from localcal.review.session import Session

PICTURE = Path(__file__).parent.parent / "docs" / "review.svg"
EXAMPLE = Path(demo.__file__).parent / "screening"
DECIDED = 48


async def pictured(session: Session, relevant: set[str]) -> str:
    app = Screening(session)
    async with app.run_test(size=(100, 29)) as pilot:
        while (shown := session.current) and len(session.history()) < DECIDED:
            await pilot.pause(0.5)
            await pilot.press("i" if shown.card.source_id in relevant else "e")
        await pilot.pause(1)
        return app.export_screenshot(title="localcal review", simplify=True)


def self_contained(svg: str) -> str:
    """Rich names a web font, and its own site."""
    svg = re.sub(r"@font-face \{.*?\}|<!--.*?-->", "", svg, flags=re.DOTALL)
    lines = svg.replace("Fira Code, monospace", "Menlo, Consolas, DejaVu Sans Mono, monospace").splitlines()
    return "".join(f"{line.strip()}\n" for line in lines if line.strip())


def main() -> None:
    with (EXAMPLE / "records.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    relevant = {row["id"] for row in rows if row["label"] == "include"}
    with (
        tempfile.TemporaryDirectory() as scratch,
        Project.init(scratch, criteria=EXAMPLE / "criteria.txt", model=demo.MODEL) as project,
    ):
        with (Path(scratch) / "records.csv").open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, ["id", "title", "abstract"], extrasaction="ignore")
            writer.writeheader()
            writer.writerows(rows)
        project.import_files([file.name])
        with project.review(student=False) as session:
            PICTURE.write_text(self_contained(asyncio.run(pictured(session, relevant))), encoding="utf-8")


if __name__ == "__main__":
    main()
