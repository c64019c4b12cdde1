"""The one rule for when a label and a score agree. `calibrate`, the review and `rubric tune` all use it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence, Set
from math import floor
from typing import NamedTuple

from judge_service.calibration.labelled_runs import MAX_STEPS, Joined, LabelKey, LabelledRun, Level, pool_of
from judge_service.report.outcome import passes
from judge_service.report.preferences import outcome

# Each run's labels of one subject.
ByRun = dict[LabelledRun, dict[LabelKey, Joined]]
# The level of a label, and that of its score.
Placed = tuple[Level, Level]


class Levels(NamedTuple):
    """One subject's scale. With a `threshold` it is yes or no, and otherwise it has so many equal `steps`."""

    threshold: float | None
    steps: int
    is_preference: bool
    has_names: bool  # Some labels name marks that have no order.

    @classmethod
    def of(cls, pairs: Sequence[Joined], other_runs: Iterable[Joined] = ()) -> "Levels":
        """The levels for a run's labels. Other runs on the same labels get the same steps."""
        everything = [*pairs, *other_runs]
        labels, scores = {pair.label for pair in everything}, {pair.score for pair in everything}
        # Labels that happen to lie at the ends of their scale are still held to its levels.
        own_steps = {pair.step for pair in everything if pair.step}
        is_yes_or_no = labels <= {0, 1} and (not own_steps or scores <= {0, 1}) and not pairs[0].is_preference
        steps = _steps(labels | scores) or _steps(labels | own_steps) or MAX_STEPS
        threshold = _pass_mark(pairs[0]) if is_yes_or_no else None
        return cls(threshold, steps, pairs[0].is_preference, any(pair.label_name for pair in pairs))

    def place(self, pair: Joined) -> Placed:
        """The label and the score, each at its nearest level. They agree if those are the same."""
        if self.is_preference:  # A judge's tie agrees with neither winner.
            return Level(outcome(pair.label)), Level(outcome(pair.score))
        # A label that gives only a value cannot be compared with the name of the judge's mark.
        score, name = pair.judged if pair.label_name else Level(pair.score)
        label = Level(self._rounded(pair.label), pair.label_name)
        if name and name == label.name:  # Runs that are compared may give one name different values.
            return label, label
        if self.threshold is not None:
            return label, Level(float(passes(score, self.threshold)), name)
        return label, Level(self._rounded(score), name)

    def _rounded(self, value: float) -> float:
        return floor(value * self.steps + 0.5) / self.steps

    def describe(self) -> str:
        """The rule, as a sentence."""
        if self.is_preference:
            return "A label and the judge agree if they name the same winner, or both a tie."
        if self.has_names:
            return (
                "A label that names a mark agrees if the judge gave that mark, or most of its verdicts did."
            )
        if self.threshold is not None:
            return f"The judge's mark counts as a yes from {self.threshold:.0%} of its scale."
        return f"A label and a mark agree if they round to the same of {self.steps + 1} even levels."


def by_subject(runs: Iterable[LabelledRun], pooled: bool = True) -> dict[str, ByRun]:
    """The runs' joined labels, by their subject. If `pooled`, a metric's criteria from samples are one."""
    subjects: defaultdict[str, ByRun] = defaultdict(dict)
    for run in runs:
        for key, pair in run.joined.items():
            is_pooled = pooled and pair.criterion and pair.criterion.ask
            subjects[pool_of(pair.subject) if is_pooled else pair.subject].setdefault(run, {})[key] = pair
    return subjects


def placed(runs: Sequence[LabelledRun]) -> list[dict[LabelKey, Placed]]:
    """For each run, the level of every label and that of its score."""
    found: dict[LabelledRun, dict[LabelKey, Placed]] = {run: {} for run in runs}
    for by_run in by_subject(runs).values():
        everything = [pair for joined in by_run.values() for pair in joined.values()]
        for run, joined in by_run.items():
            levels = Levels.of(list(joined.values()), everything)
            found[run] |= {key: levels.place(pair) for key, pair in joined.items()}
    return list(found.values())


def _pass_mark(pair: Joined) -> float:
    """A criterion that is the whole score passes where the score does. Any other passes from its middle."""
    setup, criterion = pair.result.setup, pair.criterion
    if criterion is None:
        return setup.pass_mark
    metric = pair.subject.partition(".")[0]
    is_alone = len(pair.result.metrics[metric].criteria or ()) == 1 and not criterion.ask
    is_the_score = [name for name, own in setup.metrics.items() if own.weight] == [metric] and is_alone
    return setup.pass_mark if is_the_score and not criterion.lower_is_better else 0.5


def _steps(values: Set[float]) -> int | None:
    """The fewest equal steps from 0 to 1 that meet all the values, taking 0.33 for a third."""
    for steps in range(1, MAX_STEPS + 1):
        if all(abs(value - round(value * steps) / steps) < 0.007 for value in values):
            return steps
    return None
