import json

import pytest

from judge_service import Scorer
from judge_service.report import read_results, summarize
from tests.report.made import read, result, results, save, setup

ANSWER = setup(accuracy=("answer", 1))
TONE = {"name": "tone", "metrics": {"tone": {"judge": {"criteria": {"polite": {"ask": "Is it polite?"}}}}}}


def kinds(run):
    return {doubt.kind: doubt.count for doubt in summarize(run).doubts}


@pytest.mark.parametrize(
    ("bad", "good", "doubted"), [(1, 9, False), (2, 4, False), (5, 95, False), (3, 9, True), (1, 0, True)]
)
@pytest.mark.parametrize(
    ("metric", "kind"), [(read(0, None), "unanswered"), (read(0, comparison="cannot_tell"), "not_comparable")]
)
def test_only_many_unread_replies_are_a_doubt(metric, kind, bad, good, doubted):
    assert kinds(results([metric] * bad + [1] * good, setup=ANSWER)) == ({kind: bad} if doubted else {})


def test_a_run_that_is_simply_wrong_has_no_doubt():
    assert kinds(Scorer("mcq").score_many([{"output": "ANSWER: A", "target": "B"}] * 20)) == {}
    assert kinds(Scorer("mcq").score_many([{"output": "ANSWER: A, C", "target": "B"}] * 20)) == {}


def test_one_unreadable_target_is_a_doubt():
    unread = result("q7", read(0, unreadable_target=True), setup=ANSWER, sample={"target": "see above"})
    (doubt,) = summarize([unread, *results([1] * 50, setup=ANSWER)]).doubts
    assert (doubt.kind, doubt.count, 'id q7: "see above"' in doubt.message) == ("unreadable_target", 1, True)
    rows = [{"output": "ANSWER: A", "target": "see above"}, {"output": "ANSWER: A"}, {"target": "A"}]
    assert kinds(Scorer("mcq").score_many(rows)) == {"unreadable_target": 1}


@pytest.mark.parametrize(
    ("output", "doubted"),
    [
        ("[ERROR]", True),
        ("Error: 429 Too Many Requests", True),
        ("openai.RateLimitError: slow down", True),
        ('{"error": {"message": "overloaded"}}', True),
        ("Traceback (most recent call last):", True),
        ("502 Bad Gateway", True),
        ("请求失败", True),
        ("Error bars show the spread.", False),
        ("Internal server error means that the fault is the server's.", False),
        ("TypeError: this happens when " + "a value has the wrong type. " * 50, False),
    ],
    ids=lambda value: str(value)[:20],
)
def test_outputs_that_look_like_errors_are_a_doubt(output, doubted):
    assert kinds(results([0], setup=ANSWER, sample={"output": output})) == (
        {"error_output": 1} if doubted else {}
    )
    assert kinds(results([1], setup=ANSWER, sample={"output": output})) == {}


def test_an_input_that_the_judge_should_see_is_a_doubt_where_it_is_absent_or_empty(judge, tmp_path):
    rows = [{"output": "Thanks!", "input": text} for text in (None, " ", "Hello")]
    scored = Scorer(TONE).score_many(rows)
    assert (
        kinds(scored) == kinds(read_results(save(tmp_path / "results.jsonl", scored))) == {"missing_input": 2}
    )
    blind = {"name": "tone", "metrics": {"tone": {"judge": TONE["metrics"]["tone"]["judge"] | {"show": []}}}}
    assert kinds(Scorer(blind).score_many(rows)) == {}


def test_a_rubrics_own_group_that_no_sample_has_is_a_doubt():
    rubric = {"name": "mine", "group_by": ["topc"], "metrics": {"accuracy": {"choice": {}}}}
    (doubt,) = summarize(Scorer(rubric).score_many([{"output": "A", "target": "A", "topic": "x"}])).doubts
    assert (doubt.kind, 'did you mean "topic"' in doubt.message) == ("unknown_group", True)


def test_doubts_open_the_table_and_the_json_and_leave_the_exit_code(command, tmp_path):
    rows = tmp_path / "rows.jsonl"
    rows.write_text('{"output": "I would rather not say.", "target": "A"}\n' * 4)
    scored = command("score", rows, "--rubric", "mcq", "--out", tmp_path / "out.jsonl", "--json")
    assert (scored.code, next(iter(scored.json))) == (0, "doubts")
    assert scored.json == command("report", tmp_path / "out.jsonl", "--json").json
    assert command("report", tmp_path / "out.jsonl").out.startswith("Doubt: 4 of 4 samples gave no answer")


def test_rubric_check_warns_of_a_placeholder_that_would_reach_the_judge(command, tmp_path):
    asked = {"criteria": {"fits": {"ask": 'Does it answer {{ input }}, as in {"a": {"b": 1}}?'}}}
    (tmp_path / "rubric.json").write_text(json.dumps({"name": "mine", "metrics": {"fit": {"judge": asked}}}))
    done = command("rubric", "check", tmp_path / "rubric.json")
    assert (done.code, done.err.count("Warning"), "holds {{ input }}" in done.err) == (0, 1, True)
