"""People's part in a review, worked out from a bundle's rows by the code that serves a project."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from localcal.review import agreement, sampling, stopping
from localcal.store import evidence, samples
from localcal.store.evidence import Entry
from localcal.store.rows import Row


@dataclass(frozen=True)
class Review:
    """Records and reviewers are under their keyed hashes. `sampled` records were drawn, and then screened."""

    decisions: dict[str, tuple[str, str]]
    stop: stopping.Stop
    samples: list[sampling.Bound]
    sampled: int
    agreement: agreement.Agreement

    @property
    def figures(self) -> dict[str, object]:
        """As `review.json` has them."""
        return {"stopping": self.stop, "samples": self.samples, "agreement": self.agreement}


def work_out(tables: Mapping[str, Sequence[Row]], records: Sequence[Entry], recall: float) -> Review:
    with evidence.rebuilt(tables, records) as (db, names):
        decided = evidence.decisions(db)
        drawn = {one for sample in samples.listed(db) for one in samples.in_order(db, sample)[: sample.size]}
        return Review(
            {names[number]: decision for number, decision in decided.items()},
            stopping.current(db, recall),
            sampling.bounds(db, recall),
            len(drawn & decided.keys()),
            agreement.measure(db),
        )
