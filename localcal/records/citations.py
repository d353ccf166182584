"""A record reduced to what tells it from another, spelt one way."""

import html
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass

OPENING = 300

_TAG = re.compile(r"</?(?:i|b|u|em|sub|sup|inf|scp|italic|bold|strong|span)\b[^<>]{0,80}>", re.I)
_ACCENT = re.compile(r"[\u0300-\u036f]")
_WORD = re.compile(r"[^\W_]+|\+")
_LETTERS = str.maketrans(
    {
        "α": " alpha ",
        "β": " beta ",
        "γ": " gamma ",
        "δ": " delta ",
        "κ": " kappa ",
        "ω": " omega ",
        "ø": "o",
        "ł": "l",
    }
    | {"ı": "i", "đ": "d", "æ": "ae", "œ": "oe", "®": " ", "™": " "}
)
# What databases add after a title: its language or its translation, its kind, a pointer to an erratum.
_REMARK = re.compile(
    r"""\[(?:[A-Z][a-z]+(?:,\ [A-Z][a-z]+)*|\d+\ refs|[^][]{30,})\][\s."]*(?:$|\[)
    |(?i:\[(?:(?:published\ )?erratum|corrected\]\[|retraction\ in|see\ comment
             |abstract|letter|article\ in|in\ \w+\])
      |\((?:(?:structured|provisional)\ abstract|brief\ record|review)\)[\s.]*$)
    |<ORIGINAL>|\ LA:\ \w+$""",
    re.VERBOSE,
)
_INITIALS = re.compile(r"\b(?:[A-Z]\.?-?){1,3}(?!\w)")
_DIGITS = re.compile(r"\d+")
_SMALL_WORDS = {
    "the",
    "of",
    "and",
    "for",
    "in",
    "on",
    "de",
    "la",
    "et",
    "und",
    "der",
    "fur",
    "amp",
    "a",
    "an",
}
_NOBODY = re.compile(r"\W*(?:anon(?:ymous)?\b|no authors?\b)", re.I)


@dataclass(frozen=True, slots=True)
class Citation:
    """An empty part is unknown. `title` is words in lower case, and `letters` the same without spaces."""

    id: int
    import_id: int
    number: int | None
    source_id: str
    doi: str
    pmid: str
    title: str
    letters: str
    authors: tuple[str, ...]
    year: int
    journal: str
    volume: str
    issue: str
    page: str
    abstract: str


def words(text: str) -> list[str]:
    if "&" in text:
        text = html.unescape(text).replace("&", " and ")
    if "<" in text:
        text = _TAG.sub("", text)
    if not text.isascii():
        text = _ACCENT.sub("", unicodedata.normalize("NFKD", text.casefold().translate(_LETTERS)))
    return _WORD.findall(text.lower())


def _title(text: str) -> list[str]:
    text = text[:1000]
    remark = _REMARK.search(text, 15) if any(sign in text for sign in ("[", "(", "<", "LA: ")) else None
    return words(text[: remark.start()] if remark else text)


def _names(authors: str) -> tuple[str, ...]:
    """The first author's names, without initials. Sources differ on the order of the parts."""
    first = authors[:200].split(";")[0].split(",")[0]
    if _NOBODY.match(first):
        return ()
    return tuple(words(_INITIALS.sub(" ", first.removesuffix(" et al."))) or words(first))


def _number(text: str) -> str:
    found = _DIGITS.search(text)
    return found[0].lstrip("0") if found else ""


def cite(
    id: int,
    import_id: int,
    source_id: str,
    doi: str,
    title: str,
    abstract: str,
    details: Mapping[str, str],
    number: int | None = None,
) -> Citation:
    """Only the first `OPENING` characters of the abstract are looked at."""
    spelt = _title(title)
    get = details.get
    return Citation(
        id=id,
        import_id=import_id,
        number=number,
        source_id=source_id,
        doi=doi.lower(),
        pmid=get("pmid", ""),
        title=" ".join(spelt),
        letters="".join(spelt),
        authors=_names(get("authors", "")),
        year=int(get("year", 0)),
        journal=" ".join(word for word in words(get("journal", "")[:300]) if word not in _SMALL_WORDS),
        volume=_number(get("volume", "")),
        issue=_number(get("issue", "")),
        page=_number(get("pages", "")),
        abstract=abstract[:OPENING],
    )
