"""Keys with owners: what each may see, spend and take of the judge."""

import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from fastapi.testclient import TestClient

from judge_service.api.app import create_app
from judge_service.api.service_settings import ServiceSettings
from judge_service.errors import InputError
from judge_service.settings import load_settings
from tests.jobs.cluster import JUDGED, RIGHT, Caller, by_number, numbered, wait_for


@pytest.fixture
def owners(home, monkeypatch):
    """Sets up ada, with these limits, and bob, with none. Each one's key is their name, as is plain's."""

    def set_up(**limits):
        monkeypatch.setenv("JUDGE_SERVICE_KEYS", "plain")
        monkeypatch.setenv(
            "JUDGE_OWNERS", json.dumps({"ada": {"keys": ["ada"], **limits}, "bob": {"keys": "bob"}})
        )

    return set_up


def callers(app):
    names = "ada", "bob", "plain"
    return [TestClient(app, headers={"Authorization": f"Bearer {name}"}) for name in names]


def score(http, output, rubric=JUDGED):
    return http.post("/v1/score", json={"rubric": rubric, "sample": {"output": output}})


def test_an_owners_jobs_are_theirs_and_a_plain_key_has_all(database, owners, service):
    def submit(http):
        body = {"rubric": "mcq", "samples": [RIGHT]}
        return http.post("/v1/jobs", json=body, headers={"Idempotency-Key": "same"}).json()["id"]

    owners()
    with service() as running:
        ada, bob, plain = everyone = callers(running.http.app)
        ids = [submit(http) for http in everyone]
        assert (len(set(ids)), submit(ada)) == (3, ids[0])
        listed = [[job["id"] for job in http.get("/v1/jobs").json()["jobs"]] for http in everyone]
        assert listed == [ids[:1], ids[1:2], ids[::-1]]
        for id_ in (ids[0], ids[2]):
            for method, path in (("GET", ""), ("GET", "/results"), ("POST", "/cancel"), ("DELETE", "")):
                assert bob.request(method, f"/v1/jobs/{id_}{path}").status_code == 404
        job = Caller(ada).ended(ids[0])
        assert (job["status"], job["owner"]) == ("done", "ada")
        assert plain.delete(f"/v1/jobs/{ids[0]}").status_code == 204


def test_an_owners_rubrics_are_theirs_and_can_be_deleted(database, owners):
    def save(http, name, word):
        rubric = {"name": name, "metrics": {"m": {"rule": {"contains": word}}}}
        return http.put(f"/v1/rubrics/{name}", json=rubric).status_code

    def saved(http):
        return [
            each["name"] for each in http.get("/v1/rubrics").json()["rubrics"] if each["origin"] == "saved"
        ]

    owners()
    ada, bob, plain = everyone = callers(create_app())
    assert [save(plain, "house", "x"), save(ada, "ours", "x"), save(ada, "ours", "a")] == [201, 201, 200]
    assert list(map(saved, everyone)) == [["ours", "house"], ["house"], ["house"]]
    assert [score(bob, "a", "ours").status_code, bob.delete("/v1/rubrics/ours").status_code] == [404, 404]
    assert save(bob, "ours", "b") == 201
    assert [score(http, "a", "ours").json()["score"] for http in (ada, bob)] == [1, 0]

    assert score(ada, "x", "house").json()["score"] == 1
    assert [save(ada, "house", "a"), ada.delete("/v1/rubrics/house").status_code] == [409, 409]
    assert [plain.delete(f"/v1/rubrics/{name}").status_code for name in ("mcq", "house")] == [409, 204]
    as_ada = {"Judge-Owner": "ada"}
    assert [http.delete("/v1/rubrics/ours", headers=as_ada).status_code for http in (bob, plain)] == [
        403,
        204,
    ]
    assert list(map(saved, everyone)) == [[], ["ours"], []]
    assert (score(ada, "a", "ours").status_code, save(ada, "ours", "a")) == (404, 201)


def test_a_shared_rubric_with_a_built_in_name_is_the_one_that_owners_get(owners):
    owners()
    ada, _, plain = everyone = callers(create_app())
    rubric = {"name": "faithfulness", "metrics": {"m": {"rule": {"contains": ["x"]}}}}
    assert plain.put("/v1/rubrics/faithfulness", json=rubric).status_code == 201
    assert [http.get("/v1/rubrics/faithfulness").json() for http in everyone] == [rubric] * 3
    assert score(ada, "x", "faithfulness").json()["score"] == 1
    assert ada.put("/v1/rubrics/faithfulness", json=rubric).status_code == 409


