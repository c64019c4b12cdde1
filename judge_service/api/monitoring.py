"""Logs and Prometheus metrics.

Logs are written as JSON Lines on standard error. They never contain a request's body or query, a key, or an
exception's message. Several workers add up their metrics through files in PROMETHEUS_MULTIPROC_DIR.
"""

import json
import logging
import os
import sys
import time
import traceback
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest, multiprocess
from prometheus_client.core import GaugeMetricFamily, Metric

from judge_service.result import Result

log = logging.getLogger("judge_service")

# The key in a request's scope that holds extra fields for its log line.
LOG_FIELDS = "judge_service.log_fields"
SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"
_SECONDS = (0.001, 0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 180)
# The description of the counter for each field of a result's `usage`.
_USAGE = {
    "calls": "Calls to a judge, retries included.",
    "cache_hits": "Verdicts that needed no call.",
    "tokens": "Tokens that judges read and wrote.",
    "cost_usd": "What the calls cost, where the price is known.",
}

LOG_CONFIG = {
    "version": 1,
    "disable_existing_loggers": False,
    "handlers": {"lines": {"()": f"{__name__}.LineHandler"}},
    "root": {"handlers": ["lines"], "level": "WARNING"},
    "loggers": {"judge_service": {"level": "INFO"}, "uvicorn": {"level": "INFO"}},
}


class LineHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        fields: dict[str, Any] = {"logger": record.name, "message": record.getMessage().strip()}
        if record.exc_info and record.exc_info[1]:
            fields |= describe_error(record.exc_info[1])
        write_log(record.levelname.lower(), fields)


def write_log(level: str, fields: dict[str, Any]) -> None:
    """Write a line in one call, so that several workers' lines do not mix."""
    now = time.time()
    line = json.dumps({"time": f"{_second(int(now))}.{int(now % 1 * 1000):03}Z", "level": level, **fields})
    try:
        sys.stderr.write(line + "\n")
    except OSError:  # A full disk or a closed pipe must not fail a request.
        return


def describe_error(error: BaseException) -> dict[str, Any]:
    """An exception's type and stack. Its message is left out, since it could quote a sample."""
    frames = traceback.extract_tb(error.__traceback__)
    return {"error": type(error).__name__, "stack": [f"{frame.filename}:{frame.lineno}" for frame in frames]}


@lru_cache(maxsize=1)
def _second(epoch: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(epoch))


class Metrics:
    """The Prometheus metrics. No label's value comes from a caller, so the number of series is bounded."""

    def __init__(self) -> None:
        registry = self._registry = CollectorRegistry()

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(f"judge_{name}", meaning, labels, registry=registry)

        self.in_flight = Gauge(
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
        self._usage = [counter(name, meaning) for name, meaning in _USAGE.items()]
        self._owner_requests = counter("owner_requests", "Requests answered.", "owner", "status")
        self._owner_results = counter(
            "owner_results", "Samples scored, skipped or failed.", "owner", "status"
        )
        self._owner_usage = [counter(f"owner_{name}", meaning, "owner") for name, meaning in _USAGE.items()]

    def count_request(self, route: str, status: int, seconds: float, owner: str | None) -> None:
        self._requests(route, status).inc()
        self._seconds(route).observe(seconds)
        if owner:
            self._owner_requests.labels(owner, status).inc()

    def count_results(self, results: Iterable[Result], owner: str | None) -> None:
        owners_usage = [counter.labels(owner) for counter in self._owner_usage] if owner else []
        for result in results:
            self._results(result.status, result.kind or "").inc()
            if owner:
                self._owner_results.labels(owner, result.status).inc()
            if (usage := result.usage).calls or usage.cache_hits:
                for counter, name in zip(self._usage + owners_usage, cycle(_USAGE)):
                    counter.inc(getattr(usage, name) or 0)

    def render(self, budgets_left: Mapping[str, float], owner: str | None) -> bytes:
        """The metrics in Prometheus's text format. An `owner` is shown only their own."""
        registry = self._registry
        if folder := os.environ.get(SHARED_FOLDER):
            _forget_dead_workers(Path(folder))
            multiprocess.MultiProcessCollector(registry := CollectorRegistry())  # type: ignore[no-untyped-call]
        left = GaugeMetricFamily("judge_owner_budget_left_usd", "What is left to spend.", labels=["owner"])
        for name, usd in budgets_left.items():
            left.add_metric([name], usd)
        families = [*registry.collect(), left]
        for family in families if owner else ():
            family.samples = [sample for sample in family.samples if sample.labels.get("owner") == owner]
        return generate_latest(_Collected(families))


class _Collected(NamedTuple):
    families: list[Metric]

    def collect(self) -> list[Metric]:
        return self.families


def _forget_dead_workers(folder: Path) -> None:
    """Remove dead workers from the gauge of requests in flight. Their counters are still included."""
    for path in folder.glob("gauge_livesum_*.db") if os.name == "posix" else ():
        try:
            os.kill(int(path.stem.rpartition("_")[2]), 0)
        except OSError:
            path.unlink(missing_ok=True)
