"""Prometheus metrics. Several workers add theirs up through files in PROMETHEUS_MULTIPROC_DIR."""

import os
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest, multiprocess

from judge_service.result import Result

SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"
_SECONDS = (0.001, 0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 180)


class Meters:
    """No label comes from a caller, so the number of series is bounded."""

    def __init__(self) -> None:
        registry = self._registry = CollectorRegistry()

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(f"judge_{name}", meaning, labels, registry=registry)

        self.in_hand = Gauge(
            "judge_requests_in_hand",
            "Requests not yet answered.",
            registry=registry,
            multiprocess_mode="livesum",
        )
        seconds = Histogram(
            "judge_request_seconds", "Time to answer.", ["route"], registry=registry, buckets=_SECONDS
        )
        self._seconds = cache(seconds.labels)
        self._requests = cache(counter("requests", "Requests answered.", "route", "status").labels)
        self._results = cache(
            counter("results", "Samples scored, skipped or failed.", "status", "kind").labels
        )
        self._calls = counter("calls", "Calls to a judge, retries included.")
        self._cache_hits = counter("cache_hits", "Verdicts that needed no call.")
        self._tokens = counter("tokens", "Tokens that judges read and wrote.")
        self._cost = counter("cost_usd", "What the calls cost, where the price is known.")

    def count_request(self, route: str, status: int, seconds: float) -> None:
        self._requests(route, status).inc()
        self._seconds(route).observe(seconds)

    def count_results(self, results: Iterable[Result]) -> None:
        for result in results:
            self._results(result.status, result.kind or "").inc()
            if (usage := result.usage).calls or usage.cache_hits:
                self._calls.inc(usage.calls)
                self._cache_hits.inc(usage.cache_hits)
                self._tokens.inc(usage.tokens)
                self._cost.inc(usage.cost_usd or 0)

    def render(self) -> bytes:
        if not (folder := os.environ.get(SHARED_FOLDER)):
            return generate_latest(self._registry)
        _forget_dead_workers(Path(folder))
        registry = CollectorRegistry()
        multiprocess.MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
        return generate_latest(registry)


def _forget_dead_workers(folder: Path) -> None:
    """What a dead worker counted stands, but it has no requests in hand."""
    for path in folder.glob("gauge_livesum_*.db") if os.name == "posix" else ():
        try:
            os.kill(int(path.stem.rpartition("_")[2]), 0)
        except OSError:
            path.unlink(missing_ok=True)
