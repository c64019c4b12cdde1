"""Bradley-Terry ratings, with intervals that treat each question as one draw."""

from collections.abc import Mapping
from math import log
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from judge_service.report.intervals import Column
from judge_service.report.summary import Interval

ANCHOR_RATING = 1000
POINTS_A_LOGIT = 400 / log(10)
DRAWS = 1000
PRIOR_GAMES = 1.0  # About how many imagined games each run has, half won and half lost.

_MAX_STEPS = 200
Array = NDArray[np.float64]


class Ratings(NamedTuple):
    """The rating and interval of each run that a chain of judged pairs links to the anchor.

    `is_bounded` is false if some runs never lost, or never won, against the rest. The data then sets no
    limit to the gap, and its size comes from the prior.
    """

    runs: dict[str, tuple[float, Interval]]
    is_bounded: bool


def rate(games: Mapping[tuple[str, str], Column], anchor: str) -> Ratings:
    """Fit P(i beats j) = sigmoid(b_i - b_j), with a tie as half a win and the anchor rated 1000.

    The fit has no penalty where it is finite without one. The intervals are a seeded Bayesian bootstrap
    over questions. Each of its draws has the prior, so that no interval shrinks to a point.

    Args:
        games: For each two runs, the first one's share of a win on each question. The keys of the
            questions must not depend on the process, or the intervals would.
        anchor: A run that is in `games`.
    """
    names = sorted(_reach(anchor, {edge for pair in games for edge in (pair, pair[::-1])}))
    pairs = sorted((pair for pair in games if pair[0] in names), key=sorted)
    keys = {key: row for row, key in enumerate(sorted({key for pair in pairs for key in games[pair].keys}))}
    won, lost = np.zeros((2, len(keys), len(pairs)))
    design = np.zeros((len(pairs), len(names)))
    for column, pair in enumerate(pairs):
        # Every pair is put in the order of its names, so that the order of the files changes no digit.
        one, other = sorted(pair)
        design[column, [names.index(one), names.index(other)]] = 1, -1
        for key, value, weight in games[pair].rows():
            share = value if pair[0] == one else 1 - value
            won[keys[key], column] += weight * share
            lost[keys[key], column] += weight * (1 - share)
    design = np.delete(design, names.index(anchor), axis=1)

    wins, losses = won.sum(axis=0), lost.sum(axis=0)
    beat = {(min(pair), max(pair)) for pair, total in zip(pairs, wins, strict=True) if total > 1e-9}
    beat |= {(max(pair), min(pair)) for pair, total in zip(pairs, losses, strict=True) if total > 1e-9}
    is_bounded = all(len(_reach(name, beat)) == len(names) for name in names)
    prior = PRIOR_GAMES / 2 * (len(names) - 1) / len(pairs) if len(pairs) >= len(names) else PRIOR_GAMES / 2
    added = 0 if is_bounded else prior
    best = _fit(design, wins + added, losses + added, np.zeros(len(names) - 1))

    random, draws = np.random.default_rng(0), []
    for _ in range(DRAWS):
        weights = random.exponential(size=len(keys))
        more_wins, more_losses = random.gamma(prior, size=(2, len(pairs))) + 1e-6
        draws.append(_fit(design, weights @ won + more_wins, weights @ lost + more_losses, best))
    low, high = np.quantile(draws, [0.025, 0.975], axis=0)
    table = np.array([best, np.minimum(low, best), np.maximum(high, best)])
    table = ANCHOR_RATING + POINTS_A_LOGIT * np.insert(table, names.index(anchor), 0, axis=1)
    rows = zip(names, table.T.tolist(), strict=True)
    return Ratings({name: (rating, (least, most)) for name, (rating, least, most) in rows}, is_bounded)


def _reach(start: str, edges: set[tuple[str, str]]) -> set[str]:
    found = {start}
    while more := {end for begin, end in edges if begin in found} - found:
        found |= more
    return found


def _fit(design: Array, wins: Array, losses: Array, start: Array) -> Array:
    """Newton's method. A step is at most one logit long, since a full one can overshoot a lopsided pair."""
    strengths, games = start, wins + losses
    for _ in range(_MAX_STEPS):
        chance = (1 + np.tanh(design @ strengths / 2)) / 2
        curvature = (design.T * (games * chance * (1 - chance) + 1e-12)) @ design
        step = np.linalg.solve(curvature, design.T @ (wins - games * chance))
        longest = np.abs(step).max()
        strengths = strengths + step / max(1, longest)
        if longest < 1e-6:
            break
    return strengths
