"""Replay recorded verdicts through a rubric's own prompt and scale, and compare with the published figures.

python -m benchmarks.own_prompt_replay MT_BENCH_FOLDER SIMPLEQA_CSV

The folder holds FastChat's prompts, questions, answers and GPT-4's judgments of two models. The file holds
the graded replies of Czech SimpleQA. A scripted judge gives the recorded reply to each prompt, so this checks
the prompts' bytes, the reading of marks and the arithmetic.
"""

import csv
import gzip
import json
import re
import sys
import tempfile
from pathlib import Path

from judge_service import Scorer, summarize
from tests.scripted_judge import MODEL, ScriptedJudge, failure, verdict

# The authors' names for a prompt's fields, and ours.
FIELDS = {"question": "input", "answer": "output", "answer_2": "output"}


def read_lines(path: Path) -> list[dict]:
    content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    return [json.loads(line) for line in content.splitlines()]


def mt_bench_rubric(prompts: list[dict]) -> dict:
    """One metric for each of the authors' four prompts. A sample's metadata says which of them is its own."""

    def judge(prompt: dict) -> dict:
        user = re.sub(
            r"\{(\w+)\}",
            lambda field: "{{" + FIELDS.get(field[1], f"metadata.{field[1]}") + "}}",
            prompt["prompt_template"],
        )
        own = {"system": prompt["system_prompt"], "user": user, "mark": r"\[\[(\d+\.?\d*)\]\]"}
        return {"prompt": own, "thinking": True, "criteria": {"rating": {"min": 1, "max": 10}}}

    metrics = {
        prompt["name"]: {"when": f"metadata.{prompt['name']}", "judge": judge(prompt)} for prompt in prompts
    }
    return {"format_version": 3, "name": "mt-bench", "scale": 10, "metrics": metrics}


def mt_bench(folder: Path, home: str) -> None:
    def turns(name: str) -> dict[int, list[str]]:
        rows = read_lines(folder / f"{name}.jsonl.gz")
        return {row["question_id"]: row.get("turns") or row["choices"][0]["turns"] for row in rows}

    prompts, judgments = read_lines(folder / "judge_prompts.jsonl"), read_lines(folder / "judgments.jsonl.gz")
    systems = {prompt["name"]: prompt["system_prompt"] for prompt in prompts}
    recorded = {(systems[row["judge"][1]], row["user_prompt"]): row["judgment"] for row in judgments}
    questions, references = turns("question"), turns("reference")

    def replay(request):
        sent = tuple(message["content"] for message in request.body["messages"])
        return recorded.get(sent) or failure(400, "this prompt was not recorded")

    with ScriptedJudge(replay) as judge:
        scorer = Scorer(mt_bench_rubric(prompts), judge=MODEL, judge_url=judge.url, home=home)
        for model in sorted({row["model"] for row in judgments}):
            answers, samples = turns(model), []
            for row in (row for row in judgments if row["model"] == model):
                number, turn = row["question_id"], row["turn"]
                lists = {"question": questions, "answer": answers, "ref_answer": references}
                metadata = {
                    f"{name}_{index}": text
                    for name, texts in lists.items()
                    for index, text in enumerate(texts.get(number, ()), 1)
                }
                sample = {"input": questions[number][turn - 1], "output": answers[number][turn - 1]}
                samples.append(
                    {"id": f"{number}/{turn}", "metadata": metadata | {row["judge"][1]: True}, **sample}
                )
            scores = [result.score for result in scorer.score_many(samples) if result.score is not None]
            print(
                f"{model}: {len(scores)} of {len(samples)} scored, mean {10 * sum(scores) / len(scores):.5f}"
            )
        sent = {
            tuple(message["content"] for message in request.body["messages"]) for request in judge.requests
        }
    matched = sum((systems[row["judge"][1]], row["user_prompt"]) in sent for row in judgments)
    print(f"{matched} of {len(judgments)} prompts were sent byte for byte")


def simpleqa(path: Path, home: str) -> None:
    with gzip.open(path, "rt", encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    marks = {"A": "correct", "B": "incorrect", "C": "not_attempted"}
    grades = {(row["problem"].strip(), row["predicted_answer"].strip()): marks[row["grade"]] for row in rows}

    def replay(request):
        question = re.search(r"<(data-\w+)>\n(.*?)\n</\1>", request.text, re.DOTALL)[2]
        return verdict(correct=grades[question.strip(), request.graded.strip()])

    samples = [
        {"input": row["problem"], "output": row["predicted_answer"], "target": row["target"]} for row in rows
    ]
    with ScriptedJudge(replay) as judge:
        report = summarize(
            Scorer("simpleqa", judge=MODEL, judge_url=judge.url, home=home).score_many(samples)
        )
    criterion = report.metrics["correct"].criteria["correct"]
    print(f"simpleqa: {criterion.levels}, {report.errors} errors, F-score {100 * criterion.f_score:.2f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        mt_bench(Path(sys.argv[1]), scratch)
        simpleqa(Path(sys.argv[2]), scratch)
