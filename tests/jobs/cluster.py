"""Real `serve` and `worker` processes, and fresh Postgres databases, for tests and benchmarks."""

import json
import os
import socket
import threading
import time
from contextlib import contextmanager, suppress
from uuid import uuid4

import httpx
import psycopg
import pytest
from sqlalchemy import make_url

from tests.scripted_judge import verdict
from tests.warm_command import Command

SERVER = os.environ.get("JUDGE_TEST_DATABASE_URL")  # read now: each test starts with no JUDGE_* variable
needs_postgres = pytest.mark.skipif(
    not SERVER,
    reason="needs Postgres: set JUDGE_TEST_DATABASE_URL to a server on which databases may be made",
)

RIGHT = {"output": "ANSWER: B", "target": "B"}
JUDGED = {
    "name": "judged",
    "metrics": {"quality": {"judge": {"criteria": {"good": {"ask": "Good?", "max": 10}}}}},
}


@contextmanager
def fresh_database(server=SERVER):
    name = f"judge_test_{uuid4().hex}"
    with psycopg.connect(server, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        try:
            yield make_url(server).set(database=name).render_as_string(hide_password=False)
        finally:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return value


def numbered(count, word="reply"):
    return [{"id": f"q{index}", "output": f"{word} {index}"} for index in range(count)]


def by_number(request):
    """Each of the `numbered` samples gets a mark of its own, so that one out of place shows."""
    return verdict(good=int(request.graded.split()[-1]) % 11)


class Turnstile:
    """A judge's script that holds each call until it is let through, so that no test races a job."""

    def __init__(self):
        self._passes = threading.Semaphore(0)

    def __call__(self, request):
        self._passes.acquire(timeout=120)
        return by_number(request)

    def let(self, count=10_000):
        self._passes.release(count)


class Caller:
    """Calls the jobs routes through an httpx client."""

    def __init__(self, http):
        self.http = http

    def submit(self, rubric, samples, **fields):
        answer = self.http.post("/v1/jobs", json={"rubric": rubric, "samples": samples, **fields})
        assert answer.status_code == 202, answer.text
        return answer.json()["id"]

    def job(self, id_):
        return self.http.get(f"/v1/jobs/{id_}").json()

    def when(self, id_, condition, seconds=120):
        return wait_for(lambda: condition(job := self.job(id_)) and job, seconds)

    def ended(self, id_):
        return self.when(id_, lambda job: job["finished"])

    def results(self, id_):
        return list(map(json.loads, self.http.get(f"/v1/jobs/{id_}/results").content.splitlines()))

    def assert_whole(self, id_, count):
        """The job of `count` numbered samples ends with each result once, in its place."""
        job = self.ended(id_)
        assert (job["status"], job["done"], job["report"]["scored"]) == ("done", count, count)
        expected = [(f"q{index}", index % 11 / 10) for index in range(count)]
        assert [(result["id"], result["score"]) for result in self.results(id_)] == expected


class Cluster:
    """Starts processes, and kills them at the end."""

    def __init__(self):
        self.processes = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.processes:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, 9)
            process.kill()
            process.wait()

    def serve(self, *arguments, **variables):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        process = self.start("serve", "--port", str(port), *arguments, **variables)
        http = httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False)

        def answers():
            assert process.poll() is None, self.log(process)
            with suppress(httpx.TransportError):
                return http.get("/healthz").is_success

        wait_for(answers)
        return process, Caller(http)

    def worker(self, **variables):
        return self.working(self.start("worker", **variables))

    def working(self, process):
        wait_for(lambda: process.poll() is not None or "Working on the jobs" in self.log(process))
        assert process.poll() is None, self.log(process)
        return process

    def log(self, process):
        return process.stdout + process.stderr

    def start(self, *arguments, **variables):
        process = Command(*arguments, **variables)
        self.processes.append(process)
        return process
