"""The score of a set of results: a whole run, or a group that shares a metadata value."""

import json
from array import array
from collections import defaultdict
from collections.abc import Callable, Sequence, Set
from typing import Any

from judge_service.errors import InputError
from judge_service.report.display import fold, tidy
from judge_service.report.intervals import (
    Column,
    Term,
    clip,
    clip_interval,
    normalize_weights,
    total,
    total_interval,
)
from judge_service.report.summary import Group, Mean
from judge_service.result import Grouping, Result, Setup, weighted_mean
from judge_service.sample import dig

NONE = "(none)"
OTHERS = "(others)"
MAX_GROUPS = 10_000  # A field that differs in every row must not fill the memory.


class Scores:
    """Each metric's values over some results, and the score that they make."""

    def __init__(self, setup: Setup) -> None:
        self.weights = {name: metric.weight for name, metric in setup.metrics.items()}
        self.columns = {name: Column() for name in setup.metrics}
        self.failed: defaultdict[str, array[int]] = defaultdict(lambda: array("q"))
        self.scored = self.errors = self.wrong = 0

    def add(self, key: int, result: Result, right: bool) -> None:
        if result.status == "scored":
            self.scored += 1
            self.wrong += not right
        elif result.status == "error":
            self.errors += 1
        for name, metric in result.metrics.items():
            if metric.value is not None:
                self.columns[name].add(key, metric.value, metric.weight or 1)
            elif metric.status == "error":
                self.failed[name].append(key)

    def rekey(self, new_key: Callable[[int], int]) -> None:
        """Give each value's question another key."""
        for column in self.columns.values():
            column.keys = array("q", map(new_key, column.keys))
        for name, keys in self.failed.items():
            self.failed[name] = array("q", map(new_key, keys))

    def counted_keys(self) -> "array[int]":
        """The question of each value that counts in the score."""
        columns = (self.columns[name].keys for name, weight in self.weights.items() if weight)
        return sum(columns, array("q"))

    def terms(self, repeated: Set[int]) -> list[Term]:
        return normalize_weights(
            (weight, self.columns[name].by_question(repeated)) for name, weight in self.weights.items()
        )

    def score(self, repeated: Set[int]) -> Mean:
        if not self.scored or not (terms := self.terms(repeated)):
            return Mean()
        return Mean(mean=clip(total(terms)), ci95=clip_interval(total_interval(terms)), n=self.scored)

    def score_if(self, value: float, unused: Set[str], repeated: Set[int], missing: int = 0) -> float | None:
        """The score if each error, and each of `missing` more questions, were `value`."""
        means = []
        for name in self.weights.keys() - unused:
            if (mean := self.mean_if(name, value, repeated, missing)) is not None:
                means.append((mean, self.weights[name]))
        return weighted_mean(means)

    def mean_if(self, name: str, value: float, repeated: Set[int], missing: int = 0) -> float | None:
        """One metric's mean if each error, and each of `missing` more questions, were `value`."""
        column = self.columns[name].filled(self.failed[name], value).by_question(repeated)
        column = column.filled(range(missing), value)
        return clip(column.mean()) if column else None

    def as_group(self, repeated: Set[int]) -> Group:
        return Group(
            **dict(self.score(repeated)),
            wrong=self.wrong,
            wrong_rate=self.wrong / self.scored if self.scored else None,
            errors=self.errors,
            metrics={name: column.summary(repeated) for name, column in self.columns.items()},
        )


def parse_grouping(text: str) -> Grouping:
    """Parse `category`, or `discipline:2` for the first two levels of a path.

    Raises:
        InputError: If the field is empty, or the depth is 0.
    """
    field, colon, depth = text.rpartition(":")
    if not (colon and depth.isdecimal()):
        field, depth = text, ""
    if not field or (depth and int(depth) < 1):
        raise InputError(
            f'cannot group by "{text}"',
            "give {group_by} a metadata field, such as category, "
            "or a path field and its depth from 1, such as discipline:2",
        )
    return Grouping(field=field, depth=int(depth) if depth else None)


def field_name(grouping: Grouping) -> str:
    return grouping.field.removeprefix("metadata.")


def make_groupers(setup: Setup, asked: Sequence[Grouping]) -> dict[str, "Grouper"]:
    """Return a grouper for each grouping in `asked`, then for the rubric's own, by name in the report."""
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
        self._setup, self.field, self._split, self._depth = setup, field, split, depth
        self.groups: dict[str, Scores] = {}  # By folded label.
        self.names: dict[str, str] = {}  # Each group is shown as it was first spelled.

    @property
    def found(self) -> bool:
        """Whether any sample has a value for the field."""
        return bool(self.groups.keys() - {NONE})

    def labels(self, result: Result) -> dict[str, str]:
        """Return the groups that a result belongs to: each one's folded label, and its label as spelled."""
        value = dig(result.sample.metadata, self.field)
        labels = map(self._label, value if isinstance(value, list) and value else [value])
        return {fold(label): label for label in labels}

    def add(self, key: int, result: Result, right: bool) -> None:
        for group, label in self.labels(result).items():
            if group not in self.groups and len(self.groups) >= MAX_GROUPS:
                group = label = OTHERS
            if group not in self.groups:
                self.groups[group], self.names[group] = Scores(self._setup), label
            self.groups[group].add(key, result, right)

    def _label(self, value: Any) -> str:
        if value is None or value == []:
            return NONE
        if isinstance(value, float) and value.is_integer():  # A data frame saves 2 as 2.0.
            value = int(value)
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        if self._depth:
            text = self._split.join(level.strip() for level in text.split(self._split)[: self._depth])
        return tidy(text) or NONE
