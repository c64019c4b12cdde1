"""The store of batches in format 1: an unread reply, a call that was cut off, and a pending batch."""

import json

import pytest

from judge_service import Scorer
from judge_service.errors import StoreError
from judge_service.judge.backends.batches import PendingBatch
from judge_service.judge.backends.files import DeferredCalls, load
from judge_service.settings import Settings
from tests.formats.test_specimens import SPECIMEN, URL_IN_THE_KEYS, rows
from tests.judge.rubrics import TONE, samples
from tests.scripted_judge import MODEL


def restored(**changes):
    calls = DeferredCalls(Settings(model=MODEL, url=URL_IN_THE_KEYS))
    for row in rows(SPECIMEN / "format-1-batches.jsonl"):
        calls.store.put(row["key"], json.dumps(row["value"] | changes).encode())
    scorer = Scorer(TONE, judge=calls.panel)
    calls.collect(lambda: scorer.stream(samples(3)))
    return calls, scorer


def test_the_store_of_batches_opens():
    calls, scorer = restored()
    assert scorer.score(samples(1)[0]).score == 1
    cut_off, pending = (json.loads(calls.line(each)) for each in calls.wanted.values())
    assert cut_off["body"]["max_completion_tokens"] == 3456
    [batch] = [load(calls.store, key, PendingBatch) for key, _ in calls.store.items("batch:")]
    assert (batch.batch_id, batch.custom_ids) == ("batch_0", [pending["custom_id"]])
    assert batch.identity == calls.judges[0].endpoint.identity


def test_a_newer_format_stops_the_run():
    with pytest.raises(StoreError, match="newer judge-service"):
        restored(format_version=2)
