"""Means by question and their 95% intervals, on the standard library alone so that `score` starts quickly."""

import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence, Set
from itertools import combinations, pairwise, repeat
from math import exp, fsum, hypot, sqrt
from statistics import fmean
from typing import NamedTuple

from judge_service.conversation import MAX_TURNS, TURN_MARK
from judge_service.report.summary import Interval, Mean
from judge_service.result import Result
from judge_service.sample import question_id

Z = 1.959963984540054
BINS = 12_000  # This limits the work on many distinct values, and keeps thirds and hundredths exact.

_SEVEN_BYTES = 2**56
# After the turn may come the `#2` or `~2` of a second question, or the `: b.jsonl vs a.jsonl` of `versus`.
_TURN = re.compile(rf"(?<=.){TURN_MARK}([0-9]{{1,3}})(?=\Z|[#~][0-9]+\Z|: )")


def question_key(result: Result, hash_text: Callable[[str], int] = hash, id_: str | None = None) -> int:
    """Pack a result's id into eight bytes: seven for a hash of its conversation, and one for its turn.

    A reader that makes turns puts each one's number both in its id and in `metadata.turn`. Any other id is a
    conversation of its own, whatever it looks like. `7` and `"7"` are one question.

    Args:
        result: The result.
        hash_text: With Python's own `hash`, a key is valid only within this process.
        id_: The question's id, if it is not the result's.
    """
    text = question_id(result.id, result.sample.metadata) if id_ is None else id_
    turn = _TURN.search(text) if TURN_MARK in text else None
    if turn and (number := int(turn[1])) == result.sample.metadata.get("turn") and number <= MAX_TURNS:
        conversation = text[: turn.start()] + text[turn.end() :]
        return hash_text(conversation) % _SEVEN_BYTES + (number + 1) * _SEVEN_BYTES
    return hash_text(text) % _SEVEN_BYTES


def conversation_key(key: int) -> int:
    """Return the part of a question's key that all turns of its conversation share."""
    return key % _SEVEN_BYTES


def _has_turns(keys: Iterable[int]) -> bool:
    return max(keys, default=0) >= _SEVEN_BYTES


def count_conversations(keys: Collection[int]) -> int | None:
    """Return how many conversations these questions make, or None if no two are turns of one."""
    if not _has_turns(keys):
        return None
    conversations = len(set(map(conversation_key, keys)))
    return conversations if conversations < len(set(keys)) else None


def find_repeated(keys: Iterable[int]) -> set[int]:
    """Return the keys that occur more than once: the questions with several attempts."""
    return {key for key, following in pairwise(sorted(keys)) if key == following}


class Column:
    """Values, each with the key of its question, in arrays that stay small for millions of rows.

    `weights` says how much each value counts in the mean. It is None as long as they all count 1.
    """

    __slots__ = ("keys", "values", "weights")

    def __init__(self, rows: Iterable[tuple[int, float] | tuple[int, float, float]] = ()) -> None:
        self.keys = array("q")
        self.values = array("d")
        self.weights: array[float] | None = None
        for row in rows:
            self.add(*row)

    def __len__(self) -> int:
        return len(self.keys)

    def add(self, key: int, value: float, weight: float = 1) -> None:
        if weight != 1 and self.weights is None:
            self.weights = array("d", [1]) * len(self)
        self.keys.append(key)
        self.values.append(value)
        if self.weights is not None:
            self.weights.append(weight)

    def pairs(self) -> Iterable[tuple[int, float]]:
        return zip(self.keys, self.values, strict=True)

    def rows(self) -> Iterable[tuple[int, float, float]]:
        """Each key, value and weight."""
        return zip(self.keys, self.values, self.weights or repeat(1.0), strict=False)

    def mean(self) -> float:
        return fmean(self.values, self.weights)

    def pulls(self, centre: float) -> Iterable[tuple[int, float]]:
        """Each key, and how far its value moves the mean away from `centre`."""
        whole = fsum(self.weights) if self.weights else len(self)
        return ((key, (value - centre) * weight / whole) for key, value, weight in self.rows())

    def filled(self, keys: Sequence[int], value: float) -> "Column":
        """A copy that also holds `value` for each of `keys`, at the mean weight."""
        copy = Column()
        copy.keys = self.keys + array("q", keys)
        copy.values = self.values + array("d", [value]) * len(keys)
        if self.weights:
            copy.weights = self.weights + array("d", [fmean(self.weights)]) * len(keys)
        return copy

    def by_question(self, repeated: Set[int]) -> "Column":
        """Average the attempts at each of the `repeated` questions, since they are not independent."""
        if not repeated:
            return self
        averaged = Column()
        attempts = defaultdict(list)
        for key, value, weight in self.rows():
            if key in repeated:
                attempts[key].append((value, weight))
            else:
                averaged.add(key, value, weight)
        for key in sorted(attempts):
            values, weights = zip(*attempts[key], strict=True)
            averaged.add(key, fmean(values, weights), fmean(weights))
        return averaged

    def by_conversation(self) -> "Column":
        """Join each conversation's turns into one draw. Their weights add up, so the mean stays the same."""
        if not _has_turns(self.keys):
            return self
        turns = defaultdict(list)
        for key, value, weight in self.rows():
            turns[conversation_key(key)].append((value, weight))
        joined = Column()
        for key in sorted(turns):
            values, weights = zip(*turns[key], strict=True)
            joined.add(key, fmean(values, weights), fsum(weights))
        return joined

    def interval(self, least: float = 0, most: float = 1) -> Interval:
        """The 95% interval of the mean, where each value is one question's."""
        # Under `below_zero` a value has no lower bound but the lowest that was seen.
        least, most = min(least, min(self.values)), max(most, max(self.values))
        draws = self.by_conversation()
        if not draws.weights:
            return score_interval(draws.values, least, most)
        # Weights can go with values, as when a clear win counts more. So the variance is clustered by
        # question, and turned into the number of unweighted values that would have it (Korn and Graubard).
        mean = draws.mean()
        variance = fsum(pull**2 for _, pull in draws.pulls(mean))
        spread = fmean([(value - mean) ** 2 for value in draws.values], draws.weights)
        # A few long conversations are worth less than their number, however alike their values are.
        most_worth = (
            len(draws) if draws is self else _kish(Counter(map(conversation_key, self.keys)).values())
        )
        n = min(most_worth, spread / variance) if variance > 1e-24 else None
        return score_interval(draws.values, least, most, draws.weights, n)

    def summary(self, repeated: Set[int] = frozenset()) -> Mean:
        """Return the mean over questions and its interval, or an empty `Mean` if there are no values."""
        if not self:
            return Mean()
        questions = self.by_question(repeated)
        return Mean(mean=clip(questions.mean()), ci95=clip_interval(questions.interval()), n=len(self))


