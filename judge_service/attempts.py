"""Giving each row its id, and its number among the attempts at that question."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from judge_service.errors import InputError
from judge_service.questions import MatchBy, Wording, settle_samples
from judge_service.result import MetricResult
from judge_service.rubric import Rubric
from judge_service.sample import Gap, Sample, dig, model_in, parse_sample


class Attempt(NamedTuple):
    id: int | str
    number: int
    row: Sample | Gap
    graded: Mapping[str, MetricResult] | None = None  # the metrics that another process has graded already


Row = Sample | Gap | Attempt | Mapping[str, Any]


def settle_rows(rows: Iterable[Row], match_by: MatchBy | None = None) -> list[Row]:
    """Give each question among rows that fit in memory an id of its own, as a file's reader does.

    Raises:
        InputError: If the rows do not show whether an id stands for one question.
    """
    parsed = [
        row if isinstance(row, Sample | Gap | Attempt) else _parse(row, index)
        for index, row in enumerate(rows)
    ]
    return list(settle_samples(parsed, match_by))


def number_attempts(rows: Iterable[Row], rubric: Rubric) -> Iterator[Attempt]:
    """A row that is no valid sample becomes a gap, so that it fails alone. An `Attempt` passes as it is."""
    seen: dict[str, int] = {}
    stand_ins: set[str] = set()  # indexes that stand for ids
    answered_by: defaultdict[str, list[str | None]] = defaultdict(list)  # Each model may answer once.
    apart = _ApartQuestions(rubric) if rubric.attempts == "apart" else None
    for index, given in enumerate(rows):
        if isinstance(given, Attempt):
            yield given
            continue
        row = given if isinstance(given, Sample | Gap) else _parse(given, index)
        if isinstance(row, Gap) and row.kind == "missing" and rubric.missing != "zero":
            continue
        if isinstance(row, Gap) and row.id is None:
            yield Attempt(index, 0, row)  # its index may well be another row's id
            continue
        id_ = index if row.id is None else row.id
        number = seen[str(id_)] = seen.get(str(id_), -1) + 1
        if row.id is None:
            stand_ins.add(str(id_))
        if number and str(id_) in stand_ins:
            raise InputError(
                f"sample {id_} has no id, and its index is another's id; give every sample an id"
            )
        if rubric.attempts == "one" and not (isinstance(row, Gap) and row.kind == "bad_sample"):
            models = answered_by[str(id_)]
            model = model_in(row.metadata)
            if number and (model is None or not models or model in models or None in models):
                raise InputError(
                    f'id "{id_}" is repeated in row {index + 1}, '
                    f"and {rubric.name} takes one answer a question; "
                    "remove one of the two"
                )
            models.append(model)
        if apart:
            id_, number = apart.number(id_, row)
        yield Attempt(id_, number, row)


class _ApartQuestions:
    """Under `attempts: apart`, rows are attempts at one question only if they bring the same criteria."""

    def __init__(self, rubric: Rubric) -> None:
        needs = (need.field for metric in rubric.metrics.values() for need in metric.spec.needs())
        self._paths = [field.removeprefix("metadata.") for field in needs if field.startswith("metadata.")]
        self._attempts: defaultdict[str, dict[int, int]] = defaultdict(dict)  # By id, then by question.

    def number(self, id_: int | str, row: Sample | Gap) -> tuple[int | str, int]:
        """The row's id, which is `7#2` for the second question of id 7, and its number among the attempts."""
        # A failed generation keeps only its metadata, and still belongs to its question.
        asked = [dig(row.metadata, path) for path in self._paths]
        if not any(asked) and isinstance(row, Sample):
            asked = [Wording.of(vars(row)).question, row.target]
        attempts, question = self._attempts[str(id_)], hash(repr(asked))
        number = attempts[question] = attempts.get(question, -1) + 1
        place = list(attempts).index(question)
        return f"{id_}#{place + 1}" if place else id_, number


def _parse(given: Any, index: int) -> Sample | Gap:
    try:
        return parse_sample(given)
    except InputError as error:
        id_ = given.get("id") if isinstance(given, Mapping) else None
        usable = type(id_) is int or (isinstance(id_, str) and id_.isprintable())
        return Gap("bad_sample", f"sample {index}: {error}", id_ if usable else None)
