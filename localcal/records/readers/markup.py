"""PubMed's and EndNote's XML. Nothing is fetched, and a file that declares entities is refused."""

import re
from collections.abc import Iterator
from typing import TextIO
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse

from localcal.core.errors import InputError
from localcal.records.readers.roles import Fields, Row, Rows, roles

_PUBMED = roles(
    id="PMID", title="ArticleTitle BookTitle VernacularTitle",
    abstract="AbstractText OtherAbstract/AbstractText", doi="ArticleId:doi ELocationID:doi", pmid="PMID",
    authors="Author", year="PubDate", journal="Title BookTitle", volume="Volume", issue="Issue",
    pages="MedlinePgn StartPage", keywords="Keyword DescriptorName",
)  # fmt: skip
_ENDNOTE = roles(
    id="rec-number accession-num", title="title translated-title", abstract="abstract",
    doi="electronic-resource-num", authors="author", year="year date", journal="secondary-title full-title",
    volume="volume", issue="number", pages="pages", kind="ref-type", url="url", keywords="keyword",
    notes="notes research-notes",
)  # fmt: skip
_RECORDS = {"PubmedArticle": _PUBMED, "PubmedBookArticle": _PUBMED, "record": _ENDNOTE}

_FORBIDDEN = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")
_INLINE = {"style", "i", "b", "u", "sub", "sup", "math", "DispFormula"}
_WHOLE = {"ArticleTitle", "AbstractText", "title", "abstract"}
# Within these, a tag is about some other work or person, so it is named with its parent.
_APART = {
    "ReferenceList", "CommentsCorrectionsList", "OtherAbstract", "InvestigatorList", "secondary-authors",
    "tertiary-authors", "subsidiary-authors", "translated-authors",
}  # fmt: skip


class _Tolerant:
    """EndNote writes control characters that XML forbids. They are read as spaces."""

    def __init__(self, file: TextIO) -> None:
        self._file = file

    def read(self, size: int = -1) -> str:
        return _FORBIDDEN.sub(" ", self._file.read(size))


def _text(element: Element) -> str:
    return "".join(element.itertext())


def _leaves(parent: Element, prefix: str = "", depth: int = 0) -> Iterator[tuple[str, str]]:
    for element in parent:
        tag = element.tag.rpartition("}")[2]
        name = prefix + tag
        if tag == "Author":
            parts = (element.findtext(part) for part in ("LastName", "ForeName", "CollectiveName"))
            yield name, ", ".join(filter(None, parts))
            yield from _leaves(element, "Author/", depth + 1)
        elif tag == "PubDate":
            yield name, " ".join(" ".join(element.itertext()).split())
        elif tag == "ref-type":
            yield name, element.get("name", _text(element))
        elif tag in _WHOLE or depth > 20 or all(child.tag.rpartition("}")[2] in _INLINE for child in element):
            kind, heading = element.get("IdType") or element.get("EIdType"), element.get("Label")
            lead = f"{heading}: " if heading and heading != "UNLABELLED" else ""
            yield f"{name}:{kind}" if kind else name, lead + _text(element)
        else:
            apart = tag in _APART or element.get("Type") == "editors"
            yield from _leaves(element, prefix or (f"{tag}/" if apart else ""), depth + 1)


def read_xml(file: TextIO) -> Rows:
    count = 0
    try:
        for _, element in iterparse(_Tolerant(file)):
            if layout := _RECORDS.get(element.tag):
                count += 1
                fields: Fields = {}
                for name, text in _leaves(element):
                    fields.setdefault(name, []).append(text)
                element.clear()
                if layout is _ENDNOTE and fields.keys().isdisjoint(("ref-type", "rec-number", "title")):
                    raise InputError(f"record {count} is not one of EndNote's.", "Export the records as RIS.")
                yield Row(f"record {count}", fields, layout, wrapped=True)
    except ParseError as error:
        raise InputError(f"the XML is damaged: {error}.", "Export it again.") from None
    except DefusedXmlException:
        raise InputError("the XML declares entities, which are not expanded.", "Export it as RIS.") from None
