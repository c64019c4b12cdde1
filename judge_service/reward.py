"""What the routes and adapters for other tools share: reading a rollout, and its result as one number."""

from collections.abc import Mapping
from contextlib import suppress
from numbers import Real
from typing import Any, Literal, NamedTuple, Self

from pydantic import BaseModel, Field

from judge_service.conversation import is_message
from judge_service.errors import ErrorKind
from judge_service.result import MetricSetup, Omittable, Result, Value, weighted_mean
from judge_service.sample import INPUT_NAMES, dig

Flag = Literal["judge_failed", "bad_output"]
Fallback = float | Literal["lowest"]
OnError = Fallback | Literal["raise"]

FLAGS: tuple[Flag, ...] = ("judge_failed", "bad_output")
TARGET_NAMES = ("target", "answer", "solution", "ground_truth")

_UNJUDGEABLE: frozenset[ErrorKind] = frozenset({"too_long", "refused", "planted_verdict"})
# The judge answered but gave no verdict. Either the judge or the output may be to blame.
_NO_VERDICT: frozenset[ErrorKind] = frozenset({"bad_verdict", "cut_off"})
# A label's `solution` is often the working, so every name for the answer itself comes first.
_LABEL_TARGETS = ("target", "ground_truth", "answer", "targets", "answers", "golden_answers", "solution")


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


def rollout_sample(output: Any, label: Any, row: Mapping[str, Any], prompt: Any = None) -> dict[str, Any]:
    """A sample with all that a tool knows of one rollout.

    Args:
        output: What the policy wrote.
        label: The target, or an object that holds it beside other fields.
        row: The dataset's other fields, which all become metadata.
        prompt: What the policy was asked, if the tool passes that. Otherwise it is looked for in the row.
    """
    labelled = label_fields(label)
    target, fields = labelled.pop("target"), {**row, **labelled}
    if isinstance(nested := fields.get("metadata"), Mapping):
        fields = {**nested, **fields}
    questions = [_unboxed(fields.get(name)) for name in (*INPUT_NAMES, "input", "raw_prompt")]
    options = [_unboxed(fields.get(name)) for name in ("choices", "options")]
    finish_reason, begins = fields.get("finish_reason"), _unboxed(fields.get("begins_in_thinking"))
    return {
        "input": prompt or next(filter(_is_question, questions), None),
        "output": output,
        "target": target,
        "choices": next(filter(_are_options, options), None),
        "finish_reason": finish_reason if isinstance(finish_reason, str) else None,
        "begins_in_thinking": begins if isinstance(begins, bool) else None,
        "metadata": fields,
    }


def label_fields(label: Any) -> dict[str, Any]:
    """A label's `target`, and its other fields if it is an object such as `{"target": ["9", "nine"]}`."""
    if not isinstance(label, Mapping):
        return {"target": target_of(label)}
    # Parquet gives every row the keys of all rows, with nulls for those that it lacks.
    fields = {key: value for key, value in label.items() if value is not None}
    name = next((name for name in _LABEL_TARGETS if name in fields), "target")
    return fields | label_fields(fields.get(name))


def target_of(label: Any) -> Any:
    """A trainer's label as a target. These tools give a blank label where there is none."""
    label = _unboxed(label)
    parts = label if isinstance(label, list) else [label]
    return label if any(part is not None and str(part).strip() for part in parts) else None


def _unboxed(value: Any) -> Any:
    """Python's own value for one of NumPy's or PyTorch's, in which a dataset's rows arrive."""
    value = value.tolist() if hasattr(value, "tolist") else value
    return list(value) if isinstance(value, tuple) else value


def _is_question(value: Any) -> bool:
    is_chat = isinstance(value, list) and all(map(is_message, value))
    return (is_chat or isinstance(value, str)) and bool(value)


def _are_options(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, str | Real) for item in value)
