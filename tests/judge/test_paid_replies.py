"""Replies that a batch or a file brought: whose they are, and that none is paid for again."""

import json

import pytest

from judge_service import Scorer
from judge_service.judge import Panel
from judge_service.judge.accounts import Account
from judge_service.judge.backends import batch_api
from judge_service.judge.backends.batch_format import names_same_model
from judge_service.settings import Settings
from tests.judge.rubrics import TONE, read_lines, samples, write_run
from tests.scripted_batches import ScriptedBatches, reply_to
from tests.scripted_judge import MODEL, share_of_top, verdict


@pytest.fixture
def server(home, monkeypatch):
    monkeypatch.setattr(batch_api, "FIRST_POLL_SECONDS", 0.001)
    with ScriptedBatches() as scripted:
        monkeypatch.setenv("JUDGE_MODEL", MODEL)
        monkeypatch.setenv("JUDGE_URL", scripted.url)
        yield scripted


@pytest.fixture
def score(server, tmp_path, run_here):
    command = write_run(tmp_path, 4)

    def run(*flags):
        (out := tmp_path / "out.jsonl").unlink(missing_ok=True)
        done = run_here(*command, *flags)
        done.results = read_lines(out) if out.exists() else []
        done.scores = [result["score"] for result in done.results]
        return done

    return run


@pytest.fixture
def submitted(server, score):
    """A run has submitted its batch, and stopped."""
    server.before["poll"] = lambda: 401
    assert score("--batch").returncode == 4
    server.before.clear()


@pytest.mark.parametrize("door", ["live", "offline", "python", "dry run"])
def test_downloaded_replies_serve_a_run_without_batches(server, score, submitted, door):
    assert score("--batch", "--limit", 1).scores == [1]
    server.steps.clear()
    if door == "python":
        assert [result.score for result in Scorer(TONE).score_many(samples(4))] == [1] * 4
    elif door == "dry run":
        assert json.loads(score("--dry-run", "--json").stdout)["calls"] == 0
    else:
        results = score(*["--offline"] * (door == "offline")).results
        assert [(result["score"], result["usage"]["cache_hits"]) for result in results] == [(1, 1)] * 4
    assert server.steps == []


def test_downloaded_replies_serve_every_owner(server, score, submitted):
    score("--batch", "--limit", 1)
    for owner in ("ada", "bob"):
        scorer = Scorer(TONE, judge=Panel(Settings(), account=Account(owner)))
        assert [result.score for result in scorer.score_many(samples(4))] == [1] * 4
    assert "live" not in server.steps


def test_only_a_downloaded_reply_that_is_no_verdict_is_asked_for_again(server, score, submitted):
    server.answer = lambda request: verdict(tone=11) if "reply 2" in request.text else share_of_top(request)
    score("--batch", "--limit", 1)
    server.answer = share_of_top
    assert (score().scores, server.steps.count("live")) == ([1] * 4, 1)


def test_clearing_the_cache_clears_downloaded_replies(server, score, submitted, run_here):
    score("--batch", "--limit", 1)
    run_here("cache", "clear", "--yes")
    assert (score().scores, server.steps.count("live")) == ([1] * 4, 4)


def test_a_live_run_stops_at_an_unfinished_batch_and_fetches_a_finished_one(server, score, submitted):
    done = score()
    assert (done.returncode, "--batch" in done.stderr, "--pay-again" in done.stderr) == (2, True, True)
    assert score().scores == [1] * 4  # The batch ends at its second poll.
    assert "live" not in server.steps


def test_an_unfinished_batch_holds_back_only_its_own_calls(server, score, submitted):
    server.before["poll"] = lambda: 503
    assert score("--temperature", 1).scores == [1] * 4
    assert (score("--pay-again").scores, server.steps.count("live")) == ([1] * 4, 8)


@pytest.fixture
def azure(server, monkeypatch):
    monkeypatch.setenv("JUDGE_MODEL", "azure/scripted")
    monkeypatch.setenv("JUDGE_URL", server.origin)
    monkeypatch.setenv("JUDGE_API_KEY", "the-key")


@pytest.mark.parametrize("errors", [[{"message": "Not Global-Batch."}], {"message": "Not Global-Batch."}])
def test_a_batch_that_azure_failed_gives_its_reason_and_is_not_polled_again(server, score, azure, errors):
    counts = dict.fromkeys(["total", "completed", "failed"])
    server.ending = "failed"
    server.overrides = {"request_counts": counts, "endpoint": None, "errors": {"data": errors}}
    done = score("--batch")
    assert (done.returncode, "Not Global-Batch." in done.results[0]["reason"]) == (3, True)
    server.ending, server.overrides = "completed", {}
    assert (score("--batch").scores, len(server.batches)) == ([1] * 4, 2)


def test_files_on_azure_expire(server, score, azure):
    score("--batch")
    expiry = {"expires_after[anchor]": "created_at", "expires_after[seconds]": "2592000"}
    assert server.uploads == [{"purpose": "batch", **expiry}]
    assert server.batches["batch_0"]["output_expires_after"] == {"anchor": "created_at", "seconds": 2592000}


