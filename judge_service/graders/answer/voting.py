"""Group the answers that several attempts gave to one question, for the majority vote."""

from contextlib import suppress

from judge_service.errors import GradingError
from judge_service.execution import loop
from judge_service.execution.process_pool import OverLimitError
from judge_service.graders.answer.equivalence import NeedsAlgebraError, first_equals
from judge_service.graders.answer.score_answer import MATH_WORKERS


def group_answers(answers: list[str]) -> list[int]:
    """For each answer, the index of the first answer in its group.

    If the formulas take a worker too long, only what is equal without algebra is grouped.
    """
    with suppress(NeedsAlgebraError):
        return first_equals(answers)
    with suppress(OverLimitError, GradingError):
        return list(loop.run(MATH_WORKERS.run("first_equals", answers)))
    return first_equals(answers, skip_formulas=True)
