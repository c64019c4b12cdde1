import asyncio

import pytest
from tenacity import wait_none

from judge_service import Client, InputError, Sample, Scorer, ServiceError
from tests.judge.rubrics import TONE
from tests.scripted_judge import DROP, Http, ScriptedJudge, completion

RIGHT = {"output": "ANSWER: B", "target": "B"}


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr("judge_service.client.connection._BACKOFF", wait_none())


def test_a_long_list_gives_what_a_local_scorer_gives(start_service):
    samples = [{**RIGHT, "id": 2 * (index % 7) + 1} if index % 2 else Sample(**RIGHT) for index in range(600)]
    samples += [{"taget": "B"}, {"id": 3}, {**RIGHT, "metadata": {(1, 2): b"odd"}}]
    with Client(start_service()) as client:
        assert client.score_many("mcq", samples) == Scorer("mcq").score_many(samples)
        assert (
            asyncio.run(client.ascore("mcq", RIGHT))
            == client.score("mcq", RIGHT)
            == Scorer("mcq").score(RIGHT)
        )
        assert client.score_many("mcq", []) == []
        # A sample with no id opens the second batch, which also holds the id 0.
        late = [{**RIGHT, "id": "a"}] * 250 + [RIGHT, {**RIGHT, "id": 0}]
        assert client.score_many("mcq", late) == Scorer("mcq").score_many(late)
        with pytest.raises(InputError, match="has no id"):
            client.score_many("mcq", [{**RIGHT, "id": 1}, RIGHT])


def test_a_judges_failure_is_a_result_and_bad_input_is_raised(judge, start_service):
    judge.default = completion(None, "content_filter")
    client = Client(start_service())
    assert client.score(Scorer(TONE).rubric, RIGHT).kind == "refused"
    with pytest.raises(InputError, match='did you mean "mcq"'):
        client.score("mcqq", RIGHT)
    with pytest.raises(InputError, match="taget"):
        client.score("mcq", {"output": "B", "taget": "B"})


def test_the_key_is_sent_and_a_wrong_one_is_named(start_service, monkeypatch):
    monkeypatch.setenv("JUDGE_SERVICE_KEYS", "the-service-key")
    url = start_service()
    assert Client(url, key="the-service-key").score("mcq", RIGHT).score == 1
    with pytest.raises(ServiceError, match="JUDGE_SERVICE_KEY"):
        Client(url).score("mcq", RIGHT)


def test_a_busy_service_is_tried_again_after_the_time_that_it_asks():
    answer = Http(200, Scorer("mcq").score(RIGHT).model_dump(mode="json"))
    with ScriptedJudge(answer) as service:
        service.script.extend([Http(429, {}, {"Retry-After": 1}), Http(502, b"Bad gateway"), DROP])
        assert Client(service.origin).score("mcq", RIGHT).score == 1
    assert service.calls == 4
    assert service.requests[1].time - service.requests[0].time >= 1


@pytest.mark.parametrize(("answer", "calls"), [(Http(503, {"detail": "full"}), 3), (Http(200, b"<html>"), 1)])
def test_a_service_that_gives_no_result_is_an_error(answer, calls):
    with ScriptedJudge(answer) as service, pytest.raises(ServiceError, match="answered"):
        Client(service.origin, tries=3).score_many("mcq", [RIGHT])
    assert service.calls == calls


def test_a_batch_over_the_services_limits_is_halved(start_service, monkeypatch):
    monkeypatch.setenv("JUDGE_MAX_BATCH_SAMPLES", "3")
    monkeypatch.setenv("JUDGE_MAX_BODY_BYTES", "1000")
    client = Client(start_service())
    assert client.score_many("mcq", [RIGHT] * 10) == Scorer("mcq").score_many([RIGHT] * 10)
    with pytest.raises(InputError, match="JUDGE_MAX_BODY_BYTES"):
        client.score_many("mcq", [RIGHT, {"output": "B" * 1000}])


def test_a_second_answer_is_refused_however_far_from_the_first(start_service):
    samples = [{**RIGHT, "id": index % 300} for index in range(301)]
    with pytest.raises(InputError, match="repeated in row 301"):
        Client(start_service()).score_many("turkish-reasoning", samples)


@pytest.mark.parametrize("url", ["localhost:8000", "http://", "http://127.0.0.1:x", "http://127.0.0.1:99999"])
def test_a_bad_url_is_refused_at_once(url):
    with pytest.raises(InputError, match="whole URL"):
        Client(url)


def test_scores_alone_are_those_of_the_whole_results(start_service):
    samples = [{**RIGHT, "target": "AB"[index % 2]} for index in range(300)] + [{"output": "B"}]
    results = Scorer("mcq").score_many(samples)
    scores = Client(start_service()).scores("mcq", samples)
    assert [(each.score, each.reason) for each in scores] == [(each.score, each.reason) for each in results]
    assert [each.flag for each in scores[-2:]] == [None, "judge_failed"]


def test_a_service_too_old_to_give_scores_alone_is_named_as_the_cause():
    answer = {"results": [Scorer("mcq").score(RIGHT).model_dump(mode="json")]}
    with ScriptedJudge(Http(200, answer)) as service, pytest.raises(ServiceError, match="upgrade it"):
        Client(service.origin).scores("mcq", [RIGHT])
