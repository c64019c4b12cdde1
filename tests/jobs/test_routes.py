import gzip
import json
from pathlib import Path

from judge_service import Scorer
from tests.jobs.cluster import JUDGED, numbered, wait_for

EXAMPLES = Path(__file__).parents[2] / "examples"
RIGHT = {"output": "ANSWER: B", "target": "B"}


def test_a_job_gives_the_scorers_results_in_order_and_their_report(database, service):
    samples = [{"id": index % 700, "output": "ANSWER: B", "target": "AB"[index % 2]} for index in range(1200)]
    samples[2] = {"taget": "A"}
    samples[3] |= {"output": "nul \0, half \ud800, break \u2028\nANSWER: B", "input": [{"content": None}]}
    with service() as caller:
        body = json.dumps({"rubric": "mcq", "samples": samples})
        answer = caller.http.post("/v1/jobs", content=body, headers={"Content-Type": "application/json"})
        job = caller.ended(answer.json()["id"])
        results = caller.results(job["id"])
    assert (answer.status_code, answer.headers["Location"]) == (202, f"/v1/jobs/{job['id']}")
    assert (job["status"], job["done"], job["total"], job["format_version"]) == ("done", 1200, 1200, 1)
    assert (job["report"]["scored"], job["report"]["errors"]) == (1199, 1)
    assert results == [each.model_dump(mode="json") for each in Scorer("mcq").score_many(samples)]


def test_an_upload_gives_what_the_command_line_gives(service, cli, tmp_path):
    outputs, dataset, out = EXAMPLES / "kina-results.jsonl", EXAMPLES / "kina-dataset.json", tmp_path / "out"
    printed = cli("score", outputs, "--dataset", dataset, "--rubric", "kina", "--out", out, "--json")
    files = {"file": ("run.gz", gzip.compress(outputs.read_bytes())), "dataset": dataset.read_bytes()}
    with service() as caller:
        answer = caller.http.post("/v1/jobs", data={"rubric": "kina", "encoding": ""}, files=files)
        job = caller.ended(answer.json()["id"])
        assert caller.http.get(f"/v1/jobs/{job['id']}/results").content == out.read_bytes()
    assert job["report"] == json.loads(printed.stdout)


def test_an_upload_takes_a_rubric_file_a_mapping_and_an_encoding(service):
    rubric = b"name: own\nmetrics:\n  a: {choice: {}}\n  b: {choice: {}}\n"
    files = {"file": "yanıt,doğru\nANSWER: B,B\nANSWER: A,B\n".encode("cp1254"), "rubric": rubric}
    fields = {"map": ["output=yanıt", "target=doğru"], "encoding": "cp1254", "metrics": "b"}
    with service() as caller:
        report = caller.ended(caller.http.post("/v1/jobs", data=fields, files=files).json()["id"])["report"]
    assert (report["rubric"], list(report["metrics"]), report["score"]["mean"]) == ("own", ["b"], 0.5)


BAD = [
    ({"json": {"rubric": "mcq", "samples": [RIGHT] * 9000}}, 413, "JUDGE_MAX_BODY_BYTES"),
    ({"json": {"rubric": "mcq", "samples": []}}, 422, "no samples"),
    ({"json": {"rubric": "mcq"}}, 422, "samples: it is missing"),
    ({"json": [1]}, 422, "send a JSON object"),
    ({"json": {"rubric": "mcqq", "samples": [RIGHT]}}, 404, "did you mean"),
    ({"json": {"rubric": "kina", "samples": [RIGHT] * 4}}, 413, "JUDGE_MAX_JOB_SAMPLES"),
    ({"json": {"rubric": JUDGED, "samples": [RIGHT]}}, 422, "needs a judge"),
    ({"json": {"rubric": "mcq", "samples": [RIGHT | {"images": ["a.png"]}]}}, 422, "path is not allowed"),
    ({"content": "{", "headers": {"Content-Type": "application/json"}}, 422, "not JSON"),
    ({"content": "[" * 10**5, "headers": {"Content-Type": "application/json"}}, 422, "nested"),
    ({"content": "{}"}, 422, "Content-Type"),
    ({"data": {"rubric": "mcq"}, "files": {"file": ("a.pdf", b"%PDF")}}, 422, "a.pdf is a PDF"),
    (
        {"data": {"rubric": "mcq"}, "files": {"file": b"output\nA", "dataset": b"%PDF"}},
        422,
        '"dataset is',
    ),
    ({"data": {"rubric": "mcq"}, "files": {"fiel": b"{}"}}, 422, "did you mean"),
    ({"data": {"rubric": "mcq", "file": "a.csv"}, "files": {"dataset": b"{}"}}, 422, "file: "),
    ({"data": {"rubric": "mcq", "map": "output"}, "files": {"file": b"{}"}}, 422, "FIELD=COLUMN"),
]


def test_a_bad_submission_is_refused_and_leaves_no_job(service):
    with service(JUDGE_MAX_JOB_SAMPLES=3, JUDGE_MAX_BODY_BYTES=200_000) as caller:
        for sent, status, words in BAD:
            answer = caller.http.post("/v1/jobs", **sent)
            assert (answer.status_code, words in answer.text) == (status, True), answer.text
        assert caller.http.get("/v1/jobs").json() == {"jobs": []}


