"""A large run of rules is graded on every core, and nothing but its speed shows it."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from judge_service.execution.policy import MIN_ROWS_TO_FORK as MIN_ROWS

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2, reason="it needs Linux and two cores"
)

RUBRIC = {
    "name": "mixed",
    "metrics": {
        "right": {"choice": {}},
        "brief": {"requires": "right", "rule": {"words": {"max": 4}}},
    },
}
OUTPUTS = ["ANSWER: A", "After some thought, the answer is (A).", "I pick B.", "", "Cevap: A şıkkı"]


def write_rows(path, count):
    rows = [{"id": n // 2, "output": OUTPUTS[n % 5], "target": "A", "topic": n % 3} for n in range(count)]
    rows[10]["target"] = "no option"
    rows[20]["finish_reason"] = "error"
    rows[30]["output"] = "Let me think. " * 5000 + "ANSWER: A"  # This one has to wait for a worker.
    lines = list(map(json.dumps, rows))
    lines[40] = "{broken"
    path.write_text("\n".join(lines))


@pytest.fixture
def start(tmp_path):
    """Start `score` in a process group of its own, with the results going to `out`."""
    (tmp_path / "rubric.json").write_text(json.dumps(RUBRIC))
    started = []

    def run(out, cores=None):
        files = [tmp_path / "rows.jsonl", "--rubric", tmp_path / "rubric.json", "--out", tmp_path / out]
        process = subprocess.Popen(
            [sys.executable, "-m", "judge_service", "score", *files, "--json", "--group-by", "topic"],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
            preexec_fn=cores and (lambda: os.sched_setaffinity(0, cores)),
        )
        started.append(process)
        return process

    yield run
    for process in started:
        process.kill()
        process.communicate()


def forks_of(process):
    """Wait for the run's forked processes, and return their ids."""
    while process.poll() is None:
        if len(ids := Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()) > 1:
            return list(map(int, ids))
        time.sleep(0.005)
    pytest.fail("the run ended, and had forked no process")


def test_the_results_are_those_of_one_core_even_if_a_process_is_killed(start, tmp_path):
    write_rows(tmp_path / "rows.jsonl", MIN_ROWS)
    report, _ = start("one.jsonl", cores={min(os.sched_getaffinity(0))}).communicate()
    assert (json.loads(report)["samples"], json.loads(report)["errors"]) == (MIN_ROWS, 3)

    forks_of(whole := start("whole.jsonl"))
    assert whole.communicate()[0] == report
    os.kill(forks_of(harmed := start("harmed.jsonl"))[0], signal.SIGKILL)
    printed, notes = harmed.communicate()
    assert (printed, b"Traceback" in notes) == (report, False)
    assert len({(tmp_path / f"{name}.jsonl").read_bytes() for name in ("one", "whole", "harmed")}) == 1


@pytest.mark.parametrize(
    ("send", "number", "code"),
    [(os.killpg, signal.SIGINT, 130), (os.killpg, signal.SIGTERM, 130), (os.kill, signal.SIGKILL, -9)],
)
def test_no_process_outlives_a_run_that_is_stopped(start, tmp_path, send, number, code):
    write_rows(tmp_path / "rows.jsonl", 20 * MIN_ROWS)
    forks_of(process := start("out.jsonl"))
    send(process.pid, number)
    # The forked processes hold these pipes too, so this returns only once they have all ended.
    _, notes = process.communicate(timeout=60)
    assert (process.returncode, b"Traceback" in notes) == (code, False)
