"""--batch, through the real LiteLLM."""

import json
import os
import signal
import threading
from itertools import chain

import pytest
from hypothesis import given
from hypothesis import strategies as st

from judge_service.judge.backends import batch_api, batches
from tests.jobs.cluster import wait_for
from tests.judge.rubrics import judged, read_lines, write_run
from tests.scripted_batches import ScriptedBatches
from tests.scripted_judge import MODEL, completion, failure, one_token, share_of_top
from tests.warm_command import Command


@pytest.fixture
def server(home, monkeypatch):
    monkeypatch.setattr(batch_api, "FIRST_POLL_SECONDS", 0.001)
    monkeypatch.setattr(batches, "LISTED_WITHIN_SECONDS", 0)
    with ScriptedBatches() as scripted:
        monkeypatch.setenv("JUDGE_MODEL", MODEL)
        monkeypatch.setenv("JUDGE_URL", scripted.url)
        yield scripted
    assert "live" not in scripted.steps


@pytest.fixture
def score(server, tmp_path, run_here):
    command = write_run(tmp_path, 4)

    def run(*flags):
        (out := tmp_path / "out.jsonl").unlink(missing_ok=True)
        done = run_here(*command, "--batch", *flags)
        done.results = read_lines(out) if out.exists() else []
        done.scores = [each["score"] for each in done.results]
        return done

    return run


def sizes(server):
    return [len(lines) for lines in server.submitted]


@pytest.mark.parametrize("provider", ["openai", "azure", "litellm_proxy"])
def test_a_round_trip_at_half_price(server, score, monkeypatch, provider):
    monkeypatch.setenv("JUDGE_API_KEY", "the-key")
    url = server.origin if provider == "azure" else server.url
    flags = "--judge", f"{provider}/scripted", "--judge-url", url, "--price", "2,10"
    server.after["create"] = lambda: server.after.clear() or 502  # It was accepted all the same.
    assert score(*flags).returncode == 4
    done = score(*flags)
    assert (done.returncode, done.scores) == (0, [1] * 4)
    usage = {"calls": 1, "cache_hits": 0, "tokens": 120, "cost_usd": pytest.approx((100 * 1 + 20 * 5) / 1e6)}
    assert [each["usage"] for each in done.results] == [usage] * 4
    assert "in progress, 0 of 4" in done.stderr
    assert "completed, 4 of 4" in done.stderr
    for _, headers in server.seen:
        assert "the-key" in (headers.get("api-key") or headers["authorization"])
        assert headers.get("x-litellm-model") == ("scripted" if provider == "litellm_proxy" else None)
    assert ("file" in server.steps) == (provider == "azure")
    assert [each["usage"]["cache_hits"] for each in score(*flags).results] == [1] * 4
    assert sizes(server) == [4]


def test_a_listed_model_costs_its_listed_batch_price(score):
    facts = batch_api.load_litellm().model_cost["gpt-4.1-mini"]
    cost = 100 * facts["input_cost_per_token_batches"] + 20 * facts["output_cost_per_token_batches"]
    assert score("--judge", "openai/gpt-4.1-mini").results[0]["usage"]["cost_usd"] == pytest.approx(cost)


def test_the_budget_is_checked_before_anything_is_sent(server, score):
    price = "--price", "0,100"  # The four calls can cost 4 * 1152 * 50 / 1e6, which is $0.2304.
    assert json.loads(score(*price, "--dry-run", "--json").stdout)["max_cost_usd"] == pytest.approx(0.2304)
    done = score(*price, "--budget", "0.23")
    assert (done.returncode, server.steps, server.lookups) == (4, [], [])
    assert "could cost $0.2304" in done.stderr
    assert score(*price, "--budget", "0.24").scores == [1] * 4


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--judge", "anthropic/claude-sonnet-5-5"], "batches cannot be sent to anthropic/"),
        (["--judge", "openai/a,hosted_vllm/b"], "batches cannot be sent to hosted_vllm/b"),
        (["--escalate", "gemini/gemini-3.8-flash"], "batches cannot be sent to gemini/"),
        (["--budget", "1"], "needs the price"),
        (["--offline"], "--offline"),
    ],
)
def test_what_cannot_work_is_refused_at_once(server, score, flags, message):
    done = score(*flags)
    assert (done.returncode, server.steps) == (2, [])
    assert message in done.stderr


