"""Ranking in a worker thread, so that a key press never waits for it."""

import time
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait

import numpy as np
from sqlite_utils import Database

from localcal.review.ranker import Order
from localcal.review.ranking import Pool

Labels = Mapping[int, bool]
_Jobs = dict[frozenset[tuple[int, bool]], Future[Order]]

SECONDS_BETWEEN_REFRESHES = 3.0


class Learner:
    """Keeps `order`, the latest ranking.

    While a person reads a record, the order is worked out for both answers. So the next record is chosen with
    that decision already learnt, however large the review.
    """

    def __init__(self, db: Database, pool: Pool) -> None:
        self.order: Order = np.empty(0, np.int64)
        self._db, self._pool = db, pool
        self._worker = ThreadPoolExecutor(1, "ranking")
        self._jobs: _Jobs = {}
        self._before_refresh: _Jobs = {}
        self._started: list[Future[Order]] = []
        self._refreshed = time.monotonic()
        self._seconds = 0.0  # that the last ranking took

    def learn(self, labels: Labels, patience: float | None) -> None:
        """Rank by these labels. If that takes over `patience` seconds, the last order stays for now."""
        if patience is None:
            self._drop_jobs(but=None)
            wait(self._started)
            self._refresh()
        key = frozenset(labels.items())
        self._drop_jobs(but=key)
        job, earlier = self._jobs.get(key), self._before_refresh.pop(key, None)
        if patience is None or (self._seconds < patience and not earlier):
            job = self._job(labels)
            wait([job], patience)
        # Otherwise waiting would be in vain, and `prepare` starts the work once the record is on show.
        if ready := job if job and job.done() else earlier:
            self.order = ready.result()

    def prepare(self, labels: Labels, record_id: int | None) -> None:
        """Take up finished work and new readings, and rank for each answer to this record. This never waits."""
        self._started = [job for job in self._started if not job.done()]
        present = self._job(labels)
        if present.done():
            self.order = present.result()
        if not self._started and time.monotonic() - self._refreshed > SECONDS_BETWEEN_REFRESHES:
            self._refresh()
        if record_id is not None:
            for answer in (False, True):
                self._job({**labels, record_id: answer})

    def _job(self, labels: Labels) -> Future[Order]:
        key = frozenset(labels.items())
        if key not in self._jobs:
            self._jobs[key] = self._worker.submit(self._rank, dict(labels))
            self._started.append(self._jobs[key])
        return self._jobs[key]

    def _rank(self, labels: Labels) -> Order:
        began = time.monotonic()
        order = self._pool.order(labels)
        self._seconds = time.monotonic() - began
        return order

    def _drop_jobs(self, but: object) -> None:
        for key in [key for key in self._jobs if key != but]:
            self._jobs.pop(key).cancel()
        self._started = [job for job in self._started if not job.done()]

    def _refresh(self) -> None:
        """Only while the worker is idle."""
        if self._pool.refresh(self._db):
            self._before_refresh, self._jobs = self._jobs, {}
        self._refreshed = time.monotonic()

    def close(self) -> None:
        self._worker.shutdown(cancel_futures=True)
