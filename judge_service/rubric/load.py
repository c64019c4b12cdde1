"""Loading a rubric from a file, a text or an object, and reporting every mistake if it is not valid."""

from collections.abc import Mapping
from io import BytesIO
from itertools import islice
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from judge_service.errors import InputError
from judge_service.files import open_text
from judge_service.rubric.document import MAX_CHARACTERS, Document, Problem, parse_document
from judge_service.rubric.model import RUBRIC_FORMAT, Rubric
from judge_service.rubric.typos import Reading, find_typo
from judge_service.version import VERSION

MAX_PROBLEMS = 200  # The number is limited because finding the hint for each problem takes time.


class RubricError(InputError):
    """Every mistake in a rubric, one a line, as `file:line: problem; hint`."""

    def __init__(self, source: str, problems: list[Problem]) -> None:
        self.problems = sorted(
            dict.fromkeys(problems), key=lambda fromkey: (fromkey.line or 0, fromkey.field)
        )
        super().__init__("\n".join(_describe(source, problem) for problem in self.problems))


def read_rubric(path: Path) -> Rubric:
    return parse_rubric(read_text(path), str(path))


def parse_rubric(text: str, source: str = "rubric", name: str | None = None) -> Rubric:
    """Parse and validate a rubric's text. If `name` is given, the rubric must have that name."""
    document = parse_document(text)
    if name is not None and isinstance(document.data, dict) and document.data.get("name", name) != name:
        message = f'this is not "{name}", the name that it is saved under; make the two the same'
        document.problems.append(Problem(message, "name", document.line_of(("name",))))
    try:
        return _validate(document, source)
    except RubricError as error:
        typo = find_typo(text, Reading(error.problems, document.readable), _read)
        raise RubricError(source, [typo] if typo else error.problems) from None


def _read(text: str) -> Reading:
    document = parse_document(text)
    try:
        _validate(document, "")
    except RubricError as error:
        return Reading(error.problems, document.readable)
    return Reading([], readable=True)


def validate_rubric(data: Any, source: str = "rubric") -> Rubric:
    return _validate(Document(dict(data) if isinstance(data, Mapping) else data), source)


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            raw = file.read(4 * MAX_CHARACTERS + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; check the rubric's path") from None
    return decode_rubric(raw, str(path))


def decode_rubric(raw: bytes, source: str = "rubric") -> str:
    """Decode the bytes of a rubric file, whichever way it was saved."""
    if len(raw) > 4 * MAX_CHARACTERS:
        raise InputError(f"{source} is too big to be a rubric; check the path")
    try:
        return open_text(BytesIO(raw), source).read()
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise RubricError(source, [Problem("this is not UTF-8; save the file as UTF-8", line=line)]) from None


def _validate(document: Document, source: str) -> Rubric:
    if not document.readable:
        raise RubricError(source, document.problems)
    if problem := _refusal(document):
        raise RubricError(source, [problem])
    failure = "this is not a rubric"
    try:
        rubric = Rubric.model_validate(document.data)
        if not document.problems and not document.bare:
            return rubric
    except ValidationError as error:
        failure = error.errors()[0]["msg"]
    # Imported here so that a valid rubric does not wait for the import.
    from judge_service.rubric.mistakes import find_mistakes

    raise RubricError(source, list(islice(find_mistakes(document), MAX_PROBLEMS)) or [Problem(failure)])


def _refusal(document: Document) -> Problem | None:
    """Return a problem that makes it pointless to look for other mistakes, if there is one."""
    if isinstance(document.data, Rubric):
        return None
    if not isinstance(document.data, dict):
        hint = "it needs `name` and `metrics`, and `judge-service rubric new` writes one to start from"
        return document.problem_at((), f"this is not a rubric; {hint}")
    version = document.data.get("format_version")
    if isinstance(version, int | float) and version > RUBRIC_FORMAT:
        message = f"this rubric is for a newer release than {VERSION}; upgrade judge-service"
        return document.problem_at(("format_version",), message)
    return None


def _describe(source: str, problem: Problem) -> str:
    location = f"{source}:{problem.line}" if problem.line else source
    return ": ".join(filter(None, (location, problem.field, problem.message)))