def test_a_server_without_batches_is_refused(server, score):
    server.before["upload"] = lambda: 404
    done = score()
    assert done.returncode == 2
    assert "takes no batches" in done.stderr


@pytest.mark.parametrize(
    ("ending", "answered", "reason"),
    [("expired", 3, "Time ran out."), ("cancelled", 1, "ended as cancelled"), ("failed", 0, "queue is full")],
)
def test_a_rerun_asks_for_what_a_batch_left_undone(server, score, ending, answered, reason):
    server.ending, server.answered = ending, answered
    done = score()
    assert (done.returncode, done.scores) == (3, [1] * answered + [None] * (4 - answered))
    assert done.results[-1]["kind"] == "judge_failed"
    assert reason in done.results[-1]["reason"]
    server.ending, server.answered = "completed", None
    assert score().scores == [1] * 4
    assert sizes(server) == [4, 4 - answered]


def test_calls_that_failed_leave_the_cost_known(server, score):
    server.ending, server.answered = "expired", 1
    report = json.loads(score("--price", "2,10", "--json").stdout)
    assert report["judge"]["cost_usd"] == pytest.approx((100 * 1 + 20 * 5) / 1e6)


def test_a_cut_off_reply_is_paid_for_and_gets_more_tokens(server, score):
    server.answer = lambda request: (
        completion("{", "length") if request.body["max_completion_tokens"] < 2000 else share_of_top(request)
    )
    first = score("--price", "2,10").results[0]
    assert (first["kind"], first["usage"]["cost_usd"]) == ("cut_off", pytest.approx(0.0002))
    assert score().scores == [1] * 4


def test_a_refused_option_is_dropped_in_the_same_run(server, score):
    server.answer = lambda request: (
        failure(400, "temperature is not supported")
        if "temperature" in request.body
        else share_of_top(request)
    )
    assert (score().scores, sizes(server)) == ([1] * 4, [4, 4])


def test_escalation_is_a_second_batch_with_its_own_cost(server, score, tmp_path):
    def answer(request):
        if request.body["model"] == "strong":
            return share_of_top(request)
        return one_token({"Yes": 0.5, "No": 0.5} if "reply 1" in request.text else {"No": 0.99})

    server.answer = answer
    (tmp_path / "tone.json").write_text(json.dumps(judged({"kind": {"ask": "Is it kind?"}})))
    done = score("--escalate", "openai/strong")
    assert (done.scores, sizes(server)) == ([0, 1, 0, 0], [4, 1])
    usage = done.results[1]["usage"]
    assert (usage["calls"], usage["escalated"]["tokens"]) == (2, 120)


def test_batches_are_split_by_judge_and_at_the_limit(server, score, monkeypatch):
    monkeypatch.setattr(batches, "MAX_CALLS", 3)
    assert score("--judge", "openai/a,openai/b").scores == [1] * 4
    assert ["".join(line["body"]["model"] for line in each) for each in server.submitted] == [
        "aaa",
        "a",
        "bbb",
        "b",
    ]


@given(st.lists(st.integers(1, batches.MAX_BYTES)))
def test_a_split_keeps_every_call_within_the_size(lengths):
    calls = {str(number): size for number, size in enumerate(lengths)}
    parts = list(batches.split(calls))
    assert list(chain(*parts)) == list(calls)
    assert all(0 < sum(map(calls.get, part)) <= batches.MAX_BYTES for part in parts)


