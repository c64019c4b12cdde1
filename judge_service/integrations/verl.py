"""A `compute_score` for verl's custom reward function."""

import json
from collections.abc import Mapping
from functools import cache
from typing import Any

from judge_service.errors import InputError
from judge_service.integrations.backend import ScoreMany, check_stand_ins, connect, settle
from judge_service.reward import FLAGS, OnError, target_of

_VERLS_OWN = ("reward_router_address", "reward_model_tokenizer")


async def compute_score(
    data_source: str,
    solution_str: str,
    ground_truth: Any,
    extra_info: Mapping[str, Any] | None = None,
    *,
    rubric: str | Mapping[str, str] | None = None,
    url: str | None = None,
    on_error: OnError = "raise",
    on_bad_output: float = 0,
    **options: Any,
) -> dict[str, float]:
    """The score, and flags that say where it only stands in for one. The keywords come from `reward_kwargs`.

    `rubric` is one rubric's name or path, or one for each `data_source`. A judge is shown `extra_info`'s
    `question` as the input. `options` are `Scorer`'s keywords.
    """
    on_error = "raise" if on_error is None else on_error
    check_stand_ins(on_error, on_bad_output)
    chosen = rubric.get(data_source) if isinstance(rubric, Mapping) else rubric
    if not chosen:
        raise InputError(f'no rubric is set for "{data_source}"; give one as reward_kwargs.rubric')
    ours = {key: value for key, value in options.items() if key not in _VERLS_OWN}
    score_many = _connect(chosen, url, json.dumps(ours, sort_keys=True, default=list))
    info = dict(extra_info or {})
    sample = {
        "input": info.get("question"),
        "choices": info.get("choices"),
        "output": solution_str,
        "target": target_of(ground_truth),
        "metadata": info,
    }
    (result,) = await score_many([sample])
    reward = settle(result, on_error, on_bad_output)
    assert reward is not None
    return {"score": float(reward.number), **{flag: float(reward.flag == flag) for flag in FLAGS}}


@cache
def _connect(rubric: str, url: str | None, options_json: str) -> ScoreMany:
    """verl calls once a sample, and all those calls must share one limit on concurrency."""
    return connect(rubric, url, json.loads(options_json))
