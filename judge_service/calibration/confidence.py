"""Agreement with labels by how sure the judge was, from which a threshold for escalation is chosen."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import pairwise

from pydantic import BaseModel, Field

from judge_service.calibration.labelled_runs import Joined
from judge_service.calibration.labels import SCORE
from judge_service.report.intervals import question_key, share
from judge_service.report.summary import Interval
from judge_service.result import Setup

EDGES = (0.0, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99, 1.0)


class ConfidenceBand(BaseModel):
    """The labelled samples whose least sure mark has a probability of `low` or more, and under `high`."""

    low: float
    high: float = Field(description="The last band includes 1.")
    n: int
    agreement: float
    agreement_ci95: Interval
    share_below: float = Field(
        description="Of all the bands' samples, those that a threshold of `low` passes on."
    )
    agreement_kept: float = Field(description="On those that it does not: this band and all above it.")
    agreement_kept_ci95: Interval


def confidence_bands(pairs: Sequence[Joined], agrees: Sequence[bool]) -> list[ConfidenceBand] | None:
    """Group labelled samples by the judge's confidence.

    Args:
        pairs: The labels, each with its result.
        agrees: For each, whether the score agrees with the label.

    Returns:
        The bands that hold a sample, least sure first. None if no mark came from probabilities.
    """
    rows = [
        (bisect_right(EDGES[:-1], sure) - 1, hit, question_key(pair.result))
        for pair, hit in zip(pairs, agrees, strict=True)
        if (sure := _confidence(pair)) is not None
    ]
    bands = []
    for index, (low, high) in enumerate(pairwise(EDGES)):
        if inside := [row for row in rows if row[0] == index]:
            kept = [row for row in rows if row[0] >= index]
            (agreement, interval), (kept_agreement, kept_interval) = _agreement(inside), _agreement(kept)
            band = ConfidenceBand(
                low=low,
                high=high,
                n=len(inside),
                agreement=agreement,
                agreement_ci95=interval,
                share_below=1 - len(kept) / len(rows),
                agreement_kept=kept_agreement,
                agreement_kept_ci95=kept_interval,
            )
            bands.append(band)
    return bands or None


def _agreement(rows: list[tuple[int, bool, int]]) -> tuple[float, Interval]:
    return share([hit for _, hit, _ in rows], [key for _, _, key in rows])


def _confidence(pair: Joined) -> float | None:
    """The probability of the least sure mark behind a score, since one unsure mark is enough to escalate.

    None in a run that escalated: its unsure scores are the stronger judge's, and the rest would mislead.
    """
    name, _, criterion = pair.subject.partition(".")
    result = pair.result
    if result.setup.asking and result.setup.asking.escalate:
        return None
    metrics = {name} if criterion else _metrics_behind(name, result.setup)
    probabilities = [
        mark.probability
        for metric in metrics
        if (scored := result.metrics.get(metric)) and scored.evidence
        for verdict in scored.evidence.verdicts or ()
        for key, mark in verdict.marks.items()
        # A pair's two orders are criteria of its result, but not of its verdicts.
        if key == criterion or not (criterion and key in (scored.criteria or {}))
    ]
    return min((probabilitie for probabilitie in probabilities if probabilitie is not None), default=None)


def _metrics_behind(name: str, setup: Setup) -> set[str]:
    """A metric, or those of the score, with all that they require: these decide it even at weight 0."""
    found = {key for key, metric in setup.metrics.items() if metric.weight} if name == SCORE else {name}
    required = {key: metric.requires for key, metric in setup.metrics.items() if metric.requires}
    while more := {required[key] for key in found & required.keys()} - found:
        found |= more
    return found
