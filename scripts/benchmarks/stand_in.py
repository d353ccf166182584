"""A model that answers at once, so that only localcal's own work takes time."""

import math
import random
from collections.abc import Iterator, Sequence

import numpy as np
from made_up import TOPIC

from localcal.core.prompts import Answer, Ask, Prompt, Reading

WIDTH = 2048  # of SmolLM2-1.7B's hidden state


class StandIn:
    """It leans towards the first option as a text has more of the topic's words, and writes the text's own."""

    def __init__(self) -> None:
        self.identity = {"backend": "stand-in", "weights": "none", "template": "none"}
        self.details = {"name": "stand-in", "build": "benchmark", "context": 4096, "sampler": {}}

    def read(self, prompts: Sequence[Prompt], *, keep: bool = False) -> Iterator[Reading]:
        for prompt in prompts:
            chance, lean = random.Random(prompt.body), sum(word in prompt.body for word in TOPIC) - 3
            state = np.random.default_rng(chance.getrandbits(32)).random(WIDTH, np.float32).tobytes()
            yield Reading(tuple(_answer(prompt, ask, lean + chance.random()) for ask in prompt.asks), state)

    def close(self) -> None:
        pass


def _answer(prompt: Prompt, ask: Ask, lean: float) -> Answer:
    values, logprobs = {}, {}
    for slot in ask.slots:
        if slot.options:
            logits = [lean, *(at / 10 for at in range(1, len(slot.options)))]
            total = math.log(sum(map(math.exp, logits)))
            logprobs[slot.name] = {
                one: logit - total for one, logit in zip(slot.options, logits, strict=True)
            }
            values[slot.name] = slot.options[logits.index(max(logits))]
        elif prompt.temperature:
            values[slot.name] = f" Is it about {TOPIC[prompt.seed % len(TOPIC)]}"
        else:
            values[slot.name] = " ".join(max(prompt.body.splitlines() or [""], key=len).split()[:5])
    return Answer(values, logprobs, 40, len(values))