def test_a_budget_stops_its_owner_alone_and_outlasts_a_restart(database, owners, service, judge):
    # A call costs $0.02, for 20 tokens, and could cost $0.10.
    judge.default = by_number
    owners(budget=0.15)
    with service(JUDGE_PRICE="0,1000", JUDGE_MAX_TOKENS=100, JUDGE_SHARE_CACHE=1) as running:
        ada, bob, plain = callers(running.http.app)
        answer = ada.post("/v1/score/batch", json={"rubric": JUDGED, "samples": numbered(6, "ada")})
        kinds = [result.get("kind") for result in answer.json()["results"]]
        assert (kinds.count(None), kinds.count("over_budget"), judge.calls) == (3, 3, 3)
        assert score(bob, "bob 5").json()["score"] == score(ada, "bob 5").json()["score"] == 0.5  # Cached.
        assert {
            'judge_owner_calls_total{owner="ada"} 3.0',
            'judge_owner_cost_usd_total{owner="bob"} 0.02',
            'judge_owner_budget_left_usd{owner="ada"} 0.09',
            'judge_owner_results_total{owner="ada",status="error"} 3.0',
            "judge_calls_total 4.0",
        } <= set(plain.get("/metrics").text.splitlines())
        shown = [line for line in bob.get("/metrics").text.splitlines() if not line.startswith("#")]
        assert {'owner="bob"' in line for line in shown} == {True}

    with service() as running:
        ada, bob, _ = map(Caller, callers(running.http.app))
        id_ = ada.submit(JUDGED, numbered(2))
        assert "ada has $0.0900 left" in ada.when(id_, lambda job: job["reason"])["reason"]
        bob.assert_whole(bob.submit(JUDGED, numbered(2, "other")), 2)
    owners(budget=1)
    with service() as running:
        Caller(callers(running.http.app)[0]).assert_whole(id_, 2)


def test_an_owner_takes_only_their_share_of_the_judge_and_of_the_queues(owners, service, judge, turnstile):
    judge.default = lambda request: (turnstile if "ada" in request.graded else by_number)(request)
    owners(share=0.5)
    with (
        service(JUDGE_CONCURRENCY=4, JUDGE_MAX_QUEUE=1, JUDGE_MAX_JOBS=1) as running,
        ThreadPoolExecutor() as pool,
    ):
        running.http.headers["Authorization"] = "Bearer ada"
        ada, bob = running, Caller(callers(running.http.app)[1])
        body = {"rubric": JUDGED, "samples": numbered(20, "ada's batch")}
        batch = pool.submit(ada.http.post, "/v1/score/batch", json=body)
        wait_for(lambda: judge.calls == 2)
        id_ = ada.submit(JUDGED, numbered(20, "ada's job"))
        assert score(ada.http, "1").status_code == ada.http.post("/v1/jobs", json=body).status_code == 429

        assert score(bob.http, "bob 5").json()["score"] == 0.5
        bob.assert_whole(bob.submit(JUDGED, numbered(4)), 4)
        assert judge.calls == 2 + 1 + 4
        turnstile.let()
        assert batch.result().json()["report"]["scored"] == 20
        ada.assert_whole(id_, 20)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("ada:hunter2", "not JSON"),
        ('["hunter2"]', "write it as"),
        ('{"hunter2": "ada"}', "write it as"),
        ('{"ada": {"key": "hunter2"}}', "`keys`"),
        ('{"ada": {"keys": "hunter2", "share": 50}}', "`share`"),
        ('{"ada": {"keys": "hunter2", "budgit": 5}}', "write it as"),
        ('{"a/b": {"keys": "hunter2"}}', "name"),
        ('{"ada": {"keys": "hunter2"}, "bob": {"keys": "hunter2"}}', "a key of bob"),
        ('{"ada": {"keys": "plain"}}', "a key of ada"),
    ],
)
def test_a_bad_list_of_owners_is_refused_without_showing_a_key(owners, monkeypatch, text, words):
    owners()
    monkeypatch.setenv("JUDGE_OWNERS", text)
    with pytest.raises(InputError, match="JUDGE_OWNERS") as caught:
        load_settings(ServiceSettings)
    assert words in str(caught.value)
    assert "hunter2" not in str(caught.value)


def test_an_owners_job_rubric_and_spending_that_format_2_left_still_open(owners, service, judge, home):
    """The specimen is what kill -9 left, with two calls paid and one in flight. Never renew it."""
    judge.default = by_number
    for name, file in (("jobs", "jobs.db"), ("rubrics", "cache.db"), ("spend", "cache.db")):
        script = (Path(__file__).parent / "specimen" / f"format-2-{name}.sql").read_text()
        (home / name).mkdir(parents=True)
        with closing(sqlite3.connect(home / name / file)) as database:
            database.executescript(script.replace("JUDGE_URL_HERE", judge.url))
    owners(budget=1)
    with service(JUDGE_PRICE="0,1000") as running:
        ada, bob, _ = callers(running.http.app)
        [job] = ada.get("/v1/jobs").json()["jobs"]
        Caller(ada).assert_whole(job["id"], 4)
        assert [http.get("/v1/rubrics/judged").status_code for http in (ada, bob)] == [200, 404]
        # Four calls cost $0.02 each, and the one that was in flight stays charged at its most, $0.10.
        assert float(ada.get("/metrics").text.split()[-1]) == pytest.approx(0.82)
    assert ["find_trips" in request.text for request in judge.requests] == [True, True]
