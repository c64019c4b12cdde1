"""The judge grader: a model marks the text on each criterion, and we do the sums."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from statistics import fmean
from typing import Literal

from pydantic import Field

from judge_service.errors import GradingError, suggest
from judge_service.execution.loop import gather
from judge_service.graders.base import Context, Grader, Need, Pending
from judge_service.graders.fields import graded_text, reviewed_text, shown_needs, shown_texts
from judge_service.graders.rule.stated_counts import check_count
from judge_service.graders.sample_criteria import (
    MAX_CRITERIA,
    SAMPLE_CRITERION,
    CriteriaFrom,
    sample_criteria,
)
from judge_service.judge import Question
from judge_service.judge.backends.counting import StandIn
from judge_service.judge.criterion import Criterion, WorkedExample
from judge_service.result import CriterionResult, Evidence, Mark, MetricResult, Traits, Verdict, weighted_mean
from judge_service.sample import Sample
from judge_service.spec import Conflicts, Name, ShownName, Text, TextFieldName

_LIST_MEANINGS = {"ask": "a list of criteria", "sample_tag": "the tags of the whole sample"}


class JudgeGrader(Grader):
    """Ask a model."""

    instructions: Text | None = Field(None, description="What the judge should know for every criterion.")
    language: Literal["en", "tr"] = Field("en", description="The language of the prompt's fixed words.")
    grade: TextFieldName = Field(
        "output", description="The text under review. `transcript` is the whole conversation."
    )
    thinking: bool = Field(False, description="Keep a <think> block that opens the output.")
    show: list[ShownName] = Field(["input", "images"], description="All else that the judge sees.")
    criteria: dict[Name, Criterion] = Field(
        default_factory=dict, max_length=MAX_CRITERIA, description="The questions, by name."
    )
    criteria_from: CriteriaFrom | None = None
    worked_examples: list[WorkedExample] = Field(default_factory=list, max_length=20)
    below_zero: bool = Field(
        False, description="Let penalties take a sample below 0. A mean still stops at 0."
    )
    plain_counts: Literal["ignore", "check", "decide"] = Field(
        "ignore",
        description="Where a sample's criterion is a count, `check` it in code too, or let code `decide`.",
    )

    def _check_plain_counts(self) -> Conflicts:
        if self.plain_counts != "ignore" and (self.criteria_from is None or self.grade == "transcript"):
            yield ("plain_counts",), "this needs `criteria_from` and a single text; else count with a `rule`"

    def _check_criteria(self) -> Conflicts:
        if self.criteria_from:
            for name in filter(SAMPLE_CRITERION.fullmatch, self.criteria):
                yield ("criteria", name), "the sample's own criteria are named like this; rename it"
        elif not self.criteria:
            yield (), "the judge has nothing to ask; give `criteria` or `criteria_from`"
        elif not any(each.weight > 0 for each in self.criteria.values()):
            yield ("criteria",), "nothing here can earn points; give a criterion a weight above 0"

    def _check_worked_examples(self) -> Conflicts:
        for index, example in enumerate(self.worked_examples):
            for name, mark in getattr(example, "marks", {}).items():
                if mistake := self._mistake_in(name, mark):
                    yield ("worked_examples", index, "marks", name), mistake

    def _mistake_in(self, name: str, mark: float | str) -> str | None:
        if (criterion := self.criteria.get(name)) is None:
            hint = suggest(name, self.criteria) if self.criteria else "add it to `criteria`"
            return f'unknown criterion "{name}"; {hint}'
        if not hasattr(criterion, "top"):  # its scale is a mistake of its own
            return None
        if levels := criterion.level_names:
            return None if mark in levels else f'"{mark}" is not a level; {suggest(str(mark), levels)}'
        if isinstance(mark, str) or not 0 <= mark <= criterion.top:
            return f'"{mark}" is not on the scale; give a number from 0 to {criterion.top:g}'
        return None

    def needs(self) -> Iterator[Need]:
        yield Need("output" if self.grade == "transcript" else self.grade)
        yield from shown_needs(self.show)
        for key, path in self.criteria_from or ():
            if path:
                meaning = _LIST_MEANINGS.get(key, f"each criterion's {key}")
                yield Need(
                    f"metadata.{path.removeprefix('metadata.')}", meaning, optional=key.endswith("tag")
                )

    def describe(self) -> Iterator[str]:
        yield f"marks the {self.grade}, and also sees: {', '.join(self.show) or 'nothing'}"
        yield from (f"- {name} ({each.describe_scale()}): {each.ask}" for name, each in self.criteria.items())
        if self.criteria_from:
            yield f"- each criterion in the sample's {self.criteria_from.ask}"
        if self.plain_counts != "ignore":
            yield f"- code {self.plain_counts}s those that are plain counts"

    @property
    def traits(self) -> Traits:
        return Traits(judge="always", reviews=self.grade, sample_criteria=self.criteria_from is not None)

    def evaluate(self, sample: Sample, context: Context) -> MetricResult | Pending:
        criteria = self.questions(sample)
        readable = context.panel.format_version > 1
        text = reviewed_text(sample, self.grade, self.thinking, readable)
        in_text = ("input", "output") if self.grade == "transcript" else (self.grade,)
        question = Question(
            texts=(text,),
            context=shown_texts(sample, [name for name in self.show if name not in in_text], readable),
            criteria=criteria,
            kind="transcript" if self.grade == "transcript" else "text",
            instructions=self.instructions,
            language=self.language,
            worked_examples=self.worked_examples,
            show_counts="counts" in self.show,
            from_sample=criteria.keys() - self.criteria.keys(),
        )
        is_silent = self.grade == "transcript" and not any(turn.is_assistant for turn in sample.conversation)
        if is_silent or not text.strip():
            return self._empty(criteria)
        with_images = sample if "images" in self.show else None
        return ask_judges([question], with_images, context, partial(self._total, sample, criteria))

    def questions(self, sample: Sample | None = None) -> dict[str, Criterion]:
        if self.criteria_from is None or sample is None:
            return self.criteria
        criteria = self.criteria | sample_criteria(self.criteria_from, sample)
        if not any(each.weight > 0 for each in criteria.values()):
            raise GradingError(
                "bad_sample", "no criterion has a weight above 0; add one that can earn points"
            )
        return criteria

    def _total(
        self, sample: Sample, criteria: dict[str, Criterion], answers: list[list[Verdict]]
    ) -> MetricResult:
        (verdicts,), results = answers, {}
        if self.plain_counts != "decide" and all(isinstance(each, StandIn) for each in verdicts):
            return MetricResult(value=1)  # These are the best marks, and a dry run shows no evidence.
        for name, criterion in criteria.items():
            marks = counted_marks(verdicts, name)
            values = [mark.mark / criterion.top for mark in marks]
            several = values if len(values) > 1 else None
            results[name] = self._criterion(name, criterion, fmean(values), typical_reason(marks), several)
        if self.plain_counts != "ignore":
            text, decide = graded_text(sample, self.grade, self.thinking), self.plain_counts == "decide"
            results = {name: check_count(each, text, sample, decide) for name, each in results.items()}
        weighted = (
            (1 - each.value if each.lower_is_better else each.value, each.weight) for each in results.values()
        )
        value = weighted_mean(weighted, self.below_zero)
        return MetricResult(value=value, criteria=results, evidence=Evidence(rule="judge", verdicts=verdicts))

    def _empty(self, criteria: dict[str, Criterion]) -> MetricResult:
        """A missing answer scores 0. A judge would find it short enough, and free of mistakes."""
        reason = "there is no text to grade"
        results = {
            name: self._criterion(name, each, float(each.lower_is_better), reason, None)
            for name, each in criteria.items()
        }
        return MetricResult(value=0, reason=reason, criteria=results, evidence=Evidence(rule="empty"))

    def _criterion(
        self, name: str, criterion: Criterion, value: float, reason: str, values: list[float] | None
    ) -> CriterionResult:
        return CriterionResult(
            value=value,
            reason=reason,
            weight=criterion.weight,
            max=criterion.top,
            lower_is_better=criterion.lower_is_better,
            title=criterion.title,
            ask=None if name in self.criteria else criterion.ask,
            tag=", ".join(criterion.tags) or None,
            tags=criterion.tags if len(criterion.tags) > 1 else None,
            values=values,
            levels=criterion.level_names if criterion.levels else None,
        )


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
            await gather(panel.ask(replace(each, images=images), context.usage) for each in questions)
        )

    return ask()


def counted_marks(verdicts: list[Verdict], criterion: str) -> list[Mark]:
    """The marks on a criterion, less those that were passed on to a stronger judge."""
    return [each.marks[criterion] for each in verdicts if criterion in each.marks and not each.escalated]


def has_full_marks(metric: MetricResult) -> bool:
    """Whether a metric is 1. A mean of probabilities never is, so there the likeliest marks count."""
    verdicts = (metric.evidence and metric.evidence.verdicts) or []
    by_probability = any(mark.probabilities for each in verdicts for mark in each.marks.values())
    if metric.value == 1 or not (by_probability and metric.criteria):
        return metric.value == 1
    weighted = {name: each for name, each in metric.criteria.items() if each.weight}
    return all(_is_at_best(each, counted_marks(verdicts, name)) for name, each in weighted.items())


def _is_at_best(criterion: CriterionResult, marks: list[Mark]) -> bool:
    if not marks:  # one order of a pair
        return criterion.value > 0.5
    is_low_best = criterion.lower_is_better != (criterion.weight < 0)
    # Probabilities are listed from the highest mark down.
    ranked = [
        [*mark.probabilities.values()][:: -1 if is_low_best else 1] for mark in marks if mark.probabilities
    ]
    if not ranked or criterion.value in (0, 1):  # A stronger judge or a count decided.
        return criterion.value == (0 if is_low_best else 1)
    return all(best > max(others) for best, *others in ranked)


def typical_reason(marks: list[Mark]) -> str:
    """Of several reasons, the one whose mark is nearest the mean."""
    mean = fmean(each.mark for each in marks)
    return min((abs(each.mark - mean), each.reason) for each in marks)[1]
