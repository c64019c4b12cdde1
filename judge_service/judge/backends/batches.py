"""A run's batches: submitting the calls that it needs, waiting for them, and storing the replies.

Each step is recorded in the store before it is taken, so that nothing is paid for twice, at whatever point a
run dies.
"""

import json
import time
import uuid
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import count
from typing import Any, Literal

from pydantic import BaseModel, Field

from judge_service.batching import batches_of
from judge_service.errors import GradingError, InputError, StoreError
from judge_service.judge.backends.batch_api import BatchApi, BatchApiError, back_off
from judge_service.judge.backends.batch_format import Replies
from judge_service.judge.backends.batch_records import KeptReply, load, save
from judge_service.judge.backends.files import DeferredCalls, ScoreAll, file_transport
from judge_service.judge.endpoint import find_endpoint
from judge_service.judge.panel import Panel
from judge_service.sample import dig
from judge_service.store import open_store

MAX_CALLS = 50_000
MAX_BYTES = 200 * 10**6
LISTED_WITHIN_SECONDS = 10.0  # A batch that was accepted may take a moment to appear in the list.
KEPT_SECONDS = 31 * 86_400  # Providers delete a batch's files after this long.

_ENDED = ("completed", "failed", "expired", "cancelled", "canceled")


class PendingBatch(BaseModel):
    """A batch whose replies are not in the store yet. Without `batch_id`, it may never have been accepted."""

    format_version: Literal[1] = 1
    tag: str = Field(default_factory=lambda: uuid.uuid4().hex)
    identity: str  # The `Endpoint.identity` of the judge.
    custom_ids: list[str]
    file_id: str
    batch_id: str | None = None
    submitted_at: float = Field(default_factory=time.time)

    @property
    def key(self) -> str:
        return f"batch:{self.tag}"


class Batches:
    """Gets a run's calls answered by batches. `tell` is given each line of progress.

    Raises:
        InputError: A judge's provider takes no batches, or a budget is set and its price is not known.
    """

    def __init__(self, calls: DeferredCalls, tell: Callable[[str], None]) -> None:
        self._calls, self._store, self._tell = calls, calls.store, tell
        self._settings = calls.panel.settings
        self._apis = {judge.endpoint.identity: BatchApi(judge) for judge in calls.judges}
        calls.resends_refused = True
        for judge in calls.judges:
            if self._settings.budget is not None and file_transport(judge).price is None:
                hint = "set {JUDGE_PRICE} to IN,OUT, in US dollars for a million tokens"
                raise InputError(
                    f"a budget needs the price of {judge.endpoint.name}, which is not known", hint
                )

    def answer_all(self, score_all: ScoreAll) -> None:
        """Submit batches, round after round, until every call has either a verdict or a failure.

        Raises:
            GradingError: The budget would be exceeded, or the provider cannot be used. No batch is lost.
        """
        from filelock import FileLock  # Imported here so that runs without batches do not wait for it.

        while True:
            self._calls.collect(score_all)
            if not self._calls.wanted:
                return
            # Two runs that want the same calls must not both submit them.
            with FileLock(self._settings.home / "batches.lock"):
                pending = list(self._pick_up())
                pending += self._submit(pending)
            self._wait(pending)

    def _pick_up(self) -> Iterator[PendingBatch]:
        """Yield the batches from earlier runs that contain a call that this run needs."""
        for key, _ in list(self._store.items("batch:")):
            batch = load(self._store, key, PendingBatch)
            if batch is None or self._calls.wanted.keys().isdisjoint(batch.custom_ids):
                continue
            if batch.batch_id is None:
                find = partial(self._apis[batch.identity].find, batch.file_id, batch.tag, batch.submitted_at)
                wait = batch.submitted_at + LISTED_WITHIN_SECONDS - time.time()
                if (found := find()) is None and wait > 0:
                    time.sleep(min(wait, LISTED_WITHIN_SECONDS))
                    found = find()
                if found is None:
                    self._store.delete(key)
                    self._apis[batch.identity].delete(batch.file_id)
                    continue
                batch.batch_id = found
                save(self._store, key, batch)
            self._tell(f"Picked up batch {batch.batch_id}, which an earlier run submitted.")
            yield batch

    def _submit(self, pending: list[PendingBatch]) -> Iterator[PendingBatch]:
        wanted, sent = self._calls.wanted, {name for batch in pending for name in batch.custom_ids}
        new = [name for name in wanted if name not in sent and not self._is_answered(name)]
        if new:
            self._check_budget()
        for identity, api in self._apis.items():
            sizes = {
                name: wanted[name].size for name in new if wanted[name].judge.endpoint.identity == identity
            }
            for names in split(sizes):
                file_id = api.upload(b"".join(self._calls.line(wanted[name]) for name in names))
                batch = PendingBatch(identity=identity, custom_ids=names, file_id=file_id)
                self._create(api, batch)
                self._tell(f"Submitted batch {batch.batch_id} to {api.endpoint.name}. Calls: {len(names):,}.")
                yield batch

    def _is_answered(self, name: str) -> bool:
        """Return whether the call has been answered, which another run may have done since our last pass."""
        return bool(self._store.get(f"reply:{name}")) or self._calls.has_outcome(name)

    def _check_budget(self) -> None:
        spent, most = self._calls.spent_usd, sum(call.most_usd for call in self._calls.wanted.values())
        if (budget := self._settings.budget) is not None and spent + most > budget:
            raise GradingError(
                "over_budget",
                f"${spent:.4f} is spent, and the calls to submit could cost ${most:.4f} at the batch price, "
                f"which would pass the budget of ${budget:g}",
                "raise {JUDGE_BUDGET}, or score fewer rows",
            )

    def _create(self, api: BatchApi, batch: PendingBatch) -> None:
        save(self._store, batch.key, batch)
        try:
            batch.batch_id = api.create(batch.file_id, batch.tag)
        except BatchApiError as error:
            if error.is_refusal:  # After any other failure, the provider may have accepted it.
                self._store.delete(batch.key)
                api.delete(batch.file_id)
            raise
        save(self._store, batch.key, batch)

    def _wait(self, pending: list[PendingBatch]) -> None:
        told: dict[str, str] = {}
        for number in count():
            for batch in list(pending):
                api = self._apis[batch.identity]
                try:
                    state = api.patiently("retrieve_batch", batch_id=batch.batch_id)
                    if (progress := _progress(state, batch)) != told.get(batch.tag):
                        self._tell(progress)
                        told[batch.tag] = progress
                    if state.status not in _ENDED:
                        continue
                    _keep_replies(self._calls, api, batch, state)
                except BatchApiError as error:
                    if error.status != 404:
                        raise
                    if time.time() - batch.submitted_at < KEPT_SECONDS:
                        problem = f"{api.endpoint.name} does not know batch {batch.batch_id} or its files"
                        hint = "use the key that submitted it, or remove the store of batches to pay again"
                        raise BatchApiError(f"{problem}, noted in {self._store.place}", hint, 404) from None
                    self._tell(f"Batch {batch.batch_id} is too old to fetch, so its calls are asked again.")
                    self._store.delete(batch.key)
                pending.remove(batch)
            if not pending:
                return
            back_off(number)


