"""The work that one process does for jobs. Its coroutines run on DBOS's own event loop."""

import asyncio
import logging
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field

from judge_service.errors import StoreError, UnknownNameError
from judge_service.jobs.ledger import Ledger
from judge_service.jobs.model import JOB_FORMAT, JobSettings, Meter, Plan
from judge_service.jobs.pinned import PinnedJudge
from judge_service.jobs.places import Places
from judge_service.jobs.shift import Shift, explain
from judge_service.jobs.table import Table
from judge_service.judge import ImageAccess, Panel
from judge_service.report import summarize
from judge_service.result import Result
from judge_service.scorer import Scorer
from judge_service.settings import Settings

RULE_BATCH = 100
RETRY_SECONDS = 1.0
LONGEST_RETRY_SECONDS = 30.0

log = logging.getLogger(__name__)


@dataclass
class Worker:
    settings: Settings
    job_settings: JobSettings
    panels: Sequence[Panel]
    images: ImageAccess
    meter: Meter
    table: Table
    ledger: Ledger
    stopping: threading.Event
    _judges: dict[PinnedJudge | None, tuple[Panel, Places]] = field(default_factory=dict)

    async def next_shift_in(self, job: str, number: int) -> float | None:
        """The seconds after which another shift may begin, or None once the job has ended."""
        try:
            progress = await asyncio.to_thread(self.ledger.progress, job)
        except StoreError:
            return RETRY_SECONDS
        if progress is None:
            return None
        if progress.stalled:  # ever more rarely, since a failed try can rest the judge for single calls too
            return min(RETRY_SECONDS * 2.0 ** min(number, 10), LONGEST_RETRY_SECONDS)
        return 0 if progress.unclaimed and progress.format <= JOB_FORMAT else RETRY_SECONDS

    async def work(self, job: str, shift: str) -> bool:
        """Work one shift, and say whether all of the job is now scored."""
        try:
            progress = await asyncio.to_thread(self.ledger.progress, job)
            if progress is None or progress.format > JOB_FORMAT:  # a newer release will take it
                return False
            # A shift that is run again, after a crash, still holds the samples that it had then.
            await asyncio.to_thread(self.ledger.release, job, shift)
            if obstacle := await self._try(job, shift):
                await asyncio.to_thread(self.ledger.release, job, shift)
                await asyncio.to_thread(self.ledger.stall, job, obstacle, self.job_settings.job_wait_seconds)
            progress = await asyncio.to_thread(self.ledger.progress, job)
            return bool(progress and progress.scored)
        except StoreError:  # the upkeep logs it, and frees the samples when the database is back
            return False

    def report(self, job: str) -> None:
        if self.ledger.progress(job) is None:
            return
        try:
            lines = (line for page in self.table.results(self.table.get(job)) for line in page)
            report = summarize(map(Result.model_validate_json, lines))
        except (StoreError, UnknownNameError):  # the next shift tries again, if the job is still there
            return
        except Exception as error:
            self.ledger.end(job, reason=f"all results are saved, but not their report: {explain(error)}")
        else:
            self.ledger.end(job, report=report.model_dump_json())
            log.info("job %s is done", job)

    async def _try(self, job: str, name: str) -> str | None:
        try:
            plan = await asyncio.to_thread(self.ledger.plan, job)
            panel, places = self._judge(plan.judge)
            scorer = await asyncio.to_thread(self._scorer, plan, panel)
        except Exception as error:
            return explain(error)
        return await Shift(job, name, plan, scorer, places, self.meter, self.ledger, self.stopping).work()

    def _judge(self, pinned: PinnedJudge | None) -> tuple[Panel, Places]:
        """Jobs keep no more calls waiting than the judge takes at once, since single calls queue behind."""
        if pinned not in self._judges:
            nobody = self.settings.model_copy(update={"model": ()})
            panel = pinned.panel(self.settings, self.panels) if pinned else Panel(nobody)
            self._judges[pinned] = panel, Places(panel.concurrency if pinned else RULE_BATCH)
        return self._judges[pinned]

    def _scorer(self, plan: Plan, panel: Panel) -> Scorer:
        scorer = Scorer(
            plan.rubric, metrics=plan.metrics, judge=panel, images=self.images, no_images=plan.no_images
        )
        scorer.record_missing(plan.missing)
        return scorer
