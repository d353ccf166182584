"""A record's full text."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Document:
    """Page n is `pages[n - 1]`. A text that is not `paged` is one page, and its quotations name none.

    `blank` has the numbers of the pages whose content could not be read, such as scans.
    """

    pages: tuple[str, ...]
    paged: bool = False
    blank: tuple[int, ...] = ()
