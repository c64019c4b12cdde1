"""Asking a panel, and reading its verdicts. The judge, versus, choice and answer graders share this."""

from collections.abc import Callable
from dataclasses import replace
from statistics import fmean

from judge_service.execution.loop import gather
from judge_service.graders.base import Context, Pending
from judge_service.judge import Question
from judge_service.result import CriterionResult, Mark, MetricResult, Verdict
from judge_service.sample import Sample


def ask_judges(
    questions: list[Question],
    with_images: Sample | None,
    context: Context,
    total: Callable[[list[list[Verdict]]], MetricResult],
) -> MetricResult | Pending:
    """The `total` of the verdicts on each question, with the images of `with_images` attached."""
    access, panel = context.images, context.panel
    sources = with_images.all_images if with_images and access else []
    if not sources and (recalled := panel.recall(questions, context.usage)):
        return total(recalled)

    async def ask() -> MetricResult:
        images = await access.load(sources) if access and sources else ()
        return total(
            await gather(panel.ask(replace(question, images=images), context.usage) for question in questions)
        )

    return ask()


def counted_marks(verdicts: list[Verdict], criterion: str) -> list[Mark]:
    """The marks on a criterion, less those that were passed on to a stronger judge."""
    return [
        verdict.marks[criterion]
        for verdict in verdicts
        if criterion in verdict.marks and not verdict.escalated
    ]


def has_full_marks(metric: MetricResult) -> bool:
    """Whether a metric is 1. A mean of probabilities never is, so there the likeliest marks count."""
    verdicts = (metric.evidence and metric.evidence.verdicts) or []
    by_probability = any(mark.probabilities for verdict in verdicts for mark in verdict.marks.values())
    if metric.value == 1 or not (by_probability and metric.criteria):
        return metric.value == 1
    weighted = {name: criterion for name, criterion in metric.criteria.items() if criterion.weight}
    return all(_is_at_best(criterion, counted_marks(verdicts, name)) for name, criterion in weighted.items())


def _is_at_best(criterion: CriterionResult, marks: list[Mark]) -> bool:
    if not marks:  # one order of a pair
        return criterion.value > 0.5
    is_low_best = criterion.lower_is_better != (criterion.weight < 0)
    if criterion.level_values and criterion.level:
        return criterion.level_values[criterion.level] == (0 if is_low_best else 1)
    ranked = [
        _highest_first(mark.probabilities)[:: -1 if is_low_best else 1]
        for mark in marks
        if mark.probabilities
    ]
    if not ranked or criterion.value in (0, 1):  # A stronger judge or a count decided.
        return criterion.value == (0 if is_low_best else 1)
    return all(best > max(others) for best, *others in ranked)


def _highest_first(probabilities: dict[str, float]) -> list[float]:
    """They are listed from the highest mark down, but JavaScript reorders keys that are whole numbers."""
    if all(map(str.isdecimal, probabilities)):
        return [probabilities[mark] for mark in sorted(probabilities, key=int, reverse=True)]
    return list(probabilities.values())


def typical_reason(marks: list[Mark]) -> str:
    """Of several reasons, the one whose mark is nearest the mean."""
    mean = fmean(mark.mark for mark in marks)
    return min((abs(mark.mark - mean), mark.reason) for mark in marks)[1]
