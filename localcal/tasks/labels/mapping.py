"""Mapping studies to the domains of a taxonomy. A study may be in several."""

from collections.abc import Sequence
from typing import Any

import tomlkit

from localcal.core.text import one_line
from localcal.tasks import review_toml
from localcal.tasks.estimates import Figure, Marked, share
from localcal.tasks.labels import figures
from localcal.tasks.labels.scorer import LabelTask
from localcal.tasks.labels.variables import checked, outline, read_costs, read_options
from localcal.tasks.toml_table import Table

FIELD = "domains"


class Mapping(LabelTask):
    sections = ("topic", "several", "quotations", "taxonomy", "costs")
    job = "maps studies to the domains of a taxonomy"
    form = "Is this study about {option}?"
    aliases = {FIELD: ("domain", "labels", "label")}  # noqa: RUF012

    @classmethod
    def template(cls, text: str) -> str:
        document: Any = tomlkit.parse(review_toml.template("mapping.toml"))
        lines = list(outline(text))
        bulleted = any(bullet for bullet, _, _ in lines)
        if domains := {name: meaning for bullet, name, meaning in lines if bullet or not bulleted}:
            for name in list(document["taxonomy"]):
                del document["taxonomy"][name]
            document["taxonomy"].update(domains)
        return tomlkit.dumps(document)

    @classmethod
    def read(cls, top: Table) -> dict[str, Any]:
        listed = read_options(top, "taxonomy")
        variable = {"name": FIELD, "about": "the subject of the study", **listed}
        rest = {"several": top.switch("several", True), "costs": read_costs(top, listed["options"])}
        return {
            "topic": one_line(top.text("topic")),
            "quotations": top.switch("quotations", True),
            "variables": checked([variable | rest], "taxonomy"),
        }

    def own_figures(self, rows: Sequence[Marked]) -> dict[str, Figure]:
        def found(row: Marked, side: int) -> tuple[int, int]:
            truth, given = row.facts["labels"][FIELD]
            return len({*truth} & {*given}), len((truth, given)[side])

        dearest, lost = (
            self.variables[0].dearest,
            share(rows, lambda row: (1 - row.facts["scores"][FIELD], 1)),
        )
        interval = lost.interval and (lost.interval[0] * dearest, lost.interval[1] * dearest)
        return {
            "confusion_cost": Figure(lost.value and lost.value * dearest, lost.n, interval),
            "precision": share(rows, lambda row: found(row, 1)),
            "recall": share(rows, lambda row: found(row, 0)),
            "macro_f1": figures.macro_f1(rows),
        }
