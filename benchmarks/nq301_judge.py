"""The `answer` grader with its judge on NQ301, against the labels of Kamalloo et al.'s annotators (ACL 2023).

python benchmarks/nq301_judge.py FOLDER --judge local:MODEL.gguf [--rows 100] [--skip 0] [--out FOLDER]

FOLDER holds the three NQ301 files from github.com/ehsk/OpenQA-eval. The rows are shuffled with a fixed seed,
and the first 100 are the measurement: tune prompts on others, with --skip. GPT-4's saved verdicts and
substring matching are measured on the same rows.
"""

import argparse
import csv
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from random import Random

from scipy.stats import binomtest

RUBRIC = {"name": "short-answers", "metrics": {"accuracy": {"answer": {"fallback": "judge"}}}}


def read_table(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def read_lines(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def write_lines(path: Path, rows: list[dict]) -> Path:
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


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


def judge_service(*arguments: object) -> None:
    subprocess.run([sys.executable, "-m", "judge_service", *map(str, arguments)], check=True)


def measure(rows: list[dict], judge: str, out: Path) -> list[dict]:
    """Score and calibrate as a user would, and return the results."""
    samples = write_lines(out / "samples.jsonl", [row["sample"] for row in rows])
    labels = [{"id": row["sample"]["id"], "label": row["people"]} for row in rows]
    rubric, results = write_lines(out / "rubric.json", [RUBRIC]), out / "results.jsonl"
    judge_service("score", samples, "--rubric", rubric, "--judge", judge, "--out", results)
    judge_service("calibrate", results, "--labels", write_lines(out / "labels.jsonl", labels))
    return read_lines(results)


def holds_a_target(sample: dict) -> bool:
    return any(target.casefold() in sample["output"].casefold() for target in sample["target"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--judge", required=True)
    parser.add_argument("--rows", type=int, default=100)
    parser.add_argument("--skip", type=int, default=0)
    parser.add_argument("--out", type=Path, help="a folder in which to keep the samples and results")
    options = parser.parse_args()
    rows = shuffled_rows(options.folder)[options.skip :][: options.rows]
    with tempfile.TemporaryDirectory() as scratch:
        results = measure(rows, options.judge, options.out or Path(scratch))
    asked = sum("verdicts" in result["metrics"]["accuracy"]["evidence"] for result in results)
    print(f"\nThe judge was asked about {asked} of {len(rows)} rows. Agreement with the people's labels:")
    verdicts = {
        "answer grader": [result["score"] >= 0.5 for result in results],
        "GPT-4": [row["gpt-4"] for row in rows],
        "substring": [holds_a_target(row["sample"]) for row in rows],
    }
    for name, given in verdicts.items():
        agreed = sum(verdict == row["people"] for verdict, row in zip(given, rows, strict=True))
        low, high = binomtest(agreed, len(rows)).proportion_ci(method="wilson")
        print(f"{name:14} {agreed} of {len(rows)}, 95% interval {low:.0%} to {high:.0%}")


if __name__ == "__main__":
    main()
