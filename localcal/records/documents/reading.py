"""A PDF, text or Markdown file as pages of text."""

import re
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from localcal.core.documents import Document
from localcal.core.errors import InputError
from localcal.records.text import check_file, read_text

MAX_BYTES = 500_000_000
MAX_PAGES = 5_000
MAX_CHARACTERS = 20_000_000

STAMP = 300  # characters that a library's download notice adds to a scanned page

_UNREADABLE = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f\ue000-\uf8ff\ufffd]")
_OCR = "Run it through OCR, such as OCRmyPDF, and import the result."


class Source(NamedTuple):
    """`title` is the one in a PDF's properties, if any."""

    document: Document
    title: str = ""


def is_pdf(path: Path) -> bool:
    with path.open("rb") as file:
        return path.suffix.lower() == ".pdf" or file.read(5) == b"%PDF-"


def _within(count: int, limit: int, unit: str, path: Path) -> None:
    if count > limit:
        raise InputError(
            f"{path.name} has more than the limit of {limit:,} {unit}.", "Save the part that you need."
        )


def _mostly_pictures(page: Any) -> bool:
    from pypdfium2.raw import FPDF_PAGEOBJ_IMAGE

    width, height = page.get_size()
    boxes = (picture.get_bounds() for picture in page.get_objects([FPDF_PAGEOBJ_IMAGE]))
    return bool(
        sum((right - left) * (top - bottom) for left, bottom, right, top in boxes) > width * height / 2
    )


def _page(page: Any) -> tuple[str, bool]:
    """A page's text, and whether its content is out of reach: a scan, or a font that maps to no letters."""
    with closing(page.get_textpage()) as layer:
        text = layer.get_text_range()
    # PDFium marks a hyphen at the end of a line, and drops the line break.
    text = re.sub("[\x02\ufffe]", "-\n", text.replace("\r\n", "\n"))
    letters = sum(map(str.isalnum, text))
    if len(_UNREADABLE.findall(text)) >= letters:
        return "", True
    return text, letters < STAMP and _mostly_pictures(page)


def _read_pdf(path: Path) -> Source:
    import pypdfium2

    pages, blank, size = [], [], 0
    try:
        with path.open("rb") as file, closing(pypdfium2.PdfDocument(file)) as pdf:
            _within(len(pdf), MAX_PAGES, "pages", path)
            title = pdf.get_metadata_value("Title")
            for number in range(1, len(pdf) + 1):
                with closing(pdf[number - 1]) as page:
                    text, unread = _page(page)
                pages.append(text)
                blank += [number] * unread
                size += len(text)
                _within(size, MAX_CHARACTERS, "characters", path)
    except (pypdfium2.PdfiumError, UnicodeError) as error:
        if getattr(error, "err_code", 0) in (
            pypdfium2.raw.FPDF_ERR_PASSWORD,
            pypdfium2.raw.FPDF_ERR_SECURITY,
        ):
            raise InputError(f"{path.name} is locked.", "Open it and save a copy with no password.") from None
        raise InputError(f"{path.name} is damaged, or is not a PDF.", "Download it again.") from None
    if len(blank) == len(pages):
        raise InputError(f"{path.name} has no text that can be read, so it is probably a scan.", _OCR)
    return Source(Document(tuple(pages), paged=True, blank=tuple(blank)), title)


def _read_plain(path: Path) -> Source:
    """A form feed ends a page, as in the output of pdftotext."""
    _within(path.stat().st_size, 4 * MAX_CHARACTERS, "bytes", path)
    text = read_text(path)
    _within(len(text), MAX_CHARACTERS, "characters", path)
    if text.count("\0") * 100 > len(text) or text.startswith(("PK\x03\x04", "{\\rtf")):
        raise InputError(f"{path.name} is not plain text.", "Save it as PDF, or as text in UTF-8.")
    pages = re.sub(r"\f\s*\Z", "", text).split("\f")
    _within(len(pages), MAX_PAGES, "pages", path)
    blank = tuple(number for number, page in enumerate(pages, 1) if not any(map(str.isalnum, page)))
    if len(blank) == len(pages):
        raise InputError(f"{path.name} has no text.", "Check that it was saved in full.")
    return Source(Document(tuple(pages), paged="\f" in text, blank=blank))


def read_source(path: Path) -> Source:
    """PDFium is not thread-safe, so call this from one thread at a time."""
    check_file(path)
    try:
        _within(path.stat().st_size, MAX_BYTES, "bytes", path)
        document, title = _read_pdf(path) if is_pdf(path) else _read_plain(path)
    except OSError as error:
        raise InputError(
            f"{path.name} cannot be opened: {error.strerror}.", "Check its permissions."
        ) from None
    pages = tuple(page.replace("\0", " ") for page in document.pages)
    return Source(Document(pages, document.paged, document.blank), title)


def read_document(path: Path) -> Document:
    """A scanned, locked, broken or empty file raises `InputError`, which names it."""
    return read_source(path).document
