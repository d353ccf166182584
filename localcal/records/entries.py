"""From a file's rows to records, whatever the format."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from urllib.parse import unquote

from localcal.core.errors import InputError
from localcal.core.text import key
from localcal.records.labels import Notes, Vote, parse_label, parse_notes, parse_picked
from localcal.records.readers.roles import CELL, EXPORTED, NUMBER, Fields, Row, Rows
from localcal.records.text import MAX_FIELD_CHARACTERS

# What an export calls a record that came with no id.
STAND_IN = "localcal-"

_DOI = re.compile(r"10\.\d{4,9}/[^\s\"]+")
_YEAR = re.compile(r"(?<!\d)(?:1[5-9]|20)\d\d(?=\D|$|\d{4}$)")
_NUMBER = re.compile(r"\d{1,15}")
_PLACEHOLDER = re.compile(
    r"\W*(?:n/?a|nan|null|none|unknown|(?:abstract )?not available|no abstract(?: is)?(?: available)?|)\W*"
    r"|#(?:NAME\?|VALUE!|REF!)",
    re.I,
)
_LABEL_LIKE = re.compile(r"label|decision|inclu|exclu|relevan|screen|verdict", re.I)
_LISTS = {"authors": re.compile(r"\n|;| and "), "keywords": re.compile(r"\n|;")}
_PLAIN = ("journal", "volume", "issue", "kind", "url")


@dataclass(frozen=True, slots=True)
class Entry:
    """A record from a file. `number` is its id in the project that exported it, if one did.

    `cells` has a task's fields and inputs, as `reviewer` gave them. A column with an empty cell is among them.
    """

    place: str
    source_id: str
    title: str
    abstract: str
    doi: str
    details: dict[str, str]
    fields: dict[str, Fields]
    votes: tuple[Vote, ...]
    number: int | None
    cells: Mapping[str, str] = field(default_factory=dict)
    reviewer: str = ""


def parse_doi(text: str) -> str:
    found = _DOI.search(unquote(text) if "%" in text else text)
    return found[0].rstrip(".,;") if found else ""


def _line(text: str) -> str:
    return " ".join(text.split())


class _Parts:
    """A row's values by role. It notes which fields were used."""

    def __init__(self, row: Row) -> None:
        self.layout = row.layout
        self.used: set[str] = set()
        self.fields: Fields = {}
        for name, values in row.fields.items():
            if kept := [text for value in values if (text := value.replace("\0", " ").strip())]:
                if sum(map(len, kept)) > MAX_FIELD_CHARACTERS:
                    limit = f"the limit of {MAX_FIELD_CHARACTERS:,} characters"
                    raise InputError(f"{name[:40]!r} is longer than {limit}.", "Shorten it.")
                self.fields[name] = kept

    def every(self, role: str) -> list[str]:
        names = [name for name in self.layout.get(role, ()) if name in self.fields]
        self.used.update(names)
        return list(dict.fromkeys(value for name in names for value in self.fields[name]))

    def best(self, role: str) -> list[str]:
        for name in self.layout.get(role, ()):
            values = self.fields.get(name)
            if values and not (role != "title" and len(values[0]) < 30 and _PLACEHOLDER.fullmatch(values[0])):
                self.used.add(name)
                return values
        return []

    def cells(self) -> dict[str, str]:
        """Of several columns that may hold a field, the best named is the only one read."""
        found = {}
        for role, names in self.layout.items():
            if role.startswith(CELL) and names:
                self.used.add(names[0])
                found[role.removeprefix(CELL)] = "\n".join(self.fields.get(names[0], ()))
        return found

    def one(self, role: str) -> str:
        values = self.best(role)
        return _line(values[0]) if values else ""


def _details(parts: _Parts, notes: str) -> dict[str, str]:
    details = {role: parts.one(role) for role in _PLAIN}
    for role, separator in _LISTS.items():
        details[role] = "; ".join(filter(None, map(str.strip, separator.split("\n".join(parts.best(role))))))
    first, last = parts.one("pages"), parts.one("last_page")
    details["pages"] = f"{first}-{last}" if first and last and "-" not in first else first or last
    year, pmid = _YEAR.search(parts.one("year")), _NUMBER.search(parts.one("pmid"))
    details |= {"year": year[0] if year else "", "pmid": pmid[0] if pmid else "", "notes": notes}
    return {role: text for role, text in details.items() if text}


