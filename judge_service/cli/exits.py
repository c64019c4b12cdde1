"""The exit codes, and the ways in which a command ends before it is done."""

import atexit
import errno
import os
import sys
from typing import NoReturn

CHECK_FAILED = 1  # a gate, an example or a check did not hold
BAD_INPUT = 2
SOME_ERRORS = 3  # the run is whole, but some samples have no score
STOPPED = 4  # the next sample would have failed too
INTERRUPTED = 130


def is_disk_full(error: OSError) -> bool:
    return error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def explain(error: OSError) -> str:
    place = f"{os.fsdecode(error.filename)}: " if isinstance(error.filename, str | bytes) else ""
    cure = "check the disk's free space" if is_disk_full(error) else "check the path and its permissions"
    return f"{place}{error.strerror or error}; {cure}"


def exit_at_once(code: int) -> NoReturn:
    """Clean up, but wait for no thread: one that is loading LiteLLM or a model cannot be stopped."""
    try:
        sys.stdout.flush()
        if local := sys.modules.get("judge_service.judge.local"):
            atexit.unregister(local.stop_servers)  # it would wait for the call in hand
        atexit._run_exitfuncs()
    finally:
        os._exit(code)
