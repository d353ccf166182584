"""Finding the passage behind each of a row's values, and flagging each value that has none."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import lru_cache

from localcal.core.cases import Value
from localcal.tasks.extraction.schema import Column, Outcome
from localcal.tasks.fields import NOT_REPORTED
from localcal.tasks.numbers import numbers, plainly
from localcal.tasks.passages import Excerpt, shown
from localcal.tasks.quotations import locate, quote, spaced, words_of
from localcal.tasks.relevance import terms
from localcal.tasks.segments import Passage

INVALID = "not of the field's type"
UNSUPPORTED = "not found in the text"
ELSEWHERE = "not printed beside this outcome"
REUSED = "printed once, and given for two fields"
OTHER_UNIT = "its unit is not shown beside it"
IMPOSSIBLE = "impossible beside the other values"
COMMA = "its comma may mark thousands or decimals"
UNREAD = "not reported in the part that was read"

BESIDE = 0.35  # of the outcome's words, by their rarity
RIVAL = (
    0.35  # the lead that gives a passage to another of the paper's outcomes, or the outcome to another row
)
NEXT_SENTENCE = 0.6

_LINKS = {"a", "an", "and", "of", "the", "to", "in", "with"}
_PERCENT = re.compile(r"\s?(?:%|per ?cent)")
_P_VALUE = re.compile(r"\bp(?:[- ]value)?[\s*]*[=<>≤≥][\s*]*$", re.I)
_TIME = re.compile(r"[- ](?:hours?|days?|weeks?|months?|years?)\b")
_AT_MOST = {"ai": "n1i", "ci": "n2i", "xi": "ni"}
_NOT_NEGATIVE = re.compile(r"[a-d]i|xi|n\d?i|sd\d?i|sei|vi")


@lru_cache(4096)
def _printed(text: str, count: bool = False, of_group: bool = False) -> Counter[Decimal]:
    """The numbers of a passage as it will be quoted, less those that cannot be what is asked for.

    A percentage is no count. A group's value is no p value, and a group's count is no length of time.
    """
    text = spaced(text)
    return Counter(
        value
        for value, start, end in numbers(text)
        if not (count and _PERCENT.match(text, end))
        and not (of_group and _P_VALUE.search(text[max(start - 16, 0) : start]))
        and not (of_group and count and _TIME.match(text, end))
    )


def _holds(passage: Passage, column: Column, value: str) -> bool:
    if column.field.numeric:
        return Decimal(value) in _printed(passage.text, column.field.type == "integer", bool(column.group))
    wanted = set(words_of(value)) - _LINKS
    # A bare "no" is printed in any paper, and shows nothing.
    return bool(wanted - {"yes", "no"}) and wanted <= set(words_of(shown(passage)))


@lru_cache(256)
def _relevance(excerpt: Excerpt, outcome: Outcome) -> list[float]:
    """From 0 to 1 for each passage. A sentence may go on about the outcome that the one before it named."""
    if not outcome.name:
        return [1.0] * len(excerpt.passages)
    scores = list(map(max, excerpt.index.scores(outcome.name), excerpt.index.scores(outcome.definition)))
    passages, places = excerpt.passages, excerpt.places
    follows = [at and places[at] == places[at - 1] + 1 and not passages[at].row for at in range(len(scores))]
    return [max(score, NEXT_SENTENCE * scores[at - 1] * follows[at]) for at, score in enumerate(scores)]


def _best_in_table(passages: Sequence[Passage], relevance: list[float]) -> list[float]:
    """For each row, the relevance of its table's best row. "Sleep score" is not "pain score" beside a row that is."""
    best: dict[tuple[Passage, ...], float] = defaultdict(float)
    for passage, score in zip(passages, relevance, strict=True):
        best[passage.above[:1]] = max(best[passage.above[:1]], score * bool(passage.above))
    return [best[passage.above[:1]] for passage in passages]


def _shows_unit(passage: Passage, unit: str) -> bool:
    text = f"{passage.header}\n{passage.text}"
    spellings = (re.escape(one.strip()).replace(r"\ ", r"\s*") for one in unit.split(" or "))
    return any(re.search(rf"(?<![^\W\d]){one}(?![^\W\d])", text, re.I) for one in spellings)


def _two_readings(passage: Passage, value: str) -> bool:
    """Whether the number is printed as 1,234 among numbers with decimal commas."""
    return f"{abs(Decimal(value)):,f}" in re.findall(r"\b\d{1,3},\d{3}\b", passage.text) and bool(
        re.search(r"\b(?:0,\d+|\d+,\d{1,2})\b", passage.text)
    )


