"""`report`: one HTML page for the project's owner, and the flow diagram beside it."""

from collections.abc import Sequence
from pathlib import Path

from sqlite_utils import Database

from localcal.audit import charts, evidence, page, snapshot
from localcal.audit.findings import Findings
from localcal.core import files
from localcal.store import exports, ledger, runs
from localcal.store.evidence import identify, source_names


def flow_path(report: Path) -> Path:
    return report.with_name(f"{report.stem}-flow.svg")


def compose(db: Database, *, with_text: bool) -> tuple[str, str]:
    """The page and the flow diagram. They name sources and servers, which a bundle's do not."""
    with exports.snapshot(db):
        found = Findings(evidence.load(snapshot.data_files(db, with_text=with_text).__getitem__))
        names = source_names(db)
        hosts = (row["body"]["model"].get("host") for row in runs.environments(db))
        with evidence.relying_on(found.data):
            missed = [one.record for one in found.missed] if with_text else []
        private = page.Private(
            list(dict.fromkeys(filter(None, hosts))),
            {row["id"]: row["destination"] for row in ledger.listed(db)},
            {row["hash"]: row["name"] for row in identify(db, missed)} if missed else {},
        )
    with evidence.relying_on(found.data):
        drawn = charts.draw(found, names)
        return page.render(found, drawn, private), drawn["flow"]


def write_report(db: Database, path: Path, *, protected: Sequence[Path], with_text: bool = False) -> Path:
    """`with_text` adds the titles of missed includes, and any wording of the harness that quotes a record."""
    files.check_target(path, [".html"], protected)
    files.check_target(flow_path(path), [".svg"], protected)
    for target, text in zip((path, flow_path(path)), compose(db, with_text=with_text), strict=True):
        with files.replacing(target) as file:
            file.write(text.encode())
    return path
