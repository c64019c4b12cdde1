"""Jobs as their callers see them: accepted, read, cancelled and erased."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any
from uuid import uuid4

from sqlalchemy import Row

from judge_service.attempts import Attempt
from judge_service.errors import InputError, StoreError, UnknownNameError
from judge_service.jobs.database import Database, Transaction
from judge_service.jobs.records import JOB_FORMAT, IdempotencyKey, Job, JobStatus, Plan, QueueFullError, pack

# A job also has the status `loading` before it is accepted, and `erasing` while it is being deleted. Callers
# never see those two.
UNFINISHED = "status IN ('queued', 'running')"
_VISIBLE = "status NOT IN ('loading', 'erasing')"
_SUMMARY = "id, status, done, total, reason, created, finished, format, plan, owner"

# Each transaction handles one page of rows, so that a big job never keeps the database locked for long.
PAGE = 500
PAGE_CHARACTERS = 4_000_000
LOADING_SECONDS = 24 * 3600


class JobTable:
    """The stored jobs. A method that is given an `owner` sees only that owner's jobs, and otherwise all."""

    def __init__(self, database: Database, max_jobs: int) -> None:
        self._database = database
        self._transaction = database.transaction
        self._max_jobs = max_jobs

    def add(
        self, attempts: Iterable[Attempt], plan: Callable[[], Plan], idempotency_key: IdempotencyKey | None
    ) -> Job:
        """Accept all of the attempts or none. `plan` is called once they have been read."""
        id_ = uuid4().hex
        with self._transaction() as run:
            columns = "judge_jobs (id, format, status, created)"
            run(f"INSERT INTO {columns} VALUES (:id, {JOB_FORMAT}, 'loading', {{now}})", id=id_)
        try:
            job = self._accept(id_, self._load(id_, attempts), plan(), idempotency_key)
        except BaseException:
            with suppress(StoreError):  # If this fails too, `expire` erases the job later.
                self._erase(id_)
            raise
        if job.id != id_:
            self._erase(id_)
        return job

    def find(self, idempotency_key: IdempotencyKey) -> Job | None:
        with self._transaction() as run:
            return _find(run, idempotency_key)

    def check_capacity(self, key_hash: str | None, owner: str | None) -> None:
        """Raise `QueueFullError` if the queue is full, unless this is a retry of an accepted job."""
        with self._transaction() as run:
            if not run("SELECT 1 FROM judge_jobs WHERE key_hash = :key", key=key_hash).all():
                self._check_capacity(run, owner)

    def get(self, id_: str, owner: str | None = None) -> Job:
        with self._transaction() as run:
            return _get(run, id_, owner)

    def newest(
        self, status: JobStatus | None, limit: int, offset: int, owner: str | None = None
    ) -> list[Job]:
        which = "status = :status" if status else _VISIBLE
        which += " AND owner = :owner" if owner else ""
        order = "ORDER BY created DESC, id LIMIT :limit OFFSET :offset"
        with self._transaction() as run:
            query = f"SELECT {_SUMMARY}, NULL AS report FROM judge_jobs WHERE {which} {order}"
            return list(map(_job, run(query, status=status, limit=limit, offset=offset, owner=owner)))

    def results(self, job: Job) -> Iterator[list[str]]:
        """Yield pages of the results saved so far, in input order. Raise if the job is erased meanwhile."""
        query = "SELECT result FROM judge_results WHERE job = :id AND position BETWEEN :first AND :last"
        for first in range(0, job.total, PAGE):
            with self._transaction() as run:
                rows = run(f"{query} ORDER BY position", id=job.id, first=first, last=first + PAGE - 1)
                page = list(rows.scalars())
                if len(page) < min(PAGE, job.total - first):
                    _get(run, job.id)
            yield page

    def cancel(self, id_: str, owner: str | None = None) -> Job:
        """Cancel the job. One that has ended stays as it is."""
        self.get(id_, owner)
        with self._transaction() as run:
            ending = "status = 'cancelled', reason = NULL, finished = {now}"
            run(f"UPDATE judge_jobs SET {ending} WHERE id = :id AND {UNFINISHED}", id=id_)
            return _get(run, id_)

    def erase(self, id_: str, owner: str | None = None) -> None:
        self._erase(self.get(id_, owner).id)

    def expire(self, keep_seconds: float) -> None:
        """Erase the jobs that ended long ago, and what a crash left half loaded or half erased."""
        old = "finished < {now} - :keep OR (status = 'erasing' AND finished < {now} - 60)"
        left = f"status = 'loading' AND created < {{now}} - {LOADING_SECONDS}"
        with self._transaction() as run:
            ids = run(f"SELECT id FROM judge_jobs WHERE {old} OR ({left})", keep=keep_seconds).scalars().all()
        for id_ in ids:
            self._erase(id_)

    def _load(self, id_: str, attempts: Iterable[Attempt]) -> int:
        total = 0
        for page in _pages(map(pack, attempts)):
            rows = [{"id": id_, "at": at, "text": text} for at, text in enumerate(page, total)]
            total += len(rows)
            with self._transaction() as run:
                run("UPDATE judge_jobs SET total = :total WHERE id = :id", id=id_, total=total)
                run("INSERT INTO judge_samples (job, position, attempt) VALUES (:id, :at, :text)", *rows)
        if total > PAGE:
            self._database.analyze()
        return total

    def _accept(self, id_: str, total: int, plan: Plan, idempotency_key: IdempotencyKey | None) -> Job:
        if not total:
            raise InputError("there are no samples; give at least one")
        key, request = idempotency_key or (None, None)
        with self._transaction(exclusive=True) as run:
            if idempotency_key and (earlier := _find(run, idempotency_key)):
                return earlier
            self._check_capacity(run, plan.owner)
            accepted = "status = 'queued', plan = :plan, key_hash = :key, request_hash = :request"
            values = {"id": id_, "plan": json.dumps(plan.model_dump()), "key": key, "request": request}
            run(
                f"UPDATE judge_jobs SET {accepted}, owner = :owner WHERE id = :id",
                values | {"owner": plan.owner},
            )
            return _get(run, id_)

    def _check_capacity(self, run: Transaction, owner: str | None) -> None:
        """Raise `QueueFullError` if the owner has too many unfinished jobs.

        The limit applies to each owner separately. Keys that have no owner count together as one.
        """
        query = f"SELECT count(*) FROM judge_jobs WHERE {UNFINISHED} AND coalesce(owner, '') = :owner"
        if run(query, owner=owner or "").scalar_one() >= self._max_jobs:
            raise QueueFullError(
                f"{self._max_jobs:,} jobs are queued or running, which is the limit (JUDGE_MAX_JOBS); "
                "try again later, or cancel one"
            )

    def _erase(self, id_: str) -> None:
        with self._transaction() as run:
            hidden = "status = 'erasing', key_hash = NULL, finished = {now}"
            total = run(f"UPDATE judge_jobs SET {hidden} WHERE id = :id RETURNING total", id=id_).scalar()
        for first in range(0, total or 0, PAGE):
            with self._transaction() as run:
                for table in ("judge_samples", "judge_results"):
                    rows = "job = :id AND position BETWEEN :first AND :last"
                    run(f"DELETE FROM {table} WHERE {rows}", id=id_, first=first, last=first + PAGE - 1)
        with self._transaction() as run:
            run("DELETE FROM judge_jobs WHERE id = :id", id=id_)
        self._database.purge_log()


