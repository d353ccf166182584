"""Reading the manual's pages."""

from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).resolve().parent.parent
DOCS = ROOT / "docs"


def tokens(page):
    """Each block and each span of a page, in order."""
    for block in MarkdownIt("commonmark").enable("table").parse(page.read_text(encoding="utf-8")):
        yield block
        yield from block.children or ()


def fences(page, language):
    return [token.content for token in tokens(page) if token.type == "fence" and token.info == language]
