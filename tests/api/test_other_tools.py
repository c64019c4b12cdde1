import json

import pytest

from tests.api.made import JUDGED, problem
from tests.scripted_judge import completion, failure, verdict

PROMPT = "<|user|>Which is a gas? A. Iron B. Neon. For example, ANSWER: B<|assistant|>"
BAD_OUTPUTS = [failure(400, "maximum context length exceeded"), completion("", "content_filter")]


@pytest.fixture
def judged(judge, client):
    client.put("/v1/rubrics/judged", json=JUDGED)
    return client


def rollouts(*responses, label="B"):
    queries = [f"{PROMPT}{response}<|end|>" for response in responses]
    return {"query": queries, "prompts": [PROMPT] * len(queries), "labels": [label] * len(queries)}


def assertion(output, **variables):
    return {"output": output, "context": {"prompt": "Which is a gas?", "vars": variables}}


def test_openrlhf_rewards_the_response_and_never_the_prompt(client):
    assert client.post("/v1/openrlhf/mcq", json=rollouts("B", "", "No idea.")).json() == {
        "rewards": [1, 0, 0],
        "scores": [1, 0, 0],
        "extra_logs": {"judge_failed": [0, 0, 0], "bad_output": [0, 0, 0]},
    }


def test_openrlhf_may_send_empty_lists(client):
    assert client.post("/v1/openrlhf/mcq", json=rollouts()).json()["rewards"] == []


def test_a_label_may_hold_a_samples_fields_but_not_its_output(client):
    label = {"id": 1, "target": "Neon", "choices": ["Iron", "Neon"], "output": "B"}
    assert client.post("/v1/openrlhf/mcq", json=rollouts("B", "A", label=label)).json()["rewards"] == [1, 0]


def test_the_judge_sees_the_question_and_the_response_apart(judge, judged):
    judged.post("/v1/openrlhf/judged", json=rollouts("Neon.", label=""))
    assert judge.requests[0].graded == "Neon."
    assert "Which is a gas?" in judge.requests[0].text
    assert "<|" not in judge.requests[0].text


def test_a_failed_judge_raises_or_gives_the_callers_number_flagged(judge, judged):
    judge.default = "No verdict."
    assert problem(judged.post("/v1/openrlhf/judged", json=rollouts("B")), 502)
    answer = judged.post("/v1/openrlhf/judged?on_error=-1", json=rollouts("B")).json()
    assert (answer["rewards"], answer["extra_logs"]) == ([-1], {"judge_failed": [1], "bad_output": [0]})


@pytest.mark.parametrize("reply", BAD_OUTPUTS)
def test_an_output_that_cannot_be_judged_neither_crashes_nor_gains(judge, judged, reply):
    judge.default = reply
    for query, reward in (("", 0), ("on_error=1", 0), ("on_bad_output=-2", -2)):
        answer = judged.post(f"/v1/openrlhf/judged?{query}", json=rollouts("B")).json()
        assert (answer["rewards"], answer["extra_logs"]["bad_output"]) == ([reward], [1])
    grade = judged.post("/v1/promptfoo/judged?on_bad_output=1", json=assertion("B")).json()
    assert grade["pass"] is False


@pytest.mark.parametrize(
    ("query", "body", "words"),
    [
        ("", rollouts("B", label=""), '"target" is missing'),
        ("", rollouts("B") | {"prompts": []}, "differ in length"),
        ("", rollouts("B") | {"query": ["ANSWER: B"]}, "starts with neither"),
        ("on_error=nan", rollouts("B"), 'on_error: give "raise" or a number'),
        ("on_eror=0", rollouts("B"), 'did you mean "on_error"'),
    ],
)
def test_a_bad_rollout_is_told_the_cure(client, query, body, words):
    assert words in problem(client.post(f"/v1/openrlhf/mcq?{query}", json=body), 422)


@pytest.mark.parametrize(
    ("variables", "passed"),
    [
        ({"target": "B", "reference": "A"}, True),
        ({"reference": "B", "taget": "any name is a fine variable"}, True),
        ({"target": " ", "reference": "B"}, True),
        ({"target": 0, "reference": "B"}, False),
        ({"target": "Neon", "choices": ["Iron", "Neon"]}, True),
    ],
)
def test_promptfoo_takes_the_target_else_the_reference(client, variables, passed):
    grade = client.post("/v1/promptfoo/mcq", json=assertion("ANSWER: B", **variables)).json()
    assert grade == {"pass": passed, "score": passed, "reason": f'accuracy: {passed:d}; answer "B"'}


def test_promptfoo_passes_from_the_pass_mark_up(judge, judged):
    judged.put("/v1/rubrics/judged", json=JUDGED | {"pass_mark": 0.7})
    judge.script.extend([verdict(good=7), verdict(good=6)])
    grades = [judged.post("/v1/promptfoo/judged", json=assertion(text)).json() for text in "ab"]
    assert [(grade["pass"], grade["score"]) for grade in grades] == [(True, 0.7), (False, 0.6)]
    assert "scripted 7" in grades[0]["reason"]


