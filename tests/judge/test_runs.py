"""Whole runs of the command line: stopping, going on and sharing."""

import json
import resource
import signal
import subprocess
import sys
import threading
import time

import pytest

from judge_service import Scorer
from judge_service.cli.results_file import ResultsFile
from judge_service.judge import Panel
from judge_service.judge.backends import counting as dry_run
from judge_service.settings import Settings
from tests.judge.rubrics import TONE, read_lines, samples, write_run
from tests.scripted_judge import failure, share_of_top
from tests.warm_command import Command

VERDICT_LINE = {
    "format_version": 1,
    "key": "v1:" + "0" * 64,
    "verdict": {"model": "m", "marks": {}, "reply": ""},
}


def start(arguments, *python_flags, **options):
    command = [sys.executable, *python_flags, "-m", "judge_service", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


@pytest.mark.parametrize("sent", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_run_repeats_only_the_calls_in_flight(judge, tmp_path, sent):
    stuck, release = threading.Barrier(3), threading.Event()

    def reply(request):
        """Calls can overtake each other, so those that hang are chosen by their samples."""
        if int(request.graded.split()[-1]) >= 10 and not release.is_set():
            stuck.wait(30)
            release.wait(30)
        return share_of_top(request)

    judge.default = reply
    process = Command(*write_run(tmp_path, 20), "--concurrency", 2)
    stuck.wait(60)
    time.sleep(0.5)  # Nothing shows when the tenth result has reached the file, which is buffered.
    process.send_signal(sent)
    process.wait(30)
    said = process.stderr
    release.set()
    assert not (tmp_path / "out.jsonl").exists()
    if sent == signal.SIGINT:
        assert (process.returncode, "same command again" in said, "Traceback" in said) == (130, True, False)
        assert len(read_lines(tmp_path / "out.jsonl.partial")) == 10
    assert all(result.score == 1 for result in Scorer(TONE).score_many(samples(20)))
    assert judge.calls == 22


def test_a_rejected_key_stops_the_run_with_one_message_and_keeps_what_was_scored(judge, cli, tmp_path):
    judge.script.extend([share_of_top] * 3)
    judge.default = failure(401, "Incorrect API key")
    (tmp_path / "out.jsonl").write_text("an earlier, whole run")
    done = cli(*write_run(tmp_path, 500), "--concurrency", 1)
    assert (done.returncode, done.stderr.count("JUDGE_API_KEY"), judge.calls) == (4, 1, 4)
    assert [result["id"] for result in read_lines(tmp_path / "out.jsonl.partial")] == [0, 1, 2]
    assert (tmp_path / "out.jsonl").read_text() == "an earlier, whole run"


def test_ctrl_c_does_not_wait_for_litellm_to_load(judge, tmp_path, monkeypatch):
    (tmp_path / "litellm.py").write_text("import time\nprint('loading', flush=True)\ntime.sleep(600)")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    process = start(write_run(tmp_path, 3))
    try:
        assert "loading\n" in iter(process.stderr.readline, "")
        process.terminate()
        _, said = process.communicate(timeout=30)
    finally:
        process.kill()
    assert (process.returncode, "same command again" in said, "Traceback" in said) == (130, True, False)


def test_a_second_run_cannot_write_to_the_same_out(cli, tmp_path):
    first = ResultsFile(out := tmp_path / "out.jsonl")
    for result in Scorer("mcq").score_many([{"output": "A", "target": "A"}] * 50):
        first.add(result)
    done = cli("score", "examples/siqa.jsonl", "--rubric", "siqa", "--out", out)
    first.finish()
    assert (done.returncode, "another run" in done.stderr, len(read_lines(out))) == (2, True, 50)


def test_a_score_is_kept_when_only_a_metric_of_weight_0_stops_the_run(judge, cli, tmp_path):
    judge.default = failure(401)
    arguments = write_run(tmp_path, 0)
    metrics = {"accuracy": {"choice": {}}, "tone": TONE["metrics"]["tone"] | {"weight": 0}}
    (tmp_path / "tone.json").write_text(json.dumps(TONE | {"metrics": metrics}))
    (tmp_path / "samples.jsonl").write_text(json.dumps({"output": "A", "target": "A"}))
    assert cli(*arguments).returncode == 4
    assert [result["score"] for result in read_lines(tmp_path / "out.jsonl.partial")] == [1]


def test_two_processes_share_one_cache_and_agree(judge, tmp_path):
    marks = iter(range(1000))
    judge.default = lambda _: json.dumps({"tone": {"reason": "varies", "mark": next(marks) % 11}})
    arguments = write_run(tmp_path, 30)[:-1]
    processes = [Command(*arguments, tmp_path / name) for name in ("one", "other")]
    assert [process.wait(90) for process in processes] == [0, 0]
    one, other = ([result["score"] for result in read_lines(tmp_path / name)] for name in ("one", "other"))
    assert one == other


def test_a_dry_run_counts_the_calls_still_needed_and_makes_none(judge, cli, tmp_path):
    Scorer(TONE).score_many(samples(2))
    done = cli(*write_run(tmp_path, 5), "--dry-run", "--json", "--price", "1,2")
    estimate = json.loads(done.stdout)
    assert (estimate["calls"], estimate["cache_hits"], judge.calls) == (3, 2, 2)
    assert estimate["cost_usd"] == pytest.approx(
        (estimate["input_tokens"] + 2 * estimate["output_tokens"]) / 1e6
    )
    assert not list(tmp_path.glob("out.*"))


def test_a_large_dry_run_estimates_its_tokens_closely_though_the_language_changes(judge, monkeypatch):
    texts = ["Thank you for writing to us. ", "您的包裹今天已经寄出。", "Kargonuz bugün yola çıktı. "]
    rows = [{"output": f"{n} {texts[n // 1500] * (1 + n % 20)}"} for n in range(4500)]

    def input_tokens():
        counter = dry_run.CallCounter(Settings())
        Scorer(TONE, judge=Panel(Settings(), counter)).score_many(rows)
        assert counter.estimate.calls == len(rows)
        return counter.estimate.input_tokens

    estimated = input_tokens()
    monkeypatch.setattr(dry_run, "TOKENIZE_FIRST", len(rows))
    assert estimated == pytest.approx(input_tokens(), rel=0.1)


def test_an_exported_cache_reproduces_a_score_with_no_key_and_no_litellm(judge, cli, tmp_path, monkeypatch):
    Scorer(TONE, api_key="sk-the-publishers").score_many(samples(3))
    assert cli("cache", "export", tmp_path / "verdicts.jsonl", "--all").returncode == 0
    monkeypatch.setenv("JUDGE_HOME", str(tmp_path / "elsewhere"))
    assert "Imported 3" in cli("cache", "import", tmp_path / "verdicts.jsonl").stdout
    report, imports = start(
        [*write_run(tmp_path, 3), "--offline", "--json"], "-X", "importtime"
    ).communicate()
    assert (json.loads(report)["score"]["mean"], judge.calls) == (1, 3)
    assert "litellm" not in imports


def test_a_damaged_export_is_refused_whole(judge, cli, tmp_path):
    Scorer(TONE).score_many(samples(2))
    cli("cache", "export", file := tmp_path / "verdicts.jsonl", "--all")
    assert cli("cache", "clear", stdin="n\n").returncode != 0
    assert "2 verdicts" in cli("cache", "stats").stdout
    cli("cache", "clear", "--yes")
    file.write_text(file.read_text()[:-20])
    done = cli("cache", "import", file)
    assert (done.returncode, f"{file}:2" in done.stderr) == (2, True)
    assert "0 verdicts" in cli("cache", "stats").stdout


@pytest.mark.parametrize(
    ("whole", "damaged"),
    [
        (b"SQLite format", b"SQLite f0rmat"),
        (b"CREATE TABLE", b"CREATE TABL\xff"),
        (b" mode INT", b" mude INT"),
    ],
)
def test_a_damaged_database_is_named_and_can_be_cleared(judge, cli, tmp_path, home, whole, damaged):
    (tmp_path / "one.jsonl").write_text(json.dumps(VERDICT_LINE))
    cli("cache", "import", tmp_path / "one.jsonl")
    file = home / "cache/cache.db"
    file.write_bytes(file.read_bytes().replace(whole, damaged))
    done = cli(*write_run(tmp_path, 1))
    assert (done.returncode, "is damaged" in done.stderr, judge.calls) == (4, True, 0)
    cli("cache", "clear", "--yes")
    assert cli("cache", "import", tmp_path / "one.jsonl").returncode == 0


def test_a_full_disk_stops_the_run_and_leaves_whole_lines(tmp_path):
    rows = "".join(json.dumps({"output": "A", "target": "A"}) + "\n" for _ in range(500))
    (tmp_path / "in.jsonl").write_text(rows)
    arguments = ["score", tmp_path / "in.jsonl", "--rubric", "mcq", "--out", tmp_path / "out.jsonl"]
    process = start(
        arguments, "-B", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))
    )
    _, said = process.communicate(timeout=60)
    assert (process.returncode, "free space" in said, "Traceback" in said) == (4, True, False)
    assert 0 < len(read_lines(tmp_path / "out.jsonl.partial")) < 500


@pytest.mark.parametrize("rubric", ["pairwise", "arena-hard"])
def test_a_dry_run_counts_both_orders_of_a_pair(judge, cli, tmp_path, rubric):
    (tmp_path / "pair.jsonl").write_text(json.dumps({"input": "Hi.", "output": "Hello.", "baseline": "Go."}))
    done = cli("score", tmp_path / "pair.jsonl", "--rubric", rubric, "--dry-run", "--json")
    assert (json.loads(done.stdout)["calls"], "cannot be scored" in done.stderr) == (2, False)