@pytest.mark.parametrize("provider", ["openai", "azure", "litellm_proxy"])
def test_uploaded_samples_are_deleted_once_no_batch_needs_them(server, score, monkeypatch, provider):
    monkeypatch.setenv("JUDGE_API_KEY", "the-key")
    url = server.origin if provider == "azure" else server.url
    flags = "--batch", "--judge", f"{provider}/scripted", "--judge-url", url
    server.before["create"] = lambda: 400
    score(*flags)
    server.before = {"poll": lambda: 401}
    score(*flags)
    assert server.deleted == ["file-0"]
    server.before.clear()
    assert (score(*flags).scores, server.deleted) == ([1] * 4, ["file-0", "file-1"])


def test_a_file_that_cannot_be_deleted_loses_no_reply(server, score):
    server.before["delete"] = lambda: 500
    assert score("--batch").scores == [1] * 4


@pytest.fixture
def replies_of(score, tmp_path):
    """Write the replies that a model gave to the run's calls, and return the flags that read them."""

    def write(model, *flags):
        score("--requests", tmp_path / "calls.jsonl", *flags)
        rows = [reply_to(line) for path in tmp_path.glob("calls*") for line in read_lines(path)]
        for row in rows:
            row["response"]["body"]["model"] = model
        (path := tmp_path / "replies.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        return "--replies", path, *flags

    return write


def answered_by(done):
    return {
        result["metrics"]["tone"]["evidence"]["verdicts"][0].get("answered_by") for result in done.results
    }


def test_another_models_replies_are_refused_unless_it_is_said_to_be_the_same(server, score, replies_of):
    flags = replies_of("tiny")
    for more in ([], ["--same-model", "other"]):
        done = score(*flags, *more)
        assert (done.returncode, '"tiny"' in done.stderr, "--same-model" in done.stderr) == (2, True, True)
    assert score("--offline").scores == [None] * 4
    assert answered_by(score(*flags, "--same-model", "tiny")) == answered_by(score()) == {"tiny"}
    assert server.steps == []


def test_one_judge_of_a_panel_cannot_answer_for_another(score, replies_of):
    done = score(*replies_of("a", "--judge", "openai/a,openai/b"))
    assert (done.returncode, "the judge is openai/b" in done.stderr) == (2, True)


@pytest.mark.parametrize(("model", "recorded"), [("scripted", None), ("scripted-2026-01-31",) * 2])
def test_the_judges_own_replies_are_taken(score, replies_of, model, recorded):
    assert answered_by(score(*replies_of(model))) == {recorded}


@pytest.mark.parametrize(
    ("answered", "asked", "is_same"),
    [
        ("gpt-4.1-mini-2025-04-14", "gpt-4.1-mini", True),
        ("gpt-4-0613", "gpt-4", True),
        ("claude-haiku-4-5-20251001", "claude-haiku-4-5", True),
        ("claude-3-5-haiku-20241022", "claude-3-5-haiku-latest", True),
        ("openai/gpt-4.1", "gpt-4.1", True),
        ("qwen/qwen3-8b", "Qwen/Qwen3-8B", True),
        ("gpt-4.1-mini-2025-04-14", "gpt-4.1", False),
        ("gpt-4.1", "gpt-4.1-mini", False),
        ("gpt-4o-2024-05-13", "gpt-4o-2024-08-06", False),
        ("deepseek-ai/DeepSeek-R1-0528", "deepseek-ai/DeepSeek-R1", False),
        ("Qwen/Qwen3-8B-AWQ", "Qwen/Qwen3-8B", False),
        ("someone/Qwen3-8B", "Qwen/Qwen3-8B", False),
        ("ft:gpt-4.1-2025-04-14:acme::x1", "gpt-4.1", False),
    ],
)
def test_which_names_are_one_models(answered, asked, is_same):
    assert names_same_model(answered, asked, "openai") == is_same


@pytest.mark.parametrize(("good", "code", "words"), [(0, 3, "no sample can be"), (1, 0, "need none")])
def test_requests_do_not_call_bad_samples_done(score, tmp_path, good, code, words):
    Scorer(TONE).score_many(samples(good))
    rows = [*samples(good), {"id": "bad", "output": None}]
    (tmp_path / "samples.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    done = score("--requests", tmp_path / "calls.jsonl")
    assert (done.returncode, words in done.stderr, "No call is needed" in done.stderr) == (code, True, False)


def test_requests_are_not_written_for_calls_in_a_batch(score, submitted, tmp_path):
    flags = "--requests", tmp_path / "calls.jsonl"
    assert (score(*flags).returncode, flags[1].exists()) == (2, False)
    assert (score(*flags, "--pay-again").returncode, len(read_lines(flags[1]))) == (0, 4)


def test_replies_that_a_smaller_run_did_not_read_serve_the_whole_one(server, score, replies_of):
    assert score(*replies_of("tiny"), "--same-model", "tiny", "--limit", 1).scores == [1]
    assert (score().scores, server.steps) == ([1] * 4, [])


def test_another_models_unread_replies_do_not_pass_for_the_judges(server, score, replies_of):
    assert score(*replies_of("tiny"), "--judge", "openai/tiny").scores == [None] * 4
    assert (answered_by(score()), server.steps) == ({None}, ["live"] * 4)
