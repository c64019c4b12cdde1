"""Holding rows out of tuning, and testing on them whether the tuned rubric agrees more with the labels."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from math import ceil
from statistics import fmean
from typing import NamedTuple

import numpy as np

from judge_service.errors import InputError
from judge_service.report.differences import LEVEL, PairedTest
from judge_service.report.display import fold, shorten
from judge_service.report.intervals import Column
from judge_service.report.summary import Interval
from judge_service.sample import Sample, dig

# A question that comes with many different sources is only an instruction, such as "Summarise this". It must
# pass both of these limits, because one real question may be tried with several retrievers.
_MAX_SOURCES, _MAX_SHARE_OF_SOURCES = 3, 0.2
# A field with fewer values than this is a category, unless those values are as long as a document.
_MIN_SOURCES, _DOCUMENT_CHARACTERS = 5, 200
_PERMUTATIONS = 4000
_FEWEST_CHANGED = 6  # Five groups all improve by chance once in 32 times, which is too often to show a gain.
_SMALLEST_GAIN = 0.05  # Where no gain was seen, the advice is for finding one of this size.


def group_rows(samples: Sequence[Sample], split_by: str | None, shown: Iterable[str] = ()) -> list[str]:
    """For each sample, the name of the group whose rows must all fall on one side.

    Args:
        samples: The labelled rows.
        split_by: The field that names each row's group. By default, its question and its source do.
        shown: The fields that the judge is shown, among which the source may be.

    Raises:
        InputError: A sample lacks the field `split_by`.
    """
    leaders: dict[str, str] = {}

    def leader(name: str) -> str:
        while (above := leaders.setdefault(name, name)) != name:
            leaders[name] = name = leaders[above]
        return name

    links = _named_links(samples, split_by) if split_by else _natural_links(samples, shown)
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
    level: Hashable
    before: bool
    after: bool


class Gain(NamedTuple):
    """What the held-out labels show.

    Attributes:
        commonest: The agreement that always giving each subject's commonest label would reach.
        more_labels: How many more held-out labels would probably settle whether there is a gain.
    """

    ci95: Interval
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
    levels: Mapping[str, Counter[Hashable]] = defaultdict(Counter)
    for hit in hits:
        levels[hit.subject][hit.level] += 1
    commonest = sum(max(counts.values()) for counts in levels.values())
    gains = [sum(hit.after - hit.before for hit in own) for own in by_group.values()]
    if sum(map(bool, gains)) >= _FEWEST_CHANGED:
        interval = _permutation_interval(gains, list(map(len, by_group.values())))
    else:
        interval = change.ci95
    is_gain = interval[0] > 0
    # An interval narrows with the square root of the number of labels.
    ratio = (change.difference - interval[0]) / (
        change.difference if change.difference > 0 else _SMALLEST_GAIN
    )
    return Gain(
        ci95=interval,
        commonest=commonest / len(hits),
        improved=is_gain and sum(hit.after for hit in hits) > commonest,
        more_labels=0 if is_gain else max(ceil(len(hits) * (ratio**2 - 1)), ceil(len(hits) / 4)),
    )


def _permutation_interval(gains: list[int], sizes: list[int]) -> Interval:
    """Return the 95% interval that matches a permutation test, which flips each group's gain at random.

    Its ends are quantiles of the mean change in random halves of the groups, as Hartigan (1969) showed.
    """
    halves = np.random.default_rng(0).integers(2, size=(_PERMUTATIONS, len(gains)), dtype=bool)
    halves = halves[halves.any(axis=1)]
    means = (halves @ gains) / (halves @ sizes)
    low, high = np.quantile(means, [LEVEL / 2, 1 - LEVEL / 2], method="inverted_cdf")
    return float(low), float(high)


def _named_links(samples: Sequence[Sample], field: str) -> list[list[str]]:
    links = []
    for sample in samples:
        value = sample.lookup(field) if field in Sample.model_fields else None
        if value is None and (value := dig(sample.metadata, field.removeprefix("metadata."))) in (None, ""):
            problem = f'id "{shorten(sample.id)}" has no "{shorten(field)}" to split by'
            raise InputError(problem, "give {split_by} a field that every labelled row has")
        links.append([f"field:{fold(str(value)).removesuffix('.0')}"])
    return links


def _natural_links(samples: Sequence[Sample], shown: Iterable[str]) -> list[list[str]]:
    """Rows go together by their question and by their source, unless all rows have the same."""
    others = sorted({name for name in shown if name.startswith("metadata.")} - {"metadata.contexts"})
    columns = [_source_texts(samples, name) for name in ("metadata.contexts", *others)]
    columns = [columns[0], *filter(_are_sources, columns[1:])]
    rows = list(zip((fold(sample.input_text or "") for sample in samples), *columns, strict=True))
    sources = defaultdict(set)
    for question, *texts in rows:
        sources[question].add(tuple(texts))
    most = max(_MAX_SOURCES, _MAX_SHARE_OF_SOURCES * len({row[1:] for row in rows}))
    varies = [len(set(column)) > 1 for column in columns]
    links = []
    for question, *texts in rows:
        own = [f"passages:{text}" for text, differs in zip(texts, varies, strict=True) if text and differs]
        is_question = question and len(sources) > 1 and len(sources[question]) <= most
        links.append([f"question:{question}", *own] if is_question else own)
    return links


def _source_texts(samples: Sequence[Sample], field: str) -> list[str]:
    """The same passages in another order are the same source."""
    values = (sample.lookup(field) or "" for sample in samples)
    return [fold(str(sorted(value, key=str) if isinstance(value, list) else value)) for value in values]


def _are_sources(texts: list[str]) -> bool:
    return len(set(texts)) >= _MIN_SOURCES or max(map(len, texts), default=0) >= _DOCUMENT_CHARACTERS
