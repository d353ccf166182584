"""A query's score: whether it finds each known study, and how many other records it brings."""

from collections.abc import Sequence

from localcal.core.records import Record
from localcal.tasks.estimates import Figure, Marked, proportion
from localcal.tasks.harness import Mark
from localcal.tasks.query.boolean import Boolean, Finder

RETRIEVED, QUERY = "retrieved", "query"


class Scorer:
    """The `background` is every record that is not known to be relevant. No held-out study is in it."""

    def __init__(self, finder: Finder, corpus: Sequence[Record], recall_weight: float) -> None:
        self._finder, self._weight = finder, recall_weight
        self.background = frozenset(record.id for record in corpus if record.label != "include")
        self._known = len(corpus) - len(self.background)

    def mark(self, case: Record, query: Boolean) -> Mark:
        found = self._finder.query(query)
        retrieved, hits = case.id in found, len(self.background & found)
        share = hits / max(len(self.background), 1)
        missing = [block.concept for block in query.blocks if case.id not in self._finder.block(block)]
        verdict = "finds" if retrieved else "misses"
        return Mark(
            self._weight * retrieved + (1 - self._weight) * (1 - share) if query.blocks else 0.0,
            f"The query {verdict} this relevant study, and retrieves {share:.0%} of the other records.",
            {RETRIEVED: retrieved, "hits": hits, "background": len(self.background), "known": self._known},
            f"It has none of the terms for: {', '.join(missing)}." if missing else "",
        )


def figures(rows: Sequence[Marked]) -> dict[str, Figure]:
    """The precision proxy counts every record that is not known to be relevant as irrelevant.

    It credits the query with the held-out recall of all the known studies, and so with none that it was fitted to.
    """
    recall = proportion(sum(row.facts[RETRIEVED] for row in rows), len(rows))
    if recall.value is None or recall.interval is None:
        return {"recall": recall}
    hits, background, known = (rows[0].facts[name] for name in ("hits", "background", "known"))
    proxy = Figure(None, 0)
    if background and (recall.value or hits):
        value, low, high = (
            share * known / (share * known + hits) if share else 0.0
            for share in (recall.value, *recall.interval)
        )
        proxy = Figure(value, len(rows), (low, high))
    return {"recall": recall, "precision_proxy": proxy, "others_retrieved": proportion(hits, background)}
