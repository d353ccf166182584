"""Finding a colleague's records among ours, and adding those that we lack.

A row is known by its file's hash and its place in that file. That holds however the copies were numbered, and
after the row's text is erased.
"""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from sqlite_utils import Database

from localcal.core.progress import Progress, Step
from localcal.records.citations import Citation, cite
from localcal.records.index import Placing
from localcal.records.intake import Holdings
from localcal.store import colleague, groups, imports, merges
from localcal.store.colleague import Import, Row

THEIR_DUPLICATE = "a duplicate in a colleague's copy"
_STEP = 1000


def _by_import(rows: Sequence[Row]) -> dict[int, list[Row]]:
    found = defaultdict(list)
    for row in rows:
        found[row.import_id].append(row)
    return found


class Alignment:
    """`files` and `records` turn their ids into ours. `added` has the new unique records of each file."""

    def __init__(self, db: Database, other: Database) -> None:
        self.db, self.other = db, other
        self.theirs, self.matches = colleague.rows(other), colleague.matches(other)
        self.files: dict[int, int] = {}
        self.records: dict[int, int] = {}
        self.added: dict[str, int] = {}
        self._rows = _by_import(self.theirs)
        ours = colleague.rows(db)
        self.erased = {row.id for row in ours if row.erased}
        own_rows, own_files, hashes = _by_import(ours), colleague.imports(db), set()
        self._lacking = []
        for file in colleague.imports(other):
            rows = self._rows[file.id]
            alike = [
                one for one in own_files if one.sha256 == file.sha256 and len(own_rows[one.id]) == len(rows)
            ]
            # A second import of a file adds only the rows that the project then lacked, which differ by copy.
            same = [one for one in alike if one.at == file.at] or ([] if file.sha256 in hashes else alike)
            hashes.add(file.sha256)
            if same:
                self.files[file.id] = same[0].id
                self.records.update({a.id: b.id for a, b in zip(rows, own_rows[same[0].id], strict=True)})
            else:
                self._lacking.append(file)
        live = {self.records.get(row.id) for row in self.theirs if not row.erased}
        traced = {row.unique_id for row in ours if row.id in live}
        # An erased record that they hold under none of its rows could be any of their other records.
        self.untraced = any(row.erased and row.unique_id not in traced for row in ours)

    def add_lacking(self, progress: Progress) -> None:
        if self._lacking:
            arrivals = _Arrivals(self)
            for file in self._lacking:
                arrivals.add(file, self._rows[file.id], progress)

    def follow_duplicates(self) -> int:
        """Take over their judgements of pairs, where no one has judged otherwise here. Gives how many."""
        count, db = 0, self.db
        for (a, b), (first, second), together in self._judged():
            if together and first != second and not merges.judged(db, "rejected", first, second):
                groups.join(db, first, second)
            elif not together and first == second and not merges.judged(db, "accepted", first, first):
                groups.part(db, first, max(a, b))
            elif not together and first != second and not merges.judged(db, "rejected", first, second):
                groups.note(db, first, second, "rejected", groups.BY_HAND)
            else:
                continue
            count += 1
        return count

    def _judged(self) -> Iterator[tuple[tuple[int, int], tuple[int, int], bool]]:
        """Each pair that they judged by hand: our rows, their groups as of now, and whether they are one there."""
        there = {row.id: row.unique_id for row in self.theirs if not row.erased}
        for match in sorted(self.matches, key=lambda match: match.state == "accepted"):
            if match.state in ("accepted", "rejected") and match.first in there and match.second in there:
                together = there[match.first] == there[match.second]
                a, b = self.records[match.first], self.records[match.second]
                first, second = groups.unique_id(self.db, a), groups.unique_id(self.db, b)
                if first and second and together == (match.state == "accepted"):
                    yield (a, b), (min(first, second), max(first, second)), together

    def disputed(self, unique: Mapping[int, int]) -> list[int]:
        """Our unique records that they hold to be one with another, or to be two."""
        spans = defaultdict(set)
        for row in self.theirs:
            if not row.erased and self.records[row.id] in unique:
                spans[row.unique_id].add(unique[self.records[row.id]])
        found = {one for span in spans.values() if len(span) > 1 for one in span}
        return sorted(found | {a for _, (a, b), together in self._judged() if a == b and not together})


class _Arrivals:
    """Files that only the colleague imported. Their rows keep their groups, and are matched against our others."""

    def __init__(self, alignment: Alignment) -> None:
        self._to, self._holdings = alignment, Holdings(alignment.db)
        self._index = self._holdings.index
        self._why = {one.second: one.why for one in alignment.matches if one.state in ("merged", "accepted")}
        self._anchors: dict[int, int] = {}  # a row of ours for each of their groups
        self._shared: set[int] = set()  # our groups of which they have a row
        for row in alignment.theirs:
            if row.id in alignment.records:
                self._note(row, alignment.records[row.id])

    def _note(self, row: Row, record_id: int) -> None:
        self._to.records[row.id] = record_id
        if record_id in self._to.erased:
            self._anchors[row.unique_id] = record_id
        else:
            self._anchors.setdefault(row.unique_id, record_id)
            self._shared.add(self._index.unique[record_id])

    def _place(self, row: Row, citation: Citation, fingerprint: bytes) -> Placing:
        if anchor := self._anchors.get(row.unique_id):
            return Placing((anchor, self._why.get(row.id, THEIR_DUPLICATE)))
        copy = self._holdings.copies.get(fingerprint)
        placing = Placing((copy, "same in every field")) if copy else self._index.place(citation)
        if placing.same and self._index.unique[placing.same[0]] in self._shared:  # they keep the two apart
            return Placing(None, (placing.same, *placing.doubts))
        return placing

    def _take(self, row: Row, import_id: int) -> int | None:
        """Add one row, and give its group, unless it is erased."""
        db = self._to.db
        if row.erased or self._anchors.get(row.unique_id) in self._to.erased:
            record_id = merges.add_erased(db, import_id)
            self._to.erased.add(record_id)
            self._note(row, record_id)
            return None
        text = colleague.text(self._to.other, row.id)
        citation = cite(
            0, import_id, text.source_id, text.doi, text.title, text.abstract, json.loads(text.details)
        )
        placing = self._place(row, citation, text.fingerprint)
        group = self._index.unique[placing.same[0]] if placing.same else None
        # Whether text may go to a remote reflector is each owner's own choice.
        record_id = imports.add_record(db, import_id, text, group, row.counted or not group, public=False)
        if placing.same:
            groups.note(db, placing.same[0], record_id, "merged", placing.same[1])
        for other, why in placing.doubts:
            groups.note(db, other, record_id, "doubtful", why)
        self._index.add(replace(citation, id=record_id), group or record_id)
        self._note(row, record_id)
        return group or record_id

    def add(self, file: Import, rows: Sequence[Row], progress: Progress) -> None:
        to, new, matched, grown = self._to, 0, 0, set()
        to.files[file.id] = import_id = merges.add_import(to.db, file)
        for done, row in enumerate(rows, 1):
            first = row.unique_id not in self._anchors
            if (group := self._take(row, import_id)) == to.records[row.id]:
                new += 1
            elif group:
                matched += first
                grown.add(group)
            if len(rows) >= _STEP and (done % _STEP == 0 or done == len(rows)):
                progress(Step(f"Adding {file.file_name}", done, len(rows)))
        groups.choose_text(to.db, grown)
        if matched and not new:  # our own search, saved in another way
            imports.uncount(to.db, import_id)
        if rows:
            to.added[file.file_name] = to.added.get(file.file_name, 0) + new
