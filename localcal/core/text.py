"""Text that stays text, in a prompt or a terminal."""

import re
import unicodedata

# The opening bracket of anything shaped like a chat token (<|im_end|>, </s>, [INST]) or a DSPy field marker.
_MARKER = re.compile(r"<(?=[|｜]|/?[A-Za-z][\w▁:|-]{0,40}>)|\[(?=/?[A-Z_]{3,30}\]|\[\s*##)")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def defuse(text: str) -> str:
    """Break chat tokens and field markers with a space, so that a model reads them as plain words."""
    return _MARKER.sub(r"\g<0> ", printable(text))


def printable(text: str) -> str:
    """Replace the characters that could steer a terminal."""
    return _CONTROL.sub(" ", text)


def one_line(text: str) -> str:
    """One spelling for a line that editors may save in several ways."""
    return " ".join(unicodedata.normalize("NFC", printable(text)).split())
