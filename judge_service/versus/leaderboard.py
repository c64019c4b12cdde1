"""Adding up judged pairs of several runs into a leaderboard."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from hashlib import sha256
from math import fsum, sqrt

from pydantic import BaseModel, Field

from judge_service.errors import ErrorKind
from judge_service.matchup import PAIR_FIELD, Matchup
from judge_service.report.groups import MAX_GROUPS, OTHERS, Grouper, make_groupers
from judge_service.report.intervals import (
    Column,
    clip,
    clip_interval,
    count_conversations,
    find_repeated,
    question_key,
)
from judge_service.report.preferences import PreferenceTally, length_doubts, position_doubts
from judge_service.report.summary import (
    CONVERSATIONS,
    Doubt,
    ErrorCount,
    Interval,
    JudgeUsage,
    LengthBias,
    PositionBias,
    Report,
)
from judge_service.result import Grouping, MetricResult, Omittable, Result

# A report of all the pairs has these too, but a leaderboard words them for each run or has no need of them.
_OWN_DOUBTS = ("order_flips", "position_bias", "length_bias", "pooled_runs")


class WinRate(BaseModel):
    """A share of wins over questions, with a tie as half. `n` counts the pairs that have a value."""

    win_rate: float | None
    ci95: Interval | None
    standard_error: float | None = Field(description="Clustered by question.")
    wins: int
    ties: int
    losses: int
    n: int
    errors: int


class Standing(WinRate):
    """One run against the baseline, or against every other run."""

    run: str
    rating: Omittable[float] = Field(None, description="Bradley-Terry, on the Elo scale.")
    rating_ci95: Omittable[Interval] = None
    unpaired: int = Field(description="Questions that a run which it meets answers, and it does not.")
    floor: float | None = Field(description="The win rate with errors and those questions as losses.")
    length: LengthBias
    against: dict[str, WinRate]
    groups: dict[str, dict[str, WinRate]]


class Leaderboard(BaseModel):
    """The runs, best first, and what the judge's biases were."""

    doubts: list[Doubt]
    runs: list[Standing]
    position: PositionBias
    baseline: str = Field(description="The run that the others met; with `all_pairs`, the one rated 1000.")
    all_pairs: bool
    rubric: str | None
    rubric_hash: str | None
    version: str | None
    metric: str
    scale: float
    pairs: int
    conversations: Omittable[int] = Field(None, description=CONVERSATIONS)
    errors: int
    error_kinds: dict[ErrorKind, ErrorCount]
    no_images: bool
    judge: JudgeUsage


class _Record:
    """One run's pairs: all of them, or those of one group or one opponent."""

    def __init__(self) -> None:
        self.values: defaultdict[str, Column] = defaultdict(Column)  # Both are by opponent.
        self.failed: defaultdict[str, list[int]] = defaultdict(list)
        self.preferences = PreferenceTally()

    @property
    def keys(self) -> list[int]:
        """The question of each pair that has a value."""
        return [key for column in self.values.values() for key in column.keys]

    def add(self, key: int, opponent: str, metric: MetricResult) -> None:
        self.preferences.add(key, metric)
        values = self.values[opponent]
        if metric.value is not None:
            values.add(key, metric.value, metric.weight or 1)
        elif metric.status == "error":
            self.failed[opponent].append(key)

    def questions(self) -> Column:
        """A value for each question, with its attempts and opponents averaged."""
        return _by_question(self.values.values())

    def win_rate(self) -> WinRate:
        questions, counts = self.questions(), self.preferences.report(frozenset())
        column = questions.by_conversation()
        mean = clip(column.mean()) if column else None
        error = None
        if mean is not None and len(column) > 1:
            error = sqrt(fsum(pull**2 for _, pull in column.pulls(mean)) * len(column) / (len(column) - 1))
        return WinRate(
            win_rate=mean,
            ci95=clip_interval(questions.interval()) if column else None,
            standard_error=error,
            wins=counts.wins,
            ties=counts.ties,
            losses=counts.losses,
            n=len(self.keys),
            errors=sum(map(len, self.failed.values())),
        )

    def floor(self, missing: int) -> float | None:
        column = _by_question(values.filled(self.failed[other], 0) for other, values in self.values.items())
        column = column.filled(range(missing), 0)
        return clip(column.mean()) if column else None


