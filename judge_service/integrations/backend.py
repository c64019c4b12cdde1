"""What the adapters share: where samples are scored, and what stands in for a missing score."""

import json
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import cache, partial
from math import isfinite
from os import PathLike
from pathlib import Path
from typing import Any

from judge_service.client import Client
from judge_service.errors import InputError, UnscoredError
from judge_service.result import Result
from judge_service.reward import Fallback, OnError, Reward, Score, reward_of
from judge_service.rubric import read_rubric
from judge_service.rubric.catalog import RubricLike, is_path
from judge_service.scorer import Scorer

Samples = Sequence[Mapping[str, Any]]

_REMOTE_OPTIONS = {"metrics", "judge", "no_images", "begins_in_thinking"}


class Backend:
    """Scores in this process, or through the service at `url`. `options` are `Scorer`'s keywords."""

    def __init__(self, rubric: RubricLike, url: str | None, options: Mapping[str, Any]) -> None:
        self.results: Callable[[Samples], Awaitable[list[Result]]]
        self.scores: Callable[[Samples], Awaitable[list[Score]]]
        if url is None:
            self.results, self.scores = Scorer(rubric, **options).ascore_many, self._local_scores
            return
        if unknown := sorted(options.keys() - _REMOTE_OPTIONS):
            raise InputError(f'with a url, "{unknown[0]}" is the service\'s own setting; set it there')
        is_file = isinstance(rubric, PathLike) or (isinstance(rubric, str) and is_path(rubric))
        sent: Any = read_rubric(Path(str(rubric))) if is_file else rubric
        client = Client(url)
        self.results = partial(client.ascore_many, sent, **options)
        self.scores = partial(client.ascores, sent, **options)

    async def _local_scores(self, samples: Samples) -> list[Score]:
        return list(map(Score.of, await self.results(samples)))


@cache
def shared_backend(arguments_json: str) -> Backend:
    """One backend for all calls with these arguments, so that they share its limit on concurrency."""
    return Backend(*json.loads(arguments_json))


def check_fallbacks(on_error: Any, on_bad_output: Any) -> None:
    """Check the fallback rewards now, so that a bad one does not surface hours into a run."""
    if on_error not in ("raise", "lowest", None) and not _is_number(on_error):
        raise InputError(f'on_error is {on_error!r}; give "raise" or a number, or "lowest"')
    if on_bad_output != "lowest" and not _is_number(on_bad_output):
        raise InputError(f'on_bad_output is {on_bad_output!r}; give a number, or "lowest"')


def reward_or_raise(scored: Score, on_error: OnError | None, on_bad_output: Fallback) -> Reward | None:
    reward = reward_of(scored, on_error, on_bad_output)
    if reward is None and on_error == "raise":
        hint = 'to go on in such cases, give on_error a number, or "lowest"'
        raise UnscoredError(f"a sample has no score ({scored.kind or 'skipped'}): {scored.reason}; {hint}")
    return reward


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and isfinite(value)
