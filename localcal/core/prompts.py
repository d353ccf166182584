"""What is put to a model and what comes back, whatever the back end."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Message:
    role: str
    text: str


@dataclass(frozen=True)
class Slot:
    """One blank in the model's reply. A reply is its slots in order, so it always parses.

    `lead` is written into the reply for the model. With `options`, the model then picks one, by the
    probability of each option's first token. Otherwise it writes until a `stop` string, the end of its
    turn or `max_tokens`.
    """

    name: str
    lead: str = ""
    options: tuple[str, ...] = ()
    max_tokens: int = 0
    stop: tuple[str, ...] = ()


@dataclass(frozen=True)
class Ask:
    """The end of the user's turn, and the shape of the reply to it."""

    text: str
    slots: tuple[Slot, ...]


@dataclass(frozen=True)
class Prompt:
    """Independent asks about one text.

    Each ask sees `messages`, then a user turn of `opening + body + ask.text`. Prompts of one run share
    `messages` and `opening`, so a back end computes those once, and `body` once for all its asks.
    """

    messages: tuple[Message, ...]
    opening: str
    body: str
    asks: tuple[Ask, ...]
    temperature: float = 0.0
    seed: int = 0


@dataclass(frozen=True)
class Answer:
    """The reply to one ask.

    `values` has each slot's text or chosen option. `logprobs` has, for each slot with options, the natural
    logarithm of each option's probability, normalised over the options. The token counts are the work done
    for this ask; shared text counts once, with the first ask that needed it. `cut` is true when a free-text
    slot ran into `max_tokens`.
    """

    values: dict[str, str]
    logprobs: dict[str, dict[str, float]] = field(default_factory=dict)
    tokens_read: int = 0
    tokens_written: int = 0
    cut: bool = False


@dataclass(frozen=True)
class Reading:
    """The outcome of one prompt: an answer for every ask, or none and the `problem` with this text.

    `state` is the model's hidden state averaged over `body`, as little-endian float32, where the back end
    gives one. A back end that works on several prompts at once gives this one's share of the `seconds`.
    """

    answers: tuple[Answer, ...]
    state: bytes | None = None
    problem: str | None = None
    seconds: float | None = None
