"""How often the 95% intervals hold the true value, and the paired test raises a false alarm, by simulation.

python benchmarks/coverage.py [--trials 1000] [--only TEXT]
"""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from random import Random

from judge_service.calibration.agreement import corrected_mean, kappa, rank_correlation
from judge_service.report import summarize
from judge_service.report.intervals import Column
from judge_service.report.run_comparison import compare_runs
from judge_service.report.summary import Interval
from judge_service.result import MetricResult, MetricSetup, Result, Setup, weighted_mean
from judge_service.sample import Sample

METRIC = MetricSetup(grader="judge", weight=1)
SETUPS = {
    size: Setup(rubric_hash="", version="", metrics=dict.fromkeys("ab"[:size], METRIC)) for size in (1, 2)
}
SAMPLE = Sample(output="")

Draw = Callable[[Random], float]
Trial = Callable[[Random], Interval | None]

# Each with its true mean.
DRAWS: dict[str, tuple[Draw, float]] = {
    "right or wrong, 0.6": (lambda random: random.random() < 0.6, 0.6),
    "right or wrong, 0.02": (lambda random: random.random() < 0.02, 0.02),
    "right or wrong, 0.98": (lambda random: random.random() < 0.98, 0.98),
    "five levels": (lambda random: random.choices([0, 0.25, 0.5, 0.75, 1], [1, 1, 2, 6, 10])[0], 0.7875),
    "uniform": (lambda random: random.random(), 0.5),
    "skewed, near 1": (lambda random: random.betavariate(3.8, 0.2), 0.95),
    "all 0.8 but a rare 0": (lambda random: 0.8 * (random.random() < 0.95), 0.76),
}


def result(question: int | str, *values: float | None) -> Result:
    metrics = {
        name: MetricResult(status="skipped" if value is None else "scored", value=value)
        for name, value in zip("ab", values, strict=False)
    }
    score = weighted_mean((value, 1) for value in values if value is not None)
    setup = SETUPS[len(values)]
    _, is_turn, turn = str(question).partition("-turn-")
    sample = SAMPLE.model_copy(update={"metadata": {"turn": int(turn)}}) if is_turn else SAMPLE
    return Result(
        id=question, rubric="", status="scored", score=score, metrics=metrics, sample=sample, setup=setup
    )


def plain(draw: Draw, n: int, random: Random) -> Interval | None:
    return summarize(result(question, draw(random)) for question in range(n)).score.ci95


def clustered(n: int, random: Random) -> Interval | None:
    """Most questions are always right or always wrong. The true mean is 0.6."""
    chances = [random.betavariate(0.3, 0.2) for _ in range(n)]
    attempts = [
        (question, chance) for question, chance in enumerate(chances) for _ in range(random.choice([4, 8]))
    ]
    return summarize(result(question, random.random() < chance) for question, chance in attempts).score.ci95


def conversations(n: int, turns: list[int], random: Random) -> list[Result]:
    """Most conversations go well or badly throughout. The true mean is 0.6."""
    chances = [random.betavariate(0.3, 0.2) for _ in range(n)]
    return [
        result(f"{number}-turn-{turn}", random.random() < chance)
        for number, chance in enumerate(chances)
        for turn in range(1, 1 + turns[number % len(turns)])
    ]


def in_turns(n: int, turns: list[int], random: Random) -> Interval | None:
    return summarize(conversations(n, turns, random)).score.ci95


def rare_long_conversations(n: int, random: Random) -> Interval | None:
    """A tenth have 10 turns, and mostly go badly, where the others have 1. The true mean is 0.91 / 1.9."""
    drawn = random.choices([(10, 0.1), (1, 0.9)], [1, 9], k=n)
    values = [(turns, random.random() < chance) for turns, chance in drawn]
    return summarize(
        result(f"{number}-turn-{turn}", value)
        for number, (turns, value) in enumerate(values)
        for turn in range(turns)
    ).score.ci95


