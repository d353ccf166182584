"""What `import` says about full texts."""

from collections import Counter
from typing import TYPE_CHECKING

from localcal.cli.common import say

if TYPE_CHECKING:
    from localcal.records.documents import DocumentsReport

_HOW = {"id": "matched by id", "doi": "by DOI", "title": "by title", "new": "as new records"}


def show_documents(report: "DocumentsReport") -> None:
    counts = Counter(one.matched_by for one in report.attached)
    ways = ", ".join(f"{counts[how]:,} {words}" for how, words in _HOW.items() if counts[how])
    say(f"Full texts added: {len(report.attached):,}{f' ({ways})' if ways else ''}.")
    if report.unchanged:
        say(f"Full texts that the project already had: {len(report.unchanged):,}.")
    for warning in report.warnings:
        say(warning, "yellow")
    if report.refused:
        say(f"Files left out: {len(report.refused):,}.", "yellow")
    for one in report.refused:
        say(f"{one.cause} {one.remedy}", "yellow")
