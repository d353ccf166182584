"""The decision layer: which terms and concepts to keep, going by the known studies.

It widens each concept until it finds the known studies, then keeps the concepts that still find a study when
that study had no part in widening them.
"""

from collections.abc import Mapping, Sequence, Set
from dataclasses import replace
from functools import cache
from itertools import combinations

from localcal.tasks.query.boolean import Block, Boolean, Finder
from localcal.tasks.query.terms import Term, distinct, single_words

FOLDS = 20
EXPECTED_TO_DROP = 3  # a term is dropped if it finds no known study where chance alone would give this many
ANY_CONCEPT = "any concept"

Leads = Mapping[Term, Set[int]]  # further terms, and the known studies whose titles gave each


class Fitter:
    """It counts only the `known` training studies, and the `background` of records not known to be relevant."""

    def __init__(self, finder: Finder, known: Set[int], background: Set[int]) -> None:
        self._finder, self._known, self._background = finder, frozenset(known), frozenset(background)
        self._finds = cache(lambda term: self._known.intersection(finder.term(term)))
        self._share = cache(lambda term: len(background & finder.term(term)) / max(len(background), 1))

    def fit(self, query: Boolean, leads: Sequence[Leads], title_words: Leads, target: float) -> Boolean:
        """The narrowest choice of concepts whose cross-validated recall reaches the target.

        If none does, it is one group of all their terms, which any of the `title_words` may widen.
        """
        pairs = list(zip(query.blocks, leads, strict=True))
        blocks = [self._widened(*pair, self._known) for pair in pairs]
        carried = [self._carried(*pair) for pair in pairs]
        found = [self._finder.block(block) for block in blocks]
        places = range(len(blocks))
        enough = [
            chosen
            for size in places
            for chosen in combinations(places, size + 1)
            if len(self._known.intersection(*(carried[at] for at in chosen))) >= target * len(self._known)
        ]
        if not enough:
            terms = tuple(term for block in blocks for term in block.terms)
            joined = Block(ANY_CONCEPT, terms, tuple(term for block in blocks for term in block.own))
            return Boolean((self._widened(joined, title_words, self._known),))
        # A concept that removes nothing here may remove much in a whole database, so ties go to more of them.
        best = min(
            enough,
            key=lambda chosen: (
                len(self._background.intersection(*(found[at] for at in chosen))),
                -len(chosen),
            ),
        )
        return Boolean(tuple(blocks[at] for at in best))

    def _carried(self, block: Block, leads: Leads) -> set[int]:
        """The known studies that a concept finds when it is widened on the others alone."""
        ordered, found = sorted(self._known), set[int]()
        for fold in (frozenset(ordered[start::FOLDS]) for start in range(min(FOLDS, len(ordered)))):
            terms = self._widened(block, leads, self._known - fold).terms
            found |= fold & frozenset().union(*map(self._finds, terms))
        return found

    def _widened(self, block: Block, leads: Leads, known: frozenset[int]) -> Block:
        def astray(term: Term) -> bool:
            return known.isdisjoint(self._finds(term)) and self._share(term) * len(known) >= EXPECTED_TO_DROP

        terms = [term for term in block.terms if term in block.own or not astray(term)]
        left = single_words(term.phrase for term in terms)
        left += [term for term, sources in leads.items() if not known.isdisjoint(sources)]
        missed = known.difference(*map(self._finds, terms))
        while left := [term for term in left if not missed.isdisjoint(self._finds(term))]:
            terms.append(
                max(left, key=lambda one: len(missed & self._finds(one)) / len(missed) - self._share(one))
            )
            missed -= self._finds(terms[-1])
        return replace(block, terms=distinct(terms or block.terms))
