"""The five benchmarks' example files, end to end, with totals worked by hand."""

import json

import pytest

from judge_service import Client, Scorer
from judge_service.rubric.catalog import BUILT_IN
from tests.judge.rubrics import read_lines
from tests.scripted_judge import verdict

TURKISH = ["examples/turkish-submission.json", "--dataset", "examples/turkish-dataset.json"]
MIA = ["examples/mia-responses.jsonl", "--dataset", "examples/mia-dataset.json", "--rubric", "mia-bench"]
MARKS = {
    "semantic_coherence": 90,
    "fluency": 80,
    "answer_justification": 70,
    "chain_of_thought": 60,
    "factual_consistency": 50,
    "hallucination": 20,
}


def report_of(cli, *arguments):
    done = cli("score", *arguments, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize(
    ("rubric", "groups"), [("kina", ["Agronomy", "Engineering", "Science"]), ("siqa", [])]
)
def test_multiple_choice_is_seven_of_ten(cli, rubric, groups):
    report = report_of(cli, f"examples/{rubric}.jsonl", "--rubric", rubric)
    assert (report["score"]["mean"], report["metrics"]["accuracy"]["no_answer"]) == (0.7, 1)
    assert sorted(report["groups"].get("discipline", {})) == groups


def test_turkish_is_half_accuracy_and_half_reasoning_and_other_weights_cost_nothing(judge, cli, tmp_path):
    judge.default = verdict(**MARKS)
    report = report_of(cli, *TURKISH, "--rubric", "turkish-reasoning")
    llm_score = (90 + 80 + 70 + 60 + 50 + (100 - 20)) / 600
    assert report["score"]["mean"] == pytest.approx(0.5 * 0.7 + 0.5 * llm_score)
    assert report["metrics"]["llm_score"]["n"] == judge.calls == 6
    text = (BUILT_IN / "turkish-reasoning.yaml").read_text("utf-8").replace("weight: 0.5", "weight: 1.5", 1)
    (tmp_path / "other.yaml").write_text(text, "utf-8")
    other = report_of(cli, *TURKISH, "--rubric", tmp_path / "other.yaml")
    assert (other["score"]["mean"], judge.calls) == (pytest.approx(0.75 * 0.7 + 0.25 * llm_score), 6)


def test_a_turkish_question_left_out_scores_0(cli, tmp_path):
    (tmp_path / "one.json").write_text('{"predictions": [{"id": 1, "predicted_answer": "A"}]}')
    report = report_of(cli, tmp_path / "one.json", *TURKISH[1:], "--rubric", "turkish-reasoning")
    assert (report["score"]["mean"], report["samples"]) == (pytest.approx(0.1), 10)


def test_with_no_judge_nothing_is_written_and_the_cures_are_named(cli, tmp_path):
    done = cli("score", *TURKISH, "--rubric", "turkish-reasoning", "--out", tmp_path / "out.jsonl")
    assert (done.returncode, done.stdout, list(tmp_path.iterdir())) == (2, "", [])
    assert "--judge" in done.stderr
    assert "--metrics accuracy" in done.stderr


def test_general365_sends_the_judge_only_what_rules_cannot_tell(judge):
    outputs = [
        "## 最终答案\n12",
        "## 最终答案\n2",
        "Both queues end together, so neither is the quicker one.",
    ]
    targets = ["12", "12", "they take the same time"]
    results = Scorer("general365").score_many(
        {"output": o, "target": t} for o, t in zip(outputs, targets, strict=True)
    )
    assert ([result.score for result in results], judge.calls) == ([1, 0, 1], 2)  # The second call confirms.
    assert judge.requests[0].graded == outputs[2]


def test_the_judge_that_reads_a_choice_is_not_told_the_target(judge):
    judge.default = lambda request: verdict(**dict.fromkeys(request.scales, "B"))
    scorer = Scorer({"name": "lenient", "metrics": {"accuracy": {"choice": {"fallback": "judge"}}}})
    sample = {"choices": ["Argon", "Neon"], "output": "I would go for the second one."}
    assert [scorer.score({**sample, "target": target}).score for target in "BA"] == [1, 0]
    assert judge.calls == 1


def test_mia_bench_is_points_over_weights_with_the_image_shown(judge, cli, tmp_path):
    judge.default = lambda request: verdict(
        **{name: scale["maximum"] - 1 for name, scale in request.scales.items()}
    )
    report = report_of(cli, *MIA, "--out", tmp_path / "out.jsonl")
    # Each component loses one of the sample's ten points.
    assert [result["score"] for result in read_lines(tmp_path / "out.jsonl")] == pytest.approx(
        [0.8, 0.6, 0.8, 0.7, 0.8, 0.7, 0.8, 0.6]
    )
    assert (report["errors"], [len(request.images) for request in judge.requests]) == (0, [1] * 8)
    assert report_of(cli, *MIA)["judge"] == report["judge"] | {
        "calls": 0,
        "cache_hits": 8,
        "tokens": 0,
    }


def test_all_three_doors_give_the_same_result(judge, cli, start_service):
    judge.default = verdict(**MARKS)
    sample = {
        "id": "s1",
        "input": "Hangisi?",
        "output": "A",
        "target": "A",
        "reasoning": "Çünkü.",
        "category": "x",
    }
    python = Scorer("turkish-reasoning").score(sample).model_dump(mode="json")
    http = Client(start_service()).score("turkish-reasoning", sample).model_dump(mode="json")
    done = cli(
        "score", "-", "--rubric", "turkish-reasoning", "--out", "/dev/stdout", stdin=json.dumps(sample)
    )
    command_line = json.loads(done.stdout.splitlines()[0])
    assert python | {"usage": None} == http | {"usage": None} == command_line | {"usage": None}
