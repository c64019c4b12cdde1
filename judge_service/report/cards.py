"""The samples that the page shows: which ones, and how much of each."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain, groupby, islice, pairwise, zip_longest
from random import Random
from typing import NamedTuple

from judge_service.report.metrics import is_unanswered
from judge_service.report.outcome import answer_metric, outcome_of
from judge_service.report.saved import is_disputed
from judge_service.result import Result

MAX_CARDS = 1000
MAX_TEXT = 4000
AROUND_SPAN = 600


class Card(NamedTuple):
    place: int
    result: Result
    kinds: list[str]


class Piece(NamedTuple):
    text: str
    role: str  # "plain", "read" or "cut"


class Deck:
    """A seeded draw from each kind of result, so that a few errors show among a million right answers."""

    def __init__(self) -> None:
        self._random = Random(0)
        self._seen: Counter[tuple[str, ...]] = Counter()
        self._kept: defaultdict[tuple[str, ...], list[Card]] = defaultdict(list)

    def add(self, result: Result) -> None:
        card = Card(self._seen.total(), result, list(_kinds(result)))
        kinds = tuple(card.kinds)
        self._seen[kinds] += 1
        kept = self._kept[kinds]
        if len(kept) < MAX_CARDS:
            kept.insert(self._random.randint(0, len(kept)), card)
        elif (place := self._random.randrange(self._seen[kinds])) < MAX_CARDS:
            kept[place] = card

    def cards(self) -> list[Card]:
        """In the input's order."""
        in_turns = filter(None, chain.from_iterable(zip_longest(*self._kept.values())))
        return sorted(islice(in_turns, MAX_CARDS), key=lambda card: card.place)


def _kinds(result: Result) -> Iterator[str]:
    """How the sample ended, and then whatever else a reader may look for."""
    checked_by = answer_metric(result.setup)
    if (outcome := outcome_of(result, checked_by)) is None:
        yield result.status
        return
    yield (("failed", "passed"), ("wrong", "right"))[checked_by is not None][outcome.right]
    if result.missing:
        yield "missing"
    elif any(is_unanswered(each, result.setup.metrics[name]) for name, each in result.metrics.items()):
        yield "unanswered"
    if result.sample.truncated:
        yield "cut off"
    if is_disputed(result, outcome):
        yield "differs"


def output_pieces(result: Result) -> list[Piece]:
    """The output with its read spans marked. A long one keeps its ends and what surrounds each span."""
    text = result.sample.output
    spans = [each.evidence.span for each in result.metrics.values() if each.evidence and each.evidence.span]
    windows = [(0, MAX_TEXT // 2), (len(text) - MAX_TEXT // 2, len(text))]
    windows += [(edge - AROUND_SPAN, edge + AROUND_SPAN) for span in spans for edge in span]
    edges = {0, len(text), *(edge for span in spans + windows for edge in span if 0 < edge < len(text))}

    def role(start: int) -> str:
        if not any(low <= start < high for low, high in windows):
            return "cut"
        return "read" if any(low <= start < high for low, high in spans) else "plain"

    runs = groupby(pairwise(sorted(edges)), lambda stretch: role(stretch[0]))
    return [Piece("".join(text[start:end] for start, end in run), name) for name, run in runs]
