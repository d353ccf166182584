"""The parts of the screening screen, as text."""

import math
import re
from collections.abc import Sequence
from itertools import accumulate

from textual.content import Content

from localcal.cli.review.desk import LINES, plain
from localcal.core.records import Label
from localcal.review.session_views import Listed, Opinion, Shown, Tally
from localcal.store.cards import Card
from localcal.store.labels import Standing
from localcal.tasks.contract import Contract
from localcal.tasks.styles import INSTRUCTIONS, OVERALL

COLOURS = {"include": "$text-success", "exclude": "$text-error", "unsure": "$text-warning"}
_HEADING = re.compile(r"(?:^|(?<=[.!?] ))[A-Z][A-Za-z]{2,}(?:,? [A-Za-z&/]+){0,4}:(?= )", re.M)
_BLOCKS = " ▁▂▃▄▅▆▇█"


def citation(card: Card) -> Content:
    authors = card.authors.split("; ")
    names = "; ".join(authors[:3]) + " et al." * (len(authors) > 3)
    source = " · ".join(filter(None, (names, card.year, card.journal, card.doi, card.source_id)))
    return LINES.join([plain(card.title or "(No title)", "bold"), plain(source or f"#{card.id}", "dim")])


def abstract(card: Card) -> Content:
    if not card.abstract:
        return plain("This record has no abstract.", "italic $text-warning")
    return plain(card.abstract).highlight_regex(_HEADING, style="bold")


def _vote(vote: Standing) -> Content:
    who = vote.reviewer or vote.file or "Decided"
    remark = "; ".join(filter(None, (vote.reason, vote.note)))
    return Content.assemble(
        plain(f"{who}: "), plain(vote.label, f"bold {COLOURS[vote.label]}"), plain(remark and f" ({remark})")
    )


def record(shown: Shown) -> Content:
    lines = [citation(shown.card), *map(_vote, shown.votes)]
    if shown.note and shown.note not in (vote.note for vote in shown.votes):
        lines.append(plain(f"Note: {shown.note}", "italic $text-accent"))
    return LINES.join([*lines, Content(), abstract(shown.card)])


def _answer(odds: float, wanted: bool) -> Content:
    sure = (1 + math.tanh(abs(odds) / 2)) / 2
    colour = COLOURS["include" if (odds > 0) == wanted else "exclude"]
    return plain(f"[{'yes' if odds > 0 else 'no'} {min(sure, 0.99):.0%}] ", f"bold {colour}")


def _overall(opinion: Opinion | None) -> list[Content]:
    if opinion is None:
        return [plain("The model has not read this record.", "italic")]
    if opinion.problem:
        return [plain(f"The model could not judge it: {opinion.problem}.", "italic")]
    # Only the checklist style has an answer for each criterion.
    each = OVERALL in opinion.odds
    lines = [plain("Model, overall: ") + _answer(opinion.odds[OVERALL if each else INSTRUCTIONS], True)]
    if opinion.label and opinion.score is not None:
        lines.append(plain(f"Predicts {opinion.label} ({opinion.score:.2f})"))
    return lines if each or not opinion.checks else [*lines, plain(opinion.checks, "italic")]


def criteria(contract: Contract, opinion: Opinion | None, asked: bool) -> Content:
    """Numbered as their keys are. The model's answers appear only if they were `asked` for."""
    lines, number = [*_overall(opinion), Content()] if asked else [], 0
    for side, heading, rules in (
        ("include", "Include if all hold", contract.include),
        ("exclude", "Exclude if any holds", contract.exclude),
    ):
        lines += [plain(heading, f"bold {COLOURS[side]}")] * bool(rules)
        for at, rule in enumerate(rules, 1):
            number += 1
            odds = opinion.odds.get(f"{side}_{at}") if opinion else None
            answer = Content() if odds is None else _answer(odds, side == "include")
            lines.append(Content.assemble(plain(f"{number} ", "bold $text-accent"), answer, plain(rule)))
    notes = [*[f"Review: {contract.topic}"] * bool(contract.topic), *contract.notes]
    return LINES.join([*lines, *(plain(f"\n{note}", "dim") for note in notes)])


def counts(tally: Tally) -> Content:
    named = (("included", "include"), ("excluded", "exclude"), ("unsure", "unsure"))
    parts = [plain(f"{getattr(tally, name):,} {name}", COLOURS[label]) for name, label in named]
    return Content("  ").join([*parts, plain(f"{tally.unread:,} unread")])


def curve(ranked: Sequence[Label], width: int, height: int) -> Content:
    """Includes found so far, over the decisions made in ranked order."""
    found = list(accumulate(label == "include" for label in ranked))
    total, columns = int(found[-1]) if found else 0, min(width, len(found))
    points = [found[(at + 1) * len(found) // columns - 1] for at in range(columns)]
    eighths = [math.ceil(8 * height * point / max(total, 1)) for point in points]
    rows = (
        "".join(_BLOCKS[min(max(one - 8 * row, 0), 8)] for one in eighths) for row in reversed(range(height))
    )
    caption = plain(f"{total:,} found in {len(found):,} ranked", "dim")
    return LINES.join([*(plain(row, COLOURS["include"]) for row in rows), caption])


def verdict(tally: Tally) -> Content:
    """The sample's bound if one is being read, or else the stopping test."""
    enough = tally.bound.enough if tally.bound else tally.stop.passes
    return plain((tally.bound or tally.stop).verdict, "bold $text-success" * enough)


def line(entry: Listed) -> Content:
    label = plain(f"{entry.label or 'unread':8}", COLOURS.get(entry.label or "", "dim"))
    remark = plain(entry.remark and f"  ({entry.remark})", "italic")
    return label + plain(" ".join(entry.title.split())) + remark
