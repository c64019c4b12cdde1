import asyncio
import json
import threading

import httpx
import pytest
from fastapi.testclient import TestClient

from tests.api.made import CHOICE, JUDGED, judged, problem
from tests.scripted_judge import verdict

JSON = {"Content-Type": "application/json"}


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:8000"}, 200),
        ({"Host": "[::1]:8000"}, 200),
        ({"Origin": "http://127.0.0.1"}, 200),
        ({"Origin": "http://127.0.0.1", "Sec-Fetch-Site": "same-origin"}, 200),
        ({"Host": "rebound.example"}, 403),
        ({"Host": "127.0.0.1.example", "Sec-Fetch-Site": "same-origin"}, 403),
        ({"Host": "[bad"}, 403),
        ({"Origin": "http://page.example"}, 403),
        ({"Origin": "http://127.0.0.1:3000"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document", "Origin": "null"}, 403),
    ],
)
def test_no_other_page_or_host_name_can_call(client, headers, status):
    assert client.post("/v1/score", json=CHOICE, headers=headers).status_code == status


def test_a_link_from_another_site_can_be_followed(client):
    headers = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    assert client.get("/docs", headers=headers).status_code == 200


def test_another_server_cannot_expose_it_without_keys(serve):
    for allowed, status in ((False, 403), (True, 200)):
        exposed = TestClient(serve(allow_no_keys=allowed).app, base_url="http://public.example")
        assert exposed.post("/v1/score", json=CHOICE, headers={"Host": "localhost"}).status_code == status


def test_a_key_is_taken_as_bearer_or_basic_password(serve):
    client = serve(service_keys="first, sec:ond")
    assert client.post("/v1/score", json=CHOICE, headers={"Authorization": "bearer first"}).status_code == 200
    assert client.post("/v1/score", json=CHOICE, auth=("anyone", "sec:ond")).status_code == 200
    for wrong in ("", "first", "Bearer firs", "Bearer first1", "Bearer ", "Basic first", "Basic Zmlyc3Q6"):
        response = client.post("/v1/score", json=CHOICE, headers={"Authorization": wrong})
        assert "Bearer KEY" in problem(response, 401)
        assert "WWW-Authenticate" in response.headers


def test_only_the_probes_need_no_key(serve):
    client = serve(service_keys="first")
    for path, operations in client.app.openapi()["paths"].items():
        for method in operations:
            refused = client.request(method, path).status_code == 401
            assert refused == (path not in ("/healthz", "/readyz")), path


def test_a_large_body_is_refused_declared_or_not(serve):
    client = serve(max_body_bytes=100)
    for content in (b" " * 101, iter([b" " * 101])):
        assert "JUDGE_MAX_BODY_BYTES" in problem(client.post("/v1/score", content=content, headers=JSON), 413)


def test_a_long_batch_is_refused(serve):
    body = {"rubric": "mcq", "samples": [CHOICE["sample"]] * 3}
    assert serve(max_batch_samples=3).post("/v1/score/batch", json=body).status_code == 200
    assert "/v1/jobs" in problem(serve(max_batch_samples=2).post("/v1/score/batch", json=body), 413)


def test_too_many_calls_are_refused_before_the_first(judge, serve):
    sample = {"output": "Hi.", "components": ["a", "b", "c"], "component_weight": [1, 1, 1]}
    client = serve(split=True, repeats=2, max_request_calls=11)
    response = client.post("/v1/score/batch", json={"rubric": "mia-bench", "samples": [sample] * 2})
    assert "12 judge calls" in problem(response, 413)  # 2 samples, 3 criteria, 2 repeats
    assert judge.calls == 0


def in_one_loop(client, scenario):
    async def run():
        transport = httpx.ASGITransport(client.app)
        async with httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1") as caller:
            await asyncio.wait_for(scenario(caller), 60)

    asyncio.run(run())


@pytest.fixture
def held(judge):
    """The judge answers only once this is set."""
    released = threading.Event()
    judge.default = lambda _: released.wait(60) and verdict(good=10)
    yield released
    released.set()


async def until(condition):
    while not condition():
        await asyncio.sleep(0.01)


