"""What the routes and adapters for other tools share: a result as one number."""

from contextlib import suppress
from typing import Any, Literal, NamedTuple, Self

from pydantic import BaseModel, Field

from judge_service.errors import ErrorKind
from judge_service.result import MetricSetup, Omittable, Result, Value, weighted_mean
from judge_service.sample import dig

Flag = Literal["judge_failed", "bad_output"]
Fallback = float | Literal["lowest"]
OnError = Fallback | Literal["raise"]

FLAGS: tuple[Flag, ...] = ("judge_failed", "bad_output")

_UNJUDGEABLE: frozenset[ErrorKind] = frozenset({"too_long", "refused", "planted_verdict"})
# The judge answered but gave no verdict. Either the judge or the output may be to blame.
_NO_VERDICT: frozenset[ErrorKind] = frozenset({"bad_verdict", "cut_off"})


class Score(BaseModel):
    """What a trainer needs of a result. Only one without a score has the other fields."""

    score: Value | None
    flag: Omittable[Flag] = Field(None, description="`bad_output` if this output can never be scored.")
    kind: Omittable[ErrorKind] = None
    reason: Omittable[str] = None
    lowest: Omittable[float] = Field(None, description="The worst score of this sample, if that is below 0.")

    @classmethod
    def of(cls, result: Result) -> Self:
        if result.score is not None:
            return cls(score=result.score)
        flag: Flag = "bad_output" if is_bad_output(result) else "judge_failed"
        lowest = lowest_score(result) or None
        return cls(score=None, flag=flag, kind=result.kind, reason=result.reason, lowest=lowest)


class Reward(NamedTuple):
    """A result as one number. `flag` is set where that is the caller's fallback, and not a score."""

    number: float
    flag: Flag | None = None


def reward_of(scored: Score, on_error: OnError | None, on_bad_output: Fallback) -> Reward | None:
    """The score or its fallback. None if there is no score, and `on_error` gives no fallback."""
    if scored.score is not None:
        return Reward(scored.score)
    fallback = on_bad_output if scored.flag == "bad_output" else on_error
    if fallback is None and scored.lowest and scored.kind in _NO_VERDICT:
        # TRL adds None up as 0, so a policy could escape its penalties by confusing the judge.
        fallback = "lowest"
    if fallback is None or fallback == "raise":
        return None
    return Reward((scored.lowest or 0) if fallback == "lowest" else fallback, scored.flag)


def lowest_score(result: Result) -> float:
    """The score of the worst reply to this result's question. It is 0 unless a metric has `below_zero`."""
    metrics = result.setup.metrics
    lowest = [
        (_lowest_value(metrics[name], result.sample.metadata), metrics[name].weight)
        for name, metric in result.metrics.items()
        if metric.status != "skipped" or result.status == "skipped"
    ]
    return weighted_mean(lowest, below_zero=True) or 0


def _lowest_value(metric: MetricSetup, metadata: dict[str, Any]) -> float:
    """The value of a reply that earns no points and every penalty."""
    if not (metric.asked and metric.below_zero):
        return 0
    weights = [criterion.get("weight", 1) for criterion in metric.asked.get("criteria", {}).values()]
    if source := metric.asked.get("criteria_from"):
        listed = dig(metadata, source.get("weight", source["ask"]).removeprefix("metadata."))
        with suppress(TypeError, ValueError):  # No reply has a score where the sample's criteria are broken.
            weights += [float(item) if "weight" in source else 1 for item in listed]
    return weighted_mean(((weight < 0, weight) for weight in weights), below_zero=True) or 0


def is_bad_output(result: Result) -> bool:
    """Whether the output itself prevented a score. No retry would help, and a policy could do it at will."""
    if result.status == "skipped":
        return not (result.sample.output.strip() or result.sample.output_messages)
    return any(
        metric.kind in _UNJUDGEABLE
        # A rule has no worker to lose: it fails only on text that slows a pattern or is nested too deep.
        or (metric.kind == "worker_failed" and _is_rule(result.setup.metrics[name]))
        for name, metric in result.metrics.items()
    )


def _is_rule(metric: MetricSetup) -> bool:
    return metric.reviews is not None and not metric.judge
