"""Jobs from their submission to their end. These tests share a service, since DBOS is slow to start."""

import gzip
import json
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest
from fastapi.testclient import TestClient

from judge_service import Scorer
from judge_service.api.app import create_app
from judge_service.api.service_settings import ServiceSettings
from judge_service.errors import GradingError
from judge_service.graders.choice import ChoiceGrader
from judge_service.judge import Panel
from tests.conftest import without_origin
from tests.jobs.cluster import (
    JUDGED,
    RIGHT,
    Caller,
    by_number,
    fresh_database,
    needs_postgres,
    numbered,
    wait_for,
)
from tests.scripted_judge import MODEL, ScriptedJudge

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(scope="module")
def shared_judge():
    with ScriptedJudge() as scripted:
        yield scripted


@pytest.fixture
def judge(shared_judge):
    shared_judge.requests.clear()
    return shared_judge


@pytest.fixture(scope="module", params=["sqlite", pytest.param("postgres", marks=needs_postgres)])
def caller(request, shared_judge, tmp_path_factory):
    with ExitStack() as stack:
        with pytest.MonkeyPatch.context() as patch:  # the user's variables are put away only for each test
            for name in [name for name in os.environ if name.startswith(("JUDGE_", "OPENAI_"))]:
                patch.delenv(name)
            if request.param == "postgres":
                patch.setenv("JUDGE_DATABASE_URL", stack.enter_context(fresh_database()))
            home = tmp_path_factory.mktemp("home")
            settings = ServiceSettings(home=home, model=MODEL, url=shared_judge.url, concurrency=4)
            http = stack.enter_context(TestClient(create_app(settings), base_url="http://127.0.0.1"))
        yield Caller(http)


def test_a_job_gives_the_scorers_results_in_order_and_their_report(caller):
    samples = [{"id": index % 700, "output": "ANSWER: B", "target": "AB"[index % 2]} for index in range(1200)]
    samples[2] = {"taget": "A"}
    samples[3] |= {"output": "nul \0, half \ud800, break \u2028\nANSWER: B", "input": [{"content": None}]}
    body = json.dumps({"rubric": "mcq", "samples": samples})
    answer = caller.http.post("/v1/jobs", content=body, headers={"Content-Type": "application/json"})
    job = caller.ended(answer.json()["id"])
    results = caller.results(job["id"])
    assert (answer.status_code, answer.headers["Location"]) == (202, f"/v1/jobs/{job['id']}")
    assert (job["status"], job["done"], job["total"], job["format_version"]) == ("done", 1200, 1200, 3)
    assert (job["report"]["scored"], job["report"]["errors"]) == (1199, 1)
    assert results == [each.model_dump(mode="json") for each in Scorer("mcq").score_many(samples)]


def test_an_upload_gives_what_the_command_line_gives(caller, cli, tmp_path):
    outputs, dataset, out = EXAMPLES / "kina-results.jsonl", EXAMPLES / "kina-dataset.json", tmp_path / "out"
    printed = cli("score", outputs, "--dataset", dataset, "--rubric", "kina", "--out", out, "--json")
    files = {
        "file": ("run.gz", gzip.compress(outputs.read_bytes(), mtime=0)),
        "dataset": dataset.read_bytes(),
    }
    answer = caller.http.post("/v1/jobs", data={"rubric": "kina", "encoding": ""}, files=files)
    job = caller.ended(answer.json()["id"])
    assert caller.http.get(f"/v1/jobs/{job['id']}/results").text == without_origin(out.read_text("utf-8"))
    assert job["report"] == json.loads(printed.stdout)


def test_a_jobs_report_has_its_doubts(caller):
    report = caller.ended(caller.submit("mcq", [RIGHT | {"output": "I cannot say."}] * 3))["report"]
    assert [(doubt["kind"], doubt["count"]) for doubt in report["doubts"]] == [("unanswered", 3)]


def test_a_jobs_results_and_report_count_the_questions_with_no_output(caller):
    files = {"file": b"id,output\n1,ANSWER: A\n", "dataset": b"id,target\n1,A\n2,B\n"}
    job = caller.ended(caller.http.post("/v1/jobs", data={"rubric": "mcq"}, files=files).json()["id"])
    assert [result["setup"]["missing"] for result in caller.results(job["id"])] == [1]
    assert (job["report"]["missing"], job["report"]["score"]["floor"]) == (1, 0.5)


def test_metrics_count_a_jobs_results_and_calls(caller, judge):
    def counts():
        lines = dict(line.rsplit(" ", 1) for line in caller.http.get("/metrics").text.splitlines())
        names = 'judge_results_total{kind="",status="scored"}', "judge_calls_total"
        return [float(lines.get(name, 0)) for name in names]

    judge.default = by_number
    results, calls = counts()
    caller.ended(caller.submit(JUDGED, numbered(3, "metered")))
    assert counts() == [results + 3, calls + 3]


