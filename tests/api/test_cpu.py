"""Callers who ask for much CPU work, each with a healthy caller alongside."""

import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import pytest

from judge_service import Scorer
from judge_service.api import openrlhf, rubric_routes, score_routes, service
from judge_service.execution import policy
from judge_service.execution.process_pool import OverLimitError, ProcessPool
from judge_service.graders import in_worker
from judge_service.graders.choice import ChoiceGrader
from tests.api.made import CHOICE, judged, problem
from tests.scripted_judge import verdict

FILLER = "Let me think about this some more.\n" * 2_000
EXCLUDES = {
    "name": "excludes",
    "metrics": {
        f"m{metric}": {"rule": {"excludes": [f"aaaaaaab{metric}-{index}" for index in range(500)]}}
        for metric in range(50)
    },
}


@pytest.mark.parametrize(
    ("grader", "ending", "target", "value"),
    [
        ({"choice": {}}, "The answer is B.", "B", 1),
        ({"choice": {}}, "The answer is B.", None, None),
        ({"choice": {"fallback": "judge"}}, "Who knows?", "B", 1),
        ({"answer": {}}, r"\boxed{2x+2}", "2(x+1)", 1),
        ({"rule": {"excludes": "Done"}}, "Done.", None, 0),
    ],
)
def test_a_long_reply_gets_the_same_result_in_a_worker(judge, monkeypatch, grader, ending, target, value):
    judge.default = verdict(option="B")
    scorer = Scorer({"name": "long", "metrics": {"m": grader}})
    sample = {"output": FILLER + ending, "target": target}
    there = scorer.score(sample).metrics["m"]
    monkeypatch.setattr(policy, "LONG_CHARACTERS", 10**9)
    assert (there, there.value) == (scorer.score(sample).metrics["m"], value)


def test_a_reply_that_takes_too_long_is_a_bad_output(client, monkeypatch):
    pool = ProcessPool(f"{in_worker.__name__}:_evaluate", cpu_seconds=0.01)
    monkeypatch.setattr(in_worker, "_WORKERS", pool)
    sample = {"output": FILLER * 20, "target": "B"}
    assert "CPU time" in problem(client.post("/v1/score", json={"rubric": "mcq", "sample": sample}), 422)
    body = {"rubric": "mcq", "samples": [sample, CHOICE["sample"]]}
    long, short = client.post("/v1/score/batch?scores_only=true", json=body).json()["scores"]
    assert (long["flag"], short) == ("bad_output", {"score": 1})


@pytest.mark.parametrize(
    ("grader", "sample", "in_a_worker"),
    [
        ({"rule": {"excludes": "x"}}, {"output": f"</think>{FILLER}</think>Yes."}, True),
        ({"rule": {"excludes": "x"}}, {"output": f"<think>{FILLER}</think>Yes."}, False),
        ({"choice": {}}, {"output": f"{FILLER}</think>B"}, False),
        ({"choice": {}}, {"output": f"{FILLER * 20}</think>B"}, True),
        ({"choice": {}}, {"choices": [FILLER[:30_000], FILLER[1:30_000]]}, True),
        ({"answer": {}}, {"target": [f"Rome {number}" for number in range(10_000)]}, True),
        ({"answer": {}}, {"input": FILLER * 20}, True),
        ({"answer": {}}, {"input": FILLER}, False),
    ],
)
def test_whatever_is_long_and_is_read_is_graded_in_a_worker(monkeypatch, grader, sample, in_a_worker):
    async def over_the_limit(*_):
        raise OverLimitError

    monkeypatch.setattr(in_worker._WORKERS, "run", over_the_limit)
    result = Scorer({"name": "long", "metrics": {"m": grader}}).score({"output": "B", "target": "B"} | sample)
    assert result.kind == ("too_long" if in_a_worker else None)


def test_others_are_answered_while_heavy_requests_are_under_way(judge, start_service):
    heavy = [
        {"rubric": EXCLUDES, "samples": [{"output": "a" * 1_000_000}] * 8},
        {"rubric": EXCLUDES, "samples": [{"output": "a" * 2_000}] * 1000},
    ]

    async def scenario():
        async with httpx.AsyncClient(base_url=start_service(), timeout=120, trust_env=False) as caller:
            await caller.post("/v1/score", json=judged("Warm."))
            waiting = [asyncio.create_task(caller.post("/v1/score/batch", json=body)) for body in heavy]
            await asyncio.sleep(2)
            for sample in (CHOICE["sample"], {"output": FILLER + "ANSWER: B", "target": "B"}):
                answer = await caller.post("/v1/score/batch", json={"rubric": "mcq", "samples": [sample]})
                assert answer.json()["results"][0]["score"] == 1
            assert (await caller.post("/v1/score", json=judged())).json()["score"] == 1
            assert [task.cancel() for task in waiting] == [True, True]

    asyncio.run(scenario())


@pytest.mark.parametrize(
    ("module", "name", "path", "body"),
    [
        (rubric_routes, "parse_rubric", "rubrics/check", EXCLUDES),
        (service, "validate_rubric", "score", {**CHOICE, "rubric": EXCLUDES}),
        (openrlhf, "find_response", "openrlhf/mcq", {"query": [FILLER], "prompts": [""]}),
        (score_routes, "parse_sample", "score", {**CHOICE, "sample": {"output": FILLER}}),
    ],
)
def test_reading_large_bodies_delays_no_other_and_is_dropped_when_callers_leave(
    start_service, monkeypatch, module, name, path, body
):
    begun, may_end, read = [], threading.Event(), getattr(module, name)

    def slowly(*arguments):
        begun.append(name)
        may_end.wait(60)
        return read(*arguments)

    def leave(_):
        with suppress(httpx.ReadTimeout):
            caller.post(f"/v1/{path}", json=body, timeout=httpx.Timeout(30, read=1))

    monkeypatch.setattr(module, name, slowly)
    with httpx.Client(base_url=start_service(), timeout=30, trust_env=False) as caller:
        try:
            with ThreadPoolExecutor(33) as threads:  # more than asyncio's shared pool ever has
                list(threads.map(leave, range(33)))
            healthy = caller.post("/v1/score/batch", json={"rubric": "mcq", "samples": [CHOICE["sample"]]})
            assert healthy.json()["results"][0]["score"] == 1
            while "judge_requests_in_hand 1.0" not in caller.get("/metrics").text:
                time.sleep(0.05)
        finally:
            may_end.set()
        caller.post(f"/v1/{path}", json=body)
    assert len(begun) <= 2  # the one that had begun, and the one whose caller stayed


def test_a_batch_ends_when_its_caller_leaves(start_service, monkeypatch):
    graded, evaluate = [], ChoiceGrader.evaluate

    def slowly(grader, sample, context):
        graded.append(sample.id)
        time.sleep(0.05)
        return evaluate(grader, sample, context)

    monkeypatch.setattr(ChoiceGrader, "evaluate", slowly)
    with httpx.Client(base_url=start_service(), timeout=60, trust_env=False) as caller:

        def send(id_, count, **options):
            samples = [{**CHOICE["sample"], "id": id_}] * count
            return caller.post("/v1/score/batch", json={"rubric": "mcq", "samples": samples}, **options)

        while not graded:
            with suppress(httpx.TimeoutException):
                send("left", 1000, timeout=1)
        assert send("stayed", 20).status_code == 200
    assert graded[-10:] == ["stayed"] * 10  # Batches take turns, so the first would show here.
