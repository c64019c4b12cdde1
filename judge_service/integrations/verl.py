"""Custom reward functions for verl: `compute_score`, and `compute_score_sync` for its `remote` manager."""

import asyncio
import json
from collections.abc import Mapping, Sequence
from os import fspath
from typing import Any

from judge_service.errors import InputError
from judge_service.execution import loop
from judge_service.integrations.backend import Backend, check_fallbacks, reward_or_raise, shared_backend
from judge_service.readers.rollouts import rollout_sample
from judge_service.reward import FLAGS, Fallback, OnError, Score, lowest_score

_VERLS_OWN = ("reward_router_address", "reward_model_tokenizer")


async def compute_score(
    data_source: str,
    solution_str: str,
    ground_truth: Any,
    extra_info: Mapping[str, Any] | None = None,
    *,
    rubric: str | Mapping[str, Any] | None = None,
    url: str | None = None,
    on_error: OnError = "raise",
    on_bad_output: Fallback = "lowest",
    **options: Any,
) -> dict[str, float]:
    """Score one rollout. verl gives the first four arguments, and `reward_kwargs` gives the rest.

    Args:
        data_source: The name of the row's dataset.
        solution_str: The model's response, with any tool calls and results as its template wrote them.
        ground_truth: The target, or an object that holds it, such as `{"target": ["9", "nine"]}`.
        extra_info: The metadata. `question` or `prompt` is the input, and `choices` the options.
        rubric: A rubric's name or path, or a mapping that gives one for each `data_source`.
        url: The address of a service to score through. By default, scoring is done in this process.
        on_error: The reward of a sample that could not be scored: a number, "lowest" or "raise". Unless it
            is "raise", it is also the reward of a call that verl cancels for taking too long.
        on_bad_output: The reward of an output that can never be scored, such as one too long to judge. By
            default it is the lowest score that the sample could get.
        **options: The keywords of `Scorer`. With a `url`, only those of `Client.score`.

    Returns:
        `score`, and the flags `judge_failed` and `bad_output`, which are 1 where it is a fallback reward.

    Raises:
        InputError: No rubric is set for this data source, or an option is not valid.
        UnscoredError: The sample could not be scored, and `on_error` is "raise".
    """
    on_error = "raise" if on_error is None else on_error
    check_fallbacks(on_error, on_bad_output)
    chosen = rubric.get(data_source) if isinstance(rubric, Mapping) else rubric
    if not chosen:
        raise InputError(f'no rubric is set for "{data_source}"; give one as reward_kwargs.rubric')
    ours = {key: value for key, value in sorted(options.items()) if key not in _VERLS_OWN}
    backend = shared_backend(json.dumps([chosen, url, ours], default=_plain))
    sample = rollout_sample(solution_str, ground_truth, extra_info or {})
    try:
        (scored,) = await backend.scores([sample])
    except asyncio.CancelledError:
        if on_error == "raise":
            raise
        # The `rate_limited` manager cancels a slow call. If the cancellation went through, the manager would
        # give the row a reward of 0 and keys of its own, on which verl fails when it joins the batch.
        lowest = await _lowest_score(backend, sample) if on_error == "lowest" else None
        scored = Score(score=None, flag="judge_failed", lowest=lowest)
    reward = reward_or_raise(scored, on_error, on_bad_output)
    assert reward is not None
    return {"score": float(reward.number), **{flag: float(reward.flag == flag) for flag in FLAGS}}


def compute_score_sync(
    data_source: str,
    solution_str: str,
    ground_truth: Any,
    extra_info: Mapping[str, Any] | None = None,
    **options: Any,
) -> dict[str, float]:
    """`compute_score` as a plain function, for the managers that refuse a coroutine or do not await it."""
    return loop.run(compute_score(data_source, solution_str, ground_truth, extra_info, **options))


async def _lowest_score(backend: Backend, sample: dict[str, Any]) -> float:
    """An empty reply needs no judge, and its result tells what the sample's criteria weigh."""
    (result,) = await backend.results([{"output": "", "metadata": sample["metadata"]}])
    return lowest_score(result)


def _plain(value: Any) -> Any:
    """verl hands over nested options as OmegaConf's containers, which are not dicts or lists."""
    if isinstance(value, Mapping):
        return dict(value)
    return list(value) if isinstance(value, Sequence) else fspath(value)
