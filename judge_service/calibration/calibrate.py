"""Checking runs' scores against labels: agreement, bias, and the mean corrected by the labels."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from itertools import product
from math import floor
from operator import sub
from typing import Any

from pydantic import BaseModel, Field

from judge_service.calibration.agreement import (
    corrected_mean,
    kappa,
    label_mean,
    part_to_label,
    rank_correlation,
    whole_mean,
)
from judge_service.calibration.confidence import ConfidenceBand, confidence_bands
from judge_service.calibration.labelled_runs import (
    MAX_STEPS,
    Joined,
    LabelKey,
    LabelledRun,
    join_labels,
    pool_of,
)
from judge_service.calibration.labels import SCORE, LabelsFile
from judge_service.report.differences import Difference, PairedTest, holm_factors
from judge_service.report.display import count, shorten
from judge_service.report.intervals import (
    Column,
    clip,
    clip_interval,
    count_conversations,
    find_repeated,
    question_key,
    share,
)
from judge_service.report.outcome import passes
from judge_service.report.preferences import outcome
from judge_service.report.summary import CONVERSATIONS, Interval, Mean
from judge_service.result import Omittable, Result
from judge_service.sample import Id

MAX_WORST = 20
FEW_LABELS = 30
RANDOM_DRAW = "The corrected mean holds only if the labelled samples are a random draw from the run."


class Pair(BaseModel):
    """A label, beside the score of the same sample and the reason for that score."""

    id: Id
    attempt: int
    label: float
    score: float
    reason: str
    input: str
    output: str
    ask: Omittable[str] = Field(None, description="The criterion's text, if it came from the sample.")


class Cell(BaseModel):
    """The samples with this label and this score. `share` is of all that have the label."""

    label: float
    score: float
    count: int
    share: float
    ci95: Interval


class Corrected(Mean):
    """The mean that labels on the whole run would give, by PPI++."""

    assumes: str = RANDOM_DRAW


class Calibration(BaseModel):
    """One run's score, metric or criterion against its labels."""

    run: str
    metric: str
    n: int = Field(description="Samples with both a label and a score.")
    conversations: Omittable[int] = Field(None, description=CONVERSATIONS)
    threshold: float | None = Field(description="With yes-or-no labels, the least score that counts as yes.")
    agreement: float
    agreement_ci95: Interval
    agreement_change: Omittable[Difference] = Field(
        None, description="Against the first run, on shared labels."
    )
    kappa: float | None = Field(
        description="Cohen's; with quadratic weights unless the labels are yes or no."
    )
    kappa_ci95: Interval | None
    rank_correlation: float | None
    rank_correlation_ci95: Interval | None
    bias: float = Field(description="The mean score less the mean label, on the labelled samples.")
    bias_ci95: Interval
    confusion: list[Cell]
    by_confidence: Omittable[list[ConfidenceBand]] = Field(
        None, description="Where marks came from probabilities: agreement by how sure the judge was."
    )
    scores: Mean = Field(description="Over the whole run.")
    labels: Mean
    corrected: Corrected | None
    worst: list[Pair]


class Calibrations(Calibration):
    """Every subject's calibration in every run. The first one's fields also stand at the top."""

    calibrations: list[Calibration]
    warnings: list[str]


def calibrate_runs(
    runs: Sequence[tuple[str, Iterable[Result]]],
    rows: Iterable[tuple[str, Mapping[str, Any]]],
    metric: str | None = None,
) -> Calibrations:
    """Check one or more runs against the same labels.

    Args:
        runs: Each run's name and results. Later runs are also compared with the first.
        rows: The rows of the labels file, each with its location.
        metric: The one subject to check, as `NAME` or `NAME.criterion`. By default, all that have labels.

    Raises:
        InputError: If the labels cannot be read, or none of them joins one of the runs.
    """
    file = LabelsFile(rows)
    loaded = [LabelledRun(name, results, file) for name, results in runs]
    warnings = join_labels(loaded, file, metric)
    subjects: defaultdict[str, dict[LabelledRun, dict[LabelKey, Joined]]] = defaultdict(dict)
    for run in loaded:
        for key, each in run.joined.items():
            is_pooled = metric is None and each.criterion and each.criterion.ask
            subjects[pool_of(each.subject) if is_pooled else each.subject].setdefault(run, {})[key] = each
    order = dict.fromkeys(name for run in loaded for name in run.columns)
    found = [each for name in order if name in subjects for each in _calibrate_subject(name, subjects[name])]
    if few := [each for each in found if each.n < FEW_LABELS]:
        of = f" of {few[0].metric}" if len(subjects) > 1 else ""
        warnings.append(f"only {count(few[0].n, 'label')}{of}, so read the intervals rather than the figures")
    return Calibrations(**dict(found[0]) | {"warnings": warnings}, calibrations=found)


def _calibrate_subject(name: str, runs: Mapping[LabelledRun, Mapping[LabelKey, Joined]]) -> list[Calibration]:
    """All of the runs are held to the same levels, so that their agreement can be compared."""
    labels = {each.label for joined in runs.values() for each in joined.values()}
    scores = {each.score for joined in runs.values() for each in joined.values()}
    # Labels that happen to lie at the ends of their scale are still held to its levels.
    own_steps = {each.step for joined in runs.values() for each in joined.values() if each.step}
    is_yes_or_no = labels <= {0, 1} and (not own_steps or scores <= {0, 1})
    steps = _steps(labels | scores) or _steps(labels | own_steps) or MAX_STEPS
    found, hits = [], []
    for run, joined in runs.items():
        pairs = list(joined.values())
        pass_mark = 0.5 if pairs[0].criterion else pairs[0].result.setup.pass_mark
        threshold = pass_mark if is_yes_or_no and not pairs[0].is_preference else None
        levels = [_levels(pair, threshold, steps) for pair in pairs]
        found.append(_calibrate(name, run, pairs, levels, threshold))
        hits.append({key: label == score for key, (label, score) in zip(joined, levels, strict=True)})
    questions = {key: question_key(pair.result) for key, pair in next(iter(runs.values())).items()}
    tests = [
        (calibration, test)
        for calibration, own in zip(found[1:], hits[1:], strict=True)
        if (test := _test(hits[0], own, questions))
    ]
    for (each, test), factor in zip(tests, holm_factors([test.p_value for _, test in tests]), strict=True):
        each.agreement_change = test.result(factor)
    return found


