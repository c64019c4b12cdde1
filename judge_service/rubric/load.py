"""A file, text or object to a valid rubric, or to every mistake in it."""

import codecs
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from judge_service.errors import InputError, suggest
from judge_service.rubric.document import MAX_CHARACTERS, Document, Location, Problem, parse_document
from judge_service.rubric.model import Rubric


class RubricError(InputError):
    """Every mistake in a rubric, one a line, as `file:line: what, and the cure`."""

    def __init__(self, source: str, problems: list[Problem]) -> None:
        self.problems = sorted(dict.fromkeys(problems), key=lambda problem: problem.line or 0)
        super().__init__("\n".join(_describe(source, problem) for problem in self.problems))


def read_rubric(path: Path) -> Rubric:
    return parse_rubric(read_text(path), str(path))


def parse_rubric(text: str, source: str = "rubric", name: str | None = None) -> Rubric:
    """With `name`, the rubric must call itself that."""
    document = parse_document(text)
    if name is not None and isinstance(document.data, dict) and document.data.get("name", name) != name:
        message = f'this is not "{name}", the name that it is saved under; make the two the same'
        document.problems.append(Problem(message, "name", document.line_of(("name",))))
    return _validate(document, source)


def validate_rubric(data: Any, source: str = "rubric") -> Rubric:
    return _validate(Document(data), source)


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            raw = file.read(4 * MAX_CHARACTERS + 1)
        return raw.decode("utf-16" if raw.startswith((codecs.BOM_LE, codecs.BOM_BE)) else "utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; check the rubric's path") from None
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise RubricError(
            str(path), [Problem("this is not UTF-8; save the file as UTF-8", line=line)]
        ) from None


def _validate(document: Document, source: str) -> Rubric:
    problems = list(document.problems)
    if document.readable:
        try:
            rubric = Rubric.model_validate(document.data)
            if not problems:
                return rubric
        except ValidationError as error:
            for detail in error.errors():
                field = ".".join(map(str, detail["loc"]))
                problems.append(Problem(_explain(detail), field, document.line_of(detail["loc"])))
    raise RubricError(source, problems)


def _explain(detail: ErrorDetails) -> str:
    location, kind = detail["loc"], detail["type"]
    if kind == "extra_forbidden":
        return f'unknown key "{location[-1]}"; {suggest(str(location[-1]), _keys_at(location[:-1]))}'
    if kind == "missing":
        return f'"{location[-1]}" is missing; add it'
    if kind == "bool_type":
        return "write true or false"
    return detail["msg"].removeprefix("Value error, ").replace("Input should", "it must")


def _keys_at(location: Location) -> list[str]:
    model: type[BaseModel] = Rubric
    steps = iter(location)
    for step in steps:
        annotation = model.model_fields[str(step)].annotation
        model = next(_models_in(annotation))
        if getattr(annotation, "__origin__", None) in (dict, list):
            next(steps, None)
    return list(model.model_fields)


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)


def _describe(source: str, problem: Problem) -> str:
    place = f"{source}:{problem.line}" if problem.line else source
    return ": ".join(filter(None, (place, problem.field, problem.message)))
