"""Whether a judge is gone, so that a run meets one message and not a thousand."""

from math import inf
from time import monotonic

from judge_service.errors import GradingError

REST_SECONDS = 5.0
MAX_FAILURES_IN_A_ROW = 20
PATIENCE_SECONDS = 70.0  # with a rate limit: providers count by the minute
FORGET_SECONDS = 300.0  # longer than any wait between two tries


class Health:
    """A judge that is gone is sent nothing for a while, and is then tried again."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._fault = GradingError("judge_unavailable", "")
        self._until = 0.0
        self._failures = 0
        self._first_limited = self._last_limited = -inf

    def check(self) -> None:
        if monotonic() < self._until:
            raise GradingError(self._fault.kind, str(self._fault))

    def answered(self) -> None:
        self._failures = 0
        self._last_limited = -inf

    def limited(self, said: str) -> None:
        """One 429, which is the judge's fault once they have come for long with no reply between."""
        now = monotonic()
        if now - self._last_limited > FORGET_SECONDS:
            self._first_limited = now
        self._last_limited = now
        if (seconds := now - self._first_limited) > PATIENCE_SECONDS:
            cure = "check its quota and rate limit"
            reason = f"{self._name} has answered only 429 for {seconds:.0f} s; {cure} ({said})"
            raise self.fail(GradingError("judge_unavailable", reason))

    def fail(self, error: GradingError) -> GradingError:
        self._fault, self._until = error, monotonic() + REST_SECONDS
        return error

    def count(self, error: GradingError) -> GradingError:
        """One sample's failure, which is the judge's once enough come with no reply between."""
        self._failures += 1
        if self._failures < MAX_FAILURES_IN_A_ROW:
            return error
        reason = (
            f"{self._failures} samples in a row got no reply; try again when {self._name} is well ({error})"
        )
        return self.fail(GradingError("judge_unavailable", reason))
