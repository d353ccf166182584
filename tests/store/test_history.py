import pytest

from localcal.store import history, labels
from localcal.store.connection import transaction
from localcal.store.shareable import TABLES


def test_each_chained_table_has_its_trigger(project):
    assert {trigger.table for trigger in project.db.triggers if "unsealed" in trigger.sql} == set(TABLES)


def test_a_transaction_is_chained_whole_or_not_at_all(project):
    links, last = history.head(project.db)
    with pytest.raises(KeyboardInterrupt), transaction(project.db):
        labels.decide(project.db, 70, "include", picked="ranked")
        raise KeyboardInterrupt
    assert history.head(project.db) == (links, last)
    labels.decide(project.db, 71, "include", picked="ranked")
    for name in ("labels", "label_origins"):
        *_, line = history.lines(project.db, name)
        last = history.link(last, name, line)
    assert history.head(project.db) == (links + 2, last)
