"""The work that one process does for jobs. Its coroutines run on DBOS's own event loop.

A worker takes a lease on a job, and under it claims, scores and saves samples until none is left.
"""

import asyncio
import logging
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import ceil

from judge_service.attempts import Attempt
from judge_service.errors import InputError, StoreError, UnknownNameError
from judge_service.execution.process_pool import CALLER
from judge_service.jobs.job_table import JobTable
from judge_service.jobs.records import JOB_FORMAT, JobSettings, PinnedJudge, Plan, ResultCounter
from judge_service.jobs.work_queue import WorkQueue
from judge_service.judge import ImageAccess, Panel
from judge_service.report import summarize
from judge_service.result import Result, stop_reason
from judge_service.scorer import Scorer
from judge_service.settings import Settings

RULE_BATCH = 100
RETRY_SECONDS = 1.0
LONGEST_RETRY_SECONDS = 30.0

log = logging.getLogger(__name__)


class Slots:
    """Limits how much work the jobs have in flight.

    Jobs take turns, so a small job waits for at most one round.
    """

    def __init__(self, count: int) -> None:
        self._free = count
        self._queue = asyncio.Lock()  # First come, first served.
        self._freed = asyncio.Event()

    async def acquire(self, slots_per_sample: int) -> int:
        """Take all free slots, and return how many samples they cover at `slots_per_sample` each."""
        async with self._queue:
            while self._free <= 0:
                self._freed.clear()
                await self._freed.wait()
            samples = ceil(self._free / slots_per_sample)
            self._free -= samples * slots_per_sample
            return samples

    def release(self, count: int) -> None:
        self._free += count
        self._freed.set()


@dataclass
class Lease:
    """One worker's turn on one job. The samples that it claims are marked with its `name`."""

    job: str
    name: str
    plan: Plan
    scorer: Scorer
    slots: Slots
    count_results: ResultCounter
    queue: WorkQueue
    stopping: threading.Event
    blocker: str | None = None

    async def work(self) -> str | None:
        """Score the job's samples, and return the reason why the job cannot continue, if there is one.

        Samples that were not scored stay claimed.
        """
        CALLER.set(self.job)
        scoring = asyncio.create_task(self._claim_and_score())
        while not (await asyncio.wait([scoring], timeout=RETRY_SECONDS))[0]:
            # A batch of rules can take minutes, so stop it as soon as the job is cancelled.
            if not self.plan.judge and await self._has_ended():
                scoring.cancel()
                return None
        scoring.result()
        return self.blocker

    async def _claim_and_score(self) -> None:
        async with asyncio.TaskGroup() as batches:
            while batch := await self._claim():
                batches.create_task(self._score(batch))

    async def _has_ended(self) -> bool:
        try:
            return await asyncio.to_thread(self.queue.progress, self.job) is None
        except StoreError:
            return False

    async def _claim(self) -> dict[int, Attempt]:
        """Claim only as many samples as can start now, so that the rest are left for other workers."""
        slots_per_sample = self.plan.calls_a_sample
        count = await self.slots.acquire(slots_per_sample)
        batch = {}
        try:
            if not (self.blocker or self.stopping.is_set()):
                batch = await asyncio.to_thread(self.queue.claim, self.job, self.name, count)
        except Exception as error:
            self.blocker = explain(error)
        finally:
            self.slots.release((count - len(batch)) * slots_per_sample)
        return batch

    async def _score(self, batch: Mapping[int, Attempt]) -> None:
        attempts = list(batch.values())
        # With a judge, score each sample separately, so that a slow call does not hold on to the slots of the
        # quick calls in its batch.
        parts = [[attempt] for attempt in attempts] if self.plan.judge else [attempts]
        scored = [result for part in await asyncio.gather(*map(self._score_part, parts)) for result in part]
        results = {at: result for at, result in zip(batch, scored, strict=True) if result}
        try:
            if results:
                await asyncio.to_thread(self._save, results)
        except Exception as error:
            self.blocker = explain(error)

    async def _score_part(self, attempts: list[Attempt]) -> list[Result | None]:
        try:
            return [self._keep(result) for result in await self._results(attempts)]
        except Exception as error:
            self.blocker = explain(error)
            return [None] * len(attempts)
        finally:
            self.slots.release(len(attempts) * self.plan.calls_a_sample)

    async def _results(self, attempts: list[Attempt]) -> list[Result]:
        """Score the attempts, and score one a second time if its worker process died.

        That can happen through no fault of the sample. For example, systemd sends SIGTERM to every process.
        """
        results = await self.scorer.ascore_many(attempts)
        self.count_results(results, self.plan.owner)
        for index, result in enumerate(results):
            if any(metric.kind == "worker_failed" for metric in result.metrics.values()):
                [results[index]] = await self.scorer.ascore_many([attempts[index]])
                self.count_results([results[index]], self.plan.owner)
        return results

    def _keep(self, result: Result) -> Result | None:
        """Drop a result that only says that the judge is down. The sample is scored when it is back."""
        if reason := stop_reason(result):
            self.blocker = reason
            return None
        return result

    def _save(self, results: Mapping[int, Result]) -> None:
        self.queue.save(self.job, {at: result.model_dump_json() for at, result in results.items()})


