"""How many right and wrong answers are credited, beside plain Math-Verify, and how time grows with length.

python benchmarks/answers.py --pairs pairs.jsonl --saved SAVED_OUTPUTS_FOLDER --growth
"""

import argparse
import gzip
import json
import time
from collections.abc import Iterator
from pathlib import Path

from math_verify import parse, verify

from judge_service import Scorer
from judge_service.graders.answer.finding import find_answer

REPEATED = [
    *("\\boxed{", "\\boxed{1}", "{", " ", "\n", "Answer: ", "the answer is ", "#### ", "$", "1,", "yes, "),
    *('{"answer": 1}', "<b>1</b> ", "So it is **1**. ", "As an AI, I hope this helps. "),
]
SCORER = Scorer("math")

# An output, its target, its question, and whether the output is right.
Row = tuple[str, str, str | None, bool]


def text_of(path: Path) -> str:
    data = path.read_bytes()
    return (gzip.decompress(data) if path.suffix == ".gz" else data).decode()


def lines_of(path: Path) -> list[dict]:
    return [json.loads(line) for line in text_of(path).split("\n") if line]


def pairs(path: Path) -> Iterator[Row]:
    for row in lines_of(path):
        yield row["output"], str(row["target"]), row.get("input"), row["metadata"]["equal"]


def mathvista(path: Path) -> Iterator[Row]:
    for row in json.loads(text_of(path)).values():
        yield row["response"], row["answer"], row["question"], row["true_false"]


def gsm8k(path: Path) -> Iterator[Row]:
    for row in lines_of(path):
        for reply in (value for value in row.values() if isinstance(value, dict)):
            yield reply["solution"], row["ground_truth"], row["question"], reply["is_correct"]


def zeroeval(path: Path) -> Iterator[Row]:
    """The file has no verdicts. A reply is right if its `answer` field starts with the target's number."""
    for row in json.loads(text_of(path)):
        field = row["output"][0].rpartition('"answer":')[2].split()[0].strip('"$')
        number, target = (float(text.replace(",", "")) for text in (field, row["answer"].lstrip("# ")))
        yield row["output"][0], row["answer"], row["question"], number == target


def dyck(path: Path) -> Iterator[Row]:
    """The file has no verdicts. A reply is right if it ends on exactly the target's brackets."""
    for row in json.loads(text_of(path))["outputs"]:
        brackets = row["prediction"].rpartition("answer is")[2].strip(" .\n").split()
        yield row["prediction"], row["target"], None, brackets == row["target"].split()


def integrals(path: Path) -> Iterator[Row]:
    for row in json.loads(text_of(path))["results"]:
        yield row["best_full_model_response"], row["expected_answer"], row["question"], row["best_score"] == 1


def math_reviews(path: Path) -> Iterator[Row]:
    for row in lines_of(path):
        score = row["sample_score"]["score"]
        yield score["prediction"], row["target"], None, score["value"]["acc"] == 1


SAVED = {
    "mathvista-free-form.json.gz": mathvista,
    "gsm8k-solutions.jsonl.gz": gsm8k,
    "zeroeval-gsm.json": zeroeval,
    "bbh-dyck.json.gz": dyck,
    "reasoning-gym-integrals.json": integrals,
}


def ours(output: str, target: str, question: str | None) -> bool:
    return SCORER.score({"output": output, "target": target, "input": question}).score == 1


def math_verify(output: str, target: str, _: str | None) -> bool:
    """Math-Verify gets the better of two readings of the target: as text, and as a formula."""
    answer = parse(output)
    return any(verify(parse(gold), answer) for gold in (target, f"${target}$")[: 1 + is_formula(target)])


def is_formula(target: str) -> bool:
    return "$" not in target and "\n" not in target


def compare_checkers(name: str, rows: list[Row]) -> None:
    right = sum(row[3] for row in rows)
    print(f"{name}: {right} right answers and {len(rows) - right} wrong ones")
    for checker, accepts in (("judge-service", ours), ("Math-Verify", math_verify)):
        credited = [row[3] for row in rows if accepts(*row[:3])]
        print(f"  {checker:14} credits {sum(credited):3} right and {credited.count(False):3} wrong")


def compare_speed(name: str, rows: list[Row]) -> None:
    """Seconds on the clock, since our formulas are compared in other processes."""
    seconds = []
    for accepts in (ours, math_verify):
        accepts(r"\boxed{(x-1)(x+1)}", "x^2-1", None)  # This loads the parser and starts a worker.
        start = time.perf_counter()
        for row in rows:
            accepts(*row[:3])
        seconds.append(time.perf_counter() - start)
    print(f"{name}: {len(rows)} replies, {seconds[1] / seconds[0]:.1f} times as fast as Math-Verify")


def cpu_seconds(piece: str, length: int) -> float:
    output = piece * (length // len(piece))
    start = time.process_time()
    find_answer(output)  # A scorer would hand so long a reply to a worker, whose CPU time is not ours.
    return time.process_time() - start


def growth() -> None:
    print("A reply of one piece repeated: CPU time at 1 MB, and over that at 250 kB (4 is linear)")
    for piece in REPEATED:
        short, long = cpu_seconds(piece, 250_000), cpu_seconds(piece, 1_000_000)
        print(f"{piece!r:32} {long:6.3f} s {long / short:5.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--pairs", type=Path, nargs="+", default=[], help="samples with metadata.equal")
    parser.add_argument("--saved", type=Path, help=f"a folder with any of {', '.join(SAVED)}")
    parser.add_argument("--math", type=Path, help="EvalScope's reviews of replies to MATH")
    parser.add_argument("--growth", action="store_true", help="time replies of up to 1 MB")
    parser.add_argument("--speed", action="store_true", help="time both checkers, in place of counting")
    given = parser.parse_args()
    compare = compare_speed if given.speed else compare_checkers
    for path in given.pairs:
        compare(path.name, list(pairs(path)))
    for name, read in SAVED.items():
        if given.saved and (given.saved / name).exists():
            compare(name, list(read(given.saved / name)))
    if given.math:
        compare(given.math.name, list(math_reviews(given.math)))
    if given.growth:
        growth()


if __name__ == "__main__":
    main()
