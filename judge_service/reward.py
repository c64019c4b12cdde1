"""A result as one number, for callers that cannot say "unscored"."""

from typing import Literal, NamedTuple

from judge_service.errors import ErrorKind
from judge_service.result import Result

# The fault lies in the output itself: no retry would help, and a policy could cause it at will.
BAD_OUTPUT: frozenset[ErrorKind] = frozenset({"too_long", "refused", "planted_verdict"})
FLAGS = ("judge_failed", "bad_output")

OnError = float | Literal["raise"]


class Reward(NamedTuple):
    """`flag` is set where the number is no score, but the caller's stand-in for one."""

    number: float
    flag: Literal["judge_failed", "bad_output"] | None = None


def reward_of(result: Result, on_error: OnError | None, on_bad_output: float) -> Reward | None:
    """None where there is no score, and `on_error` gives no number in its place."""
    if result.score is not None:
        return Reward(result.score)
    if result.kind in BAD_OUTPUT:
        return Reward(on_bad_output, "bad_output")
    return None if on_error is None or on_error == "raise" else Reward(on_error, "judge_failed")
