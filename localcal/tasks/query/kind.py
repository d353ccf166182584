"""A query's contract, prompts and scorer. Its cases are the known relevant studies."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import Any

from localcal.core.cases import Case, Result, Value
from localcal.core.errors import ContractError, InputError
from localcal.core.prompts import Answer, Prompt
from localcal.tasks.contract import Contract
from localcal.tasks.estimates import Figure, Marked
from localcal.tasks.harness import Harness, Mark, Output
from localcal.tasks.query import fitting, prompts, rules, scoring
from localcal.tasks.query.boolean import Block, Boolean, Finder
from localcal.tasks.query.prompts import CONCEPTS, TERMS
from localcal.tasks.query.scoring import QUERY, RETRIEVED
from localcal.tasks.query.terms import Term, distinct, single_words, spelled, spellings
from localcal.tasks.task import Fitted, Format, Setting, Task
from localcal.tasks.toml_table import Table

MOST_TITLES = 12  # of missed studies, that the student is asked about in one fit
LEFT_OUT = "left_out"
NO_QUERY = "the model named no concept"


class Query(Task):
    sections = ("query",)
    job = "writes the terms of a Boolean search for a systematic review"
    fields = (RETRIEVED,)
    choices = MappingProxyType({RETRIEVED: ("yes", "no")})
    from_labels = shares_reading = True
    confirmable = False

    def __init__(self, contract: Contract, setting: Setting | None = None) -> None:
        super().__init__(contract, setting)
        self._objective: str = contract.spec["objective"]
        self._given: dict[str, list[str]] = {group[0]: group for group in contract.spec["concepts"]}
        self.rules = {TERMS: "Terms that find every relevant study, for one concept of the objective"}
        if not self._given:
            self.rules = {CONCEPTS: "The concepts that every relevant study has", **self.rules}
        self.rounds = len(self.rules)
        self._finder = Finder(self.setting.search)
        self._written: dict[tuple[str, ...], Boolean] = {}
        self._used: dict[str, Boolean] = {}  # by their PubMed form, which is how an output names one

    @classmethod
    def template(cls, text: str) -> str:
        return rules.template(text)

    @classmethod
    def read(cls, top: Table) -> dict[str, Any]:
        return rules.read(top)

    @property
    def text(self) -> str:
        concepts = [f"- {', '.join(group)}" for group in self._given.values()]
        return "\n".join([f"Objective: {self._objective}", *["Concepts:"] * bool(concepts), *concepts])

    def start(self) -> Harness:
        if not self._objective:
            raise ContractError("The search has no objective.", "Write it under [query] in review.toml.")
        return Harness({name: prompts.START[name] for name in self.rules})

    def reference(self, cells: Mapping[str, str]) -> dict[str, str]:
        return {}

    def prompt(self, harness: Harness, record: Case) -> Prompt:
        if self._given:
            return prompts.for_terms(self._objective, harness.parts[TERMS], list(self._given))
        return prompts.for_concepts(self._objective, harness.parts[CONCEPTS])

    def follow_up(self, harness: Harness, record: Case, answers: Sequence[Answer]) -> Prompt | None:
        concepts = [] if self._given else self._concepts(answers)
        return prompts.for_terms(self._objective, harness.parts[TERMS], concepts) if concepts else None

    def _concepts(self, answers: Sequence[Answer]) -> list[str]:
        return list(self._given) or [name for name in prompts.phrases(answers[0]) if spelled([name])]

    def output(self, harness: Harness, record: Case, answers: Sequence[Answer]) -> Output:
        key = tuple(text for answer in answers for text in answer.values.values())
        if key not in self._written:
            blocks = []
            for name, answer in zip(self._concepts(answers), answers[self.rounds - 1 :], strict=True):
                own = [term for text in self._given.get(name, [name]) for term in spellings(text)]
                terms = distinct([*own, *spelled(prompts.phrases(answer))])
                blocks.append(Block(name, terms, tuple(one for one in terms if any(map(one.covers, own)))))
            self._written[key] = Boolean(tuple(blocks))
        return self._searched(self._written[key], record)

    def _searched(self, query: Boolean, case: Case) -> Output:
        if not query.blocks:
            return Output(problem=NO_QUERY)
        self._used[query.pubmed] = query
        found = case.id in self._finder.query(query)
        return Output(values={RETRIEVED: Value("yes" if found else "no"), QUERY: Value(query.pubmed)})

    def _query(self, output: Output) -> Boolean:
        return self._used[output.values[QUERY].text] if output.values else Boolean(())

    @cached_property
    def _scorer(self) -> scoring.Scorer:
        return scoring.Scorer(self._finder, self.setting.corpus(), self.contract.spec["recall_weight"])

    def marks(self, cases: Sequence[Case], outputs: Sequence[Output]) -> list[Mark]:
        return [
            self._scorer.mark(case, self._query(output)) for case, output in zip(cases, outputs, strict=True)
        ]

    def figures(self, rows: Sequence[Marked]) -> dict[str, Figure]:
        return scoring.figures(rows)

    def fit(self, cases: Sequence[Case], outputs: Sequence[Output]) -> Fitted | None:
        if not (query := self._query(outputs[0])).blocks:
            return None
        title_words: dict[Term, set[int]] = defaultdict(set)
        for case in cases:
            for term in single_words([case.title]):
                title_words[term].add(case.id)
        fitter = fitting.Fitter(self._finder, {case.id for case in cases}, self._scorer.background)
        chosen = fitter.fit(query, self._leads(query, cases), title_words, self.contract.spec["recall"])
        return {"blocks": chosen.body}

    def _leads(self, query: Boolean, cases: Sequence[Case]) -> list[fitting.Leads]:
        """For each concept, the words that the student picks for it from the titles that it missed."""
        found = {block.concept: self._finder.block(block) for block in query.blocks}
        missing = [(case, [name for name in found if case.id not in found[name]]) for case in cases]
        missing = [(case, names) for case, names in missing if names and case.title][:MOST_TITLES]
        assert self.setting.ask
        readings = self.setting.ask(
            [prompts.for_title(self._objective, case.title, names) for case, names in missing],
            [case.id for case, _ in missing],
        )
        leads: dict[str, dict[Term, set[int]]] = {name: defaultdict(set) for name in found}
        for (case, names), reading in zip(missing, readings, strict=True):
            for name, answer in zip(names, reading.answers, strict=False):
                picked = prompts.phrases(answer)
                for term in [*spelled(picked), *single_words(picked)]:
                    if case.id in self._finder.term(term):
                        leads[name][term].add(case.id)
        return list(leads.values())

    def decide(self, fitted: Fitted, case: Case, output: Output) -> Output:
        kept = Boolean.from_body(fitted["blocks"])
        names = [block.concept for block in kept.blocks]
        dropped = [block.concept for block in self._query(output).blocks if block.concept not in names]
        return Output(values={**self._searched(kept, case).values, LEFT_OUT: Value(", ".join(dropped))})

    def formats(self) -> Mapping[str, Format]:
        return {".txt": _pubmed}

    def summary(self, outputs: Sequence[Output]) -> str:
        if not (values := next((output.values for output in outputs if output.values), None)):
            return ""
        dropped = values.get(LEFT_OUT, Value("")).text
        note = (
            f"\nConcepts that a record need not match, since known studies would be lost: {dropped}."
            if dropped
            else ""
        )
        return f"The query, in PubMed's syntax:\n{values[QUERY].text}{note}"


def _pubmed(results: Sequence[Result]) -> str:
    if query := next((result.found(QUERY) for result in results if result.values), ""):
        return f"{query}\n"
    raise InputError("No query has been written yet.", "Run `localcal calibrate` or `localcal run`.")
