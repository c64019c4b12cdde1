from contextlib import contextmanager

import pytest
from fastapi.testclient import TestClient

from judge_service.api.app import create_app
from tests.jobs.cluster import Caller, Cluster, Turnstile, fresh_database, needs_postgres


@pytest.fixture
def postgres(home, monkeypatch):
    with fresh_database() as url:
        monkeypatch.setenv("JUDGE_DATABASE_URL", url)
        yield url


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=needs_postgres)])
def database(request):
    if request.param == "postgres":
        request.getfixturevalue("postgres")


@pytest.fixture
def service(home, monkeypatch):
    """Runs the service in this process, with these further variables."""
    monkeypatch.setattr("judge_service.jobs.job_worker.RETRY_SECONDS", 0.05)

    @contextmanager
    def run(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, str(value))
        with TestClient(create_app(), base_url="http://127.0.0.1") as http:
            yield Caller(http)

    return run


@pytest.fixture
def turnstile(judge):
    judge.default = script = Turnstile()
    yield script
    script.let()


@pytest.fixture
def cluster(home):
    with Cluster() as started:
        yield started
