"""JSON Lines: one object to a line, with keys named as a table's columns are."""

import json
from collections.abc import Iterable

from localcal.core.errors import InputError
from localcal.records.readers.roles import Columns, Layout, Row, Rows, layout_of


def _text(value: object) -> str:
    if value is None or value != value:  # NaN stands for a missing value
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text.encode(errors="replace").decode()  # half of a surrogate pair cannot be stored


def read_jsonl(file: Iterable[str], columns: Columns) -> Rows:
    layouts: dict[tuple[str, ...], Layout] = {}
    for number, line in enumerate(file, 1):
        if not line.strip():
            continue
        try:
            item = json.loads(line.lstrip("\ufeff"))
        except (ValueError, RecursionError):
            item = None
        if not isinstance(item, dict):
            raise InputError(f"line {number} is not a JSON object.", "Write one whole record on each line.")
        fields = {
            _text(name): [_text(one) for one in (value if isinstance(value, list) else [value])]
            for name, value in item.items()
        }
        names = tuple(fields)
        if names not in layouts:
            layouts[names] = layout_of(names, columns)
        yield Row(f"line {number}", fields, layouts[names])
