"""Running a rubric's own examples."""

from collections.abc import Sequence
from dataclasses import dataclass
from textwrap import indent
from typing import Literal

from judge_service.attempts import Attempt
from judge_service.errors import ErrorKind, InputError
from judge_service.judge import ImageAccess, Panel
from judge_service.result import MetricResult, Result
from judge_service.rubric import Rubric
from judge_service.sample import parse_sample
from judge_service.scorer import Scorer

# Examples come with the rubric, perhaps from a stranger: they may open no file and no address.
DATA_URIS_ONLY = ImageAccess(hosts=frozenset())

ROUNDING = 0.005  # so that 0.67 stands for two thirds
FLOAT_ERROR = 1e-9

Expected = float | list[float] | None
Status = Literal["met", "missed", "error", "no_judge", "not_run"]


@dataclass(frozen=True)
class Expectation:
    """One key of one example's `expect`. An `error` is a failure of the judge or a worker, and no miss."""

    example: str
    key: str
    expected: Expected
    status: Status
    got: float | None = None
    reason: str | None = None

    @property
    def metric(self) -> str:
        return _metric(self.key)


def run_examples(rubric: Rubric, panel: Panel, metrics: Sequence[str] | None = None) -> list[Expectation]:
    """Every expectation, in order. `metrics` chooses what is run, as it does for a `Scorer`."""
    scorer = Scorer(rubric, metrics=metrics, judge=panel, images=DATA_URIS_ONLY)
    usual = {name for name, metric in rubric.metrics.items() if not metric.optional}
    chosen = usual if metrics is None else set(metrics)
    if chosen == usual and "score" not in rubric.metrics:  # other metrics would give another score
        chosen = {*chosen, "score"}
    attempts = [
        Attempt(index, 0, parse_sample(example.sample))
        for index, example in enumerate(rubric.examples)
        if chosen & set(map(_metric, example.expect))
    ]
    if not attempts:
        scope = f" for {', '.join(metrics)}" if metrics and rubric.examples else ""
        raise InputError(f"{rubric.name} has no examples{scope}; add some under `examples`")
    results = {result.id: result for result in scorer.score_many(attempts)}
    expectations = []
    for index, example in enumerate(rubric.examples):
        name = example.name or f"example {index + 1}"
        for key, expected in example.expect.items():
            outcome = _outcome(key, expected, results[index]) if _metric(key) in chosen else _NOT_RUN
            expectations.append(Expectation(name, key, expected, *outcome))
    return expectations


_Outcome = tuple[Status, float | None, str | None]
_NOT_RUN: _Outcome = ("not_run", None, None)
_FAILURES: dict[ErrorKind, Status] = {"bad_sample": "missed", "no_judge": "no_judge"}


def _metric(key: str) -> str:
    return key.partition(".")[0]


def _outcome(key: str, expected: Expected, result: Result) -> _Outcome:
    name, _, criterion = key.partition(".")
    metric = result.metrics.get(name)
    whole = metric or result
    if whole.kind:
        return _FAILURES.get(whole.kind, "error"), None, whole.reason
    if metric is None:
        got, reason = result.score, "\n".join(_told(*named) for named in result.metrics.items())
    elif not criterion:
        got, reason = metric.value, _why(metric)
    elif marked := (metric.criteria or {}).get(criterion):
        got, reason = marked.value, marked.reason
    else:
        got, reason = None, metric.reason or "it was not asked"
    return "met" if _meets(got, expected) else "missed", got, reason


def _told(name: str, metric: MetricResult) -> str:
    value = metric.status if metric.value is None else f"{metric.value:.3g}"
    return f"{name} {value}\n{indent(_why(metric), '  ')}".rstrip()


def _why(metric: MetricResult) -> str:
    if metric.reason:
        return metric.reason
    if metric.criteria:
        return "\n".join(
            f"{name} {criterion.value:.3g}: {criterion.reason}" for name, criterion in metric.criteria.items()
        )
    return f'the answer was read as "{metric.answer}"' if metric.answer else ""


def _meets(got: float | None, expected: Expected) -> bool:
    if got is None or expected is None:
        return got is None and expected is None
    if isinstance(expected, list):
        return expected[0] - FLOAT_ERROR <= got <= expected[1] + FLOAT_ERROR
    return abs(got - expected) <= FLOAT_ERROR + (0 if expected in (0, 1) else ROUNDING)