def test_an_upload_takes_a_rubric_file_a_mapping_and_an_encoding(caller):
    rubric = b"name: own\nmetrics:\n  a: {choice: {}}\n  b: {choice: {}}\n"
    files = {"file": "yanıt,doğru\nANSWER: B,B\nANSWER: A,B\n".encode("cp1254"), "rubric": rubric}
    fields = {"map": ["output=yanıt", "target=doğru"], "encoding": "cp1254", "metrics": "b"}
    report = caller.ended(caller.http.post("/v1/jobs", data=fields, files=files).json()["id"])["report"]
    assert (report["rubric"], list(report["metrics"]), report["score"]["mean"]) == ("own", ["b"], 0.5)


def test_a_sample_whose_math_worker_was_killed_is_scored_again(caller, monkeypatch):
    deaths, grade = [GradingError("worker_failed", "a math worker died")], ChoiceGrader.evaluate

    def die_once(*arguments):
        if deaths:
            raise deaths.pop()
        return grade(*arguments)

    monkeypatch.setattr(ChoiceGrader, "evaluate", die_once)
    report = caller.ended(caller.submit("mcq", [RIGHT] * 3))["report"]
    assert (deaths, report["scored"], report["errors"]) == ([], 3, 0)


def test_a_cancelled_job_stops_calling_and_keeps_its_results(caller, judge, turnstile):
    id_ = caller.submit(JUDGED, numbered(100, "cancelled"))
    wait_for(lambda: judge.calls == 4)
    turnstile.let(4)
    caller.when(id_, lambda job: job["done"] == 4 and judge.calls == 8)
    cancelled = caller.http.post(f"/v1/jobs/{id_}/cancel").json()
    turnstile.let()
    other = caller.ended(caller.submit(JUDGED, numbered(8, "after")))
    assert (caller.job(id_), len(caller.results(id_)), judge.calls) == (cancelled, 4, 8 + 8)
    assert caller.http.get(f"/v1/jobs/{id_}/results").headers["Job-Status"] == "cancelled"
    assert caller.http.post(f"/v1/jobs/{other['id']}/cancel").json()["status"] == "done"
    listed = caller.http.get("/v1/jobs", params={"status": "cancelled"}).json()["jobs"]
    assert [job["id"] for job in listed] == [id_]


def test_a_job_that_is_deleted_in_mid_run_stops_calling_and_is_gone(caller, judge, turnstile):
    id_ = caller.submit(JUDGED, numbered(100, "deleted"))
    wait_for(lambda: judge.calls == 4)
    assert caller.http.delete(f"/v1/jobs/{id_}").status_code == 204
    turnstile.let()
    caller.assert_whole(caller.submit(JUDGED, numbered(8, "next")), 8)
    assert judge.calls == 4 + 8
    for path in (id_, f"{id_}/results", "%00"):
        assert caller.http.get(f"/v1/jobs/{path}").status_code == 404
    assert caller.http.delete(f"/v1/jobs/{id_}").status_code == 404


def test_a_job_of_a_newer_format_is_left_for_a_newer_worker(caller, monkeypatch):
    monkeypatch.setattr("judge_service.jobs.job_table.JOB_FORMAT", 4)
    newer = caller.submit("mcq", [RIGHT])
    monkeypatch.setattr("judge_service.jobs.job_table.JOB_FORMAT", 3)
    assert caller.ended(caller.submit("mcq", [RIGHT]))["status"] == "done"
    assert caller.job(newer)["status"] == "queued"
    caller.http.delete(f"/v1/jobs/{newer}")


def test_a_big_job_starves_neither_single_calls_nor_a_small_job(caller, judge, turnstile, monkeypatch):
    def let_through_until(condition):
        while not condition():
            before = judge.calls
            turnstile.let(1)
            wait_for(lambda: judge.calls > before)  # noqa: B023

    def noticing(*arguments):
        asked.set()
        return ask(*arguments)

    big = caller.submit(JUDGED, numbered(2000, "big"))
    wait_for(lambda: judge.calls == 4)
    asked, ask = threading.Event(), Panel.ask
    monkeypatch.setattr(Panel, "ask", noticing)
    with ThreadPoolExecutor() as pool:
        single = pool.submit(
            caller.http.post, "/v1/score", json={"rubric": JUDGED, "sample": {"output": "5"}}
        )
        assert asked.wait(120)
        let_through_until(lambda: any(request.graded == "5" for request in judge.requests))
        assert judge.calls <= 4 + 4  # within one round
        let_through_until(single.done)
    assert single.result().json()["score"] == 0.5

    small = caller.submit(JUDGED, numbered(8, "small"))
    let_through_until(lambda: caller.job(small)["finished"])
    assert caller.job(big)["status"] == "running"
    assert judge.most_at_once == 4
    caller.http.delete(f"/v1/jobs/{big}")
