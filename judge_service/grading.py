"""Runs one sample through a rubric's metrics, and adds up its result."""

from collections.abc import Coroutine, Iterable, Sequence
from copy import copy
from time import thread_time
from typing import Any, NamedTuple

from judge_service.attempts import Attempt
from judge_service.errors import (
    STOPS_A_RUN,
    ErrorKind,
    GradingError,
    InputError,
    OptionNamer,
    StoreError,
    suggest,
)
from judge_service.execution.loop import gather
from judge_service.execution.policy import IN_PROCESS_SECONDS, Policy, is_long
from judge_service.graders.base import Context, Grader, Pending
from judge_service.graders.fallback import confirms_answers
from judge_service.graders.fields import is_blank
from judge_service.graders.in_worker import evaluate_in_worker
from judge_service.graders.verdicts import has_full_marks
from judge_service.judge import SET_A_JUDGE, ImageAccess, Panel
from judge_service.result import (
    Evidence,
    MetricResult,
    MetricSetup,
    Result,
    Setup,
    Usage,
    criteria_value,
    weighted_mean,
)
from judge_service.rubric import Metric, Rubric
from judge_service.rubric.held_samples import held_keys
from judge_service.rubric.warnings import rubric_warnings
from judge_service.sample import Gap, Sample
from judge_service.version import VERSION

PendingResult = Coroutine[Any, Any, Result]
Graded = dict[str, MetricResult]

_GENERATION_FAILED = "generation failed (its finish reason is error); generate it again"


class Needs(NamedTuple):
    """What the metrics that are run need, for a reader to check a file against."""

    options: bool
    target: bool
    judge: bool  # for some samples at least
    transcript: bool  # A whole conversation is under review, so it may end with any turn.


