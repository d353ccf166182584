"""Filling an ask's slots from logits, one step at a time."""

from collections.abc import Generator

import numpy as np

from localcal.core.prompts import Answer, Ask, Slot
from localcal.models.llama_context import Floats
from localcal.models.llama_vocabulary import Vocabulary

TOP_K = 40

# Yields the tokens to feed, and is sent the logits that follow them.
Reply = Generator[list[int], Floats, Answer]


def room(vocabulary: Vocabulary, ask: Ask, closing: list[int]) -> int:
    """The most tokens that an ask and its reply can take."""
    fixed = sum(len(vocabulary.encode(text)) for text in (ask.text, *(slot.lead for slot in ask.slots)))
    blanks = sum(
        max([slot.max_tokens, *(len(vocabulary.encode(o)) for o in slot.options)]) for slot in ask.slots
    )
    return fixed + len(closing) + blanks


def reply(vocabulary: Vocabulary, ask: Ask, closing: list[int], temperature: float, seed: int) -> Reply:
    random = np.random.default_rng(abs(seed))
    pending = vocabulary.encode(ask.text) + closing
    values: dict[str, str] = {}
    logprobs: dict[str, dict[str, float]] = {}
    read, written, cut = len(pending), 0, False
    logits = np.empty(0, np.float32)
    for slot in ask.slots:
        lead = vocabulary.encode(slot.lead)
        pending, read = pending + lead, read + len(lead)
        if slot.options:
            logits = (yield pending) if pending else logits
            logprobs[slot.name] = chances = _chances(vocabulary, slot, logits)
            values[slot.name] = max(chances, key=chances.__getitem__)
            pending, written = vocabulary.encode(values[slot.name]), written + 1
            continue
        data = b""
        for _ in range(slot.max_tokens):
            logits = (yield pending) if pending else logits
            token, pending, written = _sample(logits, temperature, random), [], written + 1
            if vocabulary.ends_turn(token):
                break
            data += vocabulary.piece(token)
            if ends := [data.find(stop.encode()) for stop in slot.stop if stop.encode() in data]:
                data = data[: min(ends)]
                break
            pending = [token]
        else:
            cut = True
        values[slot.name] = data.decode(errors="replace")
    return Answer(values, logprobs, read, written, cut)


def _chances(vocabulary: Vocabulary, slot: Slot, logits: Floats) -> dict[str, float]:
    masses = np.array(
        [np.logaddexp.reduce(logits[ids]) for ids in vocabulary.first_tokens(slot.options)], float
    )
    return dict(zip(slot.options, (masses - np.logaddexp.reduce(masses)).tolist(), strict=True))


def _sample(logits: Floats, temperature: float, random: np.random.Generator) -> int:
    if temperature == 0:
        return int(logits.argmax())
    top = np.sort(np.argpartition(logits, -TOP_K)[-TOP_K:])
    return int(top[(logits[top] / temperature + random.gumbel(size=TOP_K)).argmax()])
