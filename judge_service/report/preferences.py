"""What a report says of a metric that compares two texts: wins, ties and losses, and the judge's biases."""

from array import array
from collections import Counter
from collections.abc import Iterator, Set

from judge_service.matchup import Matchup
from judge_service.report.display import Scale, count
from judge_service.report.intervals import Column, share
from judge_service.report.summary import Doubt, LengthBias, PositionBias, Preferences
from judge_service.result import MetricResult, MetricSetup
from judge_service.sample import Sample

WIN, TIE, LOSS = 1.0, 0.5, 0.0
# Marks from probabilities are never exactly even, so a value this near to a half is a tie.
TIE_MARGIN = 0.05

# A bias is a doubt above these limits, and only where chance cannot explain it.
MAX_FLIP_RATE, MIN_FLIPS = 0.25, 3
MAX_FIRST_LEAD = 0.15  # How far from a half the first text's share of the wins may be.
MAX_LENGTH_GAP = 0.25  # Between the win rates when longer and when shorter.
# Where one side is nearly always the longer, there is no gap to measure. Then it is a doubt if the
# longer text is much longer, and wins this often.
MAX_LONGER_WINS, MUCH_LONGER_RATIO, MUCH_LONGER_CHARACTERS = 0.8, 2, 200
FEW_PAIRS = 5


def is_preference(setup: MetricSetup) -> bool:
    """Whether the metric's value is the output's share of a win against another text."""
    return setup.against is not None


def other_field(setup: MetricSetup) -> str:
    """Return the field that holds the text which such a metric compares the output with."""
    return str(setup.against)


def outcome(value: float) -> float:
    """Return `WIN`, `TIE` or `LOSS` for the output's share of a win."""
    return TIE if abs(value - TIE) < TIE_MARGIN else WIN if value > TIE else LOSS


def preference_labels(sample: Sample) -> dict[str, float]:
    """Return the words by which a person can prefer one of a sample's two replies, each with its value."""
    words = {"win": WIN, "tie": TIE, "loss": LOSS, "output": WIN, "baseline": LOSS}
    matchup = Matchup.of(sample)
    return words | ({matchup.run: WIN, matchup.baseline: LOSS} if matchup else {})


def order_outcomes(metric: MetricResult) -> list[float]:
    """Return how the output fared when shown first and when shown second, if a judge was asked."""
    if not (metric.evidence and metric.evidence.verdicts):
        return []
    return [outcome(criterion.value) for criterion in (metric.criteria or {}).values()]


def is_flipped(metric: MetricResult) -> bool:
    """Whether the two orders name different winners. A tie names none."""
    return set(order_outcomes(metric)) == {WIN, LOSS}


class PreferenceTally:
    """Counts the pairs of one metric."""

    def __init__(self) -> None:
        self._outcomes: Counter[float] = Counter()
        self._judged = self._flips = 0
        # For each order that named a winner: its question, and whether the text shown first won.
        self._decided, self._first = array("q"), array("b")
        self._longer, self._shorter = Column(), Column()
        self._characters = self._other_characters = 0

    def add(self, key: int, metric: MetricResult) -> None:
        if metric.value is None:
            return
        self._outcomes[outcome(metric.value)] += 1
        if not (orders := order_outcomes(metric)):
            return
        self._judged += 1
        self._flips += is_flipped(metric)
        for order, as_first in zip(orders, (WIN, LOSS), strict=True):
            if order != TIE:
                self._decided.append(key)
                self._first.append(order == as_first)
        if lengths := metric.evidence and metric.evidence.lengths:
            ours, theirs = lengths
            self._characters += ours
            self._other_characters += theirs
            if ours != theirs:
                (self._longer if ours > theirs else self._shorter).add(key, metric.value, metric.weight or 1)

    def report(self, repeated: Set[int]) -> Preferences:
        judged = self._judged
        first_wins, interval = share(self._first, self._decided) if self._decided else (None, None)
        return Preferences(
            wins=self._outcomes[WIN],
            ties=self._outcomes[TIE],
            losses=self._outcomes[LOSS],
            position=PositionBias(
                flip_rate=self._flips / judged if judged else None,
                first_wins=first_wins,
                first_wins_ci95=interval,
                pairs=judged,
                decided=len(self._decided),
            ),
            length=LengthBias(
                longer=self._longer.summary(repeated),
                shorter=self._shorter.summary(repeated),
                characters=(self._characters / judged, self._other_characters / judged) if judged else None,
            ),
        )


