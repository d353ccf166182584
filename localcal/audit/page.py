"""The report's HTML. Charts are handed in, so that the words can be made again without them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from jinja2 import Environment, PackageLoader, StrictUndefined

from localcal.audit import methods, people, values, verdict, words
from localcal.audit.findings import Findings
from localcal.tasks.columns import COLUMNS

MISSED_SHOWN = 200


@dataclass(frozen=True)
class Private:
    """What the owner's report adds to a bundle's. `titles` are by keyed hash."""

    hosts: Sequence[str] = ()
    destinations: Mapping[int, str] = field(default_factory=dict)
    titles: Mapping[str, str] = field(default_factory=dict)


def render(found: Findings, charts: Mapping[str, str], private: Private | None = None) -> str:
    templates = Environment(
        loader=PackageLoader("localcal.audit"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.globals |= {"zip": zip, "people": people}
    templates.filters |= {"figure": values.figure, "at_least": words.at_least}
    templates.filters["f"] = lambda value, form=",": "–" if value is None else format(value, form)
    return templates.get_template("report.html").render(
        found=found,
        data=found.data,
        verdict=verdict.verdict(found),
        limitations=verdict.limitations(found),
        methods=methods.paragraph(found),
        checklist=methods.checklist(found),
        names=COLUMNS,
        missed=found.missed[:MISSED_SHOWN],
        charts=charts,
        private=private or Private(),
    )