def pending_batches(panel: Panel) -> list[PendingBatch]:
    """Return the batches of the panel's judges that no run has fetched yet, and that have not expired."""
    identities = {judge.endpoint.identity for judge in (*panel.judges, panel.strong_judge) if judge}
    store, pending = open_store(panel.settings, "batches"), []
    with suppress(StoreError):  # A run with no batches does not depend on this store.
        for key, _ in list(store.items("batch:")):
            batch = load(store, key, PendingBatch)
            if batch and batch.identity in identities and time.time() - batch.submitted_at < KEPT_SECONDS:
                pending.append(batch)
    return pending


def fetch_if_ended(batch: PendingBatch, panel: Panel) -> bool:
    """Check once on a batch of one of the panel's judges.

    If it has ended, store its replies and return True.
    """
    names = filter(None, (*panel.settings.model, panel.settings.escalate))
    name = next(name for name in names if find_endpoint(name, panel.settings).identity == batch.identity)
    calls = DeferredCalls(panel.settings.model_copy(update={"model": (name,), "escalate": None}))
    api = BatchApi(calls.judges[0])
    # Failures are ignored here. A run with --batch retries them, or reports what is wrong.
    with suppress(BatchApiError):
        if batch.batch_id and (state := api.once("retrieve_batch", batch_id=batch.batch_id)).status in _ENDED:
            _keep_replies(calls, api, batch, state)
            return True
    return False


def _keep_replies(calls: DeferredCalls, api: BatchApi, batch: PendingBatch, state: Any) -> None:
    """Replace a batch's record in the store with its replies.

    A batch that expired or was cancelled can have replies too. A call that has no reply is recorded as
    failed.
    """
    replies = Replies()
    for file_id in filter(None, (state.output_file_id, state.error_file_id)):
        replies.add(api.patiently("file_content", file_id=file_id).content, file_id)
    cause = api.endpoint.redact(f": {said}") if (said := _commonest_error(state)) else ""
    error = {"message": f"batch {batch.batch_id} ended as {state.status} with no reply to it{cause}"}
    for name in batch.custom_ids:
        if not calls.has_outcome(name):
            lines = replies.lines.get(name) or [json.dumps({"custom_id": name, "error": error})]
            save(calls.store, f"reply:{name}", KeptReply(lines=lines))
    calls.store.delete(batch.key)
    # Only the input is deleted. The output stays until it expires, because another run may be fetching it.
    api.delete(batch.file_id)


def _commonest_error(state: Any) -> str | None:
    """Why the batch failed as a whole. Azure can give one error where OpenAI gives a list."""
    errors = dig(state.model_dump(warnings=False), "errors.data.message")
    said = Counter(filter(None, errors if isinstance(errors, list) else [errors]))
    return str(said.most_common(1)[0][0]) if said else None


def split(sizes: dict[str, int]) -> Iterator[list[str]]:
    """Split the calls, given with their sizes in bytes, into as few batches as possible, in order."""
    return batches_of(sizes, sizes.__getitem__, MAX_CALLS, MAX_BYTES)


def _progress(state: Any, batch: PendingBatch) -> str:
    done, failed = (getattr(state.request_counts, name, None) or 0 for name in ("completed", "failed"))
    counts = f"{done:,} of {len(batch.custom_ids):,} answered" + (f", {failed:,} failed" if failed else "")
    return f"Batch {batch.batch_id}: {state.status.replace('_', ' ')}, {counts}."
