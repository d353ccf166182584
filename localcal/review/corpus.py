"""The decision layer's word weights for a whole review at once. Terms are numbers, so that it takes seconds."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import count, islice
from typing import Any

import numpy as np
from scipy import sparse

from localcal.calibration.signals import READER

BLOCK = 2000  # texts
PARTS = 8  # of the terms, sorted in turn to save memory; a power of 2


def _shared(blocks: list[Any]) -> tuple[Any, Any]:
    """The terms that come more than once, in order, and how many further times each comes."""
    found = []
    for part in range(PARTS):
        every = np.concatenate([keys[(keys & (PARTS - 1)) == part] for keys in blocks])
        every.sort()
        found.append(np.unique(every[1:][every[1:] == every[:-1]], return_counts=True))
    shared, repeats = map(np.concatenate, zip(*found, strict=True))
    order = shared.argsort()
    return shared[order], repeats[order]


def words(texts: Iterable[str]) -> Any:
    """One row of TF-IDF for each text. A term that only one text has adds to its length, and gets no column."""
    plain, split = READER.build_preprocessor(), READER.build_tokenizer()
    numbers: dict[str, int] = defaultdict(count().__next__)
    stop_words = len([numbers[word] for word in READER.get_stop_words()])

    def terms(text: str) -> Any:
        found = np.fromiter(map(numbers.__getitem__, split(plain(text))), np.int64)
        found = found[found >= stop_words]
        return np.unique(np.append(found, found[:-1] << 32 | found[1:]), return_counts=True)

    blocks, rows = [], map(terms, texts)
    while block := list(islice(rows, BLOCK)):
        keys, counts = zip(*block, strict=True)
        blocks.append((np.concatenate(keys), np.concatenate(counts).astype(np.float32), list(map(len, keys))))
    total = sum(len(lengths) for _, _, lengths in blocks)
    shared, repeats = _shared([keys for keys, _, _ in blocks])
    # The last place stands for every term that is not shared.
    rarity = (1 + np.log((1 + total) / np.append(repeats + 2, 2))).astype(np.float32)
    shared = np.append(shared, np.iinfo(np.int64).max)

    def weighed(keys: Any, counts: Any, lengths: list[int]) -> Any:
        columns = np.searchsorted(shared, keys).astype(np.int32)
        columns[shared[columns] != keys] = len(repeats)
        values, owners = (1 + np.log(counts)) * rarity[columns], np.repeat(np.arange(len(lengths)), lengths)
        values /= np.sqrt(np.bincount(owners, values**2, len(lengths)))[owners]
        ends = np.cumsum([0, *lengths], dtype=np.int32)
        return sparse.csr_array((values, columns, ends), (len(lengths), len(shared)))[:, :-1]

    return sparse.vstack([weighed(*blocks.pop(0)) for _ in range(len(blocks))], format="csr")
