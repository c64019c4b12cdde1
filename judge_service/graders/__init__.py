"""One grader a file."""

from judge_service.graders.base import Grader, Pending
from judge_service.judge import ImageAccess, Panel
from judge_service.rubric import Metric

__all__ = ["Grader", "Pending", "make_grader"]


def make_grader(metric: Metric, panel: Panel, images: ImageAccess | None) -> Grader:
    """Only the grader in use is imported, since each compiles its own patterns."""
    if metric.choice:
        from judge_service.graders.choice import ChoiceGrader

        return ChoiceGrader(metric.choice, panel)
    if metric.answer:
        from judge_service.graders.answer import AnswerGrader

        return AnswerGrader(metric.answer, panel)
    if metric.judge:
        from judge_service.graders.judge import JudgeGrader

        return JudgeGrader(metric.judge, panel, images)
    from judge_service.graders.rule import RuleGrader

    assert metric.rule
    return RuleGrader(metric.rule)
