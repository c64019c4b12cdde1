"""Running a grader in a worker process, where a long text can neither hold the GIL nor run for ever."""

import asyncio
import pickle
from base64 import b64decode, b64encode
from functools import cache
from typing import Any

from judge_service.errors import GradingError
from judge_service.execution import loop
from judge_service.execution.policy import LONG_TEXTS
from judge_service.execution.process_pool import OverLimitError, ProcessPool
from judge_service.graders.answer import AnswerGrader
from judge_service.graders.base import Context, Grader
from judge_service.graders.choice import ChoiceGrader
from judge_service.judge import Panel
from judge_service.result import MetricResult, Usage
from judge_service.sample import Sample
from judge_service.settings import Settings

CPU_SECONDS = 10

_WORKERS = ProcessPool(f"{__name__}:_evaluate", warm_up=[None], cpu_seconds=CPU_SECONDS)


async def evaluate_in_worker(grader: Grader, sample: Sample, context: Context) -> MetricResult:
    """Give what `grader.evaluate` would.

    Raises:
        GradingError: The grader raised it, or needs more CPU time or memory than a worker has.
    """
    try:
        reply = await _WORKERS.run(lambda: b64encode(pickle.dumps((grader, sample))).decode())
    except OverLimitError:
        problem = f"grading this text takes over {CPU_SECONDS} s of CPU time or 1 GiB of memory"
        raise GradingError("too_long", problem, "shorten it, or give the metric fewer checks") from None
    if "error" not in reply:
        return MetricResult.model_validate(reply)
    if reply["error"][0] != "no_judge" or not context.panel.judges:
        raise GradingError(*reply["error"])
    # Only this process has the judge. The worker has shown that the text is read within the limit.
    run = asyncio.get_running_loop().run_in_executor
    outcome = await run(LONG_TEXTS.threads, grader.evaluate, sample, context)
    return outcome if isinstance(outcome, MetricResult) else await outcome


def _evaluate(pickled: str | None) -> dict[str, Any]:
    """This runs in the worker. With None it only loads the graders' patterns, which is no sample's cost."""
    if pickled is None:
        for kind in (ChoiceGrader, AnswerGrader):
            kind.model_validate({}).evaluate(Sample(output="So it is A.", target="A"), _context())
        return {}
    grader, sample = pickle.loads(b64decode(pickled))
    try:
        outcome = grader.evaluate(sample, _context())
        result: MetricResult = outcome if isinstance(outcome, MetricResult) else loop.run(outcome)
    except GradingError as error:
        return {"error": [error.kind, error.problem, error.hint]}
    return result.model_dump(mode="json")


@cache
def _context() -> Context:
    return Context(Panel(Settings.model_construct()), None, Usage())
