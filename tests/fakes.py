"""A scripted model and a synthetic review, for testing logic and faults."""

import csv
import math
import random
import zlib

import numpy as np

from localcal.core.errors import ModelError
from localcal.core.prompts import Answer, Reading
from localcal.models.backend import TOO_LONG

CRITERIA = "Inclusion criteria:\n- The study is about stroke\n- It is a trial\nExclusion criteria:\n- It used animals\n"
KEYWORDS = ("stroke", "trial", "animals")
FILLER = "care ward dose score visit clinic nurse sleep diet pain mood blood gait scan cost risk age week home team"


class FakeBackend:
    """Says yes to a question whose keyword is in the record. Without a keyword, it looks for "stroke".

    `proposals` are the texts that it writes as a reflector, by seed. It dies after `lives` prompts.
    `asked` holds each (body, ask) that it answered.
    """

    def __init__(self):
        self.weights = "fake-weights"
        self.proposals = ["Is it a stroke paper?", "Was there a trial?", "Were animals used?"]
        self.lives = math.inf
        self.noise = 1.0
        self.longest = 20_000
        self.asked = []

    @property
    def identity(self):
        return {"backend": "fake", "weights": self.weights, "template": "none"}

    @property
    def details(self):
        return {"name": "fake", "build": "tests", "context": self.longest, "sampler": {}}

    def read(self, prompts, *, keep=False):
        for prompt in prompts:
            self.lives -= 1
            if self.lives < 0:
                raise ModelError("The fake model stopped.", "Start it again.")
            if len(prompt.body) > self.longest:
                yield Reading((), problem=TOO_LONG)
                continue
            self.asked += [(prompt.body, ask.text) for ask in prompt.asks]
            state = np.random.RandomState(zlib.crc32(prompt.body.encode())).normal(size=8) * self.noise
            state[:3] += [2 * (word in prompt.body) for word in KEYWORDS]
            yield Reading(
                tuple(self._answer(prompt, ask) for ask in prompt.asks), state.astype("<f4").tobytes()
            )

    def _answer(self, prompt, ask):
        values, logprobs = {}, {}
        for slot in ask.slots:
            if slot.options and len(slot.options) != 2:
                draw = np.random.RandomState(zlib.crc32((prompt.body + ask.text + slot.name).encode()))
                logits = draw.normal(size=len(slot.options))
                logprobs[slot.name] = dict(
                    zip(slot.options, logits - np.logaddexp.reduce(logits), strict=True)
                )
                values[slot.name] = slot.options[logits.argmax()]
            elif slot.options:
                odds = self.odds(prompt, ask)
                logprobs[slot.name] = dict(zip(slot.options, -np.logaddexp(0, [-odds, odds]), strict=True))
                values[slot.name] = slot.options[odds < 0]
            elif prompt.temperature:
                text = self.proposals[prompt.seed % len(self.proposals)]
                values[slot.name] = f" {text.removesuffix(slot.stop[0])}"
            elif slot.name == "quote":
                values[slot.name] = self.quote(prompt, ask)
            else:
                values[slot.name] = f"- {' '.join(prompt.body.split()[:4])}\n- design checked"
        return Answer(values, logprobs, len(prompt.body) // 4 + len(ask.text) // 4, len(values))

    def odds(self, prompt, ask):
        keyword = next((word for word in KEYWORDS if word in ask.text), "stroke")
        noise = random.Random(zlib.crc32((prompt.body + ask.text).encode())).gauss(0, self.noise)
        return (2 if keyword in prompt.body else -2) + noise

    def quote(self, prompt, ask):
        """The start of the body's longest line."""
        return " ".join(max(prompt.body.splitlines(), key=len).split()[:5])

    def close(self):
        pass


def rows(includes=24, excludes=36, unlabelled=12, seed=0, first_id=1):
    """Records with distinct wording. The relevant ones are stroke trials; a third of the unlabelled are."""
    draw = random.Random(seed)
    truths = [True] * includes + [False] * excludes + [at % 3 == 0 for at in range(unlabelled)]
    made = []
    for at, relevant in enumerate(truths):
        topic = (
            "stroke trial"
            if relevant
            else draw.choice(["asthma trial", "stroke survey", "gout survey", "stroke trial animals"])
        )
        title, abstract = (" ".join(draw.choices(FILLER.split(), k=length)) for length in (7, 30))
        label = "" if at >= includes + excludes else "include" if relevant else "exclude"
        number = first_id + at
        made.append(
            {
                "id": f"src-{number}",
                "title": f"{title} {number}",
                "abstract": f"A {topic} of {abstract}.",
                "label": label,
            }
        )
    return made


def write_csv(path, records):
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(records[0]))
        writer.writeheader()
        writer.writerows(records)
    return path
