"""A user's own task: fields with options, under a cost matrix."""

from typing import Any

from localcal.tasks.labels.coding import manual, read_variables
from localcal.tasks.labels.scorer import LabelTask
from localcal.tasks.toml_table import Table


class Custom(LabelTask):
    sections = ("topic", "quotations", "fields")
    job = "labels texts by fixed rules"
    form = "Is this text's {about} {option}?"

    @classmethod
    def template(cls, text: str) -> str:
        return manual("custom.toml", text, "fields")

    @classmethod
    def read(cls, top: Table) -> dict[str, Any]:
        return read_variables(top, "fields")
