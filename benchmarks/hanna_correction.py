"""The corrected mean on HANNA, where the judges are weak: against ppi-python's values, and over many draws.

python benchmarks/hanna_correction.py ratings.csv [--expected ppi_expected.json] [--draws 1000]

ratings.csv has a row for each story of github.com/dig-team/hanna-benchmark-asg, with its coherence
from 1 to 5 by three people (`human1_CH` and so on) and by each model (`ChatGPT_CH`).
"""

import argparse
import csv
import json
from pathlib import Path
from random import Random
from statistics import fmean

from judge_service.calibration.agreement import corrected_mean
from judge_service.report.intervals import Column


def shares(rows: list[dict[str, str]], *raters: str) -> list[float]:
    return [(fmean(float(row[f"{rater}_CH"]) for rater in raters) - 1) / 4 for row in rows]


def pick(values: list[float], drawn: list[int]) -> Column:
    return Column((row, values[row]) for row in drawn)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ratings", type=Path)
    parser.add_argument("--expected", type=Path, help="cases that were run through ppi-python")
    parser.add_argument("--draws", type=int, default=1000)
    options = parser.parse_args()
    with options.ratings.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    labels = shares(rows, "human1", "human2", "human3")

    for case in json.loads(options.expected.read_text())["cases"] if options.expected else ():
        scores, drawn = shares(rows, case["judge"]), case["labelled"]
        found = corrected_mean(Column(enumerate(scores)), pick(labels, drawn), pick(scores, drawn))
        ours, theirs = (f"{low:.4f} to {high:.4f}" for low, high in (found.ci95, case["ppi_pp_ci"]))
        gap = abs(found.mean - case["ppi_pp"])
        print(f"{case['judge']}, {len(drawn)} labels: off by {gap:.0e}; {ours}, against {theirs}")

    truth, scores, random = fmean(labels), shares(rows, "ChatGPT"), Random(0)
    for size in (30, 100, 300):
        draws = [random.sample(range(len(rows)), size) for _ in range(options.draws)]
        run = Column(enumerate(scores))
        found = {
            "labels": [pick(labels, drawn).summary().ci95 for drawn in draws],
            "corrected": [
                corrected_mean(run, pick(labels, drawn), pick(scores, drawn)).ci95 for drawn in draws
            ],
        }
        for name, intervals in found.items():
            covered = fmean(low <= truth <= high for low, high in intervals)
            width = fmean(high - low for low, high in intervals)
            print(f"{size} labels, {name:10} covered {covered:.1%}, width {width:.3f}")


if __name__ == "__main__":
    main()
