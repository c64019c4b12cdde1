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

OWNER = "judge_service.owner"  # In a request's scope, the owner that it acts as.
PLAIN_KEYS = "*"  # Their name in the cache, which no owner can have.
KEPT_SCORERS = 128
FRESH_SECONDS = 1.0  # How long a rubric's file is trusted not to have changed.


class RequestQueue:
    """Bounds the requests in flight. Callers who wait have slots of their own, and so take no other's."""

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
    """A rubric as a cache key. Its hash would not do: that leaves out the name, the groups and the scale."""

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
    """The service as one owner sees it, or with no `owner`, as plain keys do.

    Each owner has rubrics, queues and an account of their own. All share the `root`'s judges and metrics.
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
        """A listed judge, or by default the one in JUDGE_MODEL, which may be nobody."""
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
        """The scorer for a rubric's name, or a whole rubric from a body of `size` bytes. Never a path."""
        options = _Options(None if metrics is None else tuple(metrics), judge, no_images, begins_in_thinking)
        if not isinstance(rubric, str):
            return await self.in_thread(size, self._inline, rubric, options)
        if recent := self._recent.get((rubric, options)):
            if monotonic() < recent.until:
                return recent.scorer
            recent.until = monotonic() + FRESH_SECONDS  # One request rereads the file while the rest go on.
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
        """Each judge and each set of other graders has its own queue, so that a slow one delays no other."""
        grading = scorer.grading
        return self._queues[
            frozenset(grading.panel.names if grading.panel else map(type, grading.graders.values()))
        ]

    def _inline(self, rubric: Mapping[str, Any], options: _Options) -> Scorer:
        return self._kept(_RubricKey.of(validate_rubric(rubric)), options)

    def _named(self, name: str, options: _Options) -> Scorer:
        """A name that can be saved under is looked up every time: any process may just have done so."""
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
        # A plain key can act as any owner, so it sees every verdict. Owners do not see its own.
        return Account(PLAIN_KEYS, sees_all_verdicts=True) if settings.owners else NO_ACCOUNT
    owner = settings.owners[name]
    budget = None if owner.budget is None else StoredBudget(name, owner.budget, open_store(settings, "spend"))
    return Account(name, share=owner.share, budget=budget, sees_all_verdicts=settings.share_cache)


def _panels(settings: ServiceSettings, pool: JudgePool, account: Account) -> dict[str | None, Panel]:
    """The judges on offer, by the name that results show. The default is also under None."""

    def panel_of(*models: str) -> Panel:
        return Panel(settings.model_copy(update={"model": models}), pool, account=account)

    panel_of(*settings.model, *settings.listed_models)  # This refuses to send one key to several providers.
    default = Panel(settings, pool, account=account)
    listed = [panel_of(model) for model in settings.listed_models]
    return {None: default} | {",".join(each.names): each for each in (*listed, default) if each.judges}
