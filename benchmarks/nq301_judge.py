"""The `answer` grader with its judge on NQ301, against the labels of Kamalloo et al.'s annotators (ACL 2023).

python benchmarks/nq301_judge.py FOLDER --judge local:MODEL.gguf [--rows 300] [--skip 0] [--time N]

FOLDER holds the three NQ301 files from github.com/ehsk/OpenQA-eval. The rows are shuffled with a fixed seed,
and the first 300 are the measurement: tune prompts on others, with --skip. GPT-4's saved verdicts and
substring matching are measured on the same rows. --time counts this process's CPU time, so it needs a local
judge.
"""

import argparse
import csv
import tempfile
import time
from pathlib import Path
from random import Random
from statistics import fmean

from product_runs import add_judge_options, judge_service, read_lines, report_wins, score, write_lines

from judge_service import Scorer

RUBRIC = {
    "format_version": 3,
    "name": "short-answers",
    "metrics": {"accuracy": {"answer": {"fallback": "judge"}}},
}


def read_table(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def shuffled_rows(folder: Path) -> list[dict]:
    """The rows on which the people and GPT-4 both gave a verdict on the same answer."""
    questions = read_lines(folder / "NQ301_text-davinci-003_zeroshot.jsonl")
    targets = {row["question"]: row["answer"] for row in questions}
    tables = read_table(folder / "NQ301_human.tsv"), read_table(folder / "NQ301_gpt-4.tsv")
    rows = [
        {
            "sample": {
                "id": index,
                "input": people["Question"],
                "output": people["Model answer"],
                "target": targets[people["Question"]],
            },
            "people": people["Acceptable?"] == "Yes",
            "gpt-4": gpt["Acceptable?"] == "Yes",
        }
        for index, (people, gpt) in enumerate(zip(*tables, strict=True))
        if people["Model answer"] == gpt["Model answer"] and gpt["Acceptable?"]
    ]
    Random(0).shuffle(rows)
    return rows


def measure(rows: list[dict], options: argparse.Namespace) -> list[dict]:
    """Score and calibrate as a user would, and return the results."""
    results = score([row["sample"] for row in rows], RUBRIC, options)
    labels = [{"id": row["sample"]["id"], "label": row["people"]} for row in rows]
    with tempfile.TemporaryDirectory() as scratch:
        out = options.out or Path(scratch)
        files = write_lines(out / "results.jsonl", results), write_lines(out / "labels.jsonl", labels)
        print(judge_service("calibrate", files[0], "--labels", files[1]))
    return results


def cpu_seconds_a_verdict(rows: list[dict], judge: str, marks: str, count: int) -> float:
    """With an empty cache. The first verdict, which loads the model and the fixed opening, is left out."""
    seconds = []
    with tempfile.TemporaryDirectory() as home:
        scorer = Scorer(RUBRIC, judge=judge, marks=marks, home=home)
        for row in rows:
            started = time.process_time()
            result = scorer.score(row["sample"])
            if result.kind:
                raise SystemExit(result.reason)
            if result.usage.calls:
                seconds.append(time.process_time() - started)
            if len(seconds) > count:
                break
    return fmean(seconds[1:])


def holds_a_target(sample: dict) -> bool:
    return any(target.casefold() in sample["output"].casefold() for target in sample["target"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    add_judge_options(parser)
    parser.add_argument("--rows", type=int, default=300)
    parser.add_argument("--skip", type=int, default=0)
    parser.add_argument("--out", type=Path, help="a folder in which to keep the results and labels")
    parser.add_argument("--time", type=int, metavar="N", help="only time N verdicts of each kind of mark")
    options = parser.parse_args()
    rows = shuffled_rows(options.folder)[options.skip :][: options.rows]
    if options.time:
        fast, slow = (
            cpu_seconds_a_verdict(rows, options.judge, marks, options.time)
            for marks in ("probability", "reasoned")
        )
        print(
            f"CPU seconds a verdict: {fast:.1f} by probability, {slow:.1f} written; ratio {slow / fast:.1f}"
        )
        return
    results = measure(rows, options)
    asked = sum("verdicts" in result["metrics"]["accuracy"]["evidence"] for result in results)
    print(f"The judge was asked about {asked} of {len(rows)} rows. Agreement with the people's labels:")
    verdicts = {
        "answer grader": [result["score"] >= 0.5 for result in results],
        "GPT-4": [row["gpt-4"] for row in rows],
        "substring": [holds_a_target(row["sample"]) for row in rows],
    }
    for name, given in verdicts.items():
        agreed = sum(verdict == row["people"] for verdict, row in zip(given, rows, strict=True))
        report_wins(name, agreed, len(rows))


if __name__ == "__main__":
    main()
