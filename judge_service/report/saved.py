"""Our scores beside those of the tool that saved the file."""

from collections.abc import Set

from judge_service.report.columns import Column
from judge_service.report.model import Dispute, Saved
from judge_service.report.outcome import Outcome
from judge_service.result import Result

MAX_DISPUTES = 100
MAX_ANSWER = 200


def is_disputed(result: Result, outcome: Outcome) -> bool:
    saved = result.sample.saved_score
    return saved is not None and abs(outcome.value - saved.value) > 1e-6


class SavedTally:
    def __init__(self) -> None:
        self._tools: dict[str, None] = {}
        self._ours, self._theirs = Column(), Column()
        self._higher = self._lower = 0
        self._disputes: list[Dispute] = []

    def add(self, key: int, result: Result, outcome: Outcome) -> None:
        if (saved := result.sample.saved_score) is None:
            return
        self._tools[saved.tool] = None
        self._ours.add(key, outcome.value)
        self._theirs.add(key, saved.value)
        if not is_disputed(result, outcome):
            return
        self._higher += outcome.value > saved.value
        self._lower += outcome.value < saved.value
        if len(self._disputes) < MAX_DISPUTES:
            dispute = Dispute(
                id=result.id,
                attempt=result.attempt,
                ours=outcome.value,
                theirs=saved.value,
                our_answer=outcome.answer and outcome.answer[:MAX_ANSWER],
                their_answer=saved.answer and saved.answer[:MAX_ANSWER],
            )
            self._disputes.append(dispute)

    def report(self, repeated: Set[int]) -> Saved | None:
        if not self._tools:
            return None
        return Saved(
            tool=", ".join(self._tools),
            ours=self._ours.summary(repeated),
            theirs=self._theirs.summary(repeated),
            higher=self._higher,
            lower=self._lower,
            disputes=self._disputes,
        )
