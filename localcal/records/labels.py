"""Decisions as people and other tools spell them."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import get_args

from localcal.core.errors import InputError
from localcal.core.records import Label, Picked
from localcal.core.text import key

QUOTED = 20  # characters; a longer cell may be a record's text that slipped a column

_SPELLINGS: dict[Label | None, str] = {
    "include": """1 yes y true t i in inc incl include included relevant accept accepted eligible keep
        ja oui sí wahr vrai""",
    "exclude": """0 no n false f e out ex exc excl exclude excluded irrelevant notrelevant reject rejected
        ineligible noteligible notincluded nein nee non falsch faux""",
    "unsure": "maybe m unsure unclear uncertain notsure",
    None: "na nan null none notseen unseen unlabelled unlabeled undecided unscreened notscreened pending",
}
_WORDS = {word: label for label, words in _SPELLINGS.items() for word in words.split()}
_SIGNS: dict[str, Label | None] = {"": None, "-": None, "–": None, "—": None, "-1": None, "?": "unsure"}
_WHOLE_NUMBER = re.compile(r"(-?[01])[.,]0+")

ASREVIEW_NOTES: dict[Label | None, str] = {
    "include": "ASReview_relevant",
    "exclude": "ASReview_irrelevant",
    None: "ASReview_not_seen",
}
_ASREVIEW = re.compile(r"(?:<p>)?ASReview_(relevant|irrelevant|not_seen)(?:</p>)?;? ?")
_RAYYAN = re.compile(r"RAYYAN-INCLUSION: *\{([^{}]*)\}[ |]*")
_RAYYAN_VOTE = re.compile(r'"([^"]*)" *(?:=>|=&gt;|:) *"([^"]*)"')
_RAYYAN_REASON = re.compile(r"RAYYAN-EXCLUSION-REASONS: *([^|\n]*)[ |]*")
_NAMED = re.compile(r"^(?:<p>)?(localcal|asreview)_(\w+): (.*?)(?:</p>)?$", re.M)


@dataclass(frozen=True, slots=True)
class Vote:
    """One person's decision as a file gives it. It `settles` if it was typed beside an exported conflict."""

    label: Label
    picked: Picked | None = None
    reviewer: str = ""
    reason: str = ""
    note: str = ""
    settles: bool = False


def parse_label(text: str) -> Label | None:
    """The label that a cell spells, or None if it says that there is none."""
    text = _WHOLE_NUMBER.sub(r"\1", text) if _WHOLE_NUMBER.fullmatch(text) else text
    if text in _SIGNS:
        return _SIGNS[text]
    word = text if any(map(str.isdigit, text)) else key(text)
    if word not in _WORDS:
        raise InputError(
            f"{repr(text) if len(text) <= QUOTED else 'what is in the label column'} is not a label.",
            "Write include, exclude or unsure, or leave it empty. If the labels are in another column, "
            "name it with --column label=NAME; if there are none, give --column label=",
        )
    return _WORDS[word]


def parse_picked(text: str) -> Picked | None:
    known: tuple[Picked, ...] = get_args(Picked)
    return next((one for one in known if one == text.lower()), None)


@dataclass(frozen=True, slots=True)
class Notes:
    """A record's notes, less what ASReview, Rayyan and our own RIS keep there.

    `named` has the values of notes such as "localcal_reason: ..." and "asreview_note: ...".
    """

    text: str
    votes: tuple[tuple[str, Label | None], ...] = ()
    named: tuple[tuple[str, str], ...] = ()
    from_asreview: bool = False


def _unquoted(text: str) -> str:
    with suppress(ValueError):
        if text.startswith('"'):
            return str(json.loads(text)).encode(errors="replace").decode()
    return text


def parse_notes(text: str) -> Notes:
    if not any(mark in text for mark in ("ASReview_", "RAYYAN-", "localcal_")):
        return Notes(text)
    named = [(name, _unquoted(value)) for _, name, value in _NAMED.findall(text)]
    text = _NAMED.sub("", text)
    named += [("reason", reason.strip()) for reason in _RAYYAN_REASON.findall(text)]
    seen = _ASREVIEW.findall(text)
    cast = [("", word) for word in seen[:1]] + _RAYYAN_VOTE.findall(" ".join(_RAYYAN.findall(text)))
    for pattern in (_ASREVIEW, _RAYYAN, _RAYYAN_REASON):
        text = pattern.sub("", text)
    rest = "\n".join(line for line in text.split("\n") if line.strip())
    return Notes(rest, tuple((who, parse_label(word)) for who, word in cast), tuple(named), bool(seen))
