import os
import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path

from tests.jobs.cluster import JUDGED, needs_postgres, numbered, wait_for
from tests.scripted_judge import verdict

SPECIMEN = Path(__file__).parent / "specimen"
QUICK = {"JUDGE_WORKER_TIMEOUT_SECONDS": 2, "JUDGE_CONCURRENCY": 4}


def by_number(request):
    return verdict(good=int(request.graded.split()[-1]) % 11)


def assert_whole(caller, id_, count):
    job = caller.ended(id_)
    assert (job["status"], job["done"], job["report"]["scored"]) == ("done", count, count)
    expected = [(f"q{index}", index % 11 / 10) for index in range(count)]
    assert [(result["id"], result["score"]) for result in caller.results(id_)] == expected


def test_a_job_survives_kill_9_and_resumes_on_several_processes(cluster, judge):
    judge.default, judge.delay = by_number, 0.1
    first, caller = cluster.serve(**QUICK)
    id_ = caller.submit(JUDGED, numbered(100))
    caller.when(id_, lambda job: job["done"] >= 20)
    os.killpg(first.pid, 9)
    assert judge.calls < 100

    second, caller = cluster.serve("--workers", "2", **QUICK)
    assert_whole(caller, id_, 100)
    assert judge.calls <= 100 + 4  # only the calls in flight are paid for again
    assert '"level": "error"' not in cluster.log(second)
    assert "Traceback" not in cluster.log(second)


@needs_postgres
def test_a_job_spreads_over_workers_and_a_dead_ones_share_is_taken_over(postgres, cluster, judge, tmp_path):
    def calls_of(key):
        return Counter(request.headers["authorization"] for request in judge.requests)[f"Bearer {key}"]

    judge.default, judge.delay = by_number, 0.2
    doomed = cluster.worker(JUDGE_HOME=tmp_path / "one", JUDGE_API_KEY="doomed", **QUICK)
    _, caller = cluster.serve(JUDGE_HOME=tmp_path / "two", JUDGE_API_KEY="survivor", **QUICK)
    id_ = caller.submit(JUDGED, numbered(100))
    wait_for(lambda: calls_of("doomed") >= 6 and calls_of("survivor") >= 6)
    doomed.kill()
    assert_whole(caller, id_, 100)
    assert judge.calls <= 100 + 4

    calls = judge.calls
    assert_whole(caller, caller.submit(JUDGED, numbered(100)), 100)
    assert judge.calls == calls  # the dead worker's verdicts are in the shared cache
    assert not (tmp_path / "one").exists()
    assert not (tmp_path / "two").exists()


def test_sigterm_ends_a_worker_cleanly(cluster):
    worker = cluster.worker()
    worker.terminate()
    assert worker.wait(30) == 0
    assert "Traceback" not in cluster.log(worker)


def test_a_worker_with_no_database_to_reach_says_so(cli, monkeypatch, tmp_path):
    monkeypatch.setenv("JUDGE_DATABASE_URL", f"postgresql://judge:hunter2@/judge?host={tmp_path}")
    done = cli("worker")
    assert done.returncode == 4
    assert "JUDGE_DATABASE_URL" in done.stderr
    assert "hunter2" not in done.stderr


def test_a_job_that_format_1_left_half_done_resumes(service, judge, home):
    """The specimen is what kill -9 left in JUDGE_HOME. Never renew it: add another beside it."""
    judge.default = by_number
    (home / "jobs").mkdir(parents=True)
    for name in ("jobs", "dbos"):
        script = (SPECIMEN / f"format-1-{name}.sql").read_text().replace("JUDGE_URL_HERE", judge.url)
        with closing(sqlite3.connect(home / "jobs" / f"{name}.db")) as database:
            database.executescript(script)
    with service() as caller:
        [job] = caller.http.get("/v1/jobs").json()["jobs"]
        assert_whole(caller, job["id"], 8)
    assert sorted(request.graded for request in judge.requests) == [f"reply {n}" for n in range(4, 8)]
