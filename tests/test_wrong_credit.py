"""Replies that once earned credit for nothing, or were denied it, score rightly through every door."""

import asyncio
import json
from pathlib import Path

import httpx
import pytest

from judge_service import Scorer
from judge_service.integrations.trl import reward_function
from judge_service.integrations.verl import compute_score

CASES = [
    json.loads(line)
    for name in ("wrong-credit.jsonl", "other-forms.jsonl")
    for line in Path(__file__).with_name(name).read_text("utf-8").splitlines()
]
RUBRICS = sorted({case["rubric"] for case in CASES})


def without(fields, *names):
    return {name: value for name, value in fields.items() if name not in names}


@pytest.fixture
def http(start_service):
    with httpx.Client(base_url=start_service(), timeout=120, trust_env=False) as client:
        yield client


def command_line(request, rubric, samples):
    folder = request.getfixturevalue("tmp_path")
    (rows := folder / f"{rubric}.jsonl").write_text("\n".join(map(json.dumps, samples)))
    results = folder / f"{rubric}-results.jsonl"
    done = request.getfixturevalue("cli")("score", rows, "--rubric", rubric, "--out", results)
    assert results.exists(), done.stderr
    return [json.loads(line)["score"] for line in results.read_text("utf-8").splitlines()]


def service(request, rubric, samples):
    post = request.getfixturevalue("http").post
    return [
        post("/v1/score", json={"rubric": rubric, "sample": sample}).json().get("score") for sample in samples
    ]


def python(request, rubric, samples):
    return [result.score for result in Scorer(rubric).score_many(samples)]


def trl(request, rubric, samples, chat=False):
    columns = {name: [sample.get(name) for sample in samples] for name in set().union(*samples)}
    prompts, completions = (
        [text or "" for text in columns.pop("input", [""] * len(samples))],
        columns.pop("output"),
    )
    if chat:
        prompts = [[{"role": "user", "content": text}] for text in prompts]
        completions = [[{"role": "assistant", "content": text}] for text in completions]
    return asyncio.run(reward_function(rubric)(prompts=prompts, completions=completions, **columns))


def trl_with_chats(request, rubric, samples):
    return trl(request, rubric, samples, chat=True)


def verl(request, rubric, samples):
    async def reward(sample):
        extra = without(sample, "input", "output", "target") | {"question": sample.get("input")}
        truth = sample.get("target")
        return (await compute_score("cases", sample["output"], truth, extra, rubric=rubric, on_error=-1))[
            "score"
        ]

    return [asyncio.run(reward(sample)) for sample in samples]


def openrlhf(request, rubric, samples):
    prompts = [
        f"<|im_start|>user\n{sample.get('input', '')}<|im_end|>\n<|im_start|>assistant\n"
        for sample in samples
    ]
    body = {
        "prompts": prompts,
        "query": [
            f"{prompt}{sample['output']}<|im_end|>" for prompt, sample in zip(prompts, samples, strict=True)
        ],
        "labels": [without(sample, "input", "output") for sample in samples],
    }
    return (
        request.getfixturevalue("http")
        .post(f"/v1/openrlhf/{rubric}?on_error=-1", json=body)
        .json()["rewards"]
    )


@pytest.mark.parametrize("door", [command_line, service, python, trl, trl_with_chats, verl, openrlhf])
def test_only_a_right_answer_earns_credit(request, door):
    scores = {}
    for rubric in RUBRICS:
        samples = [without(case, "rubric", "right", "kind") for case in CASES if case["rubric"] == rubric]
        scores |= zip((sample["id"] for sample in samples), door(request, rubric, samples), strict=True)
    assert {
        case["id"]: scores[case["id"]] for case in CASES if scores[case["id"]] != bool(case["right"])
    } == {}
