"""An owner's budget over several processes, some of which die."""

import asyncio
import json
import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from judge_service.api import server
from judge_service.api.app import create_app
from judge_service.errors import GradingError, StoreError
from judge_service.judge import accounts
from judge_service.judge.accounts import StoredBudget
from judge_service.settings import Settings
from judge_service.store import open_store
from tests.jobs.cluster import wait_for
from tests.jobs.test_owners import callers, score


def budget(limit=1):
    """Each one stands for a process."""
    return StoredBudget("ada", limit, open_store(Settings(), "spend"))


async def spend(budget, usd, most=0.5):
    async with budget.hold(most, 0.05) as bill:
        bill.usd = usd


@pytest.fixture
def ada(home, monkeypatch):
    """A call costs $0.02 and could cost $1, and her budget has room for one at a time."""
    monkeypatch.setenv("JUDGE_OWNERS", json.dumps({"ada": {"keys": "ada", "budget": 1.5}}))
    monkeypatch.setenv("JUDGE_PRICE", "0,1000")
    monkeypatch.setenv("JUDGE_MAX_TOKENS", "1000")


@pytest.fixture
def skip_ahead(monkeypatch):
    """Let every lease run out."""
    now = time.time
    return lambda: monkeypatch.setattr(time, "time", lambda: now() + accounts.LEASE_SECONDS + 1)


def test_a_server_waits_for_the_call_that_another_holds_open(database, ada, judge, turnstile, monkeypatch):
    one, other = (callers(create_app())[0] for _ in range(2))
    waits, reserve = [], StoredBudget._reserve
    monkeypatch.setattr(StoredBudget, "_reserve", lambda *given: reserve(*given) or waits.append(True))
    with ThreadPoolExecutor() as pool:
        held = pool.submit(score, one, "1")
        wait_for(lambda: judge.calls)
        waiting = pool.submit(score, other, "2")
        wait_for(lambda: len(waits) > 1 or waiting.done())
        assert (judge.calls, waiting.done()) == (1, False)
        turnstile.let()
        assert [answer.result().json()["score"] for answer in (held, waiting)] == [0.1, 0.2]
    assert budget(1.5).left_usd() == pytest.approx(1.46)


def test_a_killed_servers_reservation_lapses_to_a_likely_cost(ada, judge, turnstile, cluster, skip_ahead):
    process, caller = cluster.serve()
    caller.http.headers["Authorization"] = "Bearer ada"
    with ThreadPoolExecutor() as pool:
        pool.submit(score, caller.http, "1")
        wait_for(lambda: judge.calls)
        assert budget(1.5).left_usd() == pytest.approx(0.5)
        process.kill()
        process.wait()
    skip_ahead()
    assert budget(1.5).left_usd() == pytest.approx(1.5 - 0.07)  # A short reason is taken to have 70 tokens.
    turnstile.let()
    assert score(callers(create_app())[0], "2").status_code == 200
    assert budget(1.5).left_usd() == pytest.approx(1.5 - 0.07 - 0.02)


def test_a_process_that_was_taken_for_dead_is_charged_once(database, skip_ahead):
    async def run():
        await spend(budget(), 0.01)
        async with budget().hold(0.5, 0.05) as bill:
            skip_ahead()
            await spend(budget(), 0)
            assert budget().left_usd() == pytest.approx(0.98)  # It lapsed to what the last call cost.
            bill.usd = 0.2

    asyncio.run(run())
    assert budget().left_usd() == pytest.approx(0.79)


def test_a_long_call_keeps_its_reservation(monkeypatch, skip_ahead):
    monkeypatch.setattr(accounts, "RENEW_SECONDS", 0.01)

    async def run():
        async with budget().hold(0.5, 0.05):
            await asyncio.sleep(0.05)
            skip_ahead()
            await asyncio.sleep(0.05)
            assert budget().left_usd() == 0.5

    asyncio.run(run())


def test_a_cancelled_call_is_charged_its_likely_cost():
    async def run():
        async with asyncio.timeout(0.01), budget().hold(0.5, 0.05) as bill:
            bill.usd = 0.5
            await asyncio.Event().wait()

    with pytest.raises(TimeoutError):
        asyncio.run(run())
    assert budget().left_usd() == pytest.approx(0.95)


def test_a_bill_that_the_store_could_not_take_is_saved_later(monkeypatch):
    def fail(*_):
        raise StoreError("away")

    async def run():
        ours = StoredBudget("ada", 1, store := open_store(Settings(), "spend"))
        with monkeypatch.context() as patch:
            async with ours.hold(0.5, 0.05) as bill:
                bill.usd = 0.2
                patch.setattr(store, "replace", fail)
        await spend(ours, 0.1)

    asyncio.run(run())
    assert budget().left_usd() == pytest.approx(0.7)


def test_processes_that_race_spend_the_budget_and_no_more(database):
    def spend_all(_):
        ours, calls = budget(), 0
        while True:
            try:
                asyncio.run(spend(ours, 0.02, most=0.1))
            except GradingError:
                return calls
            calls += 1

    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(spend_all, range(4))) == 46  # The next could cost $0.10, and $0.08 is left.
    assert budget().left_usd() == pytest.approx(0.08)


@pytest.mark.parametrize(("workers", "share"), [(1, 10), (4, 2.5)])
def test_a_servers_workers_divide_its_budget(monkeypatch, workers, share):
    budgets = []
    monkeypatch.setenv("JUDGE_BUDGET", "10")
    monkeypatch.setattr(os, "environ", dict(os.environ))
    monkeypatch.setattr(server.signal, "signal", lambda *_: None)
    monkeypatch.setattr(server.uvicorn, "run", lambda *_, **__: budgets.append(Settings().budget))
    server.run("judge_service.api.app:create_app", "127.0.0.1", 0, workers)
    assert budgets == [share]
