"""All that the workbench shows of one result, with every number already worked out and written."""

from typing import Literal

from pydantic import BaseModel

from judge_service.report.outcome import passes
from judge_service.report.preferences import LOSS, TIE, WIN, is_flipped, outcome
from judge_service.result import CriterionResult, MetricResult, Result
from judge_service.web.card import MarkLine, Part, mark_lines, sample_parts

Tone = Literal["good", "warn", "bad", "quiet"]

_OUTCOME_TONES: dict[float, Tone] = {WIN: "good", TIE: "warn", LOSS: "bad"}


class Mark(MarkLine):
    tone: Tone


class MetricView(BaseModel):
    """`value` is a number on the rubric's scale, or else a word."""

    value: str
    is_error: bool
    reason: str | None
    marks: dict[str, Mark]
    is_flipped: bool


class ResultView(BaseModel):
    """`total` is null where there is no score, and `remark` then says why."""

    total: str | None
    exact: float | None
    verdict: tuple[str, Tone] | None
    remark: str | None
    metrics: dict[str, MetricView]
    parts: list[Part]


def result_view(scored: Result, reweighed: Result) -> ResultView:
    """The view of `reweighed`, which is `scored` under the weights that the user has now."""
    setup, score = reweighed.setup, reweighed.score
    verdict: tuple[str, Tone] | None
    if score is None:
        words: dict[str, tuple[str, Tone]] = {"error": ("error", "bad"), "skipped": ("skipped", "quiet")}
        verdict = None if _awaits_grading(reweighed) else words[reweighed.status]
        remark: str | None = f"No score: {reweighed.reason}"
    else:
        under = f"under {_written(setup.pass_mark, setup.scale)}"
        verdict = ("passes", "good") if passes(score, setup.pass_mark) else (under, "bad")
        remark = None
        if scored.score is not None and abs(score - scored.score) > 1e-12:
            remark = f"Was {_written(scored.score, setup.scale)}. Reweighed with no new call."
    metrics = reweighed.metrics.items()
    return ResultView(
        total=None if score is None else _written(score, setup.scale),
        exact=score,
        verdict=verdict,
        remark=remark,
        metrics={
            name: _metric(metric, setup.scale, bool(setup.metrics[name].against)) for name, metric in metrics
        },
        parts=list(sample_parts(scored)),
    )


def _metric(metric: MetricResult, scale: float, is_pair: bool) -> MetricView:
    is_waiting = _awaits_grading(metric)
    word = "–" if is_waiting else metric.status
    lines, criteria = mark_lines(metric, is_pair), metric.criteria or {}
    return MetricView(
        value=word if metric.value is None else _written(metric.value, scale),
        is_error=metric.status == "error" and not is_waiting,
        reason=metric.reason,
        marks={name: _mark(line, criteria[name], is_pair) for name, line in lines.items()},
        is_flipped=is_pair and is_flipped(metric),
    )


def _mark(line: MarkLine, criterion: CriterionResult, is_pair: bool) -> Mark:
    if is_pair:
        return {**line, "tone": _OUTCOME_TONES[outcome(criterion.value)]}
    merit = 1 - criterion.value if criterion.lower_is_better or criterion.weight < 0 else criterion.value
    return {**line, "tone": "good" if merit >= 0.75 else "warn" if merit > 0.25 else "bad"}


def _awaits_grading(outcome: Result | MetricResult) -> bool:
    return outcome.kind == "not_cached" and (outcome.reason or "").endswith("score again")


def _written(value: float, scale: float) -> str:
    return f"{value * scale:z.{1 if scale >= 100 else 2 if scale >= 10 else 3}f}"
