"""BibTeX."""

import logging
import re
from functools import lru_cache
from typing import TextIO

from bibtexparser.entrypoint import parse_string
from bibtexparser.model import DuplicateBlockKeyBlock, DuplicateFieldKeyBlock, Entry, ParsingFailedBlock
from pylatexenc.latex2text import LatexNodes2Text

from localcal.core.errors import InputError
from localcal.records.readers.roles import Fields, Row, Rows, roles

_LAYOUT = roles(
    id="citekey", title="title booktitle", abstract="abstract", doi="doi", pmid="pmid", authors="author",
    year="year date", journal="journal journaltitle booktitle", volume="volume", issue="number issue",
    pages="pages", kind="entrytype", url="url", keywords="keywords author_keywords", notes="note annote",
)  # fmt: skip
_VERBATIM = {"url", "file", "pages"}

# Databases leave %, & and $ bare in abstracts, where LaTeX would drop the rest of the line. So commands are
# decoded one at a time, and whatever is not understood stays as it is.
_COMMAND = re.compile(
    r"""\\(?:[`'^"~=.]|[bcdHkruv](?![A-Za-z]) ?)(?:\{\\?[A-Za-z]\}|\\[ij]\b|[A-Za-z])"""
    r"|\\[A-Za-z]+ ?|\\[%&$#_{} ]|[{}]"
)
_STYLE = re.compile(
    r"\\(?:text(?:it|bf|sc|rm|tt|sf|su[bp]e?r?script)|emph|math(?:rm|it|bf)|ensuremath|mbox|url|it|bf|em) ?"
)
_MATHS = re.compile(r"(?<!\\)\$([\\^_<>][^$]{0,80})\$")
_KEYLESS = re.compile(r"^@(?!string|preamble|comment)\w+\{(?=\s*\w+ *= *[{\"])", re.I | re.M)
_DECODER = LatexNodes2Text()

# Their warnings quote the file. Each fault that matters becomes an error below.
for _name in ("bibtexparser", "pylatexenc"):
    logging.getLogger(_name).setLevel(logging.CRITICAL)


@lru_cache(maxsize=4096)
def _decode(command: str) -> str:
    if command in ("{", "}") or _STYLE.fullmatch(command):
        return ""
    if len(command) == 2 and not command[1].isalpha():
        return command[1]
    try:
        text = str(_DECODER.latex_to_text(command.rstrip()))
    except Exception:  # a command cut off from its arguments can fail in any way
        return command
    if not text or "%s" in text:
        return command
    return text + " " if command.endswith(" ") and len(command) > 4 else text


def _plain(text: str) -> str:
    return _COMMAND.sub(lambda found: _decode(found[0]), _MATHS.sub(r"\1", text))


def read_bibtex(file: TextIO) -> Rows:
    for block in parse_string(_KEYLESS.sub(r"\g<0>,", file.read())).blocks:
        place = f"line {(block.start_line or 0) + 1}"
        # Databases repeat keys. Such an entry is whole, but still has its quotation marks.
        repeated = isinstance(block, DuplicateBlockKeyBlock | DuplicateFieldKeyBlock)
        if isinstance(block, ParsingFailedBlock) and not repeated:
            raise InputError(f"{place}: the entry is damaged.", "Look for a missing brace or comma.")
        entry = block.ignore_error_block if isinstance(block, ParsingFailedBlock) else block
        if isinstance(entry, Entry):
            fields: Fields = {"citekey": [entry.key], "entrytype": [entry.entry_type]}
            for field in entry.fields:
                name, text = field.key.lower(), str(field.value)
                if repeated and text[:1] + text[-1:] in ('""', "{}"):
                    text = text[1:-1]
                text = " ".join(text.split()) if name == "author" else text
                fields.setdefault(name, []).append(text if name in _VERBATIM else _plain(text))
            yield Row(place, fields, _LAYOUT, wrapped=True)
