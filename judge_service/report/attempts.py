"""pass@k and the majority vote, where questions have several attempts."""

import re
from array import array
from collections import defaultdict
from collections.abc import Set
from fractions import Fraction
from functools import lru_cache
from math import comb
from statistics import fmean

from judge_service.report.columns import Column
from judge_service.report.model import Attempts

_NO_VOTE = 0
_DECIMAL = re.compile(r"-?[0-9]{1,30}(\.[0-9]{1,30}|/[1-9][0-9]{0,29})?")
_FRACTION = re.compile(r"\\[dt]?frac\{([0-9]+)\}\{([0-9]+)\}")


class AttemptTally:
    def __init__(self) -> None:
        self._right = Column()
        self._votes = array("q")

    def add(self, key: int, right: bool, answer: str | None) -> None:
        self._right.add(key, right)
        self._votes.append(_NO_VOTE if answer is None else _vote(answer))

    def report(self, repeated: Set[int], voting: bool) -> Attempts | None:
        if not repeated:
            return None
        rows = defaultdict(list)
        outcomes = []  # of each question: its attempts, the right ones, and what its vote earns
        for row, (key, right) in enumerate(self._right.pairs()):
            if key in repeated:
                rows[key].append(row)
            else:
                outcomes.append(_SINGLE[int(right)])
        outcomes += map(self._outcome, rows.values())
        most = max((tries for tries, _, _ in outcomes), default=0)
        if most < 2:
            return None
        pass_at = {
            k: Column((0, _pass_at(k, tries, right)) for tries, right, _ in outcomes if tries >= k).summary()
            for k in sorted({most, *(2**power for power in range(most.bit_length()))})
        }
        majority = Column((0, earned) for _, _, earned in outcomes).summary()
        return Attempts(most=most, pass_at=pass_at, majority=majority if voting else None)

    def _outcome(self, rows: list[int]) -> tuple[int, int, float]:
        right = self._right.values
        ballots = defaultdict(list)
        for row in rows:
            # A right attempt with no answer of its own was read by the judge, and still votes.
            if self._votes[row] != _NO_VOTE or right[row]:
                ballots[self._votes[row]].append(right[row])
        top = max(map(len, ballots.values()), default=0)
        # A tie earns what a fair draw among the leaders would.
        leaders = [fmean(ballot) for ballot in ballots.values() if len(ballot) == top]
        return len(rows), int(sum(right[row] for row in rows)), fmean(leaders or [0])


_SINGLE = (1, 0, 0.0), (1, 1, 1.0)


def _pass_at(k: int, tries: int, right: int) -> float:
    """The chance that k of the attempts, drawn without replacement, hold a right one."""
    return 1 - comb(tries - right, k) / comb(tries, k)


@lru_cache(maxsize=1024)
def _vote(answer: str) -> int:
    """Answers vote together if they differ only in case, spacing or how a plain number is written."""
    text = _FRACTION.sub(r"\1/\2", "".join(answer.split()).strip("$").casefold())
    return hash(str(Fraction(text)) if _DECIMAL.fullmatch(text) else text)
