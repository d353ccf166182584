"""Text in a spreadsheet's cells, there and back."""

import re

# Excel's limit is 32,767 UTF-16 units. Longer text runs on in columns with this ending.
_CELL_UNITS = 32_767
CONTINUED = re.compile(r"(.*) \(continued \d+\)")

_FORMULA = re.compile(r"'*\s*[=+\-@＝＋－＠]")


def guard(text: str) -> str:
    """Put an apostrophe before anything that a spreadsheet would take for a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def unguard(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def pieces(name: str, text: str) -> dict[str, str]:
    """A text under as many column names as it needs."""
    if len(text) <= _CELL_UNITS // 2:
        return {name: text}
    size = _CELL_UNITS if max(text) <= "\uffff" else _CELL_UNITS // 2
    return {
        f"{name} (continued {start // size})" if start else name: text[start : start + size]
        for start in range(0, len(text), size)
    }
