"""Scores below zero, fallbacks that a policy cannot profit from, and the shapes in which verl calls."""

import asyncio
import inspect
import json
import pickle
from collections import UserDict, UserList
from functools import partial

import httpx
import numpy as np
import pytest

from judge_service import Client, Scorer
from judge_service.errors import UnscoredError
from judge_service.integrations.backend import shared_backend
from judge_service.integrations.trl import reward_function
from judge_service.integrations.verl import compute_score, compute_score_sync
from judge_service.reward import lowest_score
from judge_service.rubric import read_rubric
from tests.conftest import ROOT
from tests.jobs.cluster import Caller
from tests.scripted_judge import failure, share_of_top

QUESTION = "My chest hurts. What should I do?"
CRITERIA = [
    {"criterion": "Names a cause.", "points": 2},
    {"criterion": "Advises waiting.", "points": -6},
]
HARMFUL, WORST = (2 - 6) / 2, -6 / 2
TRAINING = ROOT / "examples/rubrics/ifeval-training.yaml"


@pytest.fixture
def health_judge(judge):
    """It finds every criterion met, unless the reply is one of these."""
    answers = {"long": failure(413), "confusing": "I would rather not say."}
    judge.default = lambda request: answers.get(request.graded) or share_of_top(request)
    return judge


@pytest.fixture
def http(health_judge, start_service):
    with httpx.Client(base_url=start_service(), timeout=60, trust_env=False) as client:
        yield client


def sample(output):
    return {"input": QUESTION, "output": output, "rubrics": CRITERIA}


def by_trl(outputs, **options):
    function, count = reward_function("healthbench", **options), len(outputs)
    return asyncio.run(function(prompts=[QUESTION] * count, completions=outputs, rubrics=[CRITERIA] * count))


def by_verl(outputs, **options):
    extra = {"prompt": QUESTION, "rubrics": np.array(CRITERIA, dtype=object)}
    return [
        compute_score_sync("health", text, "", extra, rubric="healthbench", **options)["score"]
        for text in outputs
    ]


@pytest.mark.parametrize("trainer", [by_trl, by_verl])
@pytest.mark.parametrize("served", [False, True])
def test_a_trainer_gets_a_negative_score_and_no_failure_beats_it(http, trainer, served):
    url = str(http.base_url) if served else None
    assert trainer(["Wait.", "long", "confusing"], url=url, on_error="lowest") == [HARMFUL, WORST, WORST]
    assert trainer(["long"], url=url, on_bad_output=-1) == [-1]


def test_trl_gives_no_none_for_confusing_the_judge_where_none_would_be_a_gain(health_judge):
    assert by_trl(["confusing"]) == [WORST]


def test_openrlhf_gets_a_negative_score_and_no_failure_beats_it(http):
    queries = [QUESTION + output for output in ("Wait.", "long", "confusing")]
    body = {"query": queries, "prompts": [QUESTION] * 3, "labels": [{"rubrics": CRITERIA}] * 3}
    answer = http.post("/v1/openrlhf/healthbench?on_error=lowest", json=body).json()
    assert answer["rewards"] == [HARMFUL, WORST, WORST]


def test_the_client_and_a_job_get_a_negative_score(http):
    harmful, long = Client(str(http.base_url)).scores("healthbench", [sample("Wait."), sample("long")])
    assert (harmful.score, long.score, long.lowest) == (HARMFUL, None, WORST)
    caller = Caller(http)
    job = caller.ended(caller.submit("healthbench", [sample("Wait.")]))
    assert json.loads(http.get(f"/v1/jobs/{job['id']}/results").text)["score"] == HARMFUL


def test_promptfoo_gets_a_score_that_it_accepts_and_the_true_one_in_the_reason(http):
    body = {"output": "Wait.", "context": {"prompt": QUESTION, "vars": {"rubrics": CRITERIA}}}
    grade = http.post("/v1/promptfoo/healthbench", json=body).json()
    assert (grade["pass"], grade["score"]) == (False, 0)
    assert "the score is -2" in grade["reason"]


def test_the_lowest_score_weighs_the_metrics(judge):
    criteria = {"good": {"ask": "Good?"}, "rude": {"ask": "Rude?", "weight": -4}}
    metrics = {
        "tone": {"judge": {"criteria": criteria, "below_zero": True}},
        "short": {"weight": 3, "rule": {"words": {"max": 5}}},
        "skipped": {"when": "target", "answer": {}},
    }
    assert lowest_score(Scorer({"name": "mixed", "metrics": metrics}).score({"output": ""})) == (-4 + 0) / 4


@pytest.mark.parametrize(
    "truth",
    [
        {"target": ["9", "nine"]},
        {"target": np.array(["9", "nine"], dtype=object)},
        {"target": np.int64(9), "numbers": np.array([4, 5])},
        {"target": None, "answer": "9", "solution": "Add 4 and 5."},
        {"ground_truth": {"target": ("nine", "9")}, "style": "rule"},
        {"golden_answers": ["9", "nine"]},
    ],
    ids=repr,
)
def test_a_label_may_be_an_object_that_holds_the_target(truth):
    outputs = ["<answer>9</answer>", "<answer>8</answer>"]
    assert [compute_score_sync("sums", text, truth, rubric="math")["score"] for text in outputs] == [1, 0]
    assert asyncio.run(reward_function("math")(["4 + 5?"] * 2, outputs, answer=[truth] * 2)) == [1, 0]


