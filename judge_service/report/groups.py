"""Sorting results into groups by their metadata."""

import json
from collections.abc import Sequence
from typing import Any

from judge_service.errors import InputError
from judge_service.report.display import tidy
from judge_service.report.scores import Scores
from judge_service.result import Grouping, Result, Setup
from judge_service.sample import dig

NONE = "(none)"
OTHERS = "(others)"
MAX_GROUPS = 10_000  # a field that differs in every row must not fill the memory


def parse_grouping(text: str) -> Grouping:
    """`category`, or `discipline:2` for the first two levels of a path."""
    field, colon, depth = text.rpartition(":")
    if not (colon and depth.isdecimal()):
        field, depth = text, ""
    if not field or (depth and int(depth) < 1):
        raise InputError(
            f'--group-by "{text}": give a metadata field, such as category, '
            "or a path field and its depth from 1, such as discipline:2"
        )
    return Grouping(field=field, depth=int(depth) if depth else None)


def field_name(grouping: Grouping) -> str:
    return grouping.field.removeprefix("metadata.")


def make_groupers(setup: Setup, asked: Sequence[Grouping]) -> dict[str, "Grouper"]:
    """The asked groupings, then the rubric's own for other fields, by their names in the report."""
    splits = {field_name(own): own.split for own in setup.group_by}
    replaced = {field_name(grouping) for grouping in asked}
    groupers = {}
    for grouping in dict.fromkeys(
        [*asked, *(own for own in setup.group_by if field_name(own) not in replaced)]
    ):
        field = field_name(grouping)
        name = f"{field}:{grouping.depth or 'all'}" if field in groupers else field
        groupers[name] = Grouper(setup, field, grouping.split or splits.get(field) or "/", grouping.depth)
    return groupers


class Grouper:
    """The scores for each value of one field. A list puts its sample in each of its items' groups."""

    def __init__(self, setup: Setup, field: str, split: str, depth: int | None) -> None:
        self._setup, self._field, self._split, self._depth = setup, field, split, depth
        self.groups: dict[str, Scores] = {}

    @property
    def found(self) -> bool:
        return bool(self.groups.keys() - {NONE})

    def labels(self, result: Result) -> list[str]:
        value = dig(result.sample.metadata, self._field)
        if isinstance(value, list) and value:
            return list(dict.fromkeys(map(self._label, value)))
        return [self._label(value)]

    def add(self, key: int, result: Result, right: bool) -> None:
        for label in self.labels(result):
            if label not in self.groups and len(self.groups) >= MAX_GROUPS:
                label = OTHERS
            if label not in self.groups:
                self.groups[label] = Scores(self._setup)
            self.groups[label].add(key, result, right)

    def _label(self, value: Any) -> str:
        if value is None or value == []:
            return NONE
        if isinstance(value, float) and value.is_integer():  # a data frame makes 2 into 2.0
            value = int(value)
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        if self._depth:
            text = self._split.join(level.strip() for level in text.split(self._split)[: self._depth])
        return tidy(text) or NONE
