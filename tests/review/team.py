"""Small reviews, and copies of them."""

import shutil

from localcal import Project
from localcal.store import labels
from tests import fakes


def unlabelled(count, seed=0, first_id=1):
    return fakes.rows(0, 0, count, seed, first_id)


def add(project, rows, name, **options):
    return project.import_files([fakes.write_csv(project.folder.parent / name, rows)], **options)[0]


def screen(project, numbers, includes=(), *, picked="ranked", reviewer=""):
    for number in numbers:
        label = "include" if number in includes else "exclude"
        labels.decide(project.db, number, label, picked=picked, reviewer=reviewer)


def copy_of(project, name):
    """The folder as a person copies it, with whatever is in the log."""
    return Project.open(shutil.copytree(project.folder, project.folder.parent / name), project.passphrase)


def votes(project):
    """The labels that stand, in terms that do not depend on how a copy numbers its records."""
    sql = "SELECT source_id, label, reviewer, reason FROM votes JOIN records ON records.id = record_id"
    return sorted(project.db.execute(sql))


def decisions(project):
    sql = """SELECT (SELECT min(source_id) FROM records WHERE coalesce(duplicate_of, id) = record_id), label FROM (
        SELECT record_id, label FROM decisions UNION ALL SELECT record_id, 'conflict' FROM conflicts)"""
    return dict(project.db.execute(sql))