@dataclass
class EntryReader:
    """Reads one file's rows, and gathers what can be known only of the file as a whole."""

    columns: Mapping[str, str]
    takes_labels: bool = True
    warnings: list[str] = field(default_factory=list)
    from_asreview: bool = False
    from_rayyan: bool = False
    has_titles: bool = False
    has_labels: bool = False
    cells_read: set[str] = field(default_factory=set)
    _names: dict[str, None] = field(default_factory=dict)
    _mapped: set[str] = field(default_factory=set)
    _spellings: dict[str, str] = field(default_factory=dict)
    _skipped: list[str] = field(default_factory=list)

    def entries(self, rows: Rows) -> Iterator[Entry]:
        count = 0
        for row in rows:
            try:
                entry = self._entry(row)
            except InputError as error:
                raise InputError(f"{row.place}: {error.cause}", error.remedy) from None
            if entry:
                count += 1
                yield entry
        self._finish(count)

    def _votes(self, row: Row, parts: _Parts, notes: Notes) -> tuple[Vote, ...]:
        named = dict(notes.named)
        spelt = parts.every("label")
        for text in spelt:
            self._spellings.setdefault(re.split(r"[.,]", text)[0], row.place)
        labels = {label for text in spelt if (label := parse_label(text))}
        if len(labels) > 1:
            names = " and ".join(map(repr, row.layout["label"]))
            raise InputError(f"the labels in {names} disagree.", "Choose one with --column label=NAME.")
        cast = [(who, label) for who, label in notes.votes if label and "label" not in self.columns]
        if labels:
            cast = [(parts.one("reviewer"), labels.pop())]
        elif not cast and (label := parse_label(named.get("label", ""))):
            cast = [("", label)]
        if not cast:
            return ()
        picked = parse_picked(parts.one("picked") or named.get("picked", ""))
        reason, note = ("\n".join(parts.best(role)) or named.get(role, "") for role in ("reason", "note"))
        settles = bool(parts.one("conflict"))
        return tuple(Vote(label, picked, who, reason, note, settles) for who, label in cast)

    def _entry(self, row: Row) -> Entry | None:
        parts = _Parts(row)
        if not any(any(map(str.isalnum, value)) for values in parts.fields.values() for value in values):
            return None
        self._mapped.update(role for role in self.columns if row.layout.get(role))
        notes = parse_notes("\n".join(parts.every("notes")))
        votes, cells = self._votes(row, parts, notes) if self.takes_labels else (), parts.cells()
        reviewer = parts.one("reviewer") if cells else ""
        title = _line(" ".join(dict.fromkeys(parts.best("title"))))
        if row.wrapped:
            texts = parts.every("abstract") if "TY" in row.fields else parts.best("abstract")
            abstract = " ".join(
                _line(text) for text in texts if len(text) > 30 or not _PLACEHOLDER.fullmatch(text)
            )
        else:
            abstract = "\n".join(dict.fromkeys(parts.best("abstract")))
        remarks = [] if votes else parts.best("reason") + parts.best("note")
        details = _details(parts, "\n".join(filter(None, [notes.text, *remarks])))
        link = details.get("url", "")
        doi = next(
            filter(None, map(parse_doi, [*parts.every("doi"), link if "doi.org/" in link else ""])), ""
        )
        source_id = parts.one("id")
        if not (title or abstract or doi or row.wrapped) and len(parts.fields) == 1:
            self._skipped.append(row.place)
            return None

        number = parts.one("number") or dict(notes.named).get("id", "")
        if source_id.startswith(STAND_IN) and _NUMBER.fullmatch(source_id.removeprefix(STAND_IN)):
            source_id, number = "", number or source_id.removeprefix(STAND_IN)
        self.from_asreview |= "time" in dict(notes.named)
        self.from_rayyan |= source_id.startswith("rayyan-")
        self.has_titles |= bool(title)
        self.has_labels |= bool(votes or number or cells)
        self.cells_read.update(cells)
        self.from_asreview |= not number and (
            notes.from_asreview or "asreview_label" in row.layout.get("label", ())
        )
        fields: dict[str, Fields] = {"used": {}, "other": {}}
        for name, values in parts.fields.items():
            used = name in parts.used or (NUMBER in parts.fields and name in EXPORTED)
            fields["used" if used else "other"][name] = values
        self._names.update(dict.fromkeys(fields["other"]))
        own = int(number) if _NUMBER.fullmatch(number) else None
        return Entry(row.place, source_id, title, abstract, doi, details, fields, votes, own, cells, reviewer)

    def _finish(self, count: int) -> None:
        if not count:
            raise InputError("it holds no records.", "Check that the export is complete.")
        for role, name in self.columns.items():
            if name and role not in self._mapped:
                raise InputError(
                    f"it has no column {name!r}.",
                    f"Check the name in --column {role.removeprefix(CELL)}={name}.",
                )
        self.from_asreview |= any(key(name) in ("asreviewranking", "asreviewtime") for name in self._names)
        if "-1" in self._spellings and "0" not in self._spellings and not self.from_asreview:
            raise InputError(
                f"{self._spellings['-1']}: -1 may mean excluded or not yet screened.",
                "Write 0 for excluded, and leave the cell empty for not screened.",
            )
        if self._skipped:
            places = ", ".join(self._skipped[:5]) + (", ..." if len(self._skipped) > 5 else "")
            self.warnings.append(f"Left out for having one filled cell and no title: {places}.")
        if not self.has_labels and "label" not in self.columns:
            self.warnings += [
                f'{name!r} was not read as labels. To read it, import with --column label="{name}".'
                for name in self._names
                if _LABEL_LIKE.search(name) and name != "label"
            ][:2]


def name_of(source_id: str, number: int) -> str:
    """What a record is called outside the project: its source's own id, or else a stand-in."""
    return source_id or f"{STAND_IN}{number}"
