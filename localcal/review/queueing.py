"""The order in which `run` reads: the likeliest records first, by the decisions as they stand."""

import time
from collections.abc import Iterator, Sequence
from itertools import islice

from localcal.calibration.student import Student
from localcal.review.ranker import lessons
from localcal.review.ranking import Pool
from localcal.store import cards, reviewers

BATCH = 16  # records between looks at the decisions
EMBEDDED_PER_RECORD = 10  # of a run with a limit
EMBEDDING_SHARE = 0.1  # of the time of a run with a deadline
RANKING_SHARE = 0.02  # of the time, at most, while a review goes on beside the run


def likeliest_first(
    student: Student, limit: int | None, seconds: float | None, waiting: Sequence[int]
) -> Iterator[list[int]]:
    """A run that will end early first embeds some records, since its order matters most."""
    db, began = student.db, time.monotonic()
    pool = Pool.load(db, student.style.contract, student.progress, readings=False)

    def ranked() -> list[int]:
        pool.refresh(db)
        return [one for one in pool.order(lessons(reviewers.seen(db))).tolist() if one in left]

    left = set(waiting)
    if seconds is not None or len(waiting[:limit]) < len(waiting):
        labelled = list(reviewers.seen(db))
        for _ in pool.embed(
            db, [*labelled, *ranked()][: limit and limit * EMBEDDED_PER_RECORD], student.progress
        ):
            if seconds is not None and time.monotonic() - began > seconds * EMBEDDING_SHARE:
                break
    mark, order, next_look = None, iter(list[int]()), 0.0
    while left:
        if (now := time.monotonic()) >= next_look and mark != (mark := cards.mark(db)):
            order = iter(ranked())
            next_look = now + (time.monotonic() - now) / RANKING_SHARE
        if not (batch := list(islice(order, BATCH))):
            return
        left.difference_update(batch)
        yield batch
