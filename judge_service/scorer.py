"""Runs a rubric's graders over samples. The command line, HTTP, jobs and Python all come through here."""

import asyncio
import os
import threading
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from copy import copy
from pathlib import Path
from time import monotonic
from typing import Any

from judge_service.attempts import Attempt, Row, number_attempts, settle_rows
from judge_service.errors import InputError, OptionNamer, plain_name
from judge_service.execution import loop
from judge_service.grading import Grading, PendingResult
from judge_service.judge import ImageAccess, Panel
from judge_service.questions import MatchBy
from judge_service.result import Result
from judge_service.rubric.catalog import Catalog, RubricLike
from judge_service.sample import Sample, parse_sample
from judge_service.settings import Settings, load_settings
from judge_service.spec import split_names

# A batch gives up its thread this often, so that batches take turns and a cancelled one ends.
SLICE_SECONDS = 0.02
# How many finished results may wait for a slow one before them.
MAX_HELD = 2_000


class Scorer:
    """Scores samples by one rubric.

    A judge's failure never raises: it gives a result whose status is `error`. A scorer does not change after
    it is made, so threads and requests can share it.

    Args:
        rubric: A built-in or saved rubric's name, a path, or the rubric itself.
        metrics: The metrics to run. By default, all that are not optional.
        judge: A LiteLLM model name, `local`, or several names for a panel.
        judge_url: The judge's server, if it is not its provider's own.
        judge_option: Further fields of each request to the judge, such as `{"seed": 7}`.
        images: The folder that image paths lie in. By default, the current one.
        no_images: Judge the text alone.
        begins_in_thinking: Whether the chat template opens the thinking, so that an output is thinking until
            it closes the tag. By default, each sample has to show that.
        match_by: What makes two samples one question, `id` or `question`. By default it is the id, where
            their questions bear it out.
        name_option: How errors name a setting, for a program that has its own names for them.
        **settings: Any other setting, such as `api_key` or `concurrency`. What is not given comes from
            the `JUDGE_*` variables.

    Raises:
        InputError: The rubric or a setting is not valid, or a metric needs a judge and none is set.
    """

    def __init__(
        self,
        rubric: RubricLike,
        *,
        metrics: str | Sequence[str] | None = None,
        judge: str | Sequence[str] | Panel | None = None,
        judge_url: str | None = None,
        judge_option: Mapping[str, Any] | None = None,
        images: str | os.PathLike[str] | ImageAccess | None = None,
        no_images: bool = False,
        begins_in_thinking: bool | None = None,
        match_by: MatchBy | None = None,
        name_option: OptionNamer = plain_name,
        **settings: Any,
    ) -> None:
        if match_by not in (None, "id", "question"):
            raise InputError(f"match_by is {match_by!r}", 'give "id" or "question"')
        self._match_by = match_by
        if not isinstance(judge, Panel):
            judge = Panel(
                load_settings(
                    Settings,
                    begins_in_thinking=begins_in_thinking,
                    **{"model": judge, "url": judge_url, "option": judge_option, **settings},
                )
            )
        if not isinstance(begins_in_thinking, bool):
            begins_in_thinking = judge.settings.begins_in_thinking
        if not isinstance(images, ImageAccess):
            images = ImageAccess(copies=Path(images)) if images else ImageAccess(folder=Path.cwd())
        if isinstance(metrics, str):
            metrics = split_names(metrics)
        self.rubric = Catalog(judge.settings).resolve(rubric)
        images = None if no_images else images
        self.grading = Grading(self.rubric, metrics, judge, images, name_option, begins_in_thinking)
        self.needs = self.grading.needs
        # Enough samples under way to keep the judge busy while some wait to be retried.
        self._width = 4 * judge.concurrency + 16

    def score(self, sample: Sample | Mapping[str, Any]) -> Result:
        """Score one sample.

        Args:
            sample: A `Sample`, or a mapping with its fields, such as `{"output": "B", "target": "B"}`.

        Returns:
            Its result. Unless the status is `scored`, the score is None and `reason` says why.

        Raises:
            InputError: This is not a valid sample.
        """
        begun = self.grading.begin(_only(sample))
        return begun if isinstance(begun, Result) else loop.run(begun)

    async def ascore(self, sample: Sample | Mapping[str, Any]) -> Result:
        """Like `score`, without blocking the caller's event loop."""
        attempt = _only(sample)
        if (
            isinstance(attempt.row, Sample)
            and len(attempt.row.output) < self.grading.policy.inline_characters
        ):
            begun = self.grading.begin(attempt)
        else:
            [begun] = await self._begin_in_thread([attempt])
        return begun if isinstance(begun, Result) else await asyncio.wrap_future(loop.submit(begun))

    def score_many(self, samples: Iterable[Row]) -> list[Result]:
        """Score many samples, with their judge calls under way at the same time.

        Args:
            samples: Samples, or mappings like them. Those with one id and question are attempts at it.

        Returns:
            One result for each sample, in order. A sample that is not valid gets an error result.

        Raises:
            InputError: It is unclear whether an id stands for one question, an id is repeated and the rubric
                takes one answer a question, or a sample needs a judge and none is set. Nothing has been paid
                for by then.
        """
        return loop.run(self._finish(list(map(self.grading.begin, self._checked(samples)))))

    async def ascore_many(self, samples: Iterable[Row]) -> list[Result]:
        """Like `score_many`, without blocking the caller's event loop."""
        begun = await self._begin_in_thread(await asyncio.to_thread(self._checked, samples))
        return await asyncio.wrap_future(loop.submit(self._finish(begun)))

    def stream(self, samples: Iterable[Row]) -> Iterator[Result]:
        """Like `score_many`, but it yields the results and holds only the samples under way.

        An `InputError` can come after some results. An iterator cannot be read ahead, so its ids are
        taken as they are.
        """
        if isinstance(samples, Sequence):
            samples = settle_rows(samples, self._match_by)
        held: deque[Result | Future[Result]] = deque()
        slots = threading.Semaphore(self._width)
        try:
            for attempt in number_attempts(samples, self.rubric):
                begun = self.grading.begin(attempt)
                if isinstance(begun, Result):
                    held.append(begun)
                else:
                    held.append(future := loop.submit(begun))
                    future.add_done_callback(lambda _: slots.release())
                    slots.acquire()
                while held and (isinstance(held[0], Result) or held[0].done() or len(held) > MAX_HELD):
                    yield _take(held)
            while held:
                yield _take(held)
        finally:
            for waiting in held:
                if isinstance(waiting, Future):
                    waiting.cancel()

    def attempts(self, samples: Iterable[Row]) -> Iterator[Attempt]:
        """Number the samples and score none. It raises the `InputError` that scoring them would."""
        for attempt in number_attempts(samples, self.rubric):
            if isinstance(attempt.row, Sample):
                self.grading.check_judge(attempt.row)
            yield attempt

    def for_run(self, **setup: Any) -> "Scorer":
        """A copy whose results record more about their run. The keywords are fields of `result.Setup`."""
        changed = copy(self)
        changed.grading = self.grading.with_setup(setup)
        return changed

    def repeating(self) -> "Scorer":
        """A copy that asks its judges anew, in place of using the verdicts that this one has cached."""
        changed = copy(self)
        changed.grading = self.grading.repeating()
        return changed

    def _checked(self, samples: Iterable[Row]) -> list[Attempt]:
        if isinstance(samples, str | Mapping | Sample):
            raise InputError("give a list of samples, or score a single one with `score`")
        return list(self.attempts(settle_rows(samples, self._match_by)))

    async def _finish(self, begun: list[Result | PendingResult]) -> list[Result]:
        results = {index: outcome for index, outcome in enumerate(begun) if isinstance(outcome, Result)}
        waiting = ((index, outcome) for index, outcome in enumerate(begun) if not isinstance(outcome, Result))

        async def work() -> None:
            for index, pending in waiting:
                results[index] = await pending

        try:
            await loop.gather(work() for _ in range(min(self._width, len(begun) - len(results))))
        finally:
            for _, unstarted in waiting:
                unstarted.close()
        return [results[index] for index in range(len(begun))]

    async def _begin_in_thread(self, attempts: list[Attempt]) -> list[Result | PendingResult]:
        begun: list[Result | PendingResult] = []

        def begin_some() -> None:
            deadline = monotonic() + SLICE_SECONDS
            while len(begun) < len(attempts) and monotonic() < deadline:
                begun.append(self.grading.begin(attempts[len(begun)]))

        def abandon(_: object) -> None:
            for outcome in begun:
                if not isinstance(outcome, Result):
                    outcome.close()

        while len(begun) < len(attempts):
            running = self.grading.policy.lane.threads.submit(begin_some)
            try:
                await asyncio.wrap_future(running)
            except BaseException:
                running.add_done_callback(abandon)
                raise
        return begun


def _only(given: Sample | Mapping[str, Any]) -> Attempt:
    sample = given if isinstance(given, Sample) else parse_sample(given)
    return Attempt(0 if sample.id is None else sample.id, 0, sample)


def _take(held: deque[Result | Future[Result]]) -> Result:
    result = held[0] if isinstance(held[0], Result) else held[0].result()
    held.popleft()
    return result
