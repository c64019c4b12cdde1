"""The choice grader: which option was picked, and is it the target?"""

import re
from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from judge_service.graders.base import Context, Grader, Need, Pending
from judge_service.result import MetricResult, Share, Traits
from judge_service.sample import Sample
from judge_service.spec import Conflicts


def _letters(letters: str) -> str:
    if not re.fullmatch("[A-Z]{2,26}", letters):
        raise ValueError("give two or more capital letters with nothing between, such as ABCD")
    if len(set(letters)) < len(letters):
        raise ValueError("this repeats a letter; give each once")
    return letters


class ChoiceGrader(Grader):
    """Is the option picked the target?"""

    letters: Annotated[str, AfterValidator(_letters)] | None = Field(
        None, description="Such as ABCD. By default one for each of the sample's options, else A-J."
    )
    format: Literal["letter", "answer-line"] | None = Field(
        None, description="The format that was asked for."
    )
    strict: bool = Field(False, description="Take only that format.")
    partial: Share = Field(0, description="For some of several right options and no wrong one.")
    fallback: Literal["judge"] | None = Field(None, description="Ask the judge what the rules cannot read.")

    def _check_format(self) -> Conflicts:
        if self.strict and self.format is None:
            yield ("strict",), "`strict` needs a `format`; add `format: letter` or `format: answer-line`"

    def _check_fallback(self) -> Conflicts:
        if self.strict and self.fallback:
            yield ("fallback",), "`strict` leaves nothing for a `fallback` to read; remove one of them"

    def evaluate(self, sample: Sample, context: Context) -> MetricResult | Pending:
        # This is imported on first use, since it compiles many patterns.
        from judge_service.graders.choice.score_choice import score_choice

        return score_choice(self, sample, context)

    def needs(self) -> Iterator[Need]:
        yield Need("target", "the right option, as its letter, its text or its index from 0")
        yield Need("choices", optional=True)

    @property
    def traits(self) -> Traits:
        return Traits(
            checks_answer=True,
            picks_option=True,
            format=self.format,
            judge="sometimes" if self.fallback else None,
        )
