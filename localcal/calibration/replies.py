"""The wording in a reply that a person copied from a chat window, or typed. Any doubt is an error."""

import re

from localcal.core.errors import InputError
from localcal.core.text import printable

_FENCE = re.compile(r"^[ \t]*(?:`{3,}|~{3,})[\w-]*[ \t]*$", re.MULTILINE)
_LABEL = re.compile(r"new\s+question[ \t*_`]{0,9}:", re.IGNORECASE)
_DRESS = " *_`\"'“”‘’>"
_AGAIN = "Mend the file and run the same command; the request still stands."


def without_reasoning(reply: str) -> str:
    return reply.rpartition("</think>")[2]


def question(reply: str, name: str) -> str:
    """The question after "New question:", or the reply's only line. It may be wrapped over several lines."""
    text = _FENCE.sub("", printable(reply)).replace("？", "?")
    places = _LABEL.split(text)[1:] or ([text] if len(text.strip().splitlines()) == 1 else [])
    found: dict[str, str] = {}
    for place in places:
        words, mark, _ = re.split(r"\n\s*\n", place.lstrip(f"{_DRESS}\n\t"), maxsplit=1)[0].partition("?")
        # After a line that ends a sentence, a question mark is the chat's own.
        if mark and re.search(r"\w", words) and not re.search(r"(?<!\.\w)[.!]\W*\n\W*[A-Z]", words):
            wording = f"{' '.join(words.split())}?"
            found[wording.casefold()] = wording
    if len(found) != 1:
        cause = f"holds {len(found)} different questions" if found else "holds no question"
        raise InputError(f'{name} {cause}. It needs one line like "New question: ...?".', _AGAIN)
    return found.popitem()[1]


def instructions(reply: str, name: str) -> str:
    """The one fenced block. A second fence around the whole reply does no harm."""
    blocks = [block.strip("\n") for block in _FENCE.split(printable(reply))[1:-1] if block.strip()]
    if len(blocks) != 1:
        cause = "holds several blocks between ``` marks" if blocks else "holds no instructions"
        raise InputError(f"{name} {cause}. It needs one block, between two lines of ``` marks.", _AGAIN)
    return blocks[0]


def wording(reply: str, name: str, *, is_question: bool, longest: int) -> str:
    """The reply cut down to the form that the request asked for. `name` stands for it in errors."""
    reply = without_reasoning(reply)
    text = question(reply, name) if is_question else instructions(reply, name)
    if len(text) > longest:
        raise InputError(
            f"The wording in {name} has {len(text):,} characters, and the limit is {longest:,}.", _AGAIN
        )
    return f"New question: {text}" if is_question else f"```\n{text}\n```"
