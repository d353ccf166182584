"""A GGUF model's tokens and chat template."""

import ctypes
import re
from collections.abc import Sequence
from typing import Any, NoReturn

import jinja2
import llama_cpp
from jinja2.sandbox import ImmutableSandboxedEnvironment

from localcal.core.errors import ModelError
from localcal.core.prompts import Message

# Stands in for a message while the template is rendered, so that only the template yields control tokens.
_HOLE = "\ue000{}\ue001"
_HOLES = re.compile("\ue000(\\d+)\ue001")


def _refuse(message: str) -> NoReturn:
    raise jinja2.TemplateError(message)


class Vocabulary:
    def __init__(self, model: Any, name: str) -> None:
        self._vocab: Any = llama_cpp.llama_model_get_vocab(model)
        self._name = name
        self.size: int = llama_cpp.llama_vocab_n_tokens(self._vocab)
        template = llama_cpp.llama_model_chat_template(model, None)
        if not template:
            raise ModelError(f"{name} has no chat template.", "Choose an instruction-tuned model.")
        self.template: str = template.decode()

    def encode(self, text: str, *, control: bool = False) -> list[int]:
        data = text.encode()
        buffer = (llama_cpp.llama_token * (len(data) + 1))()
        count = llama_cpp.llama_tokenize(self._vocab, data, len(data), buffer, len(buffer), False, control)
        return list(buffer[:count])

    def piece(self, token: int, *, control: bool = False) -> bytes:
        if token < 0:
            return b""
        buffer = ctypes.create_string_buffer(1024)
        count = llama_cpp.llama_token_to_piece(self._vocab, token, buffer, len(buffer), 0, control)
        return buffer.raw[:count]

    def ends_turn(self, token: int) -> bool:
        return bool(llama_cpp.llama_vocab_is_eog(self._vocab, token))

    def first_tokens(self, options: Sequence[str]) -> list[list[int]]:
        """For each option, the tokens that can begin it, in any usual spelling, and begin no other."""
        found = [
            {
                tokens[0]
                for spelling in (option, option.lower(), option.capitalize())
                for space in ("", " ")
                # "In", as the start of "Include", begins too many other replies.
                if len(tokens := self.encode(space + spelling)) == 1 or space + spelling == option
            }
            for option in options
        ]
        own = [sorted(t for t in tokens if sum(t in other for other in found) == 1) for tokens in found]
        if not all(own):
            raise ModelError(f"{self._name} cannot tell {', '.join(options)} apart by their first token.")
        return own

    def frame(self, messages: Sequence[Message], opening: str) -> tuple[list[int], list[int]]:
        """The tokens up to the end of `opening`, and those that close the user's turn and open the reply."""
        turns = [*messages, Message("user", opening)]
        try:
            rendered = self._render([turn.role for turn in turns])
        except jinja2.TemplateError as error:
            if turns[0].role != "system":
                raise ModelError(f"The chat template of {self._name} failed: {error}.") from None
            # Some templates have no system turn.
            merged = [Message("user", f"{turns[0].text}\n\n{turns[1].text}"), *turns[2:]]
            return self.frame(merged[:-1], merged[-1].text)
        *parts, closing = _HOLES.split(rendered)
        if [int(hole) for hole in parts[1::2]] != list(range(len(turns))):
            raise ModelError(f"The chat template of {self._name} drops or repeats messages.")
        tokens: list[int] = []
        for fixed, turn in zip(parts[::2], turns, strict=True):
            tokens += self.encode(fixed, control=True) + self.encode(turn.text)
        start = llama_cpp.llama_vocab_bos(self._vocab)
        if llama_cpp.llama_vocab_get_add_bos(self._vocab) and tokens[:1] != [start]:
            tokens.insert(0, start)
        return tokens, self.encode(closing, control=True)

    def _render(self, roles: Sequence[str]) -> str:
        environment = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
        )
        return environment.from_string(self.template).render(
            messages=[{"role": role, "content": _HOLE.format(index)} for index, role in enumerate(roles)],
            add_generation_prompt=True,
            enable_thinking=False,
            bos_token=self.piece(llama_cpp.llama_vocab_bos(self._vocab), control=True).decode(),
            eos_token=self.piece(llama_cpp.llama_vocab_eos(self._vocab), control=True).decode(),
            raise_exception=_refuse,
        )
