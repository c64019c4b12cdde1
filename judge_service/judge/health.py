"""Whether a judge is gone, so that a run meets one message and not a thousand."""

from time import monotonic

from judge_service.errors import GradingError

REST_SECONDS = 5.0
MAX_FAILURES_IN_A_ROW = 20


class Health:
    """A judge that is gone is sent nothing for a while, and is then tried again."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._fault = GradingError("judge_unavailable", "")
        self._until = 0.0
        self._failures = 0

    def check(self) -> None:
        if monotonic() < self._until:
            raise GradingError(self._fault.kind, str(self._fault))

    def answered(self) -> None:
        self._failures = 0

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
