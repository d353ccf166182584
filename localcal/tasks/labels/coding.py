"""Coding studies by a manual with one or several variables."""

from collections.abc import Sequence
from typing import Any

import tomlkit

from localcal.core.errors import InputError
from localcal.core.text import one_line
from localcal.tasks import review_toml
from localcal.tasks.estimates import Figure, Marked
from localcal.tasks.labels import figures
from localcal.tasks.labels.scorer import LabelTask
from localcal.tasks.labels.variables import checked, outline, read_costs, read_options
from localcal.tasks.toml_table import Table


def read_variables(top: Table, section: str) -> dict[str, Any]:
    variables = []
    for table in top.tables(section, ("name", "about", "several", "silent", "options", "costs")):
        name, listed = one_line(table.text("name")), read_options(table, "options")
        if (silent := table.text("silent")) and silent not in listed["options"]:
            raise table.wrong("silent", "one of the options")
        about = one_line(table.text("about")) or name.replace("_", " ")
        costs = read_costs(table, listed["options"])
        rest = {"several": table.switch("several"), "costs": costs, "silent": silent}
        variables.append({"name": name, "about": about, **listed, **rest})
    return {
        "topic": one_line(top.text("topic")),
        "quotations": top.switch("quotations", True),
        "variables": checked(variables, section),
    }


def manual(starter: str, text: str, section: str) -> str:
    """The starter. Prose replaces its examples: a line for each variable, and a bullet for each option."""
    source = review_toml.template(starter)
    if not text.strip():
        return source
    variables: list[dict[str, Any]] = []
    for bullet, name, meaning in outline(text):
        if not bullet:
            variables.append({"name": name, "about": meaning, "options": {}})
        elif variables:
            variables[-1]["options"][name] = meaning
    if not (variables := [one for one in variables if one["options"]]):
        raise InputError(
            "The manual has no variable with options.",
            'Write a line for each variable, and under it a line like "- option: what it means" for each option.',
        )
    return source.partition(f"\n[[{section}]]")[0] + "\n" + tomlkit.dumps({section: variables})


class Coding(LabelTask):
    sections = ("topic", "quotations", "variables")
    job = "codes studies by a manual for a systematic review"
    balanced = True

    @classmethod
    def template(cls, text: str) -> str:
        return manual("coding.toml", text, "variables")

    @classmethod
    def read(cls, top: Table) -> dict[str, Any]:
        return read_variables(top, "variables")

    def own_figures(self, rows: Sequence[Marked]) -> dict[str, Figure]:
        return {"balanced_score": figures.balanced(rows), "macro_f1": figures.macro_f1(rows)}
