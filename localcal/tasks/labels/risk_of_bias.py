"""Risk of bias: each domain is rated on one ordered scale."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import tomlkit

from localcal.core.cases import Result
from localcal.core.text import one_line
from localcal.tasks import review_toml
from localcal.tasks.estimates import Figure, Marked
from localcal.tasks.labels import figures
from localcal.tasks.labels.scorer import LabelTask
from localcal.tasks.labels.variables import Variable, checked, outline, plain, read_costs, read_options
from localcal.tasks.task import Format, Sheet
from localcal.tasks.toml_table import Table

_OVERALL = re.compile(r"overall(?: (?:risk of )?bias| risk| rating| judge?ment)?")


class RiskOfBias(LabelTask):
    sections = ("scale", "domains")
    job = "rates the risk of bias in study reports"
    form = "Is this true of the study: {meaning}?"
    needs_full_text = True

    @classmethod
    def template(cls, text: str) -> str:
        source, lines = review_toml.template("risk-of-bias.toml"), list(outline(text))
        bulleted = any(bullet for bullet, _, _ in lines)
        domains = [{"name": name, "about": about} for bullet, name, about in lines if bullet or not bulleted]
        if not domains:
            return source
        return source.partition("\n[[domains]]")[0] + "\n" + tomlkit.dumps({"domains": domains})

    @classmethod
    def read(cls, top: Table) -> dict[str, Any]:
        scale = top.table("scale", ("levels", "silent", "costs"))
        levels = read_options(scale, "levels")["options"]
        if (silent := scale.text("silent")) and silent not in levels:
            raise scale.wrong("silent", "one of the levels")
        stated = read_costs(scale, levels)
        costs = {
            truth: {given: float(abs(at - to)) for to, given in enumerate(levels)} | stated.get(truth, {})
            for at, truth in enumerate(levels)
        }
        variables = []
        for table in top.tables("domains", ("name", "about", *map(str.lower, levels))):
            name = one_line(table.text("name"))
            about = one_line(table.text("about")) or name.lower()
            meanings = [
                one_line(table.text(level.lower())) or f"the risk of bias from {name.lower()} is {level}"
                for level in levels
            ]
            rubric = {"options": levels, "meanings": meanings, "costs": costs, "silent": silent}
            variables.append({"name": name, "about": about, **rubric})
        return {"variables": checked(variables, "domains", ("Study", "Weight"))}

    def spelt(self, variable: Variable, cell: str) -> str:
        exact = plain(cell) in map(plain, variable.options)
        return variable.read(cell if exact else re.sub(r"(?i)\s+risk(\s+of\s+bias)?\W*$", "", cell))

    def own_figures(self, rows: Sequence[Marked]) -> dict[str, Figure]:
        place = self.variables[0].options.index
        return {"weighted_kappa": figures.kappa(rows, lambda one, other: abs(place(one) - place(other)))}

    def formats(self) -> Mapping[str, Format]:
        return {".robvis.csv": self._robvis}

    def _robvis(self, results: Sequence[Result]) -> Sheet:
        """Unless it is rated itself, the overall rating is the worst, or none while a missing one could be worse."""
        levels = self.variables[0].options
        overall = next((name for name in self.fields if _OVERALL.fullmatch(plain(name))), None)
        domains = [name for name in self.fields if name != overall]
        rows: list[list[str | float | None]] = [["Study", *domains, "Overall", "Weight"]]
        for result in results:
            if given := [rating for rating in map(result.best, self.fields) if rating]:
                ratings, worst = [result.best(name) for name in domains], max(given, key=levels.index)
                certain = all(ratings) or worst == levels[-1]
                ratings.append(result.best(overall) if overall else worst if certain else "")
                rows.append([result.name, *(rating.capitalize() for rating in ratings), 1])
        return rows
