from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from judge_service.errors import InputError, StoreError
from judge_service.settings import Settings
from judge_service.store import open_store
from judge_service.store.postgres import PAGE
from tests.jobs.cluster import fresh_database, needs_postgres


@pytest.fixture
def url():
    with fresh_database() as made:
        yield made


def store_at(url, name="cache"):
    return open_store(Settings(database_url=url), name)


@needs_postgres
def test_it_keeps_bytes_under_any_text_and_uses_no_disk(url, home):
    store, key = store_at(url), "ş%_'\0"
    assert store.get(key) is None
    assert (store.add(key, b"\0first"), store.add(key, b"second")) == (b"\0first", b"\0first")
    store.put(key, b"")
    assert store_at(url).get(key) == b""
    assert not home.exists()


@needs_postgres
def test_of_writers_that_race_on_a_new_database_all_get_the_first_value(url):
    with ThreadPoolExecutor(6) as pool:
        assert len(set(pool.map(lambda n: store_at(url).add("key", bytes([n])), range(6)))) == 1


@needs_postgres
def test_items_come_by_prefix_over_several_pages(url):
    store, keys = store_at(url), [f"a%{index:04}" for index in range(PAGE + 2)]
    for key in [*keys, "a", "ab", "b"]:
        store.put(key, b"value")
    assert list(store.items("a%")) == [(key, b"value") for key in keys]


@needs_postgres
def test_clearing_the_cache_leaves_the_rubrics(url):
    cache, rubrics = store_at(url), store_at(url, "rubrics")
    cache.put("key", b"verdict")
    rubrics.put("key", b"rubric")
    cache.clear()
    assert (list(cache.items()), rubrics.get("key")) == ([], b"rubric")


@needs_postgres
def test_it_goes_on_after_the_server_drops_its_connections(url):
    store = store_at(url)
    store.put("key", b"value")
    others = "pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
    with psycopg.connect(url) as admin:
        admin.execute(f"SELECT pg_terminate_backend(pid, 5000) FROM {others}")
    assert store.get("key") == b"value"


def test_a_server_that_is_away_is_a_store_error_with_no_password(tmp_path):
    store = store_at(f"postgres://judge:hunter2@/judge?host={tmp_path}")
    with pytest.raises(StoreError, match="JUDGE_DATABASE_URL") as caught:
        store.get("key")
    assert "hunter2" not in str(caught.value) + store.place


@pytest.mark.parametrize(
    "url", ["hunter2", "mysql://a:hunter2@db/x", "postgres://a:x@hunter2@db/x", "postgres://a:hunter2/x"]
)
def test_a_bad_url_is_refused_without_being_repeated(url):
    with pytest.raises(InputError, match="postgresql://USER") as caught:
        store_at(url)
    assert "hunter2" not in str(caught.value)
