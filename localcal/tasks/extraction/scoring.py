"""A row's mark, and the held-out figures."""

from collections.abc import Collection, Mapping, Sequence

from localcal.core.cases import Value
from localcal.tasks.estimates import Figure, Marked, share
from localcal.tasks.extraction.evidence import ELSEWHERE, INVALID, UNSUPPORTED
from localcal.tasks.extraction.schema import Column
from localcal.tasks.field_scores import VERDICTS, agreement, score_fields
from localcal.tasks.fields import NOT_REPORTED
from localcal.tasks.harness import Mark


def _swapped(columns: Sequence[Column], gold: Mapping[str, str], values: Mapping[str, Value]) -> list[str]:
    """The fields whose value is right for the other group."""
    return [
        one.name
        for one in columns
        for twin in columns
        if one.group and twin.group not in ("", one.group) and not one.anywhere
        and (twin.field.description, twin.field.type) == (one.field.description, one.field.type)
        and values[one.name].quote and twin.name in gold
        and agreement(twin.field, gold[twin.name], values[one.name].text) == 1
    ]  # fmt: skip


def mark(columns: Sequence[Column], reference: Mapping[str, str], values: Mapping[str, Value]) -> Mark:
    """`facts` has, for each field, its verdict, whether people gave a value, and whether one was exported."""
    known = {one.name: reference[one.name] for one in columns if one.name in reference}
    if not values:
        facts = {name: ["unread", text != NOT_REPORTED, False] for name, text in known.items()}
        return Mark(0.0, "The paper could not be read.", {"fields": facts})

    def flagged(*flags: str) -> list[str]:
        return [name for name, value in values.items() if value.flag in flags]

    marks = score_fields(
        [one.field for one in columns],
        known,
        {name: None if value.flag == INVALID else value.text for name, value in values.items()},
        unsupported=flagged(UNSUPPORTED),
        misplaced=[*flagged(ELSEWHERE), *_swapped(columns, known, values)],
        held=[name for name, value in values.items() if value.flag],
        wrong_outcome=any(
            one.names_outcome
            and NOT_REPORTED not in (known.get(one.name, NOT_REPORTED), values[one.name].text)
            and not agreement(one.field, known[one.name], values[one.name].text)
            for one in columns
        ),
    )
    facts = {
        name: [verdict, known[name] != NOT_REPORTED, bool(values[name].quote and not values[name].flag)]
        for name, verdict in marks.verdicts.items()
    }
    faults = [name for name, verdict in marks.verdicts.items() if VERDICTS[verdict][0] < 1]
    detail = " ".join(
        f"{name} is {known[name]}, and the model gave {values[name].text}." for name in faults[:3]
    )
    return Mark(marks.score, marks.feedback, {"fields": facts}, detail)


def figures(rows: Sequence[Marked]) -> dict[str, Figure]:
    def among(
        verdicts: Collection[str], reported: bool | None = None, exported: bool | None = None
    ) -> Figure:
        def count(row: Marked) -> tuple[int, int]:
            own = [
                verdict
                for verdict, given, found in row.facts["fields"].values()
                if reported in (None, given) and exported in (None, found)
            ]
            return sum(verdict in verdicts for verdict in own), len(own)

        return share(rows, count)

    def whole(row: Marked) -> tuple[bool, int]:
        return all(verdict in ("right", "absent") for verdict, _, _ in row.facts["fields"].values()), 1

    return {
        "precision": among(["right"], exported=True),
        "recall": among(["right"], reported=True),
        "not_reported": among(["absent"], reported=False),
        "unsupported": among(["unsupported", "no evidence"]),
        "wrong_outcome": among(["wrong outcome"]),
        "rows_right": share(rows, whole),
    }
