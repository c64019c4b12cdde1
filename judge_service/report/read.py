"""Reading a file of results back."""

import gzip
import json
import re
import sys
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from shutil import copyfileobj
from tempfile import TemporaryFile
from typing import Any, TextIO

from pydantic import ValidationError

from judge_service.errors import InputError
from judge_service.files import open_text
from judge_service.questions import MatchBy, RowKind, UnclearIdsError, settle_ids
from judge_service.result import RESULT_FORMAT, Result

_HINT = "give a file of results, one a line, as `judge-service score` saves with {out}"
_ID = re.compile(r'\{"id": ?("(?:[^"\\]|\\.)*"|-?\d+),')
_UPGRADE = "upgrade judge-service to read it"


def read_results(path: Path | str) -> Iterator[Result]:
    """Yield the results in a JSON Lines file, which may be gzipped.

    Args:
        path: The file, or `-` for standard input.

    Raises:
        InputError: If the file cannot be read, is empty, holds a line that is not a result,
            or mixes rubrics. The message names the line.
    """
    with _opened(Path(path)) as file:
        yield from _results(file, path)


def read_run(path: Path | str, match_by: MatchBy | None = None) -> Iterator[Result]:
    """Like `read_results`, for a file that may join several shards: each question gets an id of its own."""
    with _opened(Path(path)) as file:
        results = partial(_results, file, path)
        yield from settle_results(results, str(path), match_by) if _may_repeat_ids(file) else results()


def settle_results(
    results: Callable[[], Iterator[Result]], name: str, match_by: MatchBy | None = None
) -> Iterator[Result]:
    """Give each question an id of its own, and drop the 0 for a missing output that another shard has.

    Args:
        results: Each call starts a new pass.
        name: What a message calls the results.
        match_by: What the user says makes two results one question.

    Raises:
        InputError: If joined results do not show whether an id stands for one question.
    """
    answered: set[tuple[str, str | None]] = set()  # Each id, with its model and with none.
    first_attempts: Counter[str] = Counter()

    def noting_ids() -> Iterator[Result]:
        for result in results():
            if not result.missing:
                answered.update([(str(result.id), result.model), (str(result.id), None)])
                first_attempts[str(result.id)] += result.attempt == 0
            yield result

    kind = RowKind[Result](lambda result: vars(result.sample) | {"id": result.id}, _changed)
    try:
        settled = settle_ids(results, kind, name, match_by, quick=noting_ids).rows
    except UnclearIdsError:
        if max(first_attempts.values()) > 1:
            raise
        settled = results  # These are one run's attempts, which were accepted as such when it was scored.
    for result in settled():
        if not result.missing:
            yield result
        elif (str(result.id), result.model) not in answered:
            answered.add((str(result.id), result.model))
            yield result


def _changed(result: Result, changes: dict[str, Any]) -> Result:
    sample = result.sample.model_copy(update=changes)
    return result.model_copy(update={"id": changes.get("id", result.id), "sample": sample})


def _may_repeat_ids(lines: Iterable[str]) -> bool:
    """A result's line starts with its id, so the usual file needs no second parsing."""
    ids = set()
    for line in lines:
        if not (found := _ID.match(line)) or (id_ := hash(found[1].strip('"'))) in ids:
            return True
        ids.add(id_)
    return False


def _results(file: TextIO, path: Path | str) -> Iterator[Result]:
    file.seek(0)
    first = None
    for number, line in enumerate(file, 1):
        if line.isspace():
            continue
        result = _parse(line, f"{path}:{number}")
        first = first or result
        if mismatch := find_mismatch(first, result):
            raise InputError(f"{path}:{number}: this result {mismatch}")
        yield result
    if first is None:
        raise InputError(f"{path} holds no results", _HINT)


def find_mismatch(first: Result, result: Result) -> str | None:
    """Why `result` cannot share a report with `first`, if it cannot."""
    if (result.rubric, result.setup.rubric_hash) != (first.rubric, first.setup.rubric_hash):
        ours, theirs = (f"the rubric {side.rubric} ({side.setup.rubric_hash})" for side in (result, first))
    elif result.setup.metrics.keys() != first.setup.metrics.keys():
        ours, theirs = (f"the metrics {', '.join(side.setup.metrics)}" for side in (result, first))
    else:
        return None
    return f"has {ours}, but the first has {theirs}; keep each run in its own file, and use `compare`"


@contextmanager
def _opened(path: Path) -> Iterator[TextIO]:
    try:
        with ExitStack() as stack:
            file: Any = sys.stdin.buffer if str(path) == "-" else stack.enter_context(path.open("rb"))
            if str(path) == "-" or not file.seekable():
                pipe, file = file, stack.enter_context(TemporaryFile())
                copyfileobj(pipe, file)
                file.seek(0)
            if file.peek(2).startswith(b"\x1f\x8b"):
                file = gzip.GzipFile(fileobj=file, mode="rb")
            yield stack.enter_context(open_text(file, str(path)))
    except (UnicodeError, EOFError, zlib.error, gzip.BadGzipFile):
        raise InputError(f"{path} is damaged, or is not text", _HINT) from None
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error.strerror})", _HINT) from None


def _parse(line: str, location: str) -> Result:
    try:
        result = Result.model_validate_json(line)
    except ValidationError as error:
        problem, hint = _explain(line, error)
        raise InputError(f"{location}: {problem}", hint) from None
    if result.format_version > RESULT_FORMAT:
        raise InputError(f"{location}: this result has the newer format {result.format_version}", _UPGRADE)
    if result.metrics.keys() != result.setup.metrics.keys():
        raise InputError(f'{location}: "metrics" does not match "setup.metrics"; score the file again')
    if any((part.status == "scored") != (value is not None) for part, value in _values(result)):
        raise InputError(f'{location}: a "status" does not match its value; score the file again')
    return result


def _values(result: Result) -> list[tuple[Any, float | None]]:
    return [(result, result.score), *((metric, metric.value) for metric in result.metrics.values())]


def _explain(line: str, error: ValidationError) -> tuple[str, str]:
    """Why a line is not a valid result, and the hint."""
    try:
        given = json.loads(line)
    except (ValueError, RecursionError):
        return "this line is not whole JSON", _HINT
    if not isinstance(given, dict) or ("setup" not in given and "format_version" not in given):
        return "this is not a result", _HINT
    if isinstance(version := given.get("format_version"), int) and version > RESULT_FORMAT:
        return f"this result has the newer format {version}", _UPGRADE
    problem = error.errors()[0]
    return f'"{".".join(map(str, problem["loc"]))}": {problem["msg"].lower()}', "score the file again"