def _pages(texts: Iterable[str]) -> Iterator[list[str]]:
    page, characters = [], 0
    for text in texts:
        page.append(text)
        characters += len(text)
        if len(page) == PAGE or characters > PAGE_CHARACTERS:
            yield page
            page, characters = [], 0
    if page:
        yield page


def _get(run: Transaction, id_: str, owner: str | None = None) -> Job:
    query = f"SELECT {_SUMMARY}, report FROM judge_jobs WHERE id = :id AND {_VISIBLE}"
    if not (id_.isalnum() and (row := run(query, id=id_).first()) and owner in (None, row.owner)):
        raise UnknownNameError("there is no such job; it may have expired, and GET /v1/jobs lists the others")
    return _job(row)


def _find(run: Transaction, idempotency_key: IdempotencyKey) -> Job | None:
    row = run(
        "SELECT id, request_hash FROM judge_jobs WHERE key_hash = :key", key=idempotency_key.key
    ).first()
    if row and row.request_hash != idempotency_key.request:
        raise InputError(
            f"Idempotency-Key: it was used for job {row.id}, with another request; send a new key"
        )
    return _get(run, row.id) if row else None


def _job(row: Row[Any]) -> Job:
    plan = json.loads(row.plan)
    report = row.report and json.loads(row.report)
    read = {"rubric": plan["rubric"]["name"], "notes": plan["notes"], "format_version": row.format}
    return Job.model_validate({**row._mapping, **read, "report": report})