# A weight, which may be negative, and values from 0 to 1, one a question.
Term = tuple[float, Column]


def normalize_weights(terms: Iterable[Term]) -> list[Term]:
    """Drop the terms that have no weight or no values, and scale the other weights to add up to 1."""
    kept = [(weight, column) for weight, column in terms if weight and column]
    divisor = fsum(weight for weight, _ in kept)
    return [(weight / divisor, column) for weight, column in kept]


def total(terms: Iterable[Term]) -> float:
    """Return the weighted sum of the terms' means."""
    return fsum(weight * column.mean() for weight, column in terms)


def total_interval(terms: Sequence[Term]) -> Interval:
    """The interval of `total`. Terms that cover the same questions are first added question by question."""
    low, high = sum_interval([_estimate(alike) for alike in _by_coverage(terms)])
    least, most = _range(terms)
    return max(least, low), min(most, high)


class Estimate(NamedTuple):
    """Values, one a question, and the interval of their mean."""

    column: Column
    interval: Interval


def sum_interval(parts: Sequence[Estimate]) -> Interval:
    """Return the interval of a sum of means, by Zou and Donner's MOVER.

    The parts' margins are joined by their correlation, so a part with few values keeps its
    uncertainty even where those values are equal.
    """
    means = [part.column.mean() for part in parts]
    pairs = combinations(range(len(parts)), 2)
    correlations = {(i, j): _correlation(parts[i].column, parts[j].column) for i, j in pairs}

    def margin(end: int) -> float:
        margins = [abs(part.interval[end] - mean) for part, mean in zip(parts, means, strict=True)]
        shared = fsum(
            2 * correlation * margins[i] * margins[j] for (i, j), correlation in correlations.items()
        )
        return sqrt(max(0, hypot(*margins) ** 2 + shared))

    return fsum(means) - margin(0), fsum(means) + margin(1)


def is_uneven(terms: Sequence[Term]) -> bool:
    """Whether the terms cover different questions."""
    return any(column.keys != terms[0][1].keys for _, column in terms)


def _by_coverage(terms: Sequence[Term]) -> list[list[Term]]:
    """Group the terms that cover the same questions and weight them alike."""
    sets: list[list[Term]] = []
    for term in terms:
        coverage = term[1].keys, term[1].weights
        if alike := next(
            (members for members in sets if (members[0][1].keys, members[0][1].weights) == coverage), None
        ):
            alike.append(term)
        else:
            sets.append([term])
    return sets


def _estimate(terms: Sequence[Term]) -> Estimate:
    column, (least, most) = _added(terms), _range(terms)
    # Allowing for a difference as large as the whole scale would hide a small, steady change.
    if least < 0 < most and (reach := 2 * max(map(abs, column.values))) > 1e-9:
        least, most = max(least, -reach), min(most, reach)
    return Estimate(column, column.interval(least, most))


def _added(terms: Sequence[Term]) -> Column:
    weights = [weight for weight, _ in terms]
    if weights == [1]:
        return terms[0][1]
    rows = zip(*(column.values for _, column in terms), strict=True)
    added = Column()
    added.keys, added.weights = terms[0][1].keys, terms[0][1].weights
    added.values = array("d", (fsum(map(float.__mul__, row, weights)) for row in rows))
    return added


