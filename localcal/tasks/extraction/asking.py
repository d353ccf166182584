"""The questions about one row. The model fills in values, and writes no quotation where a value can be looked up."""

import json
from collections.abc import Sequence

from localcal.core.prompts import Ask, Slot
from localcal.core.text import defuse
from localcal.tasks.extraction.schema import GROUPS, Column, Outcome, Schema
from localcal.tasks.numbers import plainly
from localcal.tasks.passages import Excerpt, estimate
from localcal.tasks.relevance import SIZE

ROLE = "You extract data from study reports for a systematic review. Use only the report."
START = "Copy each value exactly from the report. Write null for a value that it does not give."
OPENING = "Report:\n"
PRIMARY = "the primary outcome"
SIZES = (f"{SIZE} group", "participants patients randomised assigned allocated included")

FOCUS_TOKENS = 300
FOCUS_SHARE = 6  # of the body, so that a further outcome of a short paper stays cheap too
NEAR_BEST = 0.7
QUOTE_TOKENS = 14
FIELDS_TOGETHER = 12


def quote_slot(name: str) -> str:
    return f"{name} quotation"


def rules_text(schema: Schema) -> str:
    lines = [f"Review question: {schema.question}"] * bool(schema.question)
    return "\n".join([*lines, *(f"- {rule}" for rule in schema.conventions)])


def topics(schema: Schema, outcomes: Sequence[Outcome]) -> list[str]:
    """What to look for in a long paper, for all its rows at once."""
    wanted = [outcome.words or PRIMARY for outcome in outcomes]
    if any(column.group for column in schema.columns):
        wanted += [*SIZES, *(f"{SIZE} {one.intervention} {one.comparator}" for one in outcomes)]
    loose = [one for one in schema.columns if not one.group and (one.anywhere or not outcomes[0].name)]
    wanted += [f"{one.name} {one.label} {' '.join(one.field.choices)}" for one in loose]
    return sorted(set(wanted))


def batches(columns: Sequence[Column]) -> list[list[Column]]:
    """The columns of each ask. An ask about the study is the same for all its rows, so it is made once."""
    study = [one for one in columns if one.per == "study"]
    row = [one for one in columns if one.per != "study" and not one.group]
    grouped = [one for side in GROUPS for one in columns if one.group == side]
    return [
        part[start : start + FIELDS_TOGETHER]
        for part in (study, row, grouped)
        for start in range(0, len(part), FIELDS_TOGETHER)
    ]


def focus(excerpt: Excerpt, outcome: Outcome) -> Excerpt:
    """The outcome's best passages and one with the groups' sizes, to say again beside the question."""
    tokens = min(FOCUS_TOKENS * 3 // 4, estimate(excerpt.text) // FOCUS_SHARE)
    groups = f"{outcome.intervention} {outcome.comparator}"
    ranked = excerpt.index.ranked(outcome.words, figures=True, within=NEAR_BEST, also=groups)
    near = excerpt.narrowed(ranked[:6], tokens)
    if any(near.index.scores(SIZE)):
        return near
    sizes = excerpt.index.ranked(SIZE, also=f"{groups} group")[:1]
    return excerpt.narrowed([*near.passages, *sizes], tokens * 4 // 3)


def _key(text: str) -> str:
    return defuse(json.dumps(text, ensure_ascii=False))


def _slots(columns: Sequence[Column], outcome: Outcome) -> tuple[Slot, ...]:
    slots: list[Slot] = []
    lead, group = "{", ""
    for column in columns:
        if column.group != group:
            name = outcome.group(column.group) or f"{column.group} group"
            lead += f"{'}, ' * bool(group)}{_key(name)}: {{"
            group = column.group
        elif slots:
            lead += ", "
        label = column.label.replace("{outcome}", outcome.name or PRIMARY)
        slots.append(column.field.slot(f"{lead}{_key(label)}:", plain=True))
        lead = column.field.closing
        if column.field.options:
            quoted = f'{lead}, "exact words of the report": "'
            slots.append(Slot(quote_slot(column.name), quoted, max_tokens=QUOTE_TOKENS, stop=('"', "\n")))
    return tuple(slots)


def ask(instructions: str, columns: Sequence[Column], outcome: Outcome, near: str) -> Ask:
    lines = [instructions]
    if columns[0].per == "study":
        lines.append("Describe the study as JSON.")
    else:
        lines += [f"Look at these lines again:\n{plainly(near)}\n"] * bool(near)
        details = "; ".join(filter(None, (outcome.definition, outcome.unit and f"in {outcome.unit}")))
        subject = (_key(outcome.name) if outcome.name else PRIMARY) + f" ({details})" * bool(details)
        if columns[0].group:
            lines.append(f"Give each group's results for {subject} as JSON.")
        else:
            groups = " against ".join(filter(None, map(outcome.group, GROUPS)))
            lines.append(f"Give the result for {subject}{f' with {groups}' * bool(groups)} as JSON.")
    lines += [f"{one.label} is one of: {one.field.menu}" for one in columns if one.field.options]
    return Ask("\n\n" + defuse("\n".join(lines)), _slots(columns, outcome))


def size(ask: Ask) -> int:
    """The most tokens that an ask and its reply can take."""
    return estimate(ask.text) + sum(estimate(slot.lead) + (slot.max_tokens or 12) for slot in ask.slots)
