"""Noticing that two files are compared by a column that they share, such as a reference answer."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from judge_service.errors import InputError
from judge_service.readers.column_names import map_hint
from judge_service.sample import Sample
from judge_service.versus.pairs import Pairs

_MAX_NAMED = 8


def refuse_same_replies(pairs: Pairs) -> None:
    """Raise `InputError` if two files' outputs are the same throughout, while their other texts differ.

    Files that differ in nothing else, or only in a label such as the model's name, really do tie.
    """
    for run, baseline in pairs.matchups:
        met = [
            (ours, theirs)
            for question in pairs.joined.questions
            for ours, theirs in zip(
                question.attempts.get(run, ()), question.attempts.get(baseline, ()), strict=False
            )
            if isinstance(ours, Sample) and isinstance(theirs, Sample)
        ]
        if any(_reply(ours) != _reply(theirs) for ours, theirs in met):
            continue
        if columns := _differing_columns(met)[:_MAX_NAMED]:
            named = ", ".join(f'"{column[:60]}"' for column in columns)
            raise InputError(
                f"{run} and {baseline} have the same output for every question, so all would tie; "
                f"they differ in {named}",
                f"if the replies are there, {map_hint('output', columns)}; "
                "otherwise name the present column with {map=output=COLUMN}",
            )


def _reply(sample: Sample) -> tuple[str, object]:
    return sample.output.strip(), sample.output_messages


def _differing_columns(met: list[tuple[Sample, Sample]]) -> list[str]:
    differences: defaultdict[str, set[tuple[str | None, str | None]]] = defaultdict(set)
    for ours, theirs in met:
        one, other = dict(_texts(ours.metadata)), dict(_texts(theirs.metadata))
        for column in one | other:
            differences[column].add((one.get(column), other.get(column)))
    return [
        column
        for column, values in differences.items()
        if any(one != other for one, other in values) and (len(values) > 1 or len(met) == 1)
    ]


def _texts(values: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Each path in the metadata that holds text or a list, with its content."""
    for key, value in values.items():
        if isinstance(value, dict):
            yield from _texts(value, f"{prefix}{key}.")
        elif isinstance(value, str | list):
            yield prefix + key, str(value)
