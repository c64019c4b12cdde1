"""The DBOS workflows, and their upkeep. DBOS is one for each process, and so is the worker here.

Each shift first queues the next, and a worker takes one shift of a job at a time. So one shift of every job
is always waiting for whichever worker is not yet on it.

Stored jobs name these workflows and replay their steps in order. Change neither, nor `VERSION`.
"""

import asyncio
import logging

from dbos import DBOS, DBOSConfig, DBOSPortableJSONSerializer, SetEnqueueOptions, SetWorkflowID
from sqlalchemy import URL

from judge_service.jobs.worker import Worker

VERSION = "1"  # by default it is a hash of the source, and DBOS would run no workflow of an earlier release
QUEUE = "shifts"
POLL_SECONDS = 0.1

_LIVE = ("PENDING", "ENQUEUED", "DELAYED")

log = logging.getLogger(__name__)
_worker: Worker


@DBOS.step(name="next_shift_in")
async def _next_shift_in(job: str, number: int) -> float | None:
    return await _worker.next_shift_in(job, number)


@DBOS.step(name="work")
async def _work(job: str, number: int) -> bool:
    return await _worker.work(job, f"{job}:{number}")


@DBOS.step(name="write_report")
async def _write_report(job: str) -> None:
    await asyncio.to_thread(_worker.report, job)


@DBOS.workflow(name="shift")
async def _shift(job: str, number: int) -> None:
    if (seconds := await _next_shift_in(job, number)) is None:
        return
    options = SetEnqueueOptions(queue_partition_key=job, delay_seconds=seconds or None)
    with SetWorkflowID(f"{job}:{number + 1}"), options:
        await DBOS.enqueue_workflow_async(QUEUE, _shift, job, number + 1)
    if await _work(job, number):
        with SetWorkflowID(f"{job}:report"):  # one, however many shifts see the end
            await DBOS.start_workflow_async(_report, job)


@DBOS.workflow(name="report")
async def _report(job: str) -> None:
    await _write_report(job)


def launch(worker: Worker, worker_id: str, url: URL) -> None:
    """Call it from a thread that has no event loop, so that jobs stay off the server's."""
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
        "serializer": DBOSPortableJSONSerializer(),  # the default is pickle
        "sys_db_pool_size": 4,
        "use_listen_notify": False,  # nothing here sends messages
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
    """With no grace, DBOS would close its event loop while its queue still hands out shifts."""
    DBOS.destroy(workflow_completion_timeout_sec=grace_seconds)


def keep_up() -> None:
    """Put right whatever a crash has left, and start the jobs that have no shift. Any worker may."""
    ledger = _worker.ledger
    # In this order, so that what begins between two readings is not taken for abandoned.
    holders = ledger.holders()
    workflows = DBOS.list_workflows(load_input=False, load_output=False)
    alive = ledger.alive() | {DBOS.executor_id}  # even if its own heartbeat is late

    running = {each.workflow_id: each.executor_id for each in workflows if each.status == "PENDING"}
    for job, shift in holders:
        if running.get(shift) not in alive:
            ledger.release(job, shift)
    if dead := {worker for worker in running.values() if worker and worker not in alive}:
        log.warning("taking over from %d worker(s) that stopped", len(dead))
        DBOS.recover_workflows(sorted(dead))
    if ended := [each.workflow_id for each in workflows if each.status not in _LIVE]:
        DBOS.delete_workflows(ended)

    begun = {each.workflow_id.partition(":")[0] for each in workflows if each.status in _LIVE}
    for job in ledger.unfinished():
        if job not in begun:
            with SetWorkflowID(f"{job}:0"), SetEnqueueOptions(queue_partition_key=job):
                DBOS.enqueue_workflow(QUEUE, _shift, job, 0)