def _range(terms: Sequence[Term]) -> Interval:
    return fsum(min(weight, 0) for weight, _ in terms), fsum(max(weight, 0) for weight, _ in terms)


def _correlation(one: Column, other: Column) -> float:
    """The correlation of two columns' means, which comes only from the conversations that both hold."""
    small, large = sorted((one.by_conversation(), other.by_conversation()), key=len)
    pulls, large_mean = dict(small.pulls(small.mean())), large.mean()
    shared = fsum(pulls.get(key, 0) * pull for key, pull in large.pulls(large_mean))
    spread = fsum(pull**2 for pull in pulls.values()) * fsum(pull**2 for _, pull in large.pulls(large_mean))
    return shared / sqrt(spread) if spread * (len(small) * len(large)) ** 2 > 1e-18 else 0.0


def clip(value: float) -> float:
    """Limit a value to the range from 0 to 1."""
    return min(1.0, max(0.0, value))


def clip_interval(interval: Interval) -> Interval:
    return clip(interval[0]), clip(interval[1])


def wilson(share: float, n: float) -> Interval:
    """Return Wilson's 95% interval for a proportion `share` of `n` samples."""
    correction = Z * Z / n
    centre, margin = (
        share + correction / 2,
        sqrt(correction * share * (1 - share) + correction * correction / 4),
    )
    low, high = (centre - margin) / (1 + correction), (centre + margin) / (1 + correction)
    return (low if share > 0 else 0.0, high if share < 1 else 1.0)


def share(hits: Sequence[int], keys: Sequence[int]) -> tuple[float, Interval]:
    """Return the share of hits, and Wilson's interval on what the clustered samples are worth."""
    n, mean, keys = len(hits), sum(hits) / len(hits), list(map(conversation_key, keys))
    sizes, right = Counter(keys), Counter(key for key, hit in zip(keys, hits, strict=True) if hit)
    if mean in (0, 1):
        return mean, wilson(mean, len(sizes))
    variance = sum((right[key] - mean * size) ** 2 for key, size in sizes.items())
    return mean, wilson(mean, n / max(1, variance / (n * mean * (1 - mean))))


def score_interval(
    values: Sequence[float],
    least: float = 0,
    most: float = 1,
    weights: Sequence[float] | None = None,
    n: float | None = None,
) -> Interval:
    """Return the 95% interval of the mean of bounded values.

    It holds the means of all distributions that Pearson's chi-squared test cannot reject, which for
    right-or-wrong values is Wilson's interval. Unlike a t interval or a bootstrap, it allows for values
    that a small sample has not shown, so it stays in range and never shrinks to a point.

    Args:
        values: One value for each question.
        least: The lowest value possible.
        most: The highest value possible.
        weights: How much each value counts; by default, equally.
        n: How many unweighted values these are worth; by default, what Kish's formula gives.
    """
    mean, width = fmean(values, weights), most - least
    worth, masses = _distribution(values, weights)
    n = n or worth
    if masses.keys() <= {least, most}:
        low, high = wilson(clip((mean - least) / width), n)
        return least + low * width, least + high * width
    bins: defaultdict[float, float] = defaultdict(float)
    for value, mass in sorted(masses.items()):  # Sorted, so that input order cannot change a digit.
        bins[round((value - least) / width * BINS) / BINS] += mass
    below = _margin(list(bins.items()), n)
    above = _margin([(1 - value, mass) for value, mass in bins.items()], n)
    return max(least, mean - below * width), min(most, mean + above * width)


def _distribution(
    values: Sequence[float], weights: Sequence[float] | None
) -> tuple[float, dict[float, float]]:
    """How many unweighted values these are worth (by Kish's formula), and the share of each distinct one."""
    if weights is None:
        return len(values), {value: count / len(values) for value, count in Counter(values).items()}
    whole = fsum(weights)
    masses: defaultdict[float, float] = defaultdict(float)
    for value, weight in sorted(zip(values, weights, strict=True)):
        masses[value] += weight / whole
    return _kish(weights), masses


def _kish(weights: Collection[float]) -> float:
    """How many unweighted values are worth as much as values with these weights."""
    return fsum(weights) ** 2 / fsum(weight**2 for weight in weights)


def _margin(shares: list[tuple[float, float]], n: float) -> float:
    """How far below the mean of values in [0, 1] the interval reaches.

    By Cauchy-Schwarz its end is the maximum, over t >= 0, of E[sqrt(x + t)]^2 / (1 + z^2 / n) - t.
    That is concave in t, so bisect on the sign of its slope.
    """
    limit = 1 + Z * Z / n
    low, high = -30.0, 12.0  # of log t
    for _ in range(24):
        middle = (low + high) / 2
        shift = exp(middle)
        root = inverse = 0.0
        for value, share in shares:
            term = sqrt(value + shift)
            root += share * term
            inverse += share / term
        low, high = (middle, high) if root * inverse > limit else (low, middle)
    return max(0.0, fsum(value * share for value, share in shares) - (root * root / limit - shift))
