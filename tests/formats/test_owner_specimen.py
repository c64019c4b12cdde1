"""Owners' cached verdicts, and their spending in format 2. Never renew the specimen."""

import pytest

from judge_service.judge.accounts import Account, StoredBudget
from judge_service.judge.cache import VerdictCache
from judge_service.settings import Settings
from judge_service.store import open_store
from tests.formats.test_specimens import SPECIMEN, rows


@pytest.fixture(autouse=True)
def restored(home):
    for row in rows(SPECIMEN / "owners-cache-and-spend.jsonl"):
        open_store(Settings(), row["store"]).put(row["key"], row["value"].encode())


def test_each_owner_has_their_own_verdict():
    verdicts = [
        VerdictCache(Settings()).get(f"v1:{'0' * 64}", Account(name)) for name in ("ada", "bob", "eve")
    ]
    assert [verdict and verdict.reply for verdict in verdicts] == ["for ada", "for bob", None]


def test_spending_adds_up_over_both_formats():
    """Format 1 has $0.10 and format 2 has $0.20, and a dead process left a call that likely cost $0.20."""
    assert StoredBudget("ada", 1, open_store(Settings(), "spend")).left_usd() == pytest.approx(0.5)
