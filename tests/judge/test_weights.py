"""New weights behind an old name do not get the old weights' verdicts."""

import json
import os
import threading

import pytest

from judge_service import Scorer
from judge_service.judge import server as asking
from judge_service.judge.cache import VerdictCache, export_verdicts
from judge_service.settings import Settings
from tests.judge.rubrics import TONE, read_lines, write_run
from tests.judge.servers import LlamaCpp, Ollama, SelfHosted, Vllm
from tests.judge.test_export import save
from tests.scripted_judge import DROP, Http, completion, failure, verdict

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


@pytest.mark.parametrize("kind", [Vllm, LlamaCpp])
def test_a_checkpoint_that_is_overwritten_on_this_machine_is_other_weights(kind, tmp_path):
    (folder := tmp_path / "checkpoint").mkdir()
    file = folder / ("model.safetensors" if kind is Vllm else "model.gguf")
    with kind() as server:
        if kind is Vllm:
            server.pages["/v1/models"]["data"][1]["root"] = str(folder)
        else:
            server.pages["/props"]["model_path"] = str(file)
        for step, server.mark in enumerate([7, 2]):
            file.write_bytes(b"weights")
            os.utime(file, (step, step))
            assert score(server) == (server.mark / 10, 1)
            (folder / f"log-{step}.txt").touch()
            assert score(server) == (server.mark / 10, 0)


def test_a_server_that_is_loading_is_waited_for_but_not_for_ever(monkeypatch):
    monkeypatch.setattr(asking, "FRESH_SECONDS", 0.01)
    loading = dict.fromkeys(["/v1/models", "/props"], failure(503, "Loading model"))
    with LlamaCpp() as server:
        assert score(server) == (0.7, 1)
        server.pages = loading
        threading.Timer(0.3, server.load, ["second", 2]).start()
        assert score(server) == (0.2, 1)
        server.pages = loading
        monkeypatch.setattr(asking, "LOADING_SECONDS", 0.05)
        assert score(server) == (0.2, 0)


@pytest.mark.parametrize(("reply", "first"), [(verdict(tone=5), (0.5, 0)), ("No verdict.", (0.7, 1))])
def test_a_reply_that_was_kept_unread_passes_no_verdict_to_new_weights(run_here, tmp_path, reply, first):
    requests, replies = tmp_path / "requests", tmp_path / "replies"
    body = completion(reply).body | {"model": "judge"}
    with Vllm() as server:
        command = [*write_run(tmp_path, 1), "--judge", "hosted_vllm/judge", "--judge-url", server.url]
        run_here(*command, "--requests", requests)
        name = read_lines(requests)[0]["custom_id"]
        replies.write_text(json.dumps({"custom_id": name, "response": {"status_code": 200, "body": body}}))
        run_here(*command, "--replies", replies, "--temperature", 1)  # This run makes another call.
        assert score(server) == first
        server.load("second", 2)
        assert score(server) == (0.2, 1)


@pytest.mark.parametrize("has_keys", [True, False])
def test_a_run_of_earlier_weights_is_exported_but_not_with_one_that_contradicts_it(
    run_here, tmp_path, monkeypatch, has_keys
):
    runs, file = [], tmp_path / "verdicts"
    with Vllm() as server:
        for weights, mark in [("first", 7), ("second", 2)]:
            server.load(weights, mark)
            result = Scorer(TONE, judge="hosted_vllm/judge", judge_url=server.url).score(SAMPLE)
            runs.append(save(tmp_path / weights, [result], has_keys))
        done = run_here("cache", "export", file, "--results", *runs)
        assert (done.returncode, "a file of its own" in done.stderr, file.exists()) == (2, True, False)
        assert "Wrote 1 " in run_here("cache", "export", file, "--results", runs[0]).stdout
        monkeypatch.setenv("JUDGE_HOME", str(tmp_path / "elsewhere"))
        run_here("cache", "import", file)
        assert score(server, offline=True) == (0.7, 0)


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
