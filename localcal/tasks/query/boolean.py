"""A Boolean query: terms joined by OR within a concept, and concepts joined by AND."""

from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import asdict, dataclass
from functools import cache, cached_property
from typing import Any

from localcal.tasks.query.terms import Term


@dataclass(frozen=True)
class Block:
    """One concept. `own` are those of its terms that the user wrote."""

    concept: str
    terms: tuple[Term, ...]
    own: tuple[Term, ...] = ()


@dataclass(frozen=True)
class Boolean:
    blocks: tuple[Block, ...]

    @classmethod
    def from_body(cls, body: Sequence[Mapping[str, Any]]) -> "Boolean":
        return cls(tuple(Block(one["concept"], tuple(Term(**term) for term in one["terms"])) for one in body))

    @property
    def body(self) -> list[dict[str, Any]]:
        return [
            {"concept": one.concept, "terms": [asdict(term) for term in one.terms]} for one in self.blocks
        ]

    @cached_property
    def fts5(self) -> str:
        return " AND ".join(f"({' OR '.join(term.fts5 for term in one.terms)})" for one in self.blocks)

    @cached_property
    def pubmed(self) -> str:
        """One line a concept, searching titles and abstracts."""
        return "\nAND ".join(f"({' OR '.join(term.pubmed for term in one.terms)})" for one in self.blocks)


class Finder:
    """Runs queries, each once. `search` takes FTS5's syntax."""

    def __init__(self, search: Callable[[str], Set[int]]) -> None:
        self._search = cache(search)

    def term(self, term: Term) -> Set[int]:
        return self._search(term.fts5)

    def block(self, block: Block) -> Set[int]:
        return self.query(Boolean((block,)))

    def query(self, query: Boolean) -> Set[int]:
        return self._search(query.fts5) if query.blocks else frozenset()