def describe_position(position: PositionBias) -> str:
    """Say how much the order of the two texts mattered."""
    if position.flip_rate is None:
        return "no pair reached the judge"
    text = f"the order flips the winner in {position.flip_rate:.1%} of {count(position.pairs, 'judged pair')}"
    if position.first_wins is None:
        return text
    return f"{text}; the reply shown first takes {position.first_wins:.1%} of the wins"


def describe_length(length: LengthBias, scale: Scale) -> str:
    """Give the win rates when longer and when shorter."""
    sides = {"longer": length.longer, "shorter": length.shorter}
    return ", ".join(
        f"{scale.number(side.mean)} when {name} ({count(side.n, 'pair')})" if side.n else f"never {name}"
        for name, side in sides.items()
    )


def position_doubts(position: PositionBias, where: str = "") -> Iterator[Doubt]:
    """Yield the doubts about the order. `where` follows the first clause of each message."""
    flips = round((position.flip_rate or 0) * position.pairs)
    if flips >= MIN_FLIPS and flips > MAX_FLIP_RATE * position.pairs:
        message = (
            f"The order flipped the winner in {flips:,} of {count(position.pairs, 'judged pair')}{where}, "
            "which pulls a win rate towards a half; use a stronger judge, or say more exactly what is better."
        )
        yield Doubt(kind="order_flips", count=flips, message=message)
    if (first := position.first_wins) is None or abs(first - 0.5) <= MAX_FIRST_LEAD:
        return
    low, high = position.first_wins_ci95 or (0, 1)
    if not low <= 0.5 <= high:
        side, won = ("first", first) if first > 0.5 else ("second", 1 - first)
        message = (
            f"The reply shown {side} took {won:.0%} of the wins{where}; asking in both orders cancels "
            "that, but hides real differences, so use a stronger judge."
        )
        yield Doubt(kind="position_bias", count=position.pairs, message=message)


def length_doubts(length: LengthBias, subject: str = "The output") -> Iterator[Doubt]:
    """Yield a doubt if length may be what wins. `subject` opens the message."""
    longer, shorter = length.longer, length.shorter
    hint = "length may be what the judge rewards, so read some of these pairs, or check it against labels"
    if min(longer.n, shorter.n) >= FEW_PAIRS:
        assert longer.ci95 and shorter.ci95 and longer.mean is not None and shorter.mean is not None
        if longer.mean - shorter.mean <= MAX_LENGTH_GAP or longer.ci95[0] <= shorter.ci95[1]:
            return
        seen = f"wins {longer.mean:.0%} when it is the longer reply and {shorter.mean:.0%} when the shorter"
    else:
        usual, name = (longer, "longer") if longer.n > shorter.n else (shorter, "shorter")
        if usual.n < 2 * FEW_PAIRS or usual.mean is None or length.characters is None:
            return
        short, long = sorted(length.characters)
        is_much_longer = long >= max(MUCH_LONGER_RATIO * short, short + MUCH_LONGER_CHARACTERS)
        if not is_much_longer or (usual.mean if usual is longer else 1 - usual.mean) <= MAX_LONGER_WINS:
            return
        sizes = " characters against ".join(f"{character:,.0f}" for character in length.characters)
        seen = f"is nearly always the {name} reply ({sizes}), and then wins {usual.mean:.0%}"
    yield Doubt(kind="length_bias", count=longer.n + shorter.n, message=f"{subject} {seen}; {hint}.")
