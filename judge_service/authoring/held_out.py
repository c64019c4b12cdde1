"""Holding rows out of tuning, and testing on them whether the tuned rubric agrees more with the labels."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from math import ceil
from statistics import fmean
from typing import NamedTuple

from judge_service.errors import InputError
from judge_service.report.differences import Difference, PairedTest
from judge_service.report.display import fold, shorten
from judge_service.report.intervals import Column
from judge_service.sample import Sample, dig

# A question that comes with more sets of passages than this is an instruction, such as "Summarise this".
_MAX_SOURCES = 3
_SMALLEST_GAIN = 0.05  # Where no gain was seen, the advice is for finding one of this size.


def group_rows(samples: Sequence[Sample], split_by: str | None) -> list[str]:
    """For each sample, the name of the group whose rows must all fall on one side.

    Raises:
        InputError: A sample lacks the field `split_by`.
    """
    leaders: dict[str, str] = {}

    def leader(name: str) -> str:
        while (above := leaders.setdefault(name, name)) != name:
            leaders[name] = name = leaders[above]
        return name

    links = _named_links(samples, split_by) if split_by else _natural_links(samples)
    for sample, own in zip(samples, links, strict=True):
        # Attempts at one question, and copies of one row, always stay together.
        copy = f"row:{sample.input_text}\0{sample.metadata.get('contexts')}\0{sample.output}"
        for link in [*own, copy] if sample.input_text or sample.metadata.get("contexts") else own:
            first, second = sorted((leader(f"id:{sample.id}"), leader(link)))
            leaders[second] = first
    return [leader(f"id:{sample.id}") for sample in samples]


def choose_held_out(groups: Sequence[str], share: float, seed: int) -> set[str]:
    """Draw whole groups until they hold this share of the rows. Neither labels nor scores play a part.

    Raises:
        InputError: All rows are in one group.
    """
    sizes = Counter(groups)
    if len(sizes) < 2:
        hint = "label rows of other questions too, or name a field that tells them apart with {split_by}"
        raise InputError("all the labelled rows belong together, so none can be held out", hint)
    held, rows = set(), 0
    for group in sorted(sizes, key=lambda name: hashlib.sha256(f"{seed}:{name}".encode()).digest())[:-1]:
        if rows < share * len(groups):
            held.add(group)
            rows += sizes[group]
    return held


class Hit(NamedTuple):
    """One held-out label: its row's group, its subject and level, and whether each rubric agreed with it."""

    group: str
    subject: str
    level: float
    before: bool
    after: bool


class Gain(NamedTuple):
    """What the held-out labels show.

    Attributes:
        commonest: The agreement that always giving each subject's commonest label would reach.
        more_labels: How many more held-out labels would probably settle whether there is a gain.
    """

    change: Difference
    commonest: float
    improved: bool
    more_labels: int


def measure_gain(hits: Sequence[Hit]) -> Gain:
    """Test the change in agreement. The rows of a group are not independent, so each group is one draw."""
    by_group = defaultdict(list)
    for hit in hits:
        by_group[hit.group].append(hit)
    before, after = (
        Column(
            (key, fmean(getattr(hit, side) for hit in own), len(own))
            for key, own in enumerate(by_group.values())
        )
        for side in ("before", "after")
    )
    change = PairedTest([(1.0, before)], [(1.0, after)], len(by_group)).result()
    levels: Mapping[str, Counter[float]] = defaultdict(Counter)
    for hit in hits:
        levels[hit.subject][hit.level] += 1
    commonest = sum(max(counts.values()) for counts in levels.values())
    is_gain = change.ci95[0] > 0
    # An interval narrows with the square root of the number of labels.
    ratio = (change.difference - change.ci95[0]) / (
        change.difference if change.difference > 0 else _SMALLEST_GAIN
    )
    return Gain(
        change=change,
        commonest=commonest / len(hits),
        improved=is_gain and sum(hit.after for hit in hits) > commonest,
        more_labels=0 if is_gain else max(ceil(len(hits) * (ratio**2 - 1)), ceil(len(hits) / 4)),
    )


def _named_links(samples: Sequence[Sample], field: str) -> list[list[str]]:
    links = []
    for sample in samples:
        value = sample.lookup(field) if field in Sample.model_fields else None
        if value is None and (value := dig(sample.metadata, field.removeprefix("metadata."))) in (None, ""):
            problem = f'id "{shorten(sample.id)}" has no "{shorten(field)}" to split by'
            raise InputError(problem, "give {split_by} a field that every labelled row has")
        links.append([f"field:{fold(str(value)).removesuffix('.0')}"])
    return links


def _natural_links(samples: Sequence[Sample]) -> list[list[str]]:
    """Rows go together by their question and by their passages, unless all rows have the same."""
    pairs = [
        (fold(sample.input_text or ""), fold(str(sample.metadata.get("contexts") or "")))
        for sample in samples
    ]
    sources = defaultdict(set)
    for question, passages in pairs:
        sources[question].add(passages)
    has_one_source = len({passages for _, passages in pairs}) == 1
    return [
        [f"question:{question}"]
        * bool(question and len(sources) > 1 and len(sources[question]) <= _MAX_SOURCES)
        + [f"passages:{passages}"] * bool(passages and not has_one_source)
        for question, passages in pairs
    ]