@dataclass
class JobWorker:
    settings: Settings
    job_settings: JobSettings
    panels: Mapping[str | None, Sequence[Panel]]
    images: ImageAccess
    count_results: ResultCounter
    table: JobTable
    queue: WorkQueue
    stopping: threading.Event
    leases: int = 0  # How many leases are scoring right now.
    _judges: dict[tuple[PinnedJudge, str | None], tuple[Panel, Slots]] = field(default_factory=dict)

    async def next_lease_in(self, job: str, number: int) -> float | None:
        """The seconds after which another lease may begin, or None once the job has ended."""
        try:
            progress = await asyncio.to_thread(self.queue.progress, job)
        except StoreError:
            return RETRY_SECONDS
        if progress is None:
            return None
        # Back off, because a failed try can open the circuit breaker, which also stops calls outside jobs.
        if progress.stalled:
            return min(RETRY_SECONDS * 2.0 ** min(number, 10), LONGEST_RETRY_SECONDS)
        return 0 if progress.unclaimed and progress.format <= JOB_FORMAT else RETRY_SECONDS

    async def work(self, job: str, lease: str) -> bool:
        """Work under one lease, and return whether all of the job is now scored."""
        try:
            progress = await asyncio.to_thread(self.queue.progress, job)
            if progress is None or progress.format > JOB_FORMAT:
                # A job in a newer format is left for a worker of a newer release.
                return False
            # A lease that is run again after a crash still holds the samples that it had claimed, so release
            # them.
            await asyncio.to_thread(self.queue.release, job, lease)
            if blocker := await self._try(job, lease):
                await asyncio.to_thread(self.queue.release, job, lease)
                await asyncio.to_thread(self.queue.stall, job, blocker, self.job_settings.job_wait_seconds)
            progress = await asyncio.to_thread(self.queue.progress, job)
            return bool(progress and progress.scored)
        except StoreError:  # Maintenance logs the error, and frees the samples when the database is back.
            return False

    def report(self, job: str) -> None:
        if self.queue.progress(job) is None:
            return
        try:
            lines = (line for page in self.table.results(self.table.get(job)) for line in page)
            report = summarize(map(Result.model_validate_json, lines))
        except (StoreError, UnknownNameError):  # The next lease tries again, if the job is still there.
            return
        except Exception as error:
            self.queue.end(job, reason=f"all results are saved, but not their report: {explain(error)}")
        else:
            self.queue.end(job, report=report.model_dump_json())
            log.info("job %s is done", job)

    async def _try(self, job: str, name: str) -> str | None:
        try:
            plan = await asyncio.to_thread(self.queue.plan, job)
            panel, slots = self._judge(plan.judge, plan.owner)
            scorer = await asyncio.to_thread(self._scorer, plan, panel)
        except Exception as error:
            return explain(error)
        self.leases += 1
        try:
            return await Lease(
                job, name, plan, scorer, slots, self.count_results, self.queue, self.stopping
            ).work()
        finally:
            self.leases -= 1

    def _judge(self, pinned: PinnedJudge | None, owner: str | None) -> tuple[Panel, Slots]:
        """Return the panel and the slots for a job.

        There are only as many slots as the judge's concurrency, because calls from outside jobs have to queue
        behind the job's calls.
        """
        if pinned is None:
            # Jobs without a judge share no slots, because the scorer's own queues make them take turns.
            return Panel(self.settings.model_copy(update={"model": ()})), Slots(RULE_BATCH)
        if owner not in self.panels:
            raise InputError(
                f"a worker does not know the limits of {owner}", "give it the same {JUDGE_OWNERS}"
            )
        if (pinned, owner) not in self._judges:
            panel = pinned.panel(self.settings, self.panels[owner])
            self._judges[pinned, owner] = panel, Slots(panel.concurrency)
        return self._judges[pinned, owner]

    def _scorer(self, plan: Plan, panel: Panel) -> Scorer:
        scorer = Scorer(
            plan.rubric,
            metrics=plan.metrics,
            judge=panel,
            images=self.images,
            no_images=plan.no_images,
            begins_in_thinking=plan.begins_in_thinking,
        )
        if (loaded := scorer.grading.setup.plugins) != (plan.plugins or []):
            began, now = ", ".join(plan.plugins or []), ", ".join(loaded)
            problem = f"the job began with the plug-ins {began}, but a worker has {now}"
            raise InputError(problem, "put the earlier file back, or submit the job again")
        return scorer.for_run(missing=plan.missing, dataset=plan.dataset)


def explain(error: Exception) -> str:
    """Return a reason for an error that is safe to store.

    Only our own error messages are known to contain no sample text and no API key.
    """
    if isinstance(error, InputError | StoreError):
        return str(error)
    return f"judge-service has a bug ({type(error).__name__}); please report it"
