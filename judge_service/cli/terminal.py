"""Printing and exit codes. Results go to standard output, and all else to standard error."""

import errno
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import NoReturn, TextIO

from judge_service.files import remove_temporary_files

CHECK_FAILED = 1  # a gate, an example or a check did not hold
BAD_INPUT = 2
SOME_ERRORS = 3  # the run is whole, but some samples have no score
STOPPED = 4  # the next sample would have failed too
INTERRUPTED = 130

_kept_stdout: list[TextIO] = []


def is_disk_full(error: OSError) -> bool:
    return error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def explain(error: OSError) -> str:
    place = f"{os.fsdecode(error.filename)}: " if isinstance(error.filename, str | bytes) else ""
    hint = "check the disk's free space" if is_disk_full(error) else "check the path and its permissions"
    return f"{place}{error.strerror or error}; {hint}"


def exit_at_once(code: int) -> NoReturn:
    """Clean up, but wait for no thread: one that is loading LiteLLM or a model cannot be stopped."""
    try:
        sys.stdout.flush()
        remove_temporary_files()
    finally:
        os._exit(code)


# Escape sequences and direction overrides in a model's text must not steer the terminal.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


@contextmanager
def stray_prints_as_notes() -> Iterator[None]:
    """Keep standard output for `say`, since what a plug-in prints would spoil a JSON report."""
    _kept_stdout.append(sys.stdout)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        _kept_stdout.pop()


def _stdout() -> TextIO:
    return _kept_stdout[0] if _kept_stdout else sys.stdout


def say(text: str) -> None:
    _print(printable(text), _stdout())


def say_json(text: str) -> None:
    _print(_CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", text), _stdout())


def note(text: str) -> None:
    _print(printable(text), sys.stderr)


def _print(text: str, stream: TextIO) -> None:
    """A reader that leaves early, as `head` does, changes neither the files written nor the exit code."""
    try:
        print(text, file=stream, flush=True)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
