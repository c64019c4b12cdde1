"""How often the 95% interval of a Bradley-Terry rating holds the true rating, in simulated leaderboards.

python benchmarks/rating_coverage.py [--boards 200]

On each question every run's reply has one random quality, so pairs that share a question are correlated.
With Gumbel noise the better reply of two follows Bradley-Terry exactly.
"""

import argparse
from itertools import combinations
from statistics import fmean

import numpy as np

from judge_service.report.intervals import Column
from judge_service.versus.ratings import ANCHOR_RATING, POINTS_A_LOGIT, rate

TRUE = {"anchor": ANCHOR_RATING, "close": 1030, "weak": 800, "strong": 1300}


def covered(questions: int, random: np.random.Generator) -> float:
    quality = {name: rating / POINTS_A_LOGIT + random.gumbel(size=questions) for name, rating in TRUE.items()}
    games = {(a, b): Column(enumerate((quality[a] > quality[b]).tolist())) for a, b in combinations(TRUE, 2)}
    runs = rate(games, "anchor").runs
    return fmean(low <= TRUE[name] <= high for name, (_, (low, high)) in runs.items() if name != "anchor")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--boards", type=int, default=200)
    boards, random = parser.parse_args().boards, np.random.default_rng(0)
    for questions in (10, 30, 200):
        print(f"{questions:4} questions: {fmean(covered(questions, random) for _ in range(boards)):.1%}")


if __name__ == "__main__":
    main()
