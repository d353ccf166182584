"""What a reflector is told about any task but screening."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

from localcal.calibration.reflection import EXCERPT_WORDS, MOST_CASES, Request, Tried


class TaskRequest(Request):
    """A case is shown by its title and the start of its abstract. Its full text never is."""

    @staticmethod
    def merit(style: Any, component: str, cases: Sequence[Tried]) -> float:
        return fmean(case.mark.parts.get(component, case.mark.score) for case in cases)

    def _score(self, case: Tried) -> float:
        return self.merit(self.style, self.component, [case])

    def _errors(self, cases: Sequence[Tried]) -> list[Tried]:
        return sorted((case for case in cases if case.output.answered), key=self._score)[:MOST_CASES]

    def _role(self) -> str:
        return f"{self.style.job}. The task's rules are fixed. Never copy from a case."

    def _statistics(self) -> str:
        score = self.merit(self.style, self.component, self.cases)
        return f"On the last {len(self.cases)} cases, the current wording scored {score:.2f} out of 1."

    def _describe(self, case: Tried) -> str:
        excerpt = " ".join(case.record.abstract.split()[:EXCERPT_WORDS])
        return f"Case: {case.record.title}\n{excerpt}...\nFeedback: {case.mark.feedback} {case.mark.detail}".strip()

    def _current(self) -> str:
        thing = "question" if self.style.asks_questions else "instructions"
        return f"Fixed rule: {self.style.rules[self.component]}\nCurrent {thing}: {self.text}"

    def _ask(self) -> str:
        if self.style.asks_questions:
            return (
                "Write a better question about one case, for this rule. Keep it under 20 plain words, and keep "
                'the meaning of its answers. Reply as "New question: ...?"'
            )
        words = min(self.style.longest_part // 8, 200)
        return f"Write better instructions, in under {words} words. Put them between two lines of ``` marks."
