"""Text that stays text, in a prompt or a terminal."""

import difflib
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


def key(name: str) -> str:
    """A column's name as it is matched: by its letters and digits alone."""
    return "".join(filter(str.isalnum, name.casefold()))


def word_changes(before: str, after: str) -> list[tuple[str, str]]:
    """Stretches of words, each marked "same", "del" or "ins"."""
    old, new = before.split(), after.split()
    runs = [
        run
        for change, a, b, c, d in difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
        for run in ([("same", new[c:d])] if change == "equal" else [("del", old[a:b]), ("ins", new[c:d])])
    ]
    return [(mark, " ".join(words)) for mark, words in runs if words]