class Grading:
    """A rubric's chosen metrics, with the judges and the images that they may use."""

    def __init__(
        self,
        rubric: Rubric,
        names: Sequence[str] | None,
        panel: Panel,
        images: ImageAccess | None,
        name_option: OptionNamer,
        begins_in_thinking: bool | None = None,
    ) -> None:
        self.rubric = rubric
        panel = panel.for_format(rubric.format_version)
        weights = _weights(rubric, names)
        self.metrics = {name: rubric.metrics[name] for name in weights}
        self.graders = {name: metric.spec for name, metric in self.metrics.items()}
        self._traits = {name: metric.traits for name, metric in self.metrics.items()}
        self._panel = panel
        self.images = images
        # The fields, other than the output, that are read by each grader which a worker could run.
        self._read_fields = {
            name: [need.field for need in grader.needs() if need.field != "output"]
            for name, grader in self.graders.items()
            if grader.traits.judge != "always" and not self._traits[name].plugin
        }
        self._name_option = name_option
        self.may_call_judge = any(metric.may_call_judge for metric in self.metrics.values())
        # None where no call can be made.
        self.panel = panel if self.may_call_judge and panel.judges else None
        self._unjudged = {
            name: metric
            for name, metric in self.metrics.items()
            if metric.spec.traits.judge == "always" and not panel.judges
        }
        self.setup = Setup(
            rubric_hash=rubric.hash,
            version=VERSION,
            scale=rubric.scale,
            pass_mark=rubric.pass_mark,
            metrics={
                name: MetricSetup(
                    grader=metric.grader,
                    weight=weights[name],
                    title=metric.title,
                    **dict(self._traits[name]),
                    shows=_shown_fields(metric.spec) or None,
                    asked=_asked(metric.spec),
                    requires=metric.requires,
                )
                for name, metric in self.metrics.items()
            },
            group_by=rubric.group_by,
            holds=held_keys(rubric),
            warnings=list(rubric_warnings(rubric, weights)) or None,
            judges=panel.names if self.may_call_judge else [],
            asking=panel.asking if self.panel else None,
            no_images=images is None and self.may_call_judge,
            begins_in_thinking=begins_in_thinking,
            split=panel.split and self.may_call_judge,
        )
        always = [metric for metric in self.metrics.values() if metric.when is None]
        self.needs = Needs(
            options=any(traits.picks_option for traits in self._traits.values()),
            target=any(metric.spec.traits.checks_answer for metric in always),
            judge=self.may_call_judge,
            transcript=any(traits.reviews == "transcript" for traits in self._traits.values()),
        )
        self.policy = Policy.of(self._traits.values(), has_judge=self.panel is not None)
        self.check_judge(None)

    def with_setup(self, changes: dict[str, Any]) -> "Grading":
        """A copy whose results have these values in their `setup`."""
        changed = copy(self)
        changed.setup = self.setup.model_copy(update=changes)
        return changed

    def repeating(self) -> "Grading":
        """A copy whose calls are further repeats of this one's."""
        changed = copy(self)
        changed._panel = copy(self._panel)
        changed._panel.first_repeat += self._panel.asking.repeats
        return changed

    def check_judge(self, sample: Sample | None) -> None:
        """Refuse to go on if a judge is needed, for every sample or for this one, and none is set."""
        for name, metric in self._unjudged.items():
            if metric.when is None or (sample and _has(sample, metric.when)):
                others = [
                    other
                    for other in self.metrics
                    if not self._unjudged.keys() & _required_chain(self.rubric, other)
                ]
                alone = (
                    f"; or run the other metrics alone with {{metrics}} {','.join(others)}" if others else ""
                )
                raise InputError(f'metric "{name}" of {self.rubric.name} needs a judge', SET_A_JUDGE + alone)

    def check_images(self, sample: Sample) -> None:
        """Refuse an image's path or URL that is not allowed, whether or not a metric would look at it."""
        if self.images is None:
            return
        try:
            for source in sample.all_images:
                self.images.check(source)
        except GradingError as error:
            raise InputError(f"images: {error.problem}", error.hint) from None

    def max_calls(self, samples: Iterable[Sample]) -> int:
        """The most judge calls that these samples need with an empty cache, not counting retries."""
        if (panel := self.panel) is None:
            return 0
        prompts = sum(
            _max_prompts(grader, sample, panel) for sample in samples for grader in self.graders.values()
        )
        return panel.max_calls(prompts)

    def begin(self, attempt: Attempt) -> Result | PendingResult:
        """The result, or where a judge or a worker is needed, a coroutine for the background loop."""
        if isinstance(attempt.row, Gap):
            return self._score_gap(attempt, attempt.row)
        if attempt.row.finish_reason == "error":
            return self._fail(attempt, attempt.row.without_images(), "generation_failed", _GENERATION_FAILED)
        self.check_judge(attempt.row)
        sample = self._with_setting(attempt.row)
        if self.panel and self.rubric.format_version > 1:  # A format 1 prompt keeps its bytes.
            sample = sample.with_named_input()
        return self._grade_ready(attempt, sample, dict(attempt.graded or ()), Usage())

    def reweigh(self, result: Result) -> Result:
        """A result's marks under this rubric's weights, with no grading.

        A metric that would now have to be graded, since it was not run or its `requires` is now met, gets the
        error `not_cached`.
        """
        graded: Graded = {}
        while len(graded) < len(self.metrics):
            for name, metric in self.metrics.items():
                if name not in graded and (metric.requires is None or metric.requires in graded):
                    graded[name] = _gate(metric, result.sample, graded) or _reweighed(name, metric, result)
        attempt = Attempt(result.id, result.attempt, result.sample)
        return self._total(attempt, result.sample, graded, result.usage, result.images)

    def grade_at_once(self, attempt: Attempt) -> Graded:
        """The metrics that need no waiting. Given them as an attempt's `graded`, `begin` does the rest."""
        graded: Graded = {}
        if isinstance(attempt.row, Sample):
            for pending in self._advance(self._with_setting(attempt.row), graded, Usage()).values():
                pending.close()
        return graded

    def _with_setting(self, sample: Sample) -> Sample:
        """The sample carries the setting, so that workers and reviewers read the reply as the graders do."""
        begins = self.setup.begins_in_thinking
        if begins is None or sample.begins_in_thinking is not None:
            return sample
        return sample.model_copy(update={"begins_in_thinking": begins})

    def _grade_ready(
        self, attempt: Attempt, sample: Sample, graded: Graded, usage: Usage
    ) -> Result | PendingResult:
        if pending := self._advance(sample, graded, usage):
            return self._wait(attempt, sample, graded, usage, pending)
        # A reviewer must be shown the transcript that the judge was, which its text alone does not give.
        stored = sample.without_images(self.needs.transcript)
        return self._total(attempt, stored, graded, usage, 0 if stored is sample else len(sample.all_images))

    def _advance(self, sample: Sample, graded: Graded, usage: Usage) -> dict[str, Pending]:
        """Add to `graded` until it is whole or some metrics have to be waited for, and return those."""
        deadline = thread_time() + IN_PROCESS_SECONDS if len(self.metrics) > 1 else None
        pending: dict[str, Pending] = {}
        while len(graded) < len(self.metrics) and not pending:
            for name, metric in self.metrics.items():
                if name not in graded and (metric.requires is None or metric.requires in graded):
                    outcome = _gate(metric, sample, graded) or self._grade(name, sample, usage, deadline)
                    if isinstance(outcome, MetricResult):
                        graded[name] = outcome
                    else:
                        pending[name] = outcome
        return pending

    def _grade(
        self, name: str, sample: Sample, usage: Usage, deadline: float | None
    ) -> MetricResult | Pending:
        grader, context = self.graders[name], Context(self._panel, self.images, usage)
        fields = self._read_fields.get(name)
        if fields is not None and (
            is_long(self._traits[name], sample, fields) or (deadline and thread_time() > deadline)
        ):
            return evaluate_in_worker(grader, sample, context)
        try:
            return grader.evaluate(sample, context)
        except Exception as error:
            return _failure(error, self._name_option)

    async def _wait(
        self, attempt: Attempt, sample: Sample, graded: Graded, usage: Usage, pending: dict[str, Pending]
    ) -> Result:
        graded.update(zip(pending, await gather(map(self._settle, pending.values())), strict=True))
        rest = self._grade_ready(attempt, sample, graded, usage)
        return rest if isinstance(rest, Result) else await rest

    async def _settle(self, pending: Pending) -> MetricResult:
        try:
            return await pending
        except Exception as error:
            return _failure(error, self._name_option)

    def _score_gap(self, attempt: Attempt, gap: Gap) -> Result:
        sample = Sample(id=attempt.id, output="", metadata=gap.metadata)
        if gap.kind != "missing":
            return self._fail(attempt, sample, gap.kind, gap.reason)
        zero = MetricResult(value=0, reason=gap.reason, evidence=Evidence(rule="missing"))
        graded = {
            name: zero if metric.when in gap.question_fields else _if_when_fails(metric, sample) or zero
            for name, metric in self.metrics.items()
        }
        result = self._total(attempt, sample, graded, Usage())
        if result.status == "skipped":  # the run's score is made of metrics, so the 0 has to be in one
            result = self._total(attempt, sample, dict.fromkeys(self.metrics, zero), Usage())
        return result.model_copy(update={"reason": gap.reason, "missing": True})

    def _fail(self, attempt: Attempt, sample: Sample, kind: ErrorKind, reason: str) -> Result:
        failed = MetricResult(status="error", kind=kind, reason=reason)
        return self._total(attempt, sample, dict.fromkeys(self.metrics, failed), Usage())

    def _total(
        self, attempt: Attempt, sample: Sample, graded: Graded, usage: Usage, images: int = 0
    ) -> Result:
        weights = self.setup.metrics
        metrics = {name: graded[name] for name in self.metrics}
        counted = [(metric, weights[name].weight) for name, metric in metrics.items() if weights[name].weight]
        ending: dict[str, Any]
        if errors := [metric for metric, _ in counted if metric.kind]:
            worst = max(errors, key=lambda error: error.kind in STOPS_A_RUN)
            ending = {"status": "error", "kind": worst.kind, "reason": worst.reason}
        elif scored := [(metric.value, weight) for metric, weight in counted if metric.value is not None]:
            ending = {"status": "scored", "score": weighted_mean(scored, below_zero=True)}
        else:
            ending = {"status": "skipped", "reason": counted[0][0].reason}
        return Result(
            id=attempt.id,
            attempt=attempt.number,
            rubric=self.rubric.name,
            images=images,
            metrics=metrics,
            usage=usage,
            sample=sample,
            setup=self.setup,
            **ending,
        )


