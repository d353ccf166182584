"""Seeded, made-up inputs for benchmarks. Words are drawn by Zipf's law, and the commonest are English."""

import csv
import random
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import accumulate, chain
from pathlib import Path

DEMOS = Path(__file__).parents[2] / "localcal" / "demo"
TAGS = {
    "id": "ID", "title": "TI", "abstract": "AB", "authors": "AU", "year": "PY", "journal": "T2",
    "volume": "VL", "pages": "SP", "doi": "DO", "keywords": "KW", "address": "AD",
}  # fmt: skip
OPENINGS = ("A randomised controlled trial of", "The effect of", "Systematic review of", "", "")
TOPIC = ("falls", "older", "adults", "exercise", "programme", "home", "balance", "strength", "training")
COMMONEST = (
    "the of and in to a with were for was that is on by as or from are this we at an be not these between than "
    "which have their after all had has been may more no also but both among during can there our it other such "
    "most who however its into only each those when they one two within"
)
RELEVANT_EVERY = 50
REPEATED_EVERY = 10


def relevant(number: int) -> bool:
    return number % RELEVANT_EVERY == 0


def records(count: int, seed: int = 0) -> Iterator[dict[str, str]]:
    """Distinct records with abstracts of 200 words. Relevant ones tend to have more of the topic's."""
    chance = random.Random(seed)
    words = ["".join(chance.choices("aeioubcdfglmnprst", k=chance.randint(3, 10))) for _ in range(30_000)]
    ranked = [*COMMONEST.split(), *words]
    draw = partial(
        chance.choices, ranked, cum_weights=list(accumulate(1 / n for n in range(1, len(ranked) + 1)))
    )
    for number in range(count):
        topical = chance.sample(TOPIC, chance.randint(2, 7) if relevant(number) else chance.randint(0, 3))
        yield {
            "id": f"made-{number}",
            "title": " ".join([chance.choice(OPENINGS), *draw(k=9)]).strip(),
            "abstract": " ".join([*draw(k=200 - len(topical)), *topical, "(p ≤ 0.05)"]),
            "authors": "; ".join(f"{chance.choice(words).title()}, A." for _ in range(5)),
            "year": str(chance.randint(1995, 2025)),
            "journal": f"Journal of {chance.choice(words[:500])}",
            "volume": str(chance.randint(1, 80)),
            "pages": str(chance.randint(1, 2000)),
            "doi": f"10.1000/{number}" if number % 3 else "",
            "keywords": "; ".join(draw(k=8)),
            "address": " ".join(draw(k=15)),
        }


def write_csv(path: Path, rows: Iterable[dict[str, str]]) -> None:
    rest = iter(rows)
    first = next(rest)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(first))
        writer.writeheader()
        writer.writerows(chain([first], rest))


def read_csv(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def _ris(record: dict[str, str]) -> str:
    tags = (f"{TAGS[name]}  - {one}\n" for name, text in record.items() for one in text.split("; ") if one)
    return f"TY  - JOUR\n{''.join(tags)}ER  - \n\n"


def screening(folder: Path, count: int, labelled: int, seed: int) -> None:
    """records.ris, where some records come again as another database would give them, and three tables of labels."""
    chance = random.Random(seed)
    with (folder / "records.ris").open("w", encoding="utf-8") as file:
        for number, record in enumerate(records(count, seed)):
            file.write(_ris(record))
            if number % REPEATED_EVERY == 1:
                title = chance.choice([str.upper, str.title, "[{}].".format])(record["title"])
                lost = chance.choice(["doi", "abstract", "pages", "journal"])
                file.write(_ris({**record, "id": f"again-{number}", "title": title, lost: ""}))

    def label(number: int, reviewer: str) -> dict[str, str]:
        slipped = reviewer == "B" and number % 100 == 3
        return {
            "id": f"made-{number}",
            "label": "include" if relevant(number) or slipped else "exclude",
            "reviewer": reviewer,
        }

    write_csv(folder / "labels.csv", (label(number, "A") for number in range(labelled)))
    write_csv(folder / "theirs.csv", (label(number, "B") for number in range(labelled)))
    write_csv(folder / "all.csv", (label(number, "A") for number in range(count)))
    (folder / "protocol.md").write_text("## Eligibility criteria\nWe will include trials of exercise.\n")


def task(folder: Path, kind: str, count: int, labelled: int, seed: int) -> list[Path]:
    """What to import: a demo's records in turn, each under a new title and with 200 more words."""
    demo, texts = DEMOS / kind, folder / "texts"
    rows = read_csv(demo / "records.csv")
    values = read_csv(demo / "values.csv") if (demo / "values.csv").exists() else []
    if (demo / "texts").exists():
        texts.mkdir(exist_ok=True)
    given: list[dict[str, str]] = []

    def grown() -> Iterator[dict[str, str]]:
        for number, record in enumerate(records(count, seed)):
            old = rows[number % len(rows)]
            new = {name: text if number < labelled else "" for name, text in old.items()}
            if "request" in old:
                yield {**new, "id": record["id"], "request": f"{old['request']} ({record['title']})"}
                continue
            if "abstract" in old:
                new["abstract"] = f"{old['abstract']} {record['abstract']}"
            else:
                text = (demo / "texts" / f"{old['id']}.md").read_text(encoding="utf-8")
                whole = f"{text.replace(old['title'], record['title'])}\n{record['abstract']}\n"
                (texts / f"{record['id']}.md").write_text(whole, encoding="utf-8")
            if number < labelled:
                given.extend({**row, "id": record["id"]} for row in values if row["id"] == old["id"])
            yield {**new, "id": record["id"], "title": record["title"]}

    write_csv(folder / "records.csv", grown())
    if given:
        write_csv(folder / "values.csv", given)
    return [*sorted(folder.glob("*.csv")), *folder.glob("texts")]