def test_promptfoo_never_passes_on_a_failed_judge(judge, judged):
    judge.default = "No verdict."
    assert problem(judged.post("/v1/promptfoo/judged", json=assertion("B")), 502)
    grade = judged.post("/v1/promptfoo/judged?on_error=1", json=assertion("B")).json()
    assert (grade["pass"], grade["score"]) == (False, 1)
    assert grade["reason"].startswith("not scored")
    assert "0 to 1" in problem(judged.post("/v1/promptfoo/judged?on_error=-1", json=assertion("B")), 422)


def test_promptfoo_may_send_an_object_and_a_chat(judge, judged):
    prompt = json.dumps([{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Where?"}])
    judged.post("/v1/promptfoo/judged", json={"output": {"city": "İzmir"}, "context": {"prompt": prompt}})
    assert judge.requests[0].graded == '{"city": "İzmir"}'
    assert "user: Where?" in judge.requests[0].text


@pytest.mark.parametrize(
    ("metric", "output"),
    [
        ({"rule": {"regex": "^(a|aa)+$"}}, "a" * 80 + "b"),
        ({"rule": {"valid_json": True}}, "[" * 100_000),
        ({"rule": {"words": {"max": 5}}, "when": "output"}, ""),
    ],
    ids=["a slow pattern", "deep JSON", "nothing to grade"],
)
def test_an_output_that_defeats_a_rule_neither_crashes_nor_gains(client, monkeypatch, metric, output):
    monkeypatch.setattr("judge_service.patterns.PATTERN_SECONDS", 0.01)
    client.put("/v1/rubrics/ruled", json={"name": "ruled", "metrics": {"form": metric}})
    for query in ("", "on_error=1"):
        answer = client.post(f"/v1/openrlhf/ruled?{query}", json=rollouts(output)).json()
        assert (answer["rewards"], answer["extra_logs"]["bad_output"]) == ([0], [1])
    assert client.post("/v1/score", json={"rubric": "ruled", "sample": {"output": output}}).status_code < 500


def test_a_bad_output_gains_nothing_beside_another_metrics_failure(judge, client):
    metrics = JUDGED["metrics"] | {"form": {"rule": {"valid_json": True}}}
    client.put("/v1/rubrics/judged", json=JUDGED | {"metrics": metrics})
    judge.default = "No verdict."
    answer = client.post("/v1/openrlhf/judged?on_error=1", json=rollouts("[" * 5000, "[]")).json()
    assert answer["rewards"] == [0, 1]


@pytest.mark.parametrize("blank", ["", " ", [], [""], None])
def test_a_judge_is_never_shown_a_blank_label(judge, client, blank):
    spec = JUDGED["metrics"]["quality"]["judge"] | {"show": ["target"]}
    client.put("/v1/rubrics/judged", json=JUDGED | {"metrics": {"quality": {"judge": spec}}})
    for label in (blank, {"target": blank}):
        assert "target" in problem(client.post("/v1/openrlhf/judged", json=rollouts("B", label=label)), 422)
    assert "target" in problem(client.post("/v1/promptfoo/judged", json=assertion("B", target=blank)), 422)
    assert judge.calls == 0


def rollout(response, label):
    return {"query": [f"Which one? {response}"], "prompts": ["Which one?"], "labels": [label]}


def test_openrlhf_names_several_metrics_without_a_comma(client):
    rules = {name: {"rule": {"contains": name}} for name in "xyz"}
    client.put("/v1/rubrics/three", json={"name": "three", "metrics": rules})
    for query in ("metrics=x&metrics=y", "metrics=x%2Cy"):
        assert client.post(f"/v1/openrlhf/three?{query}", json=rollout("x", "")).json()["rewards"] == [0.5]


def test_the_log_says_what_openrlhf_would_swallow_and_quotes_no_sample(client, capsys):
    client.post("/v1/openrlhf/mathh", json=rollout("private", "1"))
    client.post("/v1/openrlhf/math?on_eror=0", json=rollout("private", "1"))
    client.post("/v1/openrlhf/mcq", json=rollout("private", "private"))
    client.post("/v1/openrlhf/mcq?on_error=0", json=rollout("private", ""))
    client.post("/v1/openrlhf/mcq", json=rollout("B", "B"))
    logged = capsys.readouterr().err
    lines = [json.loads(line) for line in logged.splitlines()]
    assert [line["status"] for line in lines] == [404, 422, 422, 200, 200]
    for line, words in zip(lines, ('"math"', '"on_error"', "a label is", "a label is"), strict=False):
        assert words in line["detail"]
    assert "detail" not in lines[-1]
    assert "private" not in logged