def test_passing_failures_of_the_provider_are_waited_out(server, score):
    for step, statuses in (("upload", [500]), ("poll", [503, 429]), ("download", [500])):
        server.before[step] = lambda left=statuses: left and left.pop()
    assert (score().scores, sizes(server)) == ([1] * 4, [4])


@pytest.mark.parametrize(("step", "status"), [("create", 400), ("create", 500), ("poll", 401), ("poll", 404)])
def test_a_run_that_the_provider_stops_goes_on(server, score, step, status):
    server.before[step] = lambda: status
    assert score().returncode == 4
    server.before.clear()
    assert (score().scores, sizes(server)) == ([1] * 4, [4])


def test_a_run_that_will_not_pick_up_a_batch_warns_of_it(server, score, run_here, tmp_path):
    def warns(*flags):
        return "left 4 calls to this judge" in run_here(*write_run(tmp_path, 4), *flags).stderr

    server.before["poll"] = lambda: 401
    score()
    assert warns("--dry-run")
    assert warns("--dry-run", "--batch")
    assert warns("--requests", tmp_path / "calls.jsonl")
    assert not warns("--dry-run", "--judge", "openai/other")
    server.before.clear()
    assert not warns("--batch")
    assert not warns("--dry-run")


def test_a_smaller_run_loses_none_of_a_batch(server, score):
    server.before["poll"] = lambda: 401
    score()
    server.before.clear()
    assert score("--limit", "1").scores == [1]
    assert (score().scores, sizes(server)) == ([1] * 4, [4])


@pytest.mark.parametrize(
    ("step", "number"),
    [("upload", "SIGKILL"), ("create", "SIGKILL"), ("download", "SIGKILL"), ("poll", "SIGINT")],
)
def test_a_killed_run_pays_nothing_twice(server, score, tmp_path, step, number):
    """The signal comes when the provider has done the step, and before it answers."""

    def kill():
        os.kill(process.pid, signal.Signals[number])
        wait_for(lambda: process.returncode is not None)

    server.after[step] = kill
    process = Command(*write_run(tmp_path, 4), "--batch")
    assert process.wait() == (130 if number == "SIGINT" else -9), process.stderr
    server.after.clear()
    server.batches["foreign"] = {
        "id": "foreign", "object": "batch", "status": "completed", "created_at": 2**31,
        "input_file_id": "other", "endpoint": "/v1/chat/completions", "completion_window": "24h",
    }  # fmt: skip
    done = score()
    del server.batches["foreign"]
    assert (done.returncode, done.scores, sizes(server)) == (0, [1] * 4, [4])
    assert ("Picked up batch" in done.stderr) == (step != "upload")


def test_two_runs_at_once_share_one_batch(server, tmp_path):
    command = [*write_run(tmp_path, 4)[:-2], "--batch", "--json"]
    # The batch cannot end until both runs wait for it.
    server.before["poll"] = lambda: None if both.is_set() else 503
    both = threading.Event()
    runs = [Command(*command) for _ in range(2)]
    wait_for(lambda: all("batch_0" in run.stderr for run in runs))
    both.set()
    assert [run.wait() for run in runs] == [0, 0]
    said = [next(line for line in run.stderr.splitlines() if "batch_0" in line) for run in runs]
    reports = [json.loads(run.stdout) for run in runs]
    assert sorted(line.split()[0] for line in said) == ["Picked", "Submitted"]
    assert ([each["score"]["mean"] for each in reports], sizes(server)) == ([1, 1], [4])


def test_versus_takes_a_batch(server, run_here, tmp_path):
    for name in ("old", "new"):
        rows = [{"id": number, "input": "Hello", "output": f"{name} {number}"} for number in range(3)]
        (tmp_path / f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    done = run_here("versus", tmp_path / "old.jsonl", tmp_path / "new.jsonl", "--batch", "--json")
    assert (json.loads(done.stdout)["runs"][0]["n"], sizes(server)) == (3, [6])
