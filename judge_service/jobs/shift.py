"""A shift: one worker's time on one job, in which it claims, scores and saves samples until none is left."""

import asyncio
import threading
from collections.abc import Mapping
from dataclasses import dataclass

from judge_service.attempts import Attempt
from judge_service.errors import InputError, StoreError
from judge_service.jobs.ledger import Ledger
from judge_service.jobs.model import Meter, Plan
from judge_service.jobs.places import Places
from judge_service.result import Result, stop_reason
from judge_service.scorer import Scorer


@dataclass
class Shift:
    job: str
    name: str
    plan: Plan
    scorer: Scorer
    places: Places
    meter: Meter
    ledger: Ledger
    stopping: threading.Event
    obstacle: str | None = None

    async def work(self) -> str | None:
        """Return what keeps the job from going on, if anything. Unscored samples stay claimed."""
        async with asyncio.TaskGroup() as batches:
            while batch := await self._claim():
                batches.create_task(self._score(batch))
        return self.obstacle

    async def _claim(self) -> dict[int, Attempt]:
        """Only as many as can start now, so that the rest are left for other workers."""
        each = self.plan.calls_a_sample
        count = await self.places.take(each)
        batch = {}
        try:
            if not (self.obstacle or self.stopping.is_set()):
                batch = await asyncio.to_thread(self.ledger.claim, self.job, self.name, count)
        except Exception as error:
            self.obstacle = explain(error)
        finally:
            self.places.give((count - len(batch)) * each)
        return batch

    async def _score(self, batch: Mapping[int, Attempt]) -> None:
        attempts = list(batch.values())
        # A slow call must not keep the places of the quick ones beside it.
        parts = [[attempt] for attempt in attempts] if self.plan.judge else [attempts]
        scored = [result for part in await asyncio.gather(*map(self._score_part, parts)) for result in part]
        results = {at: result for at, result in zip(batch, scored, strict=True) if result}
        try:
            if results:
                await asyncio.to_thread(self._save, results)
        except Exception as error:
            self.obstacle = explain(error)

    async def _score_part(self, attempts: list[Attempt]) -> list[Result | None]:
        try:
            return [self._keep(result) for result in await self._results(attempts)]
        except Exception as error:
            self.obstacle = explain(error)
            return [None] * len(attempts)
        finally:
            self.places.give(len(attempts) * self.plan.calls_a_sample)

    async def _results(self, attempts: list[Attempt]) -> list[Result]:
        """A math worker's death gets a second try: systemd's SIGTERM, for one, reaches every process."""
        results = await self.scorer.ascore_many(attempts)
        self.meter(results)
        for index, result in enumerate(results):
            if any(metric.kind == "worker_failed" for metric in result.metrics.values()):
                [results[index]] = await self.scorer.ascore_many([attempts[index]])
                self.meter([results[index]])
        return results

    def _keep(self, result: Result) -> Result | None:
        """A judge that is gone says nothing of the sample, which is scored when it is back."""
        if reason := stop_reason(result):
            self.obstacle = reason
            return None
        return result

    def _save(self, results: Mapping[int, Result]) -> None:
        self.ledger.save(self.job, {at: result.model_dump_json() for at, result in results.items()})


def explain(error: Exception) -> str:
    """Only our own messages are known to hold no sample's text, and no key."""
    if isinstance(error, InputError | StoreError):
        return str(error)
    return f"judge-service has a bug ({type(error).__name__}); please report it"