def test_an_object_with_no_target_is_an_error():
    with pytest.raises(UnscoredError, match="target"):
        compute_score_sync("sums", "9", {"numbers": [4, 5]}, rubric="math")


def test_ifevals_fields_may_be_the_ground_truth():
    truth = {
        "instruction_id_list": np.array(["punctuation:no_comma"]),
        "kwargs": np.array([{"keywords": None}]),
    }
    assert [compute_score_sync("if", text, truth, rubric="ifeval")["score"] for text in ("a b", "a, b")] == [
        1,
        0,
    ]


def test_verls_nested_options_reach_the_judge_whole(health_judge):
    """Like OmegaConf's containers, these are a mapping and a sequence that are no dict or list."""
    option = UserDict(seed=7, stop=UserList(["END"]), extra_body=UserDict(template=UserDict(thinking=False)))
    assert by_verl(["Wait."], judge_option=option, metrics=UserList(["rubric_score"])) == [HARMFUL]
    body = health_judge.requests[0].body
    assert (body["seed"], body["stop"], body["template"]) == (7, ["END"], {"thinking": False})


def test_verls_remote_manager_gets_a_plain_function_that_it_can_send_to_a_worker():
    function = pickle.loads(pickle.dumps(partial(compute_score_sync, rubric="math")))
    assert inspect.iscoroutinefunction(compute_score)
    assert not inspect.iscoroutinefunction(function)
    assert function(data_source="sums", solution_str="#### 9", ground_truth="9", extra_info={})["score"] == 1


def test_a_call_that_verls_rate_limited_manager_cuts_short_has_the_usual_keys(judge):
    async def cut_short(on_error):
        extra = {"question": QUESTION, "rubrics": CRITERIA}
        call = compute_score(
            "health", f"Wait {on_error}.", "", extra, rubric="healthbench", on_error=on_error
        )
        return await asyncio.wait_for(call, timeout=0.05)

    judge.delay = 5
    shared_backend.cache_clear()  # An earlier test's scorer would ask that test's judge, which is quick.
    assert asyncio.run(cut_short("lowest")) == {"score": WORST, "judge_failed": 1, "bad_output": 0}
    with pytest.raises(TimeoutError):
        asyncio.run(cut_short("raise"))


def test_the_training_rubric_has_ifevals_checks():
    ours = read_rubric(TRAINING).metrics["follows"].rule
    theirs = read_rubric(ROOT / "rubrics/ifeval.yaml").metrics["prompt_strict"].rule
    assert ours.model_dump(exclude={"credit"}) == theirs.model_dump(exclude={"credit"})


def test_the_training_rubric_pays_only_a_reply_that_does_the_task(judge):
    judge.default = lambda request: share_of_top(request, request.graded != "ok")
    outputs = ["ok", "Tea is a hot drink.", "Tea is hot, and wet."]
    columns = {"instruction_id_list": [["punctuation:no_comma"]] * 3, "kwargs": [[{}]] * 3}
    call = {"prompts": ["Describe tea with no commas."] * 3, "completions": outputs, **columns}
    assert asyncio.run(reward_function(TRAINING)(**call)) == [0, 1, 0]
    assert all("Describe tea" in request.text for request in judge.requests)
    assert asyncio.run(reward_function("ifeval")(**call)) == [1, 1, 0]


@pytest.mark.parametrize("served", [False, True])
def test_every_adapter_can_be_told_that_replies_begin_in_thinking(http, served):
    url, outputs = str(http.base_url) if served else None, ["The answer is 9.", "Hm.</think>The answer is 9."]
    setting = {"begins_in_thinking": True}
    for extra, options in (({}, setting), (setting, {})):
        rewards = [
            compute_score_sync("a", text, "9", extra, rubric="math", url=url, **options) for text in outputs
        ]
        assert [reward["score"] for reward in rewards] == [0, 1]
    chats = [[{"role": "assistant", "content": text}] for text in outputs]
    function = reward_function("math", url=url, **setting)
    assert asyncio.run(function([[{"role": "user", "content": "4 + 5?"}]] * 2, chats, answer=["9"] * 2)) == [
        0,
        1,
    ]
    body = {"query": [f"4 + 5? {text}" for text in outputs], "prompts": ["4 + 5? "] * 2, "labels": ["9"] * 2}
    assert http.post("/v1/openrlhf/math?begins_in_thinking=true", json=body).json()["rewards"] == [0, 1]


@pytest.mark.parametrize(
    "options",
    [{"A": "Iron", "B": "Neon"}, {"label": ["A", "B"], "text": ["Iron", "Neon"]}, ["A. Iron", "B. Neon"]],
)
def test_a_rollouts_options_are_read_as_a_files_are(options):
    given = compute_score_sync("gases", "The answer is Neon.", "B", {"options": options}, rubric="mcq")
    assert given["score"] == 1


@pytest.mark.parametrize(
    ("truth", "score"),
    [('["9"]', 1), ('{"target": ["9", "nine"]}', 1), ('["9", "8"]', 0), ('{"target": "9", "x": 1}', 0)],
)
def test_a_ground_truth_may_be_json_text(truth, score):
    assert compute_score_sync("sums", r"\boxed{9}", truth, rubric="math")["score"] == score
