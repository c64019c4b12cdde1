"""The judge grader: a model marks the text on each criterion, and we do the sums."""

from dataclasses import replace
from statistics import fmean

from judge_service.errors import GradingError
from judge_service.graders.base import Pending
from judge_service.graders.criteria import sample_criteria
from judge_service.graders.text import field_text, graded_text, missing_field
from judge_service.judge import ImageAccess, Panel, Prompt, write_prompt
from judge_service.loop import gather
from judge_service.result import CriterionResult, Evidence, MetricResult, Usage, Verdict, weighted_mean
from judge_service.rubric.graders import SHOWN_IF_PRESENT, Criterion, JudgeSpec
from judge_service.sample import Sample


class JudgeGrader:
    """With `images` None, the text is judged alone."""

    def __init__(self, spec: JudgeSpec, panel: Panel, images: ImageAccess | None) -> None:
        self._spec = spec
        self._panel = panel
        self._images = images if "images" in spec.show else None
        self._shown = [name for name in spec.show if name not in ("images", "counts", spec.grade)]

    def grade(self, sample: Sample, usage: Usage) -> MetricResult | Pending:
        prompts = self.prompts(sample)
        criteria = {name: each for prompt in prompts for name, each in prompt.criteria.items()}
        if not prompts[0].shown[-1].strip():
            return self._empty(criteria)
        sources = sample.all_images if self._images else []
        if not sources:
            recalled = [self._panel.recall(prompt) for prompt in prompts]
            if all(recalled):
                verdicts = [verdict for each in recalled for verdict in each or ()]
                usage.cache_hits += len(verdicts)
                return self._total(criteria, verdicts)
        return self._ask(prompts, criteria, sources, usage)

    def prompts(self, sample: Sample) -> list[Prompt]:
        """What the judge is sent, but for the images: one prompt, or one for each criterion."""
        spec = self._spec
        criteria = spec.criteria
        if spec.criteria_from:
            criteria = criteria | sample_criteria(spec.criteria_from, sample)
            if not any(each.weight > 0 for each in criteria.values()):
                raise GradingError(
                    "bad_sample", "no criterion has a weight above 0; add one that can earn points"
                )
        graded = graded_text(sample, spec.grade, spec.thinking)
        context = {}
        for name in self._shown:
            if (text := field_text(sample, name)) is not None:
                context[name] = text
            elif name not in SHOWN_IF_PRESENT:
                raise missing_field(name)
        groups = [{name: each} for name, each in criteria.items()] if self._panel.split else [criteria]
        return [write_prompt(spec, graded, context, group) for group in groups]

    async def _ask(
        self, prompts: list[Prompt], criteria: dict[str, Criterion], sources: list[str], usage: Usage
    ) -> MetricResult:
        if self._images and sources:
            images = await self._images.load(sources)
            prompts = [replace(prompt, images=images) for prompt in prompts]
        asked = await gather(self._panel.ask(prompt, usage) for prompt in prompts)
        return self._total(criteria, [verdict for verdicts in asked for verdict in verdicts])

    def _total(self, criteria: dict[str, Criterion], verdicts: list[Verdict]) -> MetricResult:
        results = {}
        for name, criterion in criteria.items():
            marks = [verdict.marks[name] for verdict in verdicts if name in verdict.marks]
            values = [mark.mark / criterion.top for mark in marks]
            mean = fmean(values)
            # Of several reasons, show the one whose mark is nearest the mean.
            _, reason = min(
                (abs(value - mean), mark.reason) for value, mark in zip(values, marks, strict=True)
            )
            results[name] = self._criterion(
                name, criterion, mean, reason, values if len(values) > 1 else None
            )
        value = weighted_mean(
            (1 - each.value if each.lower_is_better else each.value, each.weight) for each in results.values()
        )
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
            ask=None if name in self._spec.criteria else criterion.ask,
            tag=criterion.tag,
            values=values,
        )
