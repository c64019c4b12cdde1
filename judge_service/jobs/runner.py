"""A process's part in jobs: it accepts them, and works on them in threads of its own."""

import logging
import os
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING
from uuid import uuid4

from judge_service.attempts import Attempt
from judge_service.errors import InputError, StoreError
from judge_service.jobs.records import IdempotencyKey, Job, JobSettings, Plan, ResultCounter
from judge_service.judge import ImageAccess, Panel
from judge_service.settings import Settings, load_settings

if TYPE_CHECKING:  # SQLAlchemy and DBOS are slow to import, and many services never get a job.
    from judge_service.jobs.database import Database
    from judge_service.jobs.job_table import JobTable
    from judge_service.jobs.job_worker import JobWorker

MAINTENANCE_SECONDS = 1.0
LAUNCH_SECONDS = 10.0
GRACE_SECONDS = 15  # The time that DBOS gets to end its workflows, after the calls in flight have been saved.
EXIT_SECONDS = 3.0

log = logging.getLogger(__name__)
_DBOS_IN_USE = threading.Lock()


class JobRunner:
    """Accepts jobs and works on them.

    A job shares the limits of its owner's `panels` with the calls that are made outside jobs.
    """

    def __init__(
        self,
        settings: Settings,
        panels: Mapping[str | None, Sequence[Panel]],
        images: ImageAccess,
        count_results: ResultCounter,
    ) -> None:
        self._settings, self._panels, self._images, self._count_results = (
            settings,
            panels,
            images,
            count_results,
        )
        self._job_settings = load_settings(JobSettings)
        self._id = uuid4().hex
        timeouts = (judge.endpoint.timeout_seconds for panel in panels[None] for judge in panel.judges)
        self._call_seconds = settings.timeout or max(timeouts, default=0)
        self._thread = threading.Thread(target=self._run, name="jobs", daemon=True)
        self._woken, self._stopping, self._stopped, self._left = (threading.Event() for _ in range(4))
        self.working = threading.Event()
        self._heartbeat_error: str | None = None
        self._maintenance_error: str | None = None

    @cached_property
    def table(self) -> "JobTable":
        from judge_service.jobs.job_table import JobTable

        return JobTable(self._database, self._job_settings.max_jobs)

    def submit(
        self, attempts: Iterable[Attempt], plan: Callable[[], Plan], idempotency_key: IdempotencyKey | None
    ) -> Job:
        job = self.table.add(attempts, plan, idempotency_key)
        self._woken.set()
        return job

    def with_reason(self, job: Job) -> Job:
        """Return the job with any database error as the reason for its delay.

        A database that cannot be written cannot record that reason itself.
        """
        if job.finished or not (error := self._heartbeat_error or self._maintenance_error):
            return job
        return job.model_copy(update={"reason": f"waiting to try again: {error}"})

    def open(self) -> str:
        """Open the database and return its location, or raise `StoreError` if it cannot be used."""
        with self._database.transaction():
            return self._database.server.location

    def start(self) -> None:
        """Start in the background. `working` is set when the process takes part in jobs."""
        self._thread.start()

    def stop(self) -> None:
        """Finish the calls in flight, and leave the rest to other workers or to the next start."""
        self._stopping.set()
        self._woken.set()
        if self._thread.is_alive():
            self._thread.join(self._call_seconds + GRACE_SECONDS + 5)
        if self.working.is_set() and not self._left.is_set():
            _exit_without_dbos()

    @cached_property
    def _database(self) -> "Database":
        from judge_service.jobs.database import Database

        return Database(self._settings)

    def _run(self) -> None:
        if self._repeat(self._may_launch):
            try:
                self._serve()
            finally:
                _DBOS_IN_USE.release()

    def _may_launch(self) -> bool:
        has_jobs = bool(self._settings.database_url) or (self._settings.home / "jobs").exists()
        return has_jobs and _DBOS_IN_USE.acquire(blocking=False)

    def _serve(self) -> None:
        from judge_service.jobs import workflows
        from judge_service.jobs.job_worker import JobWorker
        from judge_service.jobs.work_queue import WorkQueue

        given = self._settings, self._job_settings, self._panels, self._images, self._count_results
        worker = JobWorker(*given, self.table, WorkQueue(self._database), self._stopping)
        heartbeats = threading.Thread(
            target=self._send_heartbeats, args=(worker,), name="jobs-heartbeats", daemon=True
        )

        def maintain() -> None:
            workflows.maintain()
            self.table.expire(self._job_settings.job_keep_days * 86400)

        if not self._repeat(lambda: self._launch(worker)):
            return
        heartbeats.start()
        self._repeat(maintain)
        deadline = time.monotonic() + self._call_seconds
        while worker.leases and time.monotonic() < deadline:
            time.sleep(0.05)
        workflows.stop(GRACE_SECONDS)
        self._stopped.set()
        heartbeats.join()

    def _launch(self, worker: "JobWorker") -> bool:
        from judge_service.jobs import workflows

        worker.queue.heartbeat(self._id, LAUNCH_SECONDS)
        with self._database.launching():
            workflows.launch(worker, self._id, self._database.server.url)
        self.working.set()
        return True

    def _send_heartbeats(self, worker: "JobWorker") -> None:
        lasts = self._job_settings.worker_timeout_seconds
        while not self._stopped.is_set():
            try:
                worker.queue.heartbeat(self._id, lasts)
                self._heartbeat_error = None
            except StoreError as error:
                self._heartbeat_error = str(error)
            self._stopped.wait(lasts / 5)
        with suppress(StoreError):
            worker.queue.heartbeat(self._id, 0)
            self._left.set()

    def _repeat(self, task: Callable[[], bool | None]) -> bool:
        """Run `task` until it returns True, and return False if the process stops first.

        Errors are logged and the task is tried again, because a database that is down may come back.
        """
        while not self._stopping.is_set():
            self._woken.clear()
            try:
                done, self._maintenance_error = task(), None
                if done:
                    return True
            except Exception as error:
                ours = isinstance(error, StoreError | InputError)
                message = str(error) if ours else self._database.server.explain(error)
                if message != self._maintenance_error:
                    log.error("jobs are held up: %s", message)
                self._maintenance_error = message
            self._woken.wait(0 if self._stopping.is_set() else MAINTENANCE_SECONDS)
        return False


def _exit_without_dbos() -> None:
    """Force the process to exit.

    DBOS waits forever for a database that is down, and Python waits for DBOS.
    """
    exiting = threading.Event()

    def cut_short() -> None:
        exiting.wait()
        time.sleep(EXIT_SECONDS)
        log.error("stopping without the database; the jobs will be taken over when it is back")
        os._exit(0)

    threading.Thread(target=cut_short, name="jobs-exit", daemon=True).start()
    threading._register_atexit(exiting.set)  # type: ignore[attr-defined]  # `atexit` runs after that wait
