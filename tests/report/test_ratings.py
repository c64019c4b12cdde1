"""Bradley-Terry ratings."""

import math
from itertools import combinations
from random import Random

import pytest

from judge_service.report.intervals import Column
from judge_service.versus.ratings import rate

TRUE = {"a": 1000, "b": 1120, "c": 850, "d": 1300}


def chance(one, other):
    return 1 / (1 + 10 ** ((other - one) / 400))


@pytest.mark.parametrize("seed", range(3))
def test_each_run_is_expected_to_win_as_often_as_it_did(seed):
    random = Random(seed)
    games = {
        pair: Column((key, random.random() < chance(*map(TRUE.get, pair))) for key in range(200))
        for pair in combinations(TRUE, 2)
    }
    found = {name: rating for name, (rating, _) in rate(games, "a").runs.items()}
    for name in TRUE:
        gaps = [
            (column.mean() - chance(*map(found.get, pair))) * (1 if name == pair[0] else -1)
            for pair, column in games.items()
            if name in pair
        ]
        assert sum(gaps) == pytest.approx(0, abs=1e-6)
    assert found == pytest.approx(TRUE, abs=60)


def test_weights_count_and_runs_that_meet_only_the_anchor_get_their_odds():
    games = {("b", "a"): Column([(0, 1, 3), (1, 0, 1)]), ("a", "c"): Column([(0, 0.5), (1, 1)])}
    runs = rate(games, "a").runs
    gap = 400 * math.log10(3)
    assert [runs[name][0] for name in "abc"] == pytest.approx([1000, 1000 + gap, 1000 - gap])


def test_pairs_that_share_a_question_are_one_draw():
    def width(offset):
        # Only b's luck varies, and it has the same luck against each of the others.
        games = {
            ("b", other): Column((key + at * offset, key % 2) for key in range(60))
            for at, other in enumerate("acde")
        }
        games |= {pair: Column((key, 0.5) for key in range(60)) for pair in combinations("acde", 2)}
        low, high = rate(games, "a").runs["b"][1]
        return high - low

    assert width(0) > 1.6 * width(100)