def _reweighed(name: str, metric: Metric, result: Result) -> MetricResult:
    earlier = result.metrics.get(name)
    if earlier is None or (earlier.evidence and earlier.evidence.rule == "requires"):
        reason = f"{metric.title or name} now has to be graded; score again"
        return MetricResult(status="error", kind="not_cached", reason=reason)
    if not (metric.judge and earlier.criteria and earlier.evidence and earlier.evidence.verdicts):
        return earlier
    weights = {key: criterion.weight for key, criterion in metric.judge.criteria.items()}
    criteria = {
        key: marked.model_copy(update={"weight": weights.get(key, marked.weight)})
        for key, marked in earlier.criteria.items()
    }
    value = criteria_value(((marked, marked.value) for marked in criteria.values()), metric.judge.below_zero)
    if value is None:
        return MetricResult(status="error", kind="bad_sample", reason="give a criterion a weight above 0")
    return earlier.model_copy(update={"value": value, "criteria": criteria})


def _max_prompts(grader: Grader, sample: Sample, panel: Panel) -> int:
    """The most prompts that a grader can send to each judge for this sample."""
    traits = grader.traits
    if traits.judge != "always":
        may_confirm = traits.checks_answer and not traits.picks_option and confirms_answers(panel)
        return 1 + may_confirm if traits.judge else 0
    if traits.against:
        return 2
    try:
        questions = grader.questions(sample)
        may_confirm = any(criterion.abstain for criterion in questions.values())
        return len(questions) + may_confirm if panel.split else 1
    except GradingError:  # The sample will be an error, and no call is made for it.
        return 0


