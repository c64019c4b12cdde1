"""`calibrate` on NQ301: GPT-4's verdicts against the labels of Kamalloo et al.'s annotators (ACL 2023).

python benchmarks/nq301_calibration.py FOLDER [--draws 500] [--labelled 150]

FOLDER holds NQ301_human.tsv and NQ301_gpt-4.tsv, from github.com/ehsk/OpenQA-eval.
"""

import argparse
import csv
from collections import Counter, defaultdict
from pathlib import Path
from random import Random
from statistics import fmean

from judge_service.calibration.calibrate import calibrate_runs
from judge_service.calibration.labels import LabelsFile
from judge_service.calibration.view import calibration_table
from judge_service.result import MetricResult, MetricSetup, Result, Setup
from judge_service.sample import Sample

SETUP = Setup(rubric_hash="", version="", metrics={"acceptable": MetricSetup(grader="judge", weight=1)})


def read(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def load(folder: Path) -> tuple[list[Result], list[tuple[str, dict]]]:
    """The rows that have both verdicts on the same answer. A question's answers are its attempts."""
    results, labels, attempts = [], [], Counter()
    for human, judge in zip(read(folder / "NQ301_human.tsv"), read(folder / "NQ301_gpt-4.tsv"), strict=True):
        if human["Model answer"] != judge["Model answer"] or not judge["Acceptable?"]:
            continue
        place = {"id": human["id"], "attempt": attempts[human["id"]]}
        attempts[human["id"]] += 1
        metric = MetricResult(value=judge["Acceptable?"] == "Yes", reason=judge["gpt-4"])
        scores = {"status": "scored", "score": metric.value, "metrics": {"acceptable": metric}}
        sample = Sample(input=human["Question"], output=human["Model answer"])
        results.append(Result(**place, **scores, rubric="nq301", sample=sample, setup=SETUP))
        labels.append(("", place | {"label": human["Acceptable?"]}))
    return results, labels


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--draws", type=int, default=500)
    parser.add_argument("--labelled", type=int, default=150, help="labels kept in each draw")
    options = parser.parse_args()
    results, labels = load(options.folder)
    whole = calibrate_runs([("nq301", results)], LabelsFile(labels))
    print(calibration_table(whole))
    print(f"\nn {whole.n}, agreement {whole.agreement:.4f}, kappa {whole.kappa:.4f}")

    truth, random, found = whole.labels.mean, Random(0), defaultdict(list)
    for _ in range(options.draws):
        part = calibrate_runs([("nq301", results)], LabelsFile(random.sample(labels, options.labelled)))
        for name in ("scores", "labels", "corrected"):
            found[name].append(getattr(part, name))
    print(f"\nThe mean of all labels, {truth:.4f}, from {options.labelled} of them, {options.draws} times")
    for name, means in found.items():
        covered = fmean(each.ci95[0] <= truth <= each.ci95[1] for each in means)
        width = fmean(each.ci95[1] - each.ci95[0] for each in means)
        mean = fmean(each.mean for each in means)
        print(f"{name:10} mean {mean:.4f}, covered {covered:.1%}, width {width:.3f}")


if __name__ == "__main__":
    main()