class LeaderboardTally:
    """Builds a leaderboard from the results of pairs, each of which records its `Matchup`.

    Args:
        names: The runs, the baseline first.
        metric: The metric that compares the two replies.
        all_pairs: Whether every run met every other. They are then rated too.
        group_by: Metadata fields to report by, beside the rubric's own.
    """

    def __init__(
        self, names: Sequence[str], metric: str, all_pairs: bool = False, group_by: Sequence[Grouping] = ()
    ) -> None:
        self._names, self._metric, self._all_pairs, self._group_by = names, metric, all_pairs, group_by
        self._position = PreferenceTally()
        self._groupers: dict[str, Grouper] | None = None
        self._labels: defaultdict[str, dict[str, str]] = defaultdict(dict)  # As each was first spelled.
        self._totals: defaultdict[str, _Record] = defaultdict(_Record)
        self._meetings: defaultdict[tuple[str, str], _Record] = defaultdict(_Record)
        self._groups: defaultdict[tuple[str, str, str], _Record] = defaultdict(_Record)

    def add(self, result: Result) -> None:
        matchup, metric = Matchup.of(result.sample), result.metrics[self._metric]
        assert matchup is not None
        key = question_key(result, _stable_hash, matchup.question)
        self._position.add(key, metric)
        sides = [(matchup.run, matchup.baseline, metric)]
        if self._all_pairs:
            sides.append((matchup.baseline, matchup.run, _for_the_other(metric)))
        groups = list(self._groups_of(result))
        for run, other, own in sides:
            records = [self._groups[run, name, label] for name, label in groups]
            for record in (self._totals[run], self._meetings[run, other], *records):
                record.add(key, other, own)

    def _groups_of(self, result: Result) -> Iterator[tuple[str, str]]:
        if self._groupers is None:
            self._groupers = make_groupers(result.setup, self._group_by)
            self._groupers.pop(PAIR_FIELD, None)
        for name, grouper in self._groupers.items():
            known = self._labels[name]
            for folded, label in grouper.labels(result).items():
                has_room = folded in known or len(known) < MAX_GROUPS
                yield name, known.setdefault(folded, label) if has_room else known.setdefault(OTHERS, OTHERS)

    def report(self, whole: Report, doubts: Sequence[Doubt], unpaired: Mapping[str, int]) -> Leaderboard:
        """Return the leaderboard so far.

        Args:
            whole: The report of the same results, for their errors, cost and doubts.
            doubts: Those that came up while the files were paired.
            unpaired: For each run, how many questions it has no reply to.
        """
        position = self._position.report(frozenset()).position
        runs = [
            self._standing(name, unpaired[name], list(whole.groups))
            for name in self._names[not self._all_pairs :]
        ]
        found = [*doubts, *(doubt for doubt in whole.doubts if doubt.kind not in _OWN_DOUBTS)]
        found += position_doubts(position)
        # Two runs that meet each other have one bias between them.
        for run in runs[len(self._names) == len(runs) == 2 :]:
            found += length_doubts(run.length, run.run)
        anchor = self._names[0]
        if self._all_pairs and (played := [run.run for run in runs if run.n]):
            anchor = played[0]
            found += self._rate(runs, anchor)
        runs.sort(key=lambda run: [(figure is None, -(figure or 0)) for figure in (run.rating, run.win_rate)])
        keys = [key for record in self._totals.values() for key in record.keys]
        own = {"doubts": found, "conversations": count_conversations(keys)}
        return Leaderboard(
            **{name: value for name, value in whole if name in Leaderboard.model_fields} | own,
            runs=runs,
            position=position,
            baseline=anchor,
            all_pairs=self._all_pairs,
            metric=self._metric,
            pairs=whole.samples,
        )

    def _standing(self, name: str, unpaired: int, groupings: list[str]) -> Standing:
        record = self._totals[name]
        return Standing(
            **dict(record.win_rate()),
            run=name,
            unpaired=unpaired,
            floor=record.floor(unpaired),
            length=record.preferences.report(find_repeated(record.keys)).length,
            against={
                other: self._meetings[name, other].win_rate()
                for other in self._names
                if (name, other) in self._meetings
            },
            groups={
                grouping: {
                    label: self._groups[name, grouping, label].win_rate()
                    for label in sorted(self._labels[grouping].values())
                    if (name, grouping, label) in self._groups
                }
                for grouping in groupings
                if grouping != PAIR_FIELD
            },
        )

    def _rate(self, runs: list[Standing], anchor: str) -> list[Doubt]:
        """Give each run its rating, and return the doubts about them."""
        from judge_service.versus.ratings import rate  # NumPy is slow to import.

        games = {
            pair: record.questions().by_conversation()
            for pair, record in self._meetings.items()
            if pair[0] < pair[1] and record.keys
        }
        ratings, doubts = rate(games, anchor), []
        for run in runs:
            run.rating, run.rating_ci95 = ratings.runs.get(run.run, (None, None))
        if apart := [run for run in runs if run.rating is None]:
            message = (
                f"No chain of judged pairs links {', '.join(run.run for run in apart)} to {anchor}, so they "
                "cannot be ranked together; have every model answer some of the same questions."
            )
            doubts.append(Doubt(kind="disconnected", count=sum(run.n for run in apart), message=message))
        if not ratings.is_bounded:
            perfect = [run.run for run in runs if run.rating is not None and run.win_rate in (0, 1)]
            message = (
                f"Some runs won or lost every verdict they had ({', '.join(perfect) or 'as a group'}), "
                "so the size of that gap in ratings comes from a weak prior; add questions or closer models."
            )
            doubts.append(Doubt(kind="unbeaten", count=sum(map(len, games.values())), message=message))
        return doubts


def _by_question(opponents: Iterable[Column]) -> Column:
    """Attempts are averaged before opponents are, so that one with more attempts counts no more."""
    met = Column(
        row for opponent in opponents for row in opponent.by_question(find_repeated(opponent.keys)).rows()
    )
    return met.by_question(find_repeated(met.keys))


def _stable_hash(text: str) -> int:
    """Unlike `hash`, it is the same in every process, and so is a bootstrap that is ordered by it."""
    return int.from_bytes(sha256(text.encode()).digest()[:8])


def _for_the_other(metric: MetricResult) -> MetricResult:
    """The same pair as the baseline saw it."""
    if metric.value is None:
        return metric
    evidence = metric.evidence
    if evidence and evidence.lengths:
        evidence = evidence.model_copy(update={"lengths": evidence.lengths[::-1]})
    orders = metric.criteria or {}
    mirrored = [order.model_copy(update={"value": 1 - order.value}) for order in reversed(orders.values())]
    criteria = dict(zip(orders, mirrored, strict=True))
    return metric.model_copy(update={"value": 1 - metric.value, "evidence": evidence, "criteria": criteria})
