"""A database in a folder, with short ways to import text and read an export."""

import csv
import io

from localcal.records.exporting import export
from localcal.records.importing import import_files
from localcal.store import records
from localcal.store.connection import connect

TITLE = "Early mobilisation after acute stroke in older adults"
OTHER = "Sleep restriction and memory in shift workers"
ABSTRACT = "We assigned 120 patients at random to walk within a day or to rest. Walking shortened the stay."


def as_csv(*rows):
    text = io.StringIO()
    writer = csv.DictWriter(text, list({name: None for row in rows for name in row}), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


class Desk:
    def __init__(self, folder):
        folder.mkdir(exist_ok=True)
        self.folder = folder
        self.db = connect(folder / "review.db")

    def file(self, content, name="input.txt"):
        path = self.folder / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def add(self, content, **options):
        return import_files(self.db, [self.file(content)], **options)[0]

    def add_rows(self, *rows, **options):
        return self.add(as_csv(*rows), **options)

    def export(self, suffix, **options):
        path = self.folder / f"out.{suffix}"
        export(self.db, path, protected=[self.folder / "review.db"], **options)
        return path

    def exported(self, **options):
        with self.export("csv", **options).open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    @property
    def records(self):
        return records.load(self.db)

    @property
    def texts(self):
        return [(record.title, record.abstract) for record in self.records]

    @property
    def labels(self):
        return [record.label for record in self.records]

    def counts(self, *names):
        found = records.counts(self.db)
        return tuple(found[name] for name in names)