@dataclass(frozen=True)
class Row:
    """What the model gave for one outcome. None is a value of the wrong type.

    `others` are the paper's outcomes. `words` has what the model quoted for each choice, and
    `complete` says that it read all of the paper.
    """

    excerpt: Excerpt
    outcome: Outcome
    others: Sequence[Outcome]
    columns: Sequence[Column]
    given: Mapping[str, str | None]
    words: Mapping[str, str]
    complete: bool

    def checked(self) -> dict[str, Value]:
        """A value's `logprobs` has the signs that it is right, for the decision layer."""
        stated = {name: text for name, text in self.given.items() if text and text != NOT_REPORTED}
        named = [stated[one.name] for one in self.columns if one.names_outcome and one.name in stated]
        if named and not self.outcome.name:  # the model chose the outcome, and must keep to it
            return replace(self, outcome=replace(self.outcome, name=named[0])).checked()
        places = {
            one.name: [
                at
                for at, passage in enumerate(self.excerpt.passages)
                if _holds(passage, one, stated[one.name])
            ]
            for one in self.columns
            if one.name in stated and one.field.type != "boolean"
        }
        distinct = {stated[name]: found for name, found in places.items()}
        company = Counter(at for found in distinct.values() for at in found)
        relevance = _relevance(self.excerpt, self.outcome)
        values: dict[str, Value] = {}
        for column in self.columns:
            text = self.given[column.name]
            if text is None:
                value = Value("", flag=INVALID)
            elif text == NOT_REPORTED:
                value = Value(text, flag="" if self.complete else UNREAD)
            elif column.field.options and not places.get(column.name):
                value = self._choice(column, text)
            else:
                value = self._located(column, text, places[column.name], relevance, company)
            values[column.name] = value
        return self._consistent(values)

    def _choice(self, column: Column, text: str) -> Value:
        """A choice that is not printed word for word needs a quotation that bears on it, and names no other."""
        found = locate(self.excerpt, self.words[column.name])
        there = terms(found.text) if found else set()
        other = any(terms(choice) and terms(choice) <= there for choice in set(column.field.choices) - {text})
        if found and there & terms(f"{column.label} {text}") and not other:
            return Value(text, quote=found.text, page=found.page)
        return Value(text, flag=UNSUPPORTED)

    def _located(
        self, column: Column, text: str, places: list[int], relevance: list[float], company: Counter[int]
    ) -> Value:
        """Of the passages that hold the value, the one most about the outcome, the group and the other values."""
        if not places:
            return Value(text, flag=UNSUPPORTED)
        passages, label = self.excerpt.passages, self.excerpt.index.scores(column.label)
        group = terms(self.outcome.group(column.group) if column.group else "")
        counted = re.compile(rf"\bn\W{{0,3}}=\s*{re.escape(text)}(?!\.?\d)", re.I)
        rivals = [_relevance(self.excerpt, other) for other in self.others if other.name]
        rivals.append(_best_in_table(passages, relevance))

        def signs(at: int) -> dict[str, float]:
            passage = passages[at]
            return {
                "relevance": relevance[at],
                "rival": max([0.0, *(rival[at] - relevance[at] for rival in rivals)]),
                "company": min(company[at] - 1, 3) / 3,
                "group": len(group & terms(f"{passage.header} {passage.text}")) / max(len(group), 1),
                "counted": float(bool(counted.search(plainly(passage.text)))),
                "label": label[at],
                "row": float(passage.row),
            }

        def fit(at: int) -> tuple[bool, float]:
            own = signs(at)
            about = own["relevance"] / 2 + own["counted"] if column.anywhere else 2 * own["relevance"]
            beside = own["relevance"] >= BESIDE and own["rival"] < RIVAL
            return column.anywhere or beside, about + own["company"] + own["group"] / 2

        at = max(places, key=fit)
        passage, found = passages[at], quote(self.excerpt, passages[at])
        measured = column.field.type == "number" and column.group
        unit = column.field.unit or (self.outcome.unit if measured else "")
        faults = {
            ELSEWHERE: not fit(at)[0],
            OTHER_UNIT: unit and not _shows_unit(passage, unit),
            COMMA: column.field.type == "number" and _two_readings(passage, text),
        }
        flag = next((name for name, present in faults.items() if present), "")
        return Value(text, quote=found.text, page=found.page, flag=flag, logprobs=signs(at))

    def _consistent(self, values: dict[str, Value]) -> dict[str, Value]:
        """Each number may be in its passage, and the numbers still be wrong together."""
        found = [one for one in self.columns if one.field.numeric and values[one.name].quote]
        number = {one.name: Decimal(values[one.name].text) for one in found}
        roles = {one.metafor: number[one.name] for one in found}
        uses: dict[tuple[str, Decimal], list[Column]] = defaultdict(list)
        for column in found:
            uses[values[column.name].quote, number[column.name]].append(column)
        for column in found:
            value, own = values[column.name], number[column.name]
            limit, users = roles.get(_AT_MOST.get(column.metafor, "none"), own), uses[value.quote, own]
            # "35 in each group" serves two sizes, and "n = 35" is a size whatever else claims it.
            sure = all(one.anywhere for one in users) or (column.anywhere and value.logprobs["counted"])
            if value.flag:
                continue
            if own > limit or (own < 0 and _NOT_NEGATIVE.fullmatch(column.metafor)):
                values[column.name] = replace(value, flag=IMPOSSIBLE)
            elif len(users) > _printed(value.quote)[own] and not sure:
                values[column.name] = replace(value, flag=REUSED)
        return values