def paired_turns(n: int, turns: list[int], random: Random) -> list[list[Result]]:
    return [conversations(n, turns, random) for _ in "ab"]


def partly_covered(question: int, share: float, random: Random) -> Result:
    """The second metric follows the first, and some samples lack it. The true score is 0.6."""
    right = random.random() < 0.6
    reasoning = 0.5 * right + 0.1 + 0.4 * random.random()
    return result(question, right, reasoning if random.random() < share else None)


def uneven(n: int, share: float, random: Random) -> Interval | None:
    return summarize(partly_covered(question, share, random) for question in range(n)).score.ci95


def paired_flips(n: int, gain: float, loss: float, random: Random) -> list[list[Result]]:
    pairs = random.choices([(0, 1), (1, 0), (1, 1), (0, 0)], [gain, loss, 0.5, 0.5 - gain - loss], k=n)
    return [[result(question, pair[side]) for question, pair in enumerate(pairs)] for side in (0, 1)]


def paired_marks(n: int, random: Random) -> list[list[Result]]:
    levels = [0.7 * random.random() for _ in range(n)]
    return [
        [result(place, level + 0.3 * random.random()) for place, level in enumerate(levels)] for _ in "ab"
    ]


def paired_collapses(n: int, random: Random) -> list[list[Result]]:
    """Small noise, but 3% of the later run's marks fall to 0. The true difference is -0.024."""
    marks = [[0.75 + 0.1 * random.random() for _ in range(n)] for _ in "ab"]
    marks[1] = [mark * (random.random() > 0.03) for mark in marks[1]]
    return [[result(question, mark) for question, mark in enumerate(run)] for run in marks]


def paired_uneven(n: int, random: Random) -> list[list[Result]]:
    return [[partly_covered(question, 0.3, random) for question in range(n)] for _ in "ab"]


def difference(runs: Callable[[Random], list[list[Result]]], random: Random) -> Interval:
    return compare_runs([("", run) for run in runs(random)]).comparisons[0].ci95


def is_alarm(runs: Callable[[Random], list[list[Result]]], random: Random) -> bool:
    return compare_runs([("", run) for run in runs(random)]).comparisons[0].significant


def corrected(n: int, labelled: int, lenient: float, random: Random) -> Interval | None:
    """Labels are yes for 0.6. The judge misses 5% of those, and passes `lenient` of the others."""
    labels = [random.random() < 0.6 for _ in range(n)]
    run = Column(enumerate(random.random() < (0.95 if label else lenient) for label in labels))
    return corrected_mean(
        run, Column(enumerate(labels[:labelled])), Column(enumerate(run.values[:labelled]))
    ).ci95


def corrected_marks(labelled: int, noise: float, random: Random) -> Interval | None:
    """Labels are marks with mean 0.6. The judge is harsh, uses half of the scale, and adds noise."""
    labels = [random.betavariate(3, 2) for _ in range(1000)]
    run = Column(enumerate(min(1, max(0, label / 2 + random.gauss(0, noise))) for label in labels))
    return corrected_mean(
        run, Column(enumerate(labels[:labelled])), Column(enumerate(run.values[:labelled]))
    ).ci95


def corrected_attempts(labelled: int, random: Random) -> Interval | None:
    """Each of 100 questions has 4 attempts, and single attempts are drawn. The true mean is 0.6."""
    chances = [random.betavariate(0.3, 0.2) for _ in range(100)]
    labels = [(key, random.random() < chance) for key, chance in enumerate(chances) for _ in range(4)]
    scores = [(key, random.random() < (0.95 if label else 0.2)) for key, label in labels]
    drawn = random.sample(range(len(labels)), labelled)
    return corrected_mean(
        Column(scores), *(Column(each[at] for at in drawn) for each in (labels, scores))
    ).ci95


