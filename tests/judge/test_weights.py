"""New weights behind an old name do not get the old weights' verdicts."""

import json

import pytest

from judge_service import Scorer
from judge_service.judge import server as asking
from judge_service.judge.cache import VerdictCache, export_verdicts
from judge_service.settings import Settings
from tests.judge.rubrics import TONE, write_run
from tests.judge.servers import LlamaCpp, Ollama, SelfHosted, Vllm
from tests.scripted_judge import DROP, Http, failure

SAMPLE = {"output": "reply 0"}


def score(server, model="hosted_vllm/judge", path="/v1", **settings):
    result = Scorer(TONE, judge=model, judge_url=server.origin + path, **settings).score(SAMPLE)
    return result.score, result.usage.calls


@pytest.mark.parametrize(
    ("kind", "model", "path"),
    [
        (Vllm, "hosted_vllm/judge", "/v1"),
        (Vllm, "openai/judge", "/v1"),
        (Vllm, "judge", "/v1"),
        (LlamaCpp, "openai/any", "/v1"),
        (Ollama, "ollama_chat/judge", ""),
        (Ollama, "ollama_chat/Judge:latest", ""),
        (Ollama, "openai/judge", "/v1"),
    ],
)
def test_each_set_of_weights_has_its_own_verdicts_and_offline_reads_the_last_used(kind, model, path):
    with kind() as server:
        for weights, mark, calls in [("first", 7, 1), ("first", 7, 0), ("second", 2, 1), ("first", 7, 0)]:
            server.load(weights, mark)
            assert score(server, model, path) == (mark / 10, calls)
            lookups = len(server.lookups)
            assert (score(server, model, path, offline=True), len(server.lookups)) == (
                (mark / 10, 0),
                lookups,
            )


def test_a_scorer_that_lives_on_notices_new_weights_even_after_an_outage(monkeypatch):
    monkeypatch.setattr(asking, "FRESH_SECONDS", 0)
    monkeypatch.setattr(asking, "MAX_SHARE_OF_TIME", float("inf"))
    with Vllm() as server:
        scorer = Scorer(TONE, judge="hosted_vllm/judge", judge_url=server.url)
        assert scorer.score(SAMPLE).score == 0.7
        server.load("second", 2)
        assert scorer.score(SAMPLE).score == 0.2

        server.pages = {"/v1/models": failure(503)}
        server.script.append(lambda request: server.load("third", 4) or server.reply(request))
        assert scorer.score({"output": "another"}).score == 0.4
        server.load("second", 2)
        assert scorer.score({"output": "another"}).score == 0.2


def test_an_adapter_on_another_base_model_is_other_weights():
    with Vllm() as server:
        for base in ("first", "second"):
            server.load(base, 7)
            adapter = {"id": "tuned", "root": "/adapters/tuned", "parent": "judge", "owned_by": "vllm"}
            server.pages["/v1/models"]["data"].append(adapter)
            assert score(server, "hosted_vllm/tuned") == (0.7, 1)


def test_a_verdict_of_unknown_weights_serves_until_they_are_seen_to_change():
    with Vllm() as server:
        server.pages = {}
        assert score(server) == (0.7, 1)
        server.load("first", 7)
        assert score(server) == (0.7, 0)
        server.load("second", 2)
        assert score(server) == (0.2, 1)


@pytest.mark.parametrize(
    "page",
    [
        failure(401),
        failure(500),
        failure(503),
        DROP,
        Http(200, b"<html>"),
        [],
        {"data": [1, {"id": []}]},
        {"data": 5},
    ],
)
def test_a_server_that_cannot_say_changes_nothing(page):
    with Vllm() as server:
        assert score(server) == (0.7, 1)
        server.pages = dict.fromkeys(["/v1/models", "/props", "/api/tags"], page)
        assert score(server) == (0.7, 0)
        assert score(server, temperature=1) == (0.7, 1)


def test_a_dry_run_counts_and_an_export_holds_the_verdicts_of_the_present_weights(
    run_here, tmp_path, monkeypatch
):
    with Vllm() as server:
        command = [*write_run(tmp_path, 1), "--judge", "hosted_vllm/judge", "--judge-url", server.url]
        run_here(*command)
        server.load("second", 2)
        dry = run_here(*command[:4], *command[6:], "--dry-run", "--json")
        assert (json.loads(dry.stdout)["calls"], server.calls) == (1, 1)
        run_here(*command)
        assert export_verdicts(VerdictCache(Settings()).entries(), tmp_path / "verdicts.jsonl") == 1

        monkeypatch.setenv("JUDGE_HOME", str(tmp_path / "elsewhere"))
        run_here("cache", "import", tmp_path / "verdicts.jsonl")
        server.load("second, in another folder", 9)
        assert (score(server, offline=True), score(server)) == ((0.2, 0), (0.2, 0))


def test_a_server_is_asked_with_its_own_key_and_never_with_openais(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-for-openai-alone")
    monkeypatch.setenv("HOSTED_VLLM_API_KEY", "for-vllm")
    for model, settings, sent in [
        ("openai/judge", {}, None),
        ("openai/judge", {"api_key": "given"}, "Bearer given"),
        ("hosted_vllm/judge", {}, "Bearer for-vllm"),
    ]:
        with SelfHosted() as server:
            score(server, model, **settings)
        assert {request.headers.get("authorization") for request in server.lookups} == {sent}


def test_a_hosted_provider_is_not_asked():
    with SelfHosted() as server:
        assert score(server, "azure/grader", "", api_key="the-right-key") == (0.7, 1)
    assert server.lookups == []
