"""What the student is asked. Each blank of a reply is one phrase, so every reply makes a query."""

from collections.abc import Sequence

from localcal.core.prompts import Answer, Ask, Message, Prompt, Slot
from localcal.core.text import defuse
from localcal.tasks.query.terms import words

CONCEPTS, TERMS = "concepts", "terms"
START = {
    CONCEPTS: "Name the main topics that every relevant study is about, in one or two words each.",
    TERMS: "List other words that authors use for this topic in titles and abstracts.",
}
NAMED_CONCEPTS = 3
TERMS_EACH = 5
PHRASE_TOKENS = 8

_ROLE = (
    "You are a librarian who builds database searches for systematic reviews. Reply with short search terms."
)


def _blanks(lead: str, count: int) -> tuple[Slot, ...]:
    leads = [f'{lead} "', *['", "'] * (count - 1)]
    return tuple(
        Slot(f"phrase_{number}", text, max_tokens=PHRASE_TOKENS, stop=('"', ",", "(", "\n"))
        for number, text in enumerate(leads, 1)
    )


def _prompt(objective: str, body: str, asks: Sequence[Ask]) -> Prompt:
    return Prompt((Message("system", _ROLE),), f"Objective: {defuse(objective)}", body, tuple(asks))


def for_concepts(objective: str, wording: str) -> Prompt:
    return _prompt(objective, "\n\n", [Ask(defuse(wording), _blanks("Keywords:", NAMED_CONCEPTS))])


def for_terms(objective: str, wording: str, concepts: Sequence[str]) -> Prompt:
    asks = [
        Ask(f"Topic: {concept}", _blanks(f'Synonyms of "{concept}":', TERMS_EACH))
        for concept in map(defuse, concepts)
    ]
    return _prompt(objective, f"\n\n{defuse(wording)}\n", asks)


def for_title(objective: str, title: str, concepts: Sequence[str]) -> Prompt:
    """Which words of a known study's title stand for each concept that missed it."""
    asks = [Ask(f' "{concept}"?', _blanks("The word is", 1)) for concept in map(defuse, concepts)]
    body = (
        f"\n\nTitle of a relevant study: {defuse(title)}\nWhich word of this title is closest in meaning to"
    )
    return _prompt(objective, body, asks)


def phrases(answer: Answer) -> list[str]:
    """The phrases of a reply, as words alone, each once."""
    return list(dict.fromkeys(filter(None, (" ".join(words(text)) for text in answer.values.values()))))
