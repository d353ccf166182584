"""Numbers as papers print them. A number is a whole token: 5 is not in 15, 0.5, -5 or H5N1."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

_THIN = "\u00a0\u2007\u2008\u2009\u200a\u202f"
_DASH = "\\-\u2010\u2011\u2012\u2013\ufe63\uff0d"
_NUMBER = re.compile(
    rf"""
    (?P<mark>\[[0-9]+\]\(|\^[0-9,]+\^)                                  # a link or a footnote's mark
    | (?P<sign>
        (?<![\w%)\]+])(?<![0-9][{_THIN}])(?<!\+/)\u2212[{_THIN}]?
        | (?<![\w%)\]+])(?<![0-9%)][ {_THIN}])(?<!\+/)\u2212\x20
        | (?<![\w%)\]+-])(?<!\+/)(?:--|[{_DASH}])                       # after a word or a number, it joins them
        | (?:(?<=[(\[=])|(?<==\x20))[{_DASH}][ {_THIN}]
        | (?<=[0-9][\u2013\u2014,])-
      )?
      (?<![0-9A-Za-z])(?<![0-9][.·⋅])
      (?:(?P<grouped>[1-9][0-9]{{0,2}}(?:[,'’{_THIN}][0-9]{{3}})+(?![0-9])(?:[.·⋅][0-9]+)?)
        | (?P<comma>(?<![0-9],)[0-9]++,[0-9]++(?![.,·⋅][0-9]))
        | (?P<plain>[0-9]++(?:[.·⋅][0-9]++)?+|(?<![.)\]])[.·][0-9]++))
      (?P<power>[eE][-+\u2212]?[0-9]{{1,2}}(?![0-9A-Za-z]))?+
      (?![.·⋅][0-9])
    """,
    re.VERBOSE,
)


class Number(NamedTuple):
    value: Decimal
    start: int
    end: int


def numbers(text: str) -> Iterator[Number]:
    """A comma before three digits separates thousands. Any other lone comma between digits is a decimal point."""
    for found in _NUMBER.finditer(text):
        if found["mark"]:
            continue
        digits = found["comma"].replace(",", ".") if found["comma"] else found["grouped"] or found["plain"]
        digits = re.sub("[^0-9.]", "", re.sub("[·⋅]", ".", digits))
        power = (found["power"] or "").replace("\u2212", "-")
        yield Number(Decimal(f"{'-' * bool(found['sign'])}{digits}{power}"), *found.span())


def has_number(text: str, value: str | Decimal) -> bool:
    wanted = Decimal(value)
    return any(number.value == wanted for number in numbers(text))


def plainly(text: str) -> str:
    """The text with each number as JSON spells it, so that a model can copy it."""
    parts, start = [], 0
    for number in numbers(text):
        parts += [text[start : number.start], f"{number.value:f}"]
        start = number.end
    return "".join([*parts, text[start:]])
