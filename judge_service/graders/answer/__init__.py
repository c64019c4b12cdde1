"""The answer grader: is the final answer the target?"""

from collections.abc import Iterator
from typing import Literal

from pydantic import Field

from judge_service.graders.base import Context, Grader, Need, Pending
from judge_service.result import MetricResult, Traits
from judge_service.sample import Sample
from judge_service.spec import Amount


class AnswerGrader(Grader):
    """Is the final answer the target?"""

    tolerance: Amount = Field(0, description="How far a number may be off, as a share of the target.")
    fallback: Literal["judge"] | None = Field(None, description="Ask the judge where the rules cannot tell.")

    def evaluate(self, sample: Sample, context: Context) -> MetricResult | Pending:
        # This is imported on first use, since it compiles many patterns.
        from judge_service.graders.answer.score_answer import score_answer

        return score_answer(sample, context, self.tolerance, use_judge=bool(self.fallback))

    def needs(self) -> Iterator[Need]:
        yield Need("target", "the right answer, or a list of answers that are each right")

    @property
    def traits(self) -> Traits:
        return Traits(checks_answer=True, judge="sometimes" if self.fallback else None)
