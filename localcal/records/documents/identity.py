"""Which record a full text belongs to. All the evidence must agree on one, or the file is left to a person."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from localcal.core.errors import InputError
from localcal.records.citations import Citation, words
from localcal.records.documents.reading import Source
from localcal.records.entries import STAND_IN, name_of, parse_doi
from localcal.records.matching import TELLING

FRONT = 6000  # characters of the first page with text
TITLE_LINES = 5
TOP_LINES = 30

RENAME = "Name the file after its record's id, as in ID.pdf."

_DOI = re.compile(r"10\.\d{4,9}/[^\s\"<>]+")
_BODY = re.compile(r"^\W*(?:references|bibliography|literature cited)\W*$", re.I | re.M)
_PREFIXED = re.compile(r"(pmc|pmid)[-_ ]?(\d+)")
_LABEL = re.compile(r"^\W*title\W*:\W*|^#+", re.I)
_SECTION = re.compile(r"abstract|summary|introduction|background|methods|results|keywords")
# A line that makes the title beside it another publication's.
_NOTICE = re.compile(
    r"(?:correction|erratum|corrigendum|retraction(?:note)?|comment(?:ary)?|reply|response|re)(?:to|on|for)?"
    r"|supplement(?:ary|al)?(?:materials?|appendix|information)?(?:to|for)?"
    r"|(?:an?)?(?:study|trial)?protocol(?:(?:for|of)\w*)?"
)


def _letters(text: str) -> str:
    return "".join(words(text))


@dataclass(frozen=True)
class Front:
    """What a file says of itself. `doi` is the only one on its first page, unless prose cites it there."""

    stem: str
    titles: frozenset[str]
    dois: frozenset[str]
    doi: str
    title: str


def _titles(lines: list[str]) -> Iterator[str]:
    """Each run of whole lines near the top, above the first section, that could be the title."""
    spelt = [_letters(_LABEL.sub("", line)) for line in lines]
    for start in range(min(len(lines), TOP_LINES)):
        if start and _SECTION.fullmatch(spelt[start - 1]) and sum(map(len, spelt[:start])) > TELLING:
            return
        if (
            start
            and spelt[start - 1]
            and (lines[start - 1][-1] == ":" or _NOTICE.fullmatch(spelt[start - 1]))
        ):
            continue
        for end in range(start + 1, min(start + TITLE_LINES, len(lines)) + 1):
            runs_on = end < len(lines) and (lines[end - 1][-1] == ":" or _NOTICE.fullmatch(spelt[end]))
            title = "".join(spelt[start:end])
            if not runs_on and len(title) >= (TELLING if start else TELLING // 3):
                yield title


def front_of(path: Path, source: Source) -> Front:
    document = source.document
    page = next(text for number, text in enumerate(document.pages, 1) if number not in document.blank)
    text = _BODY.split(page[:FRONT])[0]
    lines = [line.strip() for line in text.split("\n") if line.strip()]
    dois, own = set(), set()
    for line in lines:
        for found in _DOI.finditer(line):
            if not (doi := parse_doi(found[0].split("](")[0]).lower()):
                continue
            while doi[-1] in "]*.,;" or (doi[-1] == ")" and doi.count(")") > doi.count("(")):
                doi = doi[:-1]
            dois.add(doi)
            before = line[: found.start()]
            if len(line) < 200 and before.count("(") <= before.count(")"):
                own.add(doi)
    titles = set(_titles(lines))
    heading = lines[0].lstrip("# ") if lines and lines[0].startswith("# ") and len(lines[0]) < 400 else ""
    # A PDF's properties often hold the title of the file that it was made from.
    stated = [title for title in (source.title, heading) if _letters(title) in titles and "#" not in title]
    if len(_letters(path.stem)) >= TELLING:
        titles.add(_letters(path.stem))
    doi = own.pop() if len(dois) == 1 and own else ""
    return Front(path.stem, frozenset(titles), frozenset(dois), doi, " ".join(next(iter(stated), "").split()))


class Shelf:
    """The project's records, by each name that a file can give."""

    def __init__(self) -> None:
        self._by: dict[tuple[str, str], set[int]] = defaultdict(set)
        self._dois: dict[int, set[str]] = defaultdict(set)
        self.names: dict[int, str] = {}

    def add(self, citation: Citation, unique_id: int) -> None:
        name = citation.source_id.casefold()
        self.names.setdefault(unique_id, name_of(citation.source_id, unique_id))
        keys = [("id", name), ("id", f"{STAND_IN}{citation.id}"), ("pmid", citation.pmid)]
        keys += [
            ("doi", citation.doi),
            ("doi as a name", _letters(citation.doi)),
            ("title", citation.letters),
        ]
        if prefixed := _PREFIXED.fullmatch(name):
            keys += [(prefixed[1], prefixed[2]), ("bare", prefixed[2])]
        elif name.isdigit():
            # PubMed and PubMed Central number different papers alike.
            keys += [("pmc", name)] * (name != citation.pmid) + [("pmid", name)] * (not citation.pmid)
        for key in keys:
            if key[1]:
                self._by[key].add(unique_id)
        self._dois[unique_id] |= {citation.doi} - {""}

    def _find(self, kind: str, *names: str) -> set[int]:
        return {one for name in names for one in self._by.get((kind, name), ())}

    def _named(self, stem: str) -> set[int]:
        name = stem.strip().casefold()
        prefixed = _PREFIXED.fullmatch(name)
        other = self._find(prefixed[1], prefixed[2]) if prefixed else self._find("bare", name)
        return self._find("id", name) or other or self._find("pmid", name)

    def _listed(self, ids: set[int]) -> str:
        names = [self.names[one] for one in sorted(ids)]
        return " or ".join(names[:4]) + f" or {len(names) - 4} more" * (len(names) > 4)

    def match(self, front: Front, file_name: str) -> tuple[int, str] | None:
        """The record, and the best kind of evidence for it. Evidence that conflicts raises `InputError`."""
        titled = self._find("title", *front.titles)
        by_doi = self._find("doi", front.doi) or self._find("doi", *front.dois) & titled
        evidence = {
            "id": self._named(front.stem),
            "doi": by_doi or self._find("doi as a name", _letters(front.stem.replace("%2F", "/"))),
            "title": titled,
        }
        evidence = {kind: ids for kind, ids in evidence.items() if ids}
        if not evidence:
            return None
        agreed, best = set.intersection(*evidence.values()), next(iter(evidence))
        if len(agreed) != 1:
            said = "; ".join(f"by {kind}, {self._listed(ids)}" for kind, ids in evidence.items())
            remedy = "Check that it is the right paper." if "id" in evidence else RENAME
            if agreed and "id" in evidence:
                said += f" ({', '.join(f'{STAND_IN}{one}' for one in sorted(agreed)[:4])})"
                remedy = f"Name the file after one of those numbers, as in {STAND_IN}{min(agreed)}.pdf."
            raise InputError(f"{file_name} fits more than one record: {said}.", remedy)
        record = agreed.pop()
        # A preprint has the paper's title and a DOI of its own. A download's name can be any record's id.
        contradicted = front.doi and self._dois[record] and front.doi not in self._dois[record]
        if contradicted and len(evidence) == 1:
            remedy = f"If it is the right paper, name the file {STAND_IN}{record}{Path(file_name).suffix}."
            if front.stem.casefold() != f"{STAND_IN}{record}":
                raise InputError(
                    f"{file_name} fits record {self.names[record]} by {best}, but has another DOI.", remedy
                )
        return record, best