def test_an_upload_may_name_an_image_by_path_only_if_no_judge_would_see_it(service, judge):
    files = {"file": json.dumps(RIGHT | {"images": ["a.png"]}).encode()}
    with service() as caller:
        ruled = caller.http.post("/v1/jobs", data={"rubric": "mcq"}, files=files)
        judged = caller.http.post("/v1/jobs", data={"rubric": json.dumps(JUDGED)}, files=files)
    assert (ruled.status_code, judged.status_code, judge.calls) == (202, 422, 0)


def test_a_job_that_could_need_too_many_calls_is_refused_before_any(service, judge):
    with service(JUDGE_MAX_JOB_CALLS=5, JUDGE_REPEATS=2) as caller:
        answer = caller.http.post("/v1/jobs", json={"rubric": JUDGED, "samples": numbered(3)})
    assert (answer.status_code, judge.calls) == (413, 0)
    assert "JUDGE_MAX_JOB_CALLS" in answer.text


def test_a_retried_submission_is_one_job_even_when_the_queue_is_full(database, service, judge):
    judge.delay = 0.2
    lines = "\n".join(map(json.dumps, numbered(400)))

    def send(key, text=lines):
        fields, headers = {"rubric": json.dumps(JUDGED)}, {"Idempotency-Key": key}
        return caller.http.post("/v1/jobs", data=fields, files={"file": text.encode()}, headers=headers)

    with service(JUDGE_MAX_JOBS=1) as caller:
        first, again, changed, another = send("a"), send("a"), send("a", lines + "\n{}"), send("b")
        assert [job["id"] for job in caller.http.get("/v1/jobs").json()["jobs"]] == [first.json()["id"]]
    assert (again.status_code, again.json()["id"]) == (202, first.json()["id"])
    assert (changed.status_code, another.status_code) == (422, 429)
    assert another.headers["Retry-After"]


def test_a_cancelled_job_stops_calling_and_keeps_its_results(database, service, judge):
    judge.delay = 0.05
    with service() as caller:
        id_ = caller.submit(JUDGED, numbered(2000))
        caller.when(id_, lambda job: job["done"])
        cancelled, calls = caller.http.post(f"/v1/jobs/{id_}/cancel").json(), judge.calls
        other = caller.ended(caller.submit("mcq", [RIGHT]))
        assert caller.job(id_) == cancelled
        assert len(caller.results(id_)) == cancelled["done"]
        assert caller.http.get(f"/v1/jobs/{id_}/results").headers["Job-Status"] == "cancelled"
        assert caller.http.post(f"/v1/jobs/{other['id']}/cancel").json()["status"] == "done"
        listed = caller.http.get("/v1/jobs", params={"status": "cancelled"}).json()["jobs"]
    assert [job["id"] for job in listed] == [id_]
    assert judge.calls <= calls + 8


def test_deleting_a_job_erases_its_text_from_the_disk(service, home):
    def kept():
        return any(b"quokka" in file.read_bytes() for file in (home / "jobs").glob("*") if file.is_file())

    with service() as caller:
        id_ = caller.ended(caller.submit("mcq", [RIGHT | {"input": "quokka"}] * 600))["id"]
        assert caller.http.delete(f"/v1/jobs/{id_}").status_code == 204
        for path in (id_, f"{id_}/results", "%00"):
            assert caller.http.get(f"/v1/jobs/{path}").status_code == 404
        assert caller.http.delete(f"/v1/jobs/{id_}").status_code == 404
    assert not kept()


def test_a_job_of_a_newer_format_is_left_for_a_newer_worker(service, monkeypatch):
    with service() as caller:
        monkeypatch.setattr("judge_service.jobs.table.JOB_FORMAT", 2)
        newer = caller.submit("mcq", [RIGHT])
        monkeypatch.setattr("judge_service.jobs.table.JOB_FORMAT", 1)
        assert caller.ended(caller.submit("mcq", [RIGHT]))["status"] == "done"
        assert caller.job(newer)["status"] == "queued"


def test_an_old_job_expires(database, service):
    with service(JUDGE_JOB_KEEP_DAYS=0.5 / 86400) as caller:
        id_ = caller.ended(caller.submit("mcq", [RIGHT]))["id"]
        assert wait_for(lambda: caller.http.get(f"/v1/jobs/{id_}").status_code == 404)


def test_a_big_job_starves_neither_single_calls_nor_a_small_job(service, judge):
    judge.delay = 0.1
    with service(JUDGE_CONCURRENCY=4) as caller:
        big = caller.submit(JUDGED, numbered(2000))
        caller.when(big, lambda job: job["done"])
        before = judge.calls
        assert caller.http.post("/v1/score", json={"rubric": JUDGED, "sample": {"output": "one"}}).is_success
        assert [request.graded for request in judge.requests].index("one") - before <= 12
        assert caller.ended(caller.submit(JUDGED, numbered(8, "small")))["status"] == "done"
        assert caller.job(big)["done"] < 500
    assert judge.most_at_once == 4
