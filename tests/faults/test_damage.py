"""A damaged database, and one from a newer version. Each is named, and left as it is."""

import random
import shutil
import sqlite3
from contextlib import closing

import pytest

from localcal.store.connection import bare
from tests.faults.commands import results
from tests.formats.make import PASSPHRASE

PAGE = 4096


def overwritten(data, start, size):
    return data[:start] + random.Random(start).randbytes(size) + data[start + size :]


DAMAGE = {
    "header": lambda data: overwritten(data, 0, 100),
    "header, after its name": lambda data: overwritten(data, 16, 84),
    "middle pages": lambda data: overwritten(data, PAGE, len(data) // 2),
    "half": lambda data: data[: len(data) // PAGE // 2 * PAGE],
    "last bytes": lambda data: data[:-100],
    "one byte": lambda data: data[:1],
    "empty": lambda data: b"",
    "zeros": lambda data: bytes(len(data)),
}


@pytest.mark.parametrize("stage", ["calibrated", "encrypted", "format 1"])
@pytest.mark.parametrize("how", DAMAGE)
def test_a_damaged_database_is_named_and_never_becomes_a_new_project(nursery, stage, how):
    folder = nursery.copy(stage)
    path = folder / "review" / "review.db"
    path.write_bytes(broken := DAMAGE[how](path.read_bytes()))
    for line in ["-C review import second.csv", "-C review status"][: 1 if stage == "encrypted" else 2]:
        child = nursery.run(folder, line)
        assert child.refused("damaged"), child.err
    assert nursery.run(folder, "init review --criteria criteria.txt").refused("already holds")
    # A project that `encrypt` or a bundle wrote is first switched to a write-ahead log, in its header.
    assert path.read_bytes()[100:] == broken[100:] and not list(path.parent.glob("*.backup"))


def test_one_bad_page_gives_the_right_export_or_names_the_damage(nursery):
    folder = nursery.copy("finished")
    assert nursery.run(folder, "-C review export out.csv").code == 0
    path, right, refusals = folder / "review" / "review.db", (folder / "out.csv").read_bytes(), 0
    with closing(sqlite3.connect(path)) as db:
        pages = db.execute(
            "SELECT rootpage FROM sqlite_master WHERE tbl_name IN ('records', 'labels', 'calls')"
        )
        pages = [page for (page,) in pages if page]
    whole = path.read_bytes()
    for page in pages:
        path.write_bytes(overwritten(whole, (page - 1) * PAGE, PAGE))
        child = nursery.run(folder, "-C review export out.csv")
        assert child.code == 0 or child.refused("damaged"), child.err
        assert (folder / "out.csv").read_bytes() == right
        refusals += child.code
    assert 0 < refusals < len(pages)


def test_text_that_is_no_longer_text_is_named_and_not_quoted(nursery):
    folder = nursery.copy("finished")
    path = folder / "review" / "review.db"
    path.write_bytes(path.read_bytes().replace(b"stroke trial", b"stroke tria\xff"))
    child = nursery.run(folder, "-C review export out.csv")
    assert child.refused("damaged") and "stroke" not in child.err, child.err


@pytest.mark.parametrize("how", ["emptied", "deleted"])
def test_the_log_of_a_lost_database_is_kept(nursery, how):
    folder = nursery.copy("calibrated")
    nursery.run(folder, "-C review run", signal=9, at=["commit", 20])
    path, log = folder / "review" / "review.db", folder / "review" / "review.db-wal"
    before = log.read_bytes()
    path.write_bytes(b"") if how == "emptied" else path.unlink()
    for line in ("-C review status", "init review --criteria criteria.txt"):
        assert nursery.run(folder, line).refused("Error")
    assert before and log.read_bytes() == before


def test_another_programs_database_is_not_taken_over(nursery):
    folder = nursery.copy("empty")
    path = folder / "review" / "review.db"
    path.unlink()
    with closing(sqlite3.connect(path)) as other:
        other.execute("CREATE TABLE theirs (a)")
    before = path.read_bytes()
    assert nursery.run(folder, "-C review status").refused("holds no project") and path.read_bytes() == before


def test_a_full_bundle_brings_a_damaged_project_back(nursery):
    folder = nursery.copy("finished")
    before = results(folder)
    shutil.rmtree(folder / "review")
    assert nursery.run(folder, "restore full.zip review").code == 0 and results(folder) == before


@pytest.mark.parametrize(
    ("stage", "journal"), [("finished", "WAL"), ("finished", "DELETE"), ("encrypted", "WAL")]
)
def test_a_newer_format_is_left_byte_for_byte(nursery, stage, journal):
    folder = nursery.copy(stage)
    with closing(bare(folder / "review" / "review.db", PASSPHRASE if stage == "encrypted" else None)) as db:
        db.conn.executescript(
            f"""PRAGMA journal_mode = {journal}; PRAGMA user_version = 999; PRAGMA writable_schema = ON;
            UPDATE sqlite_master SET sql = sql || ' SYNTAX OF THE FUTURE' WHERE name = 'labels'"""
        )
    before = {path.name: path.read_bytes() for path in (folder / "review").iterdir()}
    for line in ("status", "import second.csv", "encrypt"):
        assert nursery.run(folder, f"-C review {line}").refused("format 999")
    assert {path.name: path.read_bytes() for path in (folder / "review").iterdir()} == before
