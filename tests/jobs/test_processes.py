import os
import sqlite3
import threading
from contextlib import closing
from pathlib import Path

import psycopg
from sqlalchemy import make_url

from judge_service.jobs.database import Database
from judge_service.jobs.job_table import JobTable
from judge_service.settings import Settings
from tests.jobs.cluster import JUDGED, RIGHT, SERVER, by_number, needs_postgres, numbered, wait_for

SPECIMEN = Path(__file__).parent / "specimen"
DOOMED = {"JUDGE_WORKER_TIMEOUT_SECONDS": 1, "JUDGE_CONCURRENCY": 4}


def test_jobs_survive_kill_9_in_mid_run_and_just_after_the_202(cluster, service, judge, turnstile):
    process, caller = cluster.serve(**DOOMED)
    begun = caller.submit(JUDGED, numbered(40))
    turnstile.let(20)
    wait_for(lambda: judge.calls == 20 + 4)
    fresh = caller.submit("mcq", [RIGHT])
    os.killpg(process.pid, 9)

    turnstile.let()
    with service() as caller:
        caller.assert_whole(begun, 40)
        assert caller.ended(fresh)["report"]["scored"] == 1
    assert judge.calls == 40 + 4  # only the calls in flight are paid for again


@needs_postgres
def test_a_job_spreads_over_workers_and_a_dead_ones_share_is_taken_over(
    postgres, cluster, service, judge, turnstile, home, tmp_path
):
    def calls_of(key):
        return sum(request.headers["authorization"] == f"Bearer {key}" for request in judge.requests)

    lasting = DOOMED | {"JUDGE_WORKER_TIMEOUT_SECONDS": 5}
    doomed = cluster.worker(JUDGE_HOME=tmp_path / "other", JUDGE_API_KEY="doomed", **lasting)
    with service(JUDGE_API_KEY="survivor", JUDGE_CONCURRENCY=4, JUDGE_WORKER_TIMEOUT_SECONDS=60) as caller:
        id_ = caller.submit(JUDGED, numbered(40))
        wait_for(lambda: calls_of("doomed") == calls_of("survivor") == 4)
        doomed.kill()
        doomed.wait()
        turnstile.let()
        caller.assert_whole(id_, 40)
        caller.assert_whole(caller.submit(JUDGED, numbered(40)), 40)
    assert calls_of("survivor") == 40
    assert not home.exists()  # so the second job's verdicts came from Postgres
    assert not (tmp_path / "other").exists()


def test_workers_that_start_at_once_on_an_empty_database_end_cleanly_on_sigterm(database, cluster):
    workers = [cluster.start("worker") for _ in range(2)]
    for worker in workers:
        cluster.working(worker).terminate()
    for worker in workers:
        assert worker.wait(120) == 0
        assert all('"level": "info"' in line for line in cluster.log(worker).splitlines()), cluster.log(
            worker
        )


@needs_postgres
def test_sigterm_ends_a_service_whose_database_is_away(postgres, cluster, judge, turnstile):
    process, caller = cluster.serve(**DOOMED)
    id_ = caller.submit(JUDGED, numbered(40))
    wait_for(lambda: judge.calls == 4)
    name = make_url(postgres).database
    with psycopg.connect(SERVER, autocommit=True) as admin:
        admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
        admin.execute(
            "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = %s", [name]
        )
    turnstile.let()
    assert caller.http.get(f"/v1/jobs/{id_}").status_code == 503
    process.terminate()
    assert process.wait(120) == 0
    assert "stopping without the database" in cluster.log(process)


def test_stopping_saves_the_calls_in_flight(service, judge, turnstile):
    with service(JUDGE_CONCURRENCY=4) as caller:
        id_ = caller.submit(JUDGED, numbered(100))
        wait_for(lambda: judge.calls == 4)
        threading.Timer(0.3, turnstile.let).start()
    assert JobTable(Database(Settings()), 1).get(id_).done == judge.calls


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
        caller.assert_whole(job["id"], 8)
    assert sorted(request.graded for request in judge.requests) == [f"reply {n}" for n in range(4, 8)]


def test_a_job_that_format_3_left_queued_keeps_its_setting(service, home):
    (home / "jobs").mkdir(parents=True)
    with closing(sqlite3.connect(home / "jobs/jobs.db")) as database:
        database.executescript((SPECIMEN / "format-3-jobs.sql").read_text())
    with service() as caller:
        [job] = caller.http.get("/v1/jobs").json()["jobs"]
        assert caller.ended(job["id"])["report"]["score"]["mean"] == 0.5


def test_a_job_that_ended_long_ago_expires(service):
    with service(JUDGE_JOB_KEEP_DAYS=1e-9) as caller:
        id_ = caller.submit("mcq", [RIGHT])
        assert wait_for(lambda: caller.http.get(f"/v1/jobs/{id_}").status_code == 404)