def _test(
    before: Mapping[LabelKey, bool], after: Mapping[LabelKey, bool], questions: Mapping[LabelKey, int]
) -> PairedTest | None:
    """Whether two runs agree with the labels that they share equally often."""
    if not (shared := [key for key in before if key in after]):
        return None
    columns = [Column((questions[key], hits[key]) for key in shared) for hits in (before, after)]
    one, other = (column.by_question(find_repeated(column.keys)) for column in columns)
    return PairedTest([(1.0, one)], [(1.0, other)], len(one))


def _calibrate(
    name: str,
    run: LabelledRun,
    pairs: list[Joined],
    levels: list[tuple[float, float]],
    threshold: float | None,
) -> Calibration:
    whole, keys = run.columns[name], [question_key(pair.result) for pair in pairs]
    given, scores = [pair.label for pair in pairs], [pair.score for pair in pairs]
    labels, scored = (Column(zip(keys, values, strict=True)) for values in (given, scores))
    has_marks = run.has_marks.get(name, ())
    # A judge's clear win can count more than a narrow one, but a label has no such strength.
    counted = Column(whole.pairs()) if pairs[0].is_preference else whole
    part = part_to_label(counted, has_marks)
    labelled = label_mean(part, labels)
    alone = Mean(mean=clip(labelled.column.mean()), ci95=clip_interval(labelled.interval), n=len(pairs))
    corrected = None
    if len(part) > len(pairs):
        estimate = whole_mean(counted, has_marks, corrected_mean(part, labels, scored))
        corrected = Corrected(mean=estimate.mean, ci95=estimate.ci95, n=len(whole))
    bias = label_mean(part, Column(zip(keys, map(sub, scores, given), strict=True)), least=-1)
    agreement = share([label == score for label, score in levels], keys)
    is_level = threshold is not None or pairs[0].is_preference
    cohen = kappa(given, [score for _, score in levels] if is_level else scores, keys)
    spearman = rank_correlation(given, scores, keys)
    disputed = [pair for pair, (label, score) in zip(pairs, levels, strict=True) if label != score]
    return Calibration(
        run=run.name,
        metric="score" if name == SCORE else name,
        n=len(pairs),
        conversations=count_conversations(whole.keys),
        threshold=threshold,
        agreement=agreement[0],
        agreement_ci95=agreement[1],
        kappa=cohen[0],
        kappa_ci95=cohen[1],
        rank_correlation=spearman[0],
        rank_correlation_ci95=spearman[1],
        bias=bias.column.mean(),
        bias_ci95=bias.interval,
        confusion=list(_confusion(levels, keys)),
        by_confidence=confidence_bands(pairs, [label == score for label, score in levels]),
        scores=whole.summary(find_repeated(whole.keys)),
        labels=whole_mean(counted, has_marks, alone),
        corrected=corrected,
        worst=list(
            map(_describe, sorted(disputed, key=lambda pair: -abs(pair.label - pair.score))[:MAX_WORST])
        ),
    )


def _describe(pair: Joined) -> Pair:
    sample = pair.result.sample
    return Pair(
        id=pair.result.id,
        attempt=pair.result.attempt,
        label=pair.label,
        score=pair.score,
        reason=shorten(pair.reason, 1000),
        input=shorten(sample.input_text or "", 300),
        output=shorten(sample.output, 300),
        ask=pair.criterion and pair.criterion.ask,
    )


def _levels(pair: Joined, threshold: float | None, steps: int) -> tuple[float, float]:
    """The label and the score at the nearest level of one scale, on which they agree or do not."""
    if pair.is_preference:  # A judge's tie agrees with neither winner.
        return outcome(pair.label), outcome(pair.score)
    if threshold is not None:
        return pair.label, float(passes(pair.score, threshold))
    return nearest_level(pair.label, steps), nearest_level(pair.score, steps)


def _steps(values: Set[float]) -> int | None:
    """The fewest equal steps from 0 to 1 that meet all the values, taking 0.33 for a third."""
    for steps in range(1, MAX_STEPS + 1):
        if all(abs(value - round(value * steps) / steps) < 0.007 for value in values):
            return steps
    return None


def _confusion(levels: list[tuple[float, float]], keys: list[int]) -> Iterator[Cell]:
    seen = sorted({level for pair in levels for level in pair}, reverse=True)
    for label, score in product(seen, seen):
        row = [(pair[1] == score, key) for pair, key in zip(levels, keys, strict=True) if pair[0] == label]
        if row:
            hits = [hit for hit, _ in row]
            part, interval = share(hits, [key for _, key in row])
            yield Cell(label=label, score=score, count=sum(hits), share=part, ci95=interval)


def nearest_level(value: float, steps: int) -> float:
    """Round a value to a scale of so many steps. One that lies midway goes to the higher level."""
    return floor(value * steps + 0.5) / steps
