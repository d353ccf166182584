"""A synthetic review to code, and a student that leans towards one of its options."""

import random
import zlib

from localcal import Project
from tests import fakes

DESIGNS = ("trial", "survey", "audit")
RULES = """
[[variables]]
name = "design"
options = ["trial", "survey", "audit"]

[[variables]]
name = "Age group"
options = ["children", "adults"]
"""
_WORDS = (*DESIGNS, "children", "adults")


def rows(labelled=36, unlabelled=6, marker="", first=1):
    draw, made = random.Random(first), []
    for at in range(labelled + unlabelled):
        design, age, known = DESIGNS[at % 3], _WORDS[3 + at % 2], at < labelled
        title, rest = (" ".join(draw.choices(fakes.FILLER.split(), k=length)) for length in (7, 12))
        made.append(
            {
                "id": f"s{first + at}",
                "title": f"{marker} {title} {first + at}".strip(),
                "abstract": f"A {design} in {age} of {marker or 'some'} {rest}.",
                "design": design * known,
                "Age group": age * known,
            }
        )
    return made


def lean(fake, towards="survey", by=6.0):
    """It can tell the options apart, but says yes to one of them whatever the text."""

    def odds(prompt, ask):
        word = next((word for word in _WORDS if word in ask.text), "")
        noise = random.Random(zlib.crc32((prompt.body + ask.text).encode())).gauss(0, 0.3)
        return (1 if word and word in prompt.body else -1) + by * (word == towards) + noise

    fake.odds = odds


def project(folder, records=None, *, task="coding", rules=RULES, name="review"):
    (folder / "rules.toml").write_text(rules, encoding="utf-8")
    made = Project.init(folder / name, task=task, criteria=folder / "rules.toml", model="fake")
    if records:
        made.import_files([fakes.write_csv(folder / f"{name}.csv", records)])
    return made
