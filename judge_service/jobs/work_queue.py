"""Jobs as workers see them: which workers are alive, which samples are leased, and which are scored."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

from judge_service.attempts import Attempt
from judge_service.jobs.database import Database, Transaction
from judge_service.jobs.job_table import UNFINISHED
from judge_service.jobs.records import Plan, unpack

# A longer gap between two tries means that no worker was running, which is not the judge's fault.
LONGEST_GAP_SECONDS = 120


class Progress(NamedTuple):
    format: int
    scored: bool  # Every sample has a result.
    stalled: bool
    unclaimed: bool  # At least one sample is not held by any lease.


class WorkQueue:
    """The samples that wait to be scored. The column `shift` names the lease that holds each."""

    def __init__(self, database: Database) -> None:
        self._transaction = database.transaction

    def unfinished(self) -> list[str]:
        with self._transaction() as run:
            return list(run(f"SELECT id FROM judge_jobs WHERE {UNFINISHED} ORDER BY created").scalars())

    def progress(self, job: str) -> Progress | None:
        """How far the job is, or None once it has ended."""
        free = "EXISTS (SELECT 1 FROM judge_samples WHERE job = :job AND shift IS NULL)"
        columns = f"format, done = total, stalled IS NOT NULL, {free}"
        with self._transaction() as run:
            row = run(f"SELECT {columns} FROM judge_jobs WHERE id = :job AND {UNFINISHED}", job=job).first()
        return Progress._make(row) if row else None

    def plan(self, job: str) -> Plan:
        with self._transaction() as run:
            return Plan.model_validate_json(
                run("SELECT plan FROM judge_jobs WHERE id = :job", job=job).scalar_one()
            )

    def claim(self, job: str, lease: str, count: int) -> dict[int, Attempt]:
        """Lease the first samples that nobody holds, and return them by position."""
        free = "SELECT position, attempt FROM judge_samples WHERE job = :job AND shift IS NULL"
        with self._running(job) as run:
            rows = run(f"{free} ORDER BY position LIMIT :count", job=job, count=count).all() if run else []
            if run and rows:
                span = "job = :job AND shift IS NULL AND position BETWEEN :first AND :last"
                values = {"job": job, "lease": lease, "first": rows[0].position, "last": rows[-1].position}
                run(f"UPDATE judge_samples SET shift = :lease WHERE {span}", values)
        return {row.position: unpack(row.attempt) for row in rows}

    def save(self, job: str, results: Mapping[int, str]) -> None:
        """Save results. Only the first result for a position is kept, and none once the job has ended."""
        with self._running(job) as run:
            if not run:
                return
            scored = f"job = :job AND position IN ({', '.join(map(str, results))})"
            new = run(f"DELETE FROM judge_samples WHERE {scored} RETURNING position", job=job).scalars()
            if rows := [{"job": job, "at": at, "result": results[at]} for at in new]:
                run("INSERT INTO judge_results VALUES (:job, :at, :result)", *rows)
                moved = "done = done + :count, reason = NULL, stalled = NULL, waited = 0"
                run(f"UPDATE judge_jobs SET {moved} WHERE id = :job", job=job, count=len(rows))

    def holders(self) -> list[tuple[str, str]]:
        """Each job and lease that holds samples."""
        with self._transaction() as run:
            rows = run("SELECT DISTINCT job, shift FROM judge_samples WHERE shift IS NOT NULL")
            return [(row.job, row.shift) for row in rows]

    def release(self, job: str, lease: str) -> None:
        with self._transaction() as run:
            run("UPDATE judge_jobs SET done = done WHERE id = :job", job=job)  # This locks the job's row.
            run("UPDATE judge_samples SET shift = NULL WHERE shift = :lease", lease=lease)

    def stall(self, job: str, reason: str, max_wait_seconds: float) -> None:
        """Note why the job cannot go on, and fail it once that has lasted too long."""
        reason = reason.replace("\0", "").encode(errors="replace").decode()
        gap = f"CASE WHEN {{now}} - stalled < {LONGEST_GAP_SECONDS} THEN {{now}} - stalled ELSE 0 END"
        waiting = f"reason = :reason, waited = waited + {gap}, stalled = {{now}}"
        with self._transaction() as run:
            query = f"UPDATE judge_jobs SET {waiting} WHERE id = :job AND {UNFINISHED} RETURNING waited"
            waited = run(query, job=job, reason=f"waiting to try again: {reason}").scalar() or 0
        if waited >= max_wait_seconds:
            self.end(job, reason=f"gave up after {waited:,.0f} s (JUDGE_JOB_WAIT_SECONDS): {reason}")

    def end(self, job: str, *, report: str | None = None, reason: str | None = None) -> None:
        """End the job as done, with a report, or as failed, with a reason."""
        ending = "status = :status, report = :report, reason = :reason, finished = {now}"
        values = {"job": job, "status": "done" if report else "failed", "report": report, "reason": reason}
        with self._transaction() as run:
            run(f"UPDATE judge_jobs SET {ending} WHERE id = :job AND {UNFINISHED}", values)

    def heartbeat(self, worker: str, lasts_seconds: float) -> None:
        """Record that the worker counts as alive for this much longer."""
        renew = "ON CONFLICT (id) DO UPDATE SET alive_until = excluded.alive_until"
        with self._transaction() as run:
            query = f"INSERT INTO judge_workers VALUES (:id, {{now}} + :lasts) {renew}"
            run(query, id=worker, lasts=lasts_seconds)

    def alive(self) -> set[str]:
        with self._transaction() as run:
            run("DELETE FROM judge_workers WHERE alive_until <= {now}")
            return set(run("SELECT id FROM judge_workers").scalars())

    @contextmanager
    def _running(self, job: str) -> Iterator[Transaction | None]:
        """Lock the job's row, so that its writers take turns. Yield None if the job has ended."""
        # This need not be durable. Work that is lost in a power cut is done again from the cached verdicts.
        with self._transaction(durable=False) as run:
            lock = run(f"UPDATE judge_jobs SET status = 'running' WHERE id = :job AND {UNFINISHED}", job=job)
            yield run if lock.rowcount else None
