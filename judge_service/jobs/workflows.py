"""The DBOS workflows, and their maintenance.

A process has only one DBOS instance, so this module has only one worker.

Each lease starts by queueing the next one, and a worker takes only one lease of a job at a time. So every job
always has a lease waiting for any worker that is not yet working on it.

Stored jobs refer to these workflows by name and replay their steps in order. So the names, the order of the
steps and `VERSION` must not change. In the names, a lease is called a "shift".
"""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic

from dbos import DBOS, DBOSConfig, DBOSPortableJSONSerializer, SetEnqueueOptions, SetWorkflowID
from sqlalchemy import URL

from judge_service.jobs.job_worker import JobWorker

# By default DBOS uses a hash of the source as the version, and would then not run the workflows of an earlier
# release.
VERSION = "1"
QUEUE = "shifts"
POLL_SECONDS = 0.1
ORPHAN_SECONDS = 5.0

_LIVE = ("PENDING", "ENQUEUED", "DELAYED")

log = logging.getLogger(__name__)
_worker: JobWorker
_executing: set[str | None] = set()  # The workflows whose code is running in this process.
# The workflows that DBOS believes are running here but are not, with the time when we first noticed each.
_idle_since: dict[str, float] = {}


@contextmanager
def _tracked() -> Iterator[None]:
    _executing.add(workflow := DBOS.workflow_id)
    try:
        yield
    finally:
        _executing.discard(workflow)


@DBOS.step(name="next_shift_in")
async def _next_lease_in(job: str, number: int) -> float | None:
    return await _worker.next_lease_in(job, number)


@DBOS.step(name="work")
async def _work(job: str, number: int) -> bool:
    return await _worker.work(job, f"{job}:{number}")


@DBOS.step(name="write_report")
async def _write_report(job: str) -> None:
    await asyncio.to_thread(_worker.report, job)


@DBOS.workflow(name="shift")
async def _lease(job: str, number: int) -> None:
    with _tracked():
        if (seconds := await _next_lease_in(job, number)) is None:
            return
        options = SetEnqueueOptions(queue_partition_key=job, delay_seconds=seconds or None)
        with SetWorkflowID(f"{job}:{number + 1}"), options:
            await DBOS.enqueue_workflow_async(QUEUE, _lease, job, number + 1)
        if await _work(job, number):
            # The fixed id ensures one report, however many leases see the job finish.
            with SetWorkflowID(f"{job}:report"):
                await DBOS.start_workflow_async(_report, job)


@DBOS.workflow(name="report")
async def _report(job: str) -> None:
    with _tracked():
        await _write_report(job)


def launch(worker: JobWorker, worker_id: str, url: URL) -> None:
    """Start DBOS. Call this from a thread without an event loop, so that jobs do not run on the server's."""
    global _worker
    _worker = worker
    config: DBOSConfig = {
        "name": "judge-service",
        # DBOS reads a SQLite path as it stands, with no unquoting.
        "system_database_url": f"sqlite:///{url.database}"
        if url.drivername == "sqlite"
        else url.render_as_string(hide_password=False),
        "application_version": VERSION,
        "executor_id": worker_id,
        "serializer": DBOSPortableJSONSerializer(),  # The default is pickle.
        "sys_db_pool_size": 4,
        "use_listen_notify": False,  # Nothing here sends messages.
        "log_level": "ERROR",
    }
    try:
        DBOS(config=config)
        DBOS.launch()
        DBOS.register_queue(QUEUE, partition_worker_concurrency=1, polling_interval_sec=POLL_SECONDS)
    except BaseException:
        DBOS.destroy()
        raise


def stop(grace_seconds: int) -> None:
    """Stop DBOS. With no grace period, it would close its event loop while still handing out leases."""
    DBOS.destroy(workflow_completion_timeout_sec=grace_seconds)


def maintain() -> None:
    """Recover what a crash has left, and start the jobs that have no lease. Any worker may do this."""
    queue = _worker.queue
    # Read in this order, so that a lease that begins between two readings does not look abandoned.
    holders = queue.holders()
    workflows = DBOS.list_workflows(load_input=False, load_output=False)
    alive = queue.alive() | {DBOS.executor_id}  # This worker is alive even if its heartbeat is late.

    running = {
        workflow.workflow_id: workflow.executor_id for workflow in workflows if workflow.status == "PENDING"
    }
    for job, lease in holders:
        if running.get(lease) not in alive:
            queue.release(job, lease)
    if dead := {worker for worker in running.values() if worker and worker not in alive}:
        log.warning("taking over from %d worker(s) that stopped", len(dead))
        DBOS.recover_workflows(sorted(dead))
    orphans = _orphans({workflow for workflow, worker in running.items() if worker == DBOS.executor_id})
    if ended := orphans + [workflow.workflow_id for workflow in workflows if workflow.status not in _LIVE]:
        DBOS.delete_workflows(ended)

    begun = {workflow.workflow_id.partition(":")[0] for workflow in workflows if workflow.status in _LIVE}
    for job in queue.unfinished():
        if job not in begun:
            with SetWorkflowID(f"{job}:0"), SetEnqueueOptions(queue_partition_key=job):
                DBOS.enqueue_workflow(QUEUE, _lease, job, 0)


def _orphans(pending: set[str]) -> list[str]:
    """Return those of our pending workflows whose end DBOS failed to record, for example on a full disk.

    DBOS would leave them pending for as long as this process lives, so their jobs would never continue.
    """
    global _idle_since
    now = monotonic()
    _idle_since = {workflow: _idle_since.get(workflow, now) for workflow in pending - _executing}
    return [workflow for workflow, since in _idle_since.items() if now - since > ORPHAN_SECONDS]
