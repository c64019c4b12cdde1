"""Whether a sample was right, and what builds on that: pass@k, the majority vote and saved verdicts."""

import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Set
from math import comb
from typing import NamedTuple

from judge_service.graders.target_lists import target_vector
from judge_service.report.intervals import Column
from judge_service.report.summary import Attempts, Dispute, Saved
from judge_service.result import Result, Setup
from judge_service.sample import Sample

_NO_VOTE = 0
_THE_TARGET = 1  # The vote of every right answer, where the question has only one.
_SINGLE = (1, 0, 0.0), (1, 1, 1.0)  # The outcomes of a question with one attempt: wrong, or right.
_OPTIONS = re.compile("[A-Z]")

MAX_DISPUTES = 100
MAX_ANSWER = 200


class Outcome(NamedTuple):
    """A sample's value, whether that counts as right, the answer that was read, and the sample."""

    value: float
    right: bool
    answer: str | None
    sample: Sample


def answer_metric(setup: Setup) -> str | None:
    """Return the name of the first weighted metric that checks an answer against the target."""
    for name, metric in setup.metrics.items():
        if metric.weight and metric.checks_answer:
            return name
    return None


def outcome_of(result: Result, checked_by: str | None) -> Outcome | None:
    """Decide whether a sample was right.

    Args:
        result: The sample's result.
        checked_by: The metric on which full marks mean right. Without one, the pass mark decides.

    Returns:
        The outcome, or None if the sample has no score.
    """
    if result.score is None:
        return None
    if checked_by and (metric := result.metrics[checked_by]).value is not None:
        # A panel that is asked to compare an answer decides by its majority.
        judged = metric.evidence and metric.evidence.comparison and metric.evidence.verdicts
        right = metric.value > 0.5 if judged else metric.value == 1
        return Outcome(metric.value, right, metric.answer, result.sample)
    return Outcome(result.score, passes(result.score, result.setup.pass_mark), None, result.sample)


def passes(value: float, mark: float) -> bool:
    """Whether a value reaches a mark, allowing for floating-point rounding."""
    return value >= mark - 1e-12


class AttemptTally:
    """Works out pass@k and the majority vote, where questions have several attempts."""

    def __init__(self) -> None:
        self._right = Column()
        self._scores = array("d")
        self._votes = array("q")
        self._answers: dict[int, str] = {}  # The text of each vote that may yet prove equal to another.

    def add(self, key: int, outcome: Outcome, score: float) -> None:
        self._right.add(key, outcome.right)
        self._scores.append(score)
        self._votes.append(self._vote(outcome))

    def _vote(self, outcome: Outcome) -> int:
        target = outcome.sample.target
        has_alternatives = isinstance(target, list) and len(target) > 1 and not target_vector(outcome.sample)
        if outcome.right and (outcome.answer is None or not has_alternatives):
            return _THE_TARGET
        if (answer := outcome.answer) is None:
            return _NO_VOTE
        if isinstance(target, str) and target.startswith(("'", '"')):
            return hash(answer.strip("'\""))  # A quoted string is compared exactly.
        vote = hash(answer)
        if len(answer) <= MAX_ANSWER:
            self._answers[vote] = answer
        return vote

    def report(self, repeated: Set[int], voting: bool) -> Attempts | None:
        if not repeated:
            return None
        rows = defaultdict(list)
        keys = array("q")
        outcomes = []  # For each of `keys`: its attempts, the right ones, and its majority vote's score.
        for row, (key, right) in enumerate(self._right.pairs()):
            if key in repeated:
                rows[key].append(row)
            else:
                keys.append(key)
                outcomes.append(_SINGLE[int(right)])
        keys.extend(rows)
        outcomes += map(self._outcome, rows.values())
        most = max((tries for tries, _, _ in outcomes), default=0)
        if most < 2:
            return None
        pass_at = {
            k: Column(
                (key, _pass_at(k, tries, right))
                for key, (tries, right, _) in zip(keys, outcomes, strict=True)
                if tries >= k
            ).summary()
            for k in sorted({most, *(2**power for power in range(most.bit_length()))})
        }
        majority = Column(zip(keys, (earned for _, _, earned in outcomes), strict=True)).summary()
        scores = [[self._scores[row] for row in own] for own in rows.values() if len(own) > 1]
        return Attempts(
            most=most,
            pass_at=pass_at,
            majority=majority if voting else None,
            repeated=len(scores),
            all_alike=sum(max(own) - min(own) < 1e-9 for own in scores),
        )

    def _outcome(self, rows: list[int]) -> tuple[int, int, float]:
        right = self._right.values
        for_right = Counter(self._votes[row] for row in rows if right[row])
        for_wrong = Counter(
            self._votes[row] for row in rows if not right[row] and self._votes[row] != _NO_VOTE
        )
        if not for_right or not for_wrong:
            return len(rows), for_right.total(), float(bool(for_right))
        right_sizes = self._group_sizes(for_right)
        # Comparing formulas is slow, so it is done only where it can change the winner.
        wrong_sizes = self._group_sizes(for_wrong) if for_wrong.total() >= max(right_sizes) else []
        top = max(right_sizes + wrong_sizes)
        # A tie earns what a fair draw among the leaders would.
        return len(rows), for_right.total(), right_sizes.count(top) / (right_sizes + wrong_sizes).count(top)

    def _group_sizes(self, votes: Counter[int]) -> list[int]:
        """The number of votes in each group of answers that the answer grader finds equal."""
        counts = {self._answers[vote]: count for vote, count in votes.items() if vote in self._answers}
        if len(counts) < 2 or all(map(_OPTIONS.fullmatch, counts)):
            return list(votes.values())
        # This is imported on first use, since it compiles many patterns.
        from judge_service.graders.answer.voting import group_answers

        # A fixed order keeps the groups the same in whatever order the results came.
        answers = sorted(counts, key=lambda answer: (-counts[answer], answer))
        sizes: Counter[int] = Counter()
        for answer, group in zip(answers, group_answers(answers), strict=True):
            sizes[group] += counts[answer]
        return [*sizes.values(), *(count for vote, count in votes.items() if vote not in self._answers)]


def _pass_at(k: int, tries: int, right: int) -> float:
    """The chance that k of the attempts, drawn without replacement, hold a right one."""
    return 1 - comb(tries - right, k) / comb(tries, k)


def is_disputed(result: Result, outcome: Outcome) -> bool:
    """Whether the tool that saved the file gave this sample another score."""
    saved = result.sample.saved_score
    return saved is not None and abs(outcome.value - saved.value) > 1e-6


class SavedTally:
    """Compares our scores with those of the tool that saved the file."""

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