def agreement(figure: Callable, n: int, levels: int, faithful: float, random: Random) -> Interval | None:
    """The judge copies the label, or else draws a level. Both true figures are the chance of copying."""
    labels = [random.randrange(levels) / (levels - 1) for _ in range(n)]
    scores = [
        each if random.random() < faithful else random.randrange(levels) / (levels - 1) for each in labels
    ]
    return figure(labels, scores, range(n))[1]


def cases() -> Iterator[tuple[str, Trial, float]]:
    for name, (draw, truth) in DRAWS.items():
        yield from ((f"mean: {name}, n={n}", partial(plain, draw, n), truth) for n in (5, 20, 100))
    for n in (5, 20, 100):
        yield f"mean: 4 or 8 attempts, {n} questions", partial(clustered, n), 0.6
    for n, turns in product((20, 80), ([2], [1, 2, 6])):
        name = f"{n} conversations of {' or '.join(map(str, turns))} turns"
        yield f"mean: {name}", partial(in_turns, n, turns), 0.6
        yield f"difference: {name}", partial(difference, partial(paired_turns, n, turns)), 0
    for n in (30, 100):
        yield f"mean: {n} conversations, a few long and bad", partial(rare_long_conversations, n), 0.91 / 1.9
    for n, share in (20, 0.5), (100, 0.05), (100, 0.5):
        yield f"mean: a metric covers {share:.0%}, n={n}", partial(uneven, n, share), 0.6
    for n in (20, 100):
        for gain, loss in (0.15, 0.1), (0.05, 0):
            runs = partial(paired_flips, n, gain, loss)
            yield f"difference: flips {gain} and {loss}, n={n}", partial(difference, runs), gain - loss
        yield f"difference: marks, n={n}", partial(difference, partial(paired_marks, n)), 0
        yield f"difference: rare collapses, n={n}", partial(difference, partial(paired_collapses, n)), -0.024
        yield f"difference: a metric covers 30%, n={n}", partial(difference, partial(paired_uneven, n)), 0
    for lenient, labelled in product((0.3, 0.03), (20, 100, 250)):
        name = f"corrected: {lenient:.0%} false passes, {labelled} of 300 labelled"
        yield name, partial(corrected, 300, labelled, lenient), 0.6
    for noise, labelled in product((0.03, 0.3), (20, 100)):
        yield (
            f"corrected: marks, noise {noise}, {labelled} labelled",
            partial(corrected_marks, labelled, noise),
            0.6,
        )
    for labelled in (30, 100):
        yield f"corrected: 4 attempts, {labelled} of 400 labelled", partial(corrected_attempts, labelled), 0.6
    for figure, levels, (n, truth) in product((kappa, rank_correlation), (2, 5), [(20, 0.9), (100, 0.6)]):
        name = f"{figure.__name__}: {truth} on {levels} levels, n={n}"
        yield name, partial(agreement, figure, n, levels, truth), truth


def equal_runs() -> Iterator[tuple[str, Callable[[Random], list[list[Result]]]]]:
    for n in (20, 100):
        yield f"false alarms: flips, n={n}", partial(paired_flips, n, 0.15, 0.15)
        yield f"false alarms: marks, n={n}", partial(paired_marks, n)
        yield f"false alarms: a metric covers 30%, n={n}", partial(paired_uneven, n)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--only", default="", help="run the cases whose names hold this text")
    options = parser.parse_args()
    print(f"{'':62}{'share':>7}{'width':>7}")
    for name, trial, truth in cases():
        if options.only in name:
            random = Random(name)
            intervals = list(filter(None, (trial(random) for _ in range(options.trials))))
            covered = sum(low <= truth <= high for low, high in intervals) / len(intervals)
            width = sum(high - low for low, high in intervals) / len(intervals)
            print(f"{name:62}{covered:7.1%}{width:7.3f}", flush=True)
    for name, runs in equal_runs():
        if options.only in name:
            random = Random(name)
            alarms = sum(is_alarm(runs, random) for _ in range(options.trials))
            print(f"{name:62}{alarms / options.trials:7.1%}", flush=True)


if __name__ == "__main__":
    main()