def test_a_full_queue_refuses_but_holds_up_no_other_rubric_and_openrlhf_waits(judge, held, serve):
    async def scenario(caller):
        await caller.put("/v1/rubrics/judged", json=JUDGED)
        first = asyncio.create_task(caller.post("/v1/score", json=judged("First.")))
        bodies = [{"query": [f"Q: {index}"], "prompts": ["Q:"]} for index in range(5)]
        rollouts = asyncio.gather(*(caller.post("/v1/openrlhf/judged", json=body) for body in bodies))
        await until(lambda: judge.calls == 2)

        refused = await caller.post("/v1/score", json=judged("Second."))
        assert "JUDGE_MAX_QUEUE" in problem(refused, 429)
        assert refused.headers["Retry-After"] == "1"
        assert (await caller.post("/v1/score", json=CHOICE)).status_code == 200
        held.set()
        assert (await first).json()["score"] == 1
        assert [each.json()["rewards"] for each in await rollouts] == [[1]] * 5
        assert (await caller.post("/v1/score", json=judged("Second."))).status_code == 200

    in_one_loop(serve(max_queue=1), scenario)


def test_large_bodies_in_hand_turn_away_only_other_large_ones(judge, held, serve):
    large = {"rubric": "mcq", "sample": {**CHOICE["sample"], "padding": "x" * 40_000}}

    async def scenario(caller):
        first = asyncio.create_task(caller.post("/v1/score", json=judged(padding="x" * 40_000)))
        await until(lambda: judge.calls)
        refused = await caller.post("/v1/score", json=large)
        assert "JUDGE_MAX_HELD_BYTES" in problem(refused, 503)
        assert refused.headers["Retry-After"] == "1"
        assert (await caller.post("/v1/score", json=CHOICE)).status_code == 200
        held.set()
        await first
        assert (await caller.post("/v1/score", json=large)).status_code == 200

    in_one_loop(serve(max_held_bytes=1000), scenario)


def test_a_stalled_body_is_given_up(serve):
    async def stalling():
        yield b"{"
        await asyncio.sleep(60)

    async def scenario(caller):
        assert "stalled" in problem(await caller.post("/v1/score", content=stalling(), headers=JSON), 408)

    in_one_loop(serve(max_body_pause_seconds=0.05), scenario)


def test_logs_have_a_request_id_and_no_text_or_key(serve, capsys):
    client = serve(service_keys="private-key")

    @client.app.get("/bug")
    def bug():
        raise KeyError("private text")

    client.headers["Authorization"] = "Bearer private-key"
    body = {"rubric": "mcq", "sample": {"output": "private text", "target": "private target"}}
    answers = [
        client.post("/v1/score?private", json=body, headers={"X-Request-ID": "trace-1"}),
        client.get("/v1/rubrics/private", headers={"X-Request-ID": "private text"}),
        client.get("/bug"),
    ]
    logged = capsys.readouterr().err
    lines = [json.loads(line) for line in logged.splitlines()]
    assert [line["request_id"] for line in lines] == [each.headers["X-Request-ID"] for each in answers]
    assert (lines[0]["request_id"], lines[2]["error"]) == ("trace-1", "KeyError")
    assert lines[2]["request_id"] in problem(answers[2], 500)
    assert "private" not in logged.replace("/private/", "")  # macOS keeps files there


def test_metrics_count_results_and_calls(judge, client):
    for _ in range(2):
        client.post("/v1/score", json=judged())
    lines = client.get("/metrics").text.splitlines()
    assert {
        'judge_requests_total{route="/v1/score",status="200"} 2.0',
        'judge_results_total{kind="",status="scored"} 2.0',
        "judge_calls_total 1.0",
        "judge_cache_hits_total 1.0",
    } <= set(lines)


def test_it_is_ready_only_when_warm_and_able_to_read_its_rubrics(serve, tmp_path):
    (folder := tmp_path / "rubrics").mkdir()
    client = serve(rubrics=folder)
    assert "starting" in problem(client.get("/readyz"), 503)
    client.app.state.service.warm = True
    assert client.get("/readyz").status_code == 200
    folder.rmdir()
    assert str(folder) not in problem(client.get("/readyz"), 503)
    assert client.get("/healthz").status_code == 200


def test_a_probe_may_ask_with_head(client):
    assert client.head("/healthz").status_code == 200
    assert client.head("/readyz").status_code == client.get("/readyz").status_code
