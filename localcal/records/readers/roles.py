"""What each vendor calls each part of a record."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from localcal.core.text import key

Fields = dict[str, list[str]]
# For each role, the fields that may play it, best first.
Layout = Mapping[str, tuple[str, ...]]
# For a role, the column that the user chose, or names to try before the usual ones.
Columns = Mapping[str, str | tuple[str, ...]]
CELL = "cell:"  # starts the role of a column that holds one of a task's fields or inputs


@dataclass(frozen=True, slots=True)
class Row:
    """One record as its file has it, at a `place` such as "row 5". If `wrapped`, line breaks mean nothing."""

    place: str
    fields: Fields
    layout: Layout
    wrapped: bool = False


Rows = Iterator[Row]


def roles(**names: str) -> dict[str, tuple[str, ...]]:
    return {role: tuple(listed.split()) for role, listed in names.items()}


RIS = roles(
    id="ID AN", title="TI T1 CT TT BT ST", abstract="AB N2", doi="DO DI DOI", pmid="PM PMID",
    authors="AU A1", year="PY Y1 DA", journal="T2 JF JO JA J2 J1 BT", volume="VL", issue="IS",
    pages="SP C7", last_page="EP", kind="TY", url="UR", keywords="KW", notes="N1 RN",
)  # fmt: skip
MEDLINE = roles(
    id="PMID", title="TI BTI TT", abstract="AB OAB", doi="AID LID", pmid="PMID", authors="FAU AU CN",
    year="DP", journal="JT TA", volume="VI", issue="IP", pages="PG", keywords="OT MH",
)  # fmt: skip
WEB_OF_SCIENCE = roles(
    id="UT", title="TI", abstract="AB", doi="DI", pmid="PM", authors="AF AU CA", year="PY", journal="SO",
    volume="VL", issue="IS", pages="BP AR", last_page="EP", kind="DT", keywords="DE",
)  # fmt: skip

# Column names as `key` spells them.
COLUMNS = roles(
    id="""id sourceid recordid key referenceid refid studyid articleid paperid itemid eid centralid
        covidence utuniquewosid embaseaccessionid nctnumber trialid openalexid lensid accessionnumber
        recordnumber pmid pubmedid""",
    title="""title primarytitle titleprimary articletitle documenttitle itemtitle papertitle studytitle
        publictitle brieftitle recordtitle titles ti t1 titel titre titulo título displayname
        originaltitle""",
    abstract="""abstract abstractnote notesabstract abstracttext abstracts ab n2 briefsummary
        originalabstract summary zusammenfassung résumé resumen resumo text""",
    doi="doi itemdoi doilink doiurl do di",
    pmid="pmid pubmedid medlinepmid",
    authors="authors author authornames authorsprimary firstauthors authorfullnames contributors au",
    year="""year publicationyear pubyear publishedyear yearpublished py publicationdate pubdate
        dateofpublication date yr""",
    journal="""journal sourcetitle publicationtitle journalbook periodicalfull journalname journaltitle
        secondarytitle booktitle publication pubtitle venue source so""",
    volume="volume journalvolume vol",
    issue="issue journalissue number",
    pages="pages firstpage startpage pagestart artno articlenumber",
    last_page="lastpage endpage pageend otherpages",
    kind="type itemtype referencetype typeofreference documenttype publicationtype entrytype reftype",
    url="url link articleurl",
    keywords="keywords authorkeywords manualtags",
    notes="notes",
    label="""label included include decision finalincluded labelincluded includedlabel includedfinal
        includedflag relevant inclusion screeningdecision finaldecision includeexclude""",
    reason="reason exclusionreason exclusionreasons reasonforexclusion",
    note="note asreviewnote exportednotes1 comment comments",
    reviewer="reviewer screener asreviewusername",
    picked="picked",
)  # fmt: skip

NUMBER = "localcal_id"
# The columns of our own tables, in order. Those that are roles are read back; a model's output never is.
EXPORTED = (
    "id", "title", "abstract", "doi", "label", "prediction", "score", "checks", "duplicate_of", "reason",
    "note", "picked", "conflict", "problem", "authors", "year", "journal", "volume", "issue", "pages",
    "pmid", "type", "url", "keywords", "notes", "source", "asreview_label", NUMBER,
)  # fmt: skip
_OWN = {name: (name,) for name in EXPORTED if name in COLUMNS} | roles(
    kind="type", reviewer="reviewer", conflict="conflict"
)


def layout_of(names: Iterable[str], columns: Columns) -> Layout:
    """The roles of a table's columns. `columns` has the user's own choices."""
    spelt: dict[str, list[str]] = {}
    for name in names:
        spelt.setdefault(key(name), []).append(name)
    known = dict(COLUMNS)
    if key(NUMBER) in spelt and "picked" in spelt:
        # What screening exported is no reference for another task, unless the user says so.
        columns = {
            role: names if isinstance(names, str) else tuple(name for name in names if name not in EXPORTED)
            for role, names in columns.items()
        }
        known = _OWN | roles(note="asreviewnote note")
    elif "ti" in spelt and ("pt" in spelt or "ut" in spelt):
        known |= {role: tuple(map(key, tags)) for role, tags in WEB_OF_SCIENCE.items()}
    elif "shorttitle" in spelt and "included" in spelt:
        # EPPI-Reviewer flags every item "I" as it arrives, so the flag is not a screening decision.
        known["label"] = tuple(name for name in known["label"] if name != "included")
    if "asreviewlabel" in spelt and (key(NUMBER) not in spelt or "asreviewtime" in spelt):
        known["label"] = ("asreviewlabel",)
    known["number"] = (key(NUMBER),)
    wanted = {role: (names,) if isinstance(names, str) else names for role, names in columns.items()}
    chosen = {key(name) for names in wanted.values() for name in names}
    known = {role: tuple(name for name in listed if name not in chosen) for role, listed in known.items()}
    for role, listed in wanted.items():
        usual = () if isinstance(columns[role], str) else known.get(role, ())
        known[role] = (*dict.fromkeys(key(name) for name in listed if name), *usual)
    layout = {
        role: tuple(name for one in listed for name in spelt.get(one, ())) for role, listed in known.items()
    }
    return {role: found for role, found in layout.items() if found}


def names_records(layout: Layout) -> bool:
    """Whether rows with these roles hold a record, or a label or a value for one."""
    named = not layout.keys().isdisjoint(("id", "doi", "pmid", "number"))
    return "title" in layout or "abstract" in layout or (named and any(map(_says, layout)))


def _says(role: str) -> bool:
    return role == "label" or role.startswith(CELL)
