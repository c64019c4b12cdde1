"""A math worker. It answers one comparison a line, and ends when its input closes."""

import json
import logging
import os
import resource
import signal
import sys
from contextlib import suppress
from typing import Any

from judge_service.extract.answer.algebra import SympyAlgebra
from judge_service.extract.answer.compare import compare
from judge_service.extract.answer.comparison import Terms
from judge_service.extract.answer.pool import MEMORY_BYTES, OVER_CAP


def serve() -> None:
    sys.stdout = sys.stderr  # a library's stray print must not pass for a reply
    logging.disable()
    sys.set_int_max_str_digits(0)
    # Left at its default, the timer's signal ends the process even in the middle of one long multiplication.
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGPROF])
    compare(r"\sqrt{4x^2}", "2|x|", Terms(), SympyAlgebra())  # loading the parser is no sample's cost
    with suppress(ValueError, OSError):  # macOS has no such limit, and a host may have set a lower one
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    _send("ready")
    for line in sys.stdin.buffer:
        _send(_reply(*json.loads(line)))


def _send(line: str) -> None:
    """In one write, since the pool takes one read for one reply."""
    os.write(1, f"{line}\n".encode())


def _reply(answer: str, target: str, terms: dict[str, Any], cpu_seconds: float) -> str:
    signal.setitimer(signal.ITIMER_PROF, cpu_seconds)
    try:
        return compare(answer, target, Terms(**terms), SympyAlgebra())
    except MemoryError:
        return OVER_CAP
    except Exception:  # SymPy raises errors of many kinds on formulas that it cannot handle
        return "cannot_tell"
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


if __name__ == "__main__":
    serve()
