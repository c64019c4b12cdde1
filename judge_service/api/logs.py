"""Logs as JSON Lines on standard error. They hold no body, query, key or exception's message."""

import json
import logging
import sys
import time
import traceback
from functools import lru_cache
from typing import Any

log = logging.getLogger("judge_service")

CONFIG = {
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
            fields |= describe(record.exc_info[1])
        write(record.levelname.lower(), fields)


def write(level: str, fields: dict[str, Any]) -> None:
    """One write for one line, so that several workers' lines do not mix."""
    now = time.time()
    line = json.dumps({"time": f"{_second(int(now))}.{int(now % 1 * 1000):03}Z", "level": level, **fields})
    try:
        sys.stderr.write(line + "\n")
    except OSError:  # a full disk or a closed pipe must fail no request
        return


def describe(error: BaseException) -> dict[str, Any]:
    """Its type and where it was raised. Its message could quote a sample."""
    frames = traceback.extract_tb(error.__traceback__)
    return {"error": type(error).__name__, "stack": [f"{each.filename}:{each.lineno}" for each in frames]}


@lru_cache(maxsize=1)
def _second(epoch: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(epoch))
