"""What all routes share: the settings, the rubrics, the judges, the scorers and the request queues."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from time import monotonic
from typing import Any, NamedTuple, Self, TypeVar

from fastapi import Request

from judge_service.api.monitoring import Metrics
from judge_service.api.problems import ProblemError
from judge_service.api.service_settings import ServiceSettings
from judge_service.errors import InputError, suggest
from judge_service.execution.policy import request_lane
from judge_service.judge import ImageAccess, JudgePool, Panel
from judge_service.judge.accounts import NO_ACCOUNT, Account, StoredBudget
from judge_service.result import Result
from judge_service.rubric import Catalog, Rubric, validate_rubric
from judge_service.sample import Sample
from judge_service.scorer import Scorer
from judge_service.store import open_store

T = TypeVar("T")

OWNER = "judge_service.owner"  # The key in a request's scope that holds the owner that the request acts as.
# The owner name under which the verdicts of plain keys are cached. No real owner can have this name.
PLAIN_KEYS = "*"
KEPT_SCORERS = 128
FRESH_SECONDS = 1.0  # How long a rubric's file is trusted not to have changed.


class RequestQueue:
    """Limits the number of requests in flight.

    Callers that are willing to wait have separate slots, so they never take the slots of those that are not.
    """

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._taken = 0
        self._waiting_slots = asyncio.Semaphore(limit)

    def __enter__(self) -> None:
        """Take a slot now, or refuse with a 429."""
        if self._taken >= self._limit:
            raise ProblemError(
                429,
                f"{self._limit} requests are already waiting to be scored (JUDGE_MAX_QUEUE); "
                "try again after the time in Retry-After, or use /v1/jobs",
            )
        self._taken += 1

    def __exit__(self, *_: object) -> None:
        self._taken -= 1

    def wait_for_slot(self) -> asyncio.Semaphore:
        """Take a slot when one is free, first come first served."""
        return self._waiting_slots


class _Options(NamedTuple):
    metrics: tuple[str, ...] | None
    judge: str | None
    no_images: bool
    begins_in_thinking: bool | None


@dataclass(frozen=True)
class _RubricKey:
    """A rubric as a cache key.

    `Rubric.hash` is not enough for that, because it leaves out the name, the groups and the scale.
    """

    text: str
    rubric: Rubric = field(compare=False)

    @classmethod
    def of(cls, rubric: Rubric) -> Self:
        return cls(rubric.model_dump_json(exclude_unset=True), rubric)


@dataclass
class _Recent:
    scorer: Scorer
    until: float


class Service:
    """The service as one owner sees it. With no `owner`, it is the service that plain keys see.

    Each owner has their own rubrics, queues and account. All owners share the judges and metrics of `root`.
    """

    def __init__(
        self, settings: ServiceSettings, owner: str | None = None, root: "Service | None" = None
    ) -> None:
        self.settings = settings
        self.owner = owner
        self.catalog = Catalog(settings, owner)
        self.images = ImageAccess(hosts=frozenset(settings.image_hosts))
        pool = (root.panel() if root else Panel(settings)).pool
        self.panels: dict[str | None, Panel] = _panels(settings, pool, _account(settings, owner))
        self.metrics: Metrics = root.metrics if root else Metrics()
        self.warm = False
        self._kept = lru_cache(KEPT_SCORERS)(self._make)
        self._recent: dict[tuple[str, _Options], _Recent] = {}
        self._queues: dict[object, RequestQueue] = defaultdict(lambda: RequestQueue(settings.max_queue))
        self.owners = {} if root else {name: Service(settings, name, self) for name in settings.owners}

    def panel(self, judge: str | None = None) -> Panel:
        """Return the panel of a listed judge.

        The default is the panel for JUDGE_MODEL, which may be empty.
        """
        if judge not in self.panels:
            names = [name for name in self.panels if name]
            hint = suggest(str(judge), names) if names else "this service has none, so leave it out"
            raise InputError(f"judge: the operator has not listed it in JUDGE_LISTED_MODELS; {hint}")
        return self.panels[judge]

    async def scorer(
        self,
        rubric: str | Mapping[str, Any],
        metrics: Sequence[str] | None = None,
        judge: str | None = None,
        no_images: bool = False,
        size: int = 0,
        begins_in_thinking: bool | None = None,
    ) -> Scorer:
        """Return the scorer for a rubric's name, or for a whole rubric from a body of `size` bytes.

        A string is never treated as a path.
        """
        options = _Options(None if metrics is None else tuple(metrics), judge, no_images, begins_in_thinking)
        if not isinstance(rubric, str):
            return await self.in_thread(size, self._inline, rubric, options)
        if recent := self._recent.get((rubric, options)):
            if monotonic() < recent.until:
                return recent.scorer
            # Only this request rereads the file. The others keep using the scorer in the meantime.
            recent.until = monotonic() + FRESH_SECONDS
        return await asyncio.to_thread(self._named, rubric, options)

    async def in_thread(self, size: int, work: Callable[..., T], *arguments: object) -> T:
        """Run CPU work on an input of `size` bytes. If this is cancelled while it waits, it never starts."""
        thread = request_lane(self.owner, work.__name__, size).threads
        return await asyncio.get_running_loop().run_in_executor(thread, work, *arguments)

    def count_results(self, results: Iterable[Result]) -> None:
        self.metrics.count_results(results, self.owner)

    def check_calls(self, scorer: Scorer, samples: Iterable[Sample]) -> None:
        if (calls := scorer.grading.max_calls(samples)) > (limit := self.settings.max_request_calls):
            raise ProblemError(
                413,
                f"this request may need {calls:,} judge calls, and the limit is {limit:,} "
                "(JUDGE_MAX_REQUEST_CALLS); send fewer samples or metrics, or use /v1/jobs",
            )

    def queue(self, scorer: Scorer) -> RequestQueue:
        """Return the scorer's request queue.

        Each judge has its own queue, and so does each set of graders without a judge, so that a slow one does
        not delay the others.
        """
        grading = scorer.grading
        return self._queues[
            frozenset(grading.panel.names if grading.panel else map(type, grading.graders.values()))
        ]

    def _inline(self, rubric: Mapping[str, Any], options: _Options) -> Scorer:
        return self._kept(_RubricKey.of(validate_rubric(rubric)), options)

    def _named(self, name: str, options: _Options) -> Scorer:
        """Return the scorer for a rubric's name.

        Only read-only names are remembered. Any other is looked up every time, because another process may
        just have saved a rubric under it.
        """
        try:
            scorer = self._kept(_RubricKey.of(self.catalog.get(name)), options)
        except InputError:
            self._recent.pop((name, options), None)
            raise
        if self.catalog.is_read_only(name):
            if len(self._recent) > KEPT_SCORERS:
                self._recent.clear()
            self._recent[name, options] = _Recent(scorer, monotonic() + FRESH_SECONDS)
        else:
            self._recent.pop((name, options), None)
        return scorer

    def _make(self, key: _RubricKey, options: _Options) -> Scorer:
        panel = self.panel(options.judge)
        return Scorer(
            key.rubric,
            metrics=options.metrics,
            judge=panel,
            images=self.images,
            no_images=options.no_images,
            begins_in_thinking=options.begins_in_thinking,
        )


def service_of(request: Request) -> Service:
    """The service as the request's caller sees it."""
    service: Service = request.app.state.service
    return service.owners[owner] if (owner := request.scope.get(OWNER)) else service


def _account(settings: ServiceSettings, name: str | None) -> Account:
    if name is None:
        # A plain key can act as any owner, so it sees every verdict. Owners do not see the plain keys'
        # verdicts.
        return Account(PLAIN_KEYS, sees_all_verdicts=True) if settings.owners else NO_ACCOUNT
    owner = settings.owners[name]
    budget = None if owner.budget is None else StoredBudget(name, owner.budget, open_store(settings, "spend"))
    return Account(name, share=owner.share, budget=budget, sees_all_verdicts=settings.share_cache)


def _panels(settings: ServiceSettings, pool: JudgePool, account: Account) -> dict[str | None, Panel]:
    """Return the available panels, by the name that results show. The default panel is also under None."""

    def panel_of(*models: str) -> Panel:
        return Panel(settings.model_copy(update={"model": models}), pool, account=account)

    # This panel is built only as a check. It raises if one key would be sent to several providers.
    panel_of(*settings.model, *settings.listed_models)
    default = Panel(settings, pool, account=account)
    listed = [panel_of(model) for model in settings.listed_models]
    return {None: default} | {",".join(panel.names): panel for panel in (*listed, default) if panel.judges}