def _asked(grader: Grader) -> dict[str, Any] | None:
    """Every result repeats this, so the long keys are left out."""
    if grader.traits.judge != "always":
        return None
    return grader.model_dump(mode="json", exclude_defaults=True, exclude={"instructions", "worked_examples"})


def _shown_fields(grader: Grader) -> list[str]:
    """The fields whose absence a report doubts. Results keep no images, and the input may hold options."""
    if grader.traits.judge != "always":
        return []
    left_out = (grader.traits.reviews, "output", "images", "choices")
    return [need.field for need in grader.needs() if not need.meaning and need.field not in left_out]


def _weights(rubric: Rubric, names: Sequence[str] | None) -> dict[str, float]:
    """The metrics to run. One that is there only because another `requires` it does not count."""
    if names is None:
        names = [name for name, metric in rubric.metrics.items() if not metric.optional]
    if not names:
        raise InputError(f"no metric of {rubric.name} is chosen; name some of: {', '.join(rubric.metrics)}")
    for name in names:
        if name not in rubric.metrics:
            raise InputError(f'{rubric.name} has no metric "{name}"; {suggest(name, rubric.metrics)}')
    chosen = {name: rubric.metrics[name].weight for name in names}
    if not any(chosen.values()):  # named on their own, they are the score
        chosen = dict.fromkeys(chosen, 1.0)
    needed = {link for name in names for link in _required_chain(rubric, name)}
    return {name: chosen.get(name, 0.0) for name in rubric.metrics if name in needed}


def _required_chain(rubric: Rubric, name: str) -> list[str]:
    required = rubric.metrics[name].requires
    return [name, *_required_chain(rubric, required)] if required else [name]


def _has(sample: Sample, field: str) -> bool:
    value = sample.lookup(field)
    if not isinstance(value, str):
        return not (value is False or is_blank(value))
    # A table holds false as text. As an output or a target, that word is an answer.
    return bool(value.strip()) and not (field.startswith("metadata.") and value.strip().lower() == "false")


def _if_when_fails(metric: Metric, sample: Sample) -> MetricResult | None:
    """What the metric gets if its `when` fails."""
    if metric.when is None or _has(sample, metric.when):
        return None
    reason = f"the sample has no {metric.when}"
    if metric.otherwise == "zero":
        return MetricResult(value=0, reason=reason, evidence=Evidence(rule="otherwise"))
    return MetricResult(status="skipped", reason=reason)


def _gate(metric: Metric, sample: Sample, graded: Graded) -> MetricResult | None:
    """What the metric gets in place of being graded, if anything."""
    if (unmet := _if_when_fails(metric, sample)) or metric.requires is None:
        return unmet
    required = graded[metric.requires]
    if required.kind:
        reason = f"it requires {metric.requires}, which failed: {required.reason}"
        return MetricResult(status="error", kind=required.kind, reason=reason)
    if not has_full_marks(required):
        reason = f"it requires {metric.requires} to be 1"
        return MetricResult(value=0, reason=reason, evidence=Evidence(rule="requires"))
    return None


def _failure(error: Exception, name_option: OptionNamer) -> MetricResult:
    """One sample's failure must not end a run; bad settings must."""
    if isinstance(error, InputError):
        raise error
    if isinstance(error, GradingError):
        evidence = Evidence(unusable_replies=error.replies) if error.replies else None
        return MetricResult(
            status="error", kind=error.kind, reason=error.describe(name_option), evidence=evidence
        )
    if isinstance(error, StoreError):
        return MetricResult(status="error", kind="store_failed", reason=str(error))
    reason = f"judge-service has a bug ({type(error).__name__}: {str(error)[:200]!r}); please report it"
    return MetricResult(status="error", kind="internal", reason=reason)
