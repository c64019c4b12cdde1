"""One owner's samples and verdicts tell another nothing, and cost them nothing."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from judge_service import Scorer
from judge_service.api.app import create_app
from judge_service.api.service_settings import ServiceSettings
from tests.jobs.cluster import JUDGED, Caller, by_number, numbered, wait_for
from tests.jobs.test_owners import callers, score
from tests.scripted_judge import completion


@pytest.fixture(autouse=True)
def owners(home, judge, monkeypatch):
    judge.default = by_number
    monkeypatch.setenv("JUDGE_SERVICE_KEYS", "plain")
    monkeypatch.setenv("JUDGE_PRICE", "0,1000")
    monkeypatch.setenv(
        "JUDGE_OWNERS", json.dumps({"ada": {"keys": "ada"}, "bob": {"keys": "bob", "budget": 2}})
    )


def hits(http, output):
    return score(http, output).json()["usage"]["cache_hits"]


def test_an_owners_verdicts_serve_only_them_and_plain_keys(database, judge):
    ada, bob, plain = callers(create_app())
    first, second = (score(http, "guess 5").json() for http in (ada, bob))
    assert (first, judge.calls) == (second, 2)
    assert [hits(http, "guess 5") for http in (ada, bob, plain)] == [1, 1, 1]
    assert [hits(http, "other 5") for http in (plain, plain, ada)] == [0, 1, 0]


def test_owners_share_no_call_in_flight(judge, turnstile):
    with ThreadPoolExecutor() as pool:
        answers = [pool.submit(hits, http, "guess 5") for http in callers(create_app())[:2]]
        wait_for(lambda: judge.calls == 2)
        turnstile.let()
        assert [answer.result() for answer in answers] == [0, 0]


def test_jobs_keep_their_owners_verdicts_apart(service, judge):
    with service() as running:
        ada, bob, _ = map(Caller, callers(running.http.app))
        for caller in (ada, bob, ada):
            caller.assert_whole(caller.submit(JUDGED, numbered(2)), 2)
    assert judge.calls == 4


def test_the_operator_can_share_the_cache_and_take_that_back(monkeypatch):
    monkeypatch.setenv("JUDGE_SHARE_CACHE", "1")
    assert [hits(http, "guess 5") for http in callers(create_app())] == [0, 1, 1]
    monkeypatch.delenv("JUDGE_SHARE_CACHE")
    assert [hits(http, "guess 5") for http in callers(create_app())] == [1, 0, 1]


def test_a_verdict_with_no_owner_serves_everybody():
    Scorer(JUDGED).score({"output": "guess 5"})
    assert [hits(http, "guess 5") for http in callers(create_app())] == [1, 1, 1]


def test_a_whole_export_keeps_each_verdicts_owner(cli, tmp_path, monkeypatch):
    hits(callers(create_app())[0], "guess 5")
    cli("cache", "export", tmp_path / "verdicts", "--all")
    monkeypatch.setenv("JUDGE_HOME", str(tmp_path / "elsewhere"))
    cli("cache", "import", tmp_path / "verdicts")
    assert Scorer(JUDGED, offline=True).score({"output": "guess 5"}).score == 0.5
    assert [hits(http, "guess 5") for http in callers(create_app())] == [1, 0, 1]


def test_one_owners_cut_off_verdicts_raise_only_their_own_token_limit(judge):
    ada, bob, _ = callers(create_app())
    judge.script.extend([completion("{", "length")] * 2)
    assert [score(http, text).status_code for http, text in ((ada, "1"), (bob, "2"), (ada, "3"))] == [200] * 3
    usual, *limits = (request.body["max_tokens"] for request in judge.requests)
    assert limits == [3 * usual, 9 * usual, usual, 9 * usual]


def test_one_owners_long_prompt_raises_only_what_is_held_for_their_own(judge, monkeypatch):
    monkeypatch.setenv("JUDGE_PRICE", "1,0")
    monkeypatch.setenv("JUDGE_BUDGET", "1")
    ada, bob, _ = callers(create_app())
    judge.script.append(lambda request: completion(by_number(request), tokens=(600_000, 20)))
    assert [score(http, text).status_code for http, text in ((ada, "1"), (bob, "2"))] == [200, 200]


def test_the_providers_prompt_cache_shows_an_owner_only_their_own_savings(judge):
    def answer(request):
        reply = completion(by_number(request))
        reply.body["usage"]["prompt_tokens_details"] = {"cached_tokens": 64 if judge.calls > 1 else 0}
        return reply

    judge.default = answer
    ada, bob, _ = callers(create_app(ServiceSettings(model="openai/gpt-4.1-mini", price=(1, 0))))
    first, guess, own = (
        score(http, text).json()["usage"] for http, text in ((ada, "1"), (bob, "1"), (bob, "2"))
    )
    assert guess == first
    assert (own["cached_tokens"], own["cost_usd"] < first["cost_usd"]) == (64, True)
