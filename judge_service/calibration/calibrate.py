"""Checking runs' scores against labels: agreement, bias, and the mean corrected by the labels."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations, product
from operator import eq, sub
from statistics import fmean
from typing import Any

from pydantic import BaseModel, Field

from judge_service.calibration.agreement import (
    Figure,
    corrected_mean,
    kappa,
    label_mean,
    part_to_label,
    plain_kappa,
    rank_correlation,
    whole_mean,
    why_not_random,
)
from judge_service.calibration.confidence import ConfidenceBand, confidence_bands
from judge_service.calibration.labelled_runs import (
    Joined,
    LabelKey,
    LabelledRun,
    join_labels,
)
from judge_service.calibration.labels import SCORE, LabelsFile
from judge_service.calibration.levels import ByRun, Levels, Placed, by_subject
from judge_service.report.differences import Difference, PairedTest, holm_factors
from judge_service.report.display import count, shorten
from judge_service.report.groups import NONE, field_name, make_groupers
from judge_service.report.intervals import (
    Column,
    clip,
    clip_interval,
    count_conversations,
    find_repeated,
    question_key,
    share,
)
from judge_service.report.summary import CONVERSATIONS, Interval, Mean
from judge_service.result import Grouping, Omittable, Result, Usage
from judge_service.sample import Id

MAX_WORST = 20
FEW_LABELS = 30
RANDOM_DRAW = "The corrected mean holds only if the labelled samples are a random draw from the run."
_BY_NAME = "The name of the mark, where marks have no order and were compared by name."


class Pair(BaseModel):
    """A label, beside the score of the same sample and the reason for that score."""

    id: Id
    attempt: int
    label: float
    score: float
    label_name: Omittable[str] = Field(None, description=_BY_NAME)
    score_name: Omittable[str] = Field(None, description=_BY_NAME)
    reason: str
    input: str
    output: str
    ask: Omittable[str] = Field(None, description="The criterion's text, if it came from the sample.")


class Cell(BaseModel):
    """The samples with this label and this score. `share` is of all that have the label."""

    label: float
    score: float
    label_name: Omittable[str] = Field(None, description=_BY_NAME)
    score_name: Omittable[str] = Field(None, description=_BY_NAME)
    count: int
    share: float
    ci95: Interval


class Corrected(Mean):
    """The mean that labels on the whole run would give, by PPI++."""

    assumes: str = RANDOM_DRAW


class BetweenLabellers(BaseModel):
    """How well the labellers agree with each other, over every two labels of one sample."""

    agreement: float
    agreement_ci95: Interval
    kappa: float | None
    n: int = Field(description="Samples that have labels from several labellers.")


class GroupAgreement(BaseModel):
    agreement: float
    agreement_ci95: Interval
    bias: float
    n: int


class Calibration(BaseModel):
    """One run's score, metric or criterion against its labels."""

    run: str
    metric: str
    n: int = Field(description="Samples with both a label and a score.")
    conversations: Omittable[int] = Field(None, description=CONVERSATIONS)
    threshold: float | None = Field(description="With yes-or-no labels, the least score that counts as yes.")
    agreement: float
    agreement_ci95: Interval
    agreement_rule: str
    between_labellers: Omittable[BetweenLabellers] = None
    precision: Omittable[float] = Field(
        None, description="Of the samples that the run fails, the share that the labels do."
    )
    recall: Omittable[float] = Field(
        None, description="Of the samples that the labels fail, the share that the run does."
    )
    f1: Omittable[float] = None
    groups: Omittable[dict[str, dict[str, GroupAgreement]]] = None
    cost_usd: Omittable[float] = Field(
        None, description="The whole run's, with cached verdicts at the price of its calls."
    )
    agreement_change: Omittable[Difference] = Field(
        None, description="Against the first run, on shared labels."
    )
    kappa: float | None = Field(
        description="Cohen's; with quadratic weights unless the labels are yes or no, or names in no order."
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
    not_corrected: Omittable[str] = Field(None, description="Why the labels cannot correct the mean.")
    worst: list[Pair]


class Calibrations(Calibration):
    """Every subject's calibration in every run. The first one's fields also stand at the top."""

    calibrations: list[Calibration]
    warnings: list[str]


def calibrate_runs(
    runs: Sequence[tuple[str, Iterable[Result]]],
    file: LabelsFile,
    metric: str | None = None,
    group_by: Sequence[Grouping] = (),
) -> Calibrations:
    """Check one or more runs against the same labels.

    Args:
        runs: Each run's name and results. Later runs are also compared with the first.
        file: The labels.
        metric: The one subject to check, as `NAME` or `NAME.criterion`. By default, all that have labels.
        group_by: Metadata fields to give the agreement by.

    Raises:
        InputError: If the labels cannot be read, or none of them joins one of the runs.
    """
    loaded = [LabelledRun(name, results, file) for name, results in runs]
    warnings = join_labels(loaded, file, metric)
    subjects = by_subject(loaded, pooled=metric is None)
    order = (
        name for name in dict.fromkeys(name for run in loaded for name in run.columns) if name in subjects
    )
    found = [one for name in order for one in _calibrate_subject(name, subjects[name], group_by)]
    for field in map(field_name, group_by):
        if not any(field in (calibration.groups or ()) for calibration in found):
            warnings.append(
                f'no labelled sample has a value for "{field}"; group by a field of their metadata'
            )
    if few := [calibration for calibration in found if calibration.n < FEW_LABELS]:
        of = f" of {few[0].metric}" if len(subjects) > 1 else ""
        warnings.append(f"only {count(few[0].n, 'label')}{of}, so read the intervals rather than the figures")
    return Calibrations(**dict(found[0]) | {"warnings": warnings}, calibrations=found)


def _calibrate_subject(name: str, runs: ByRun, group_by: Sequence[Grouping]) -> list[Calibration]:
    """All of the runs are held to the same levels, so that their agreement can be compared."""
    everything = [pair for joined in runs.values() for pair in joined.values()]
    found, hits = [], []
    for run, joined in runs.items():
        scale = Levels.of(pairs := list(joined.values()), everything)
        found.append(_calibrate(name, run, pairs, scale, group_by))
        hits.append({key: eq(*scale.place(pair)) for key, pair in joined.items()})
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
    name: str, run: LabelledRun, pairs: list[Joined], scale: Levels, group_by: Sequence[Grouping]
) -> Calibration:
    levels, threshold = list(map(scale.place, pairs)), scale.threshold
    whole, keys = run.columns[name], [question_key(pair.result) for pair in pairs]
    given, scores = [pair.label for pair in pairs], [pair.score for pair in pairs]
    # For the means, a sample counts once however many labellers it has.
    samples = [[pairs[index] for index in indexes] for indexes in _by_sample(pairs)]
    labels = Column((question_key(own[0].result), fmean(pair.label for pair in own)) for own in samples)
    scored = Column((question_key(own[0].result), own[0].score) for own in samples)
    has_marks = run.has_marks.get(name, ())
    # A judge's clear win can count more than a narrow one, but a label has no such strength.
    counted = Column(whole.pairs()) if pairs[0].is_preference else whole
    part = part_to_label(counted, has_marks)
    labelled = label_mean(part, labels)
    alone = Mean(mean=clip(labelled.column.mean()), ci95=clip_interval(labelled.interval), n=len(samples))
    corrected = not_corrected = None
    if run.lacks_disputed:
        not_corrected = "samples on which the judge was disputed are left out, so the rest flatter it"
    elif len(part) > len(samples) and not (not_corrected := why_not_random(part, labels, scored)):
        estimate = whole_mean(counted, has_marks, corrected_mean(part, labels, scored))
        corrected = Corrected(mean=estimate.mean, ci95=estimate.ci95, n=len(whole))
    bias = label_mean(
        part, Column(zip(labels.keys, map(sub, scored.values, labels.values), strict=True)), least=-1
    )
    agreement = share([label == score for label, score in levels], keys)
    is_level = threshold is not None or pairs[0].is_preference
    cohen = _kappa_by_name(levels, keys) or kappa(
        given, [score.value for _, score in levels] if is_level else scores, keys
    )
    spearman = rank_correlation(given, scores, keys)
    disputed = [pair for pair, (label, score) in zip(pairs, levels, strict=True) if label != score]
    return Calibration(
        run=run.name,
        metric="score" if name == SCORE else name,
        n=len(samples),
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
        not_corrected=not_corrected,
        agreement_rule=scale.describe(),
        between_labellers=_between_labellers(pairs, levels),
        groups=_groups(pairs, levels, group_by) or None,
        cost_usd=_cost(run.usage),
        **(failure_figures(pairs, levels) if threshold is not None else {}),
        scores=whole.summary(find_repeated(whole.keys)),
        labels=whole_mean(counted, has_marks, alone),
        corrected=corrected,
        worst=list(
            map(_describe, sorted(disputed, key=lambda pair: -abs(pair.label - pair.score))[:MAX_WORST])
        ),
    )


def _kappa_by_name(levels: Sequence[Placed], keys: Sequence[int]) -> Figure | None:
    """The kappa of the marks' names, or None if some level has no name."""
    if not all(one.name and other.name for one, other in levels):
        return None
    return plain_kappa([str(one.name) for one, _ in levels], [str(other.name) for _, other in levels], keys)


def failure_figures(pairs: Sequence[Joined], levels: Sequence[Placed]) -> dict[str, Any]:
    """Precision, recall and F1 of finding the failures. For a penalty, the failure is a yes."""
    found = flagged = failed = 0
    for pair, ((label, _), (score, _)) in zip(pairs, levels, strict=True):
        failure = bool(pair.criterion and (pair.criterion.lower_is_better or pair.criterion.weight < 0))
        found, flagged, failed = (
            found + (label == score == failure),
            flagged + (score == failure),
            failed + (label == failure),
        )
    return {
        "precision": found / flagged if flagged else None,
        "recall": found / failed if failed else None,
        "f1": 2 * found / (flagged + failed) if flagged + failed else None,
    }


def _by_sample(pairs: Sequence[Joined]) -> list[list[int]]:
    """The indexes of the labels that are about one subject of one sample."""
    indexes = defaultdict(list)
    for index, pair in enumerate(pairs):
        indexes[id(pair.result), pair.subject].append(index)
    return list(indexes.values())


def _between_labellers(pairs: list[Joined], levels: list[Placed]) -> BetweenLabellers | None:
    shared = [indexes for indexes in _by_sample(pairs) if len(indexes) > 1]
    # Each pair of labellers is always taken in the same order, whatever the order of their rows.
    shared = [sorted(indexes, key=lambda index: pairs[index].labeller) for indexes in shared]
    twos = [two for indexes in shared for two in combinations(indexes, 2)]
    if not twos:
        return None
    given = [(levels[first][0], levels[second][0]) for first, second in twos]
    keys = [question_key(pairs[first].result) for first, _ in twos]
    hits = [one == other if one.name and other.name else one.value == other.value for one, other in given]
    agreement, interval = share(hits, keys)
    ones, others = ([two[side].value for two in given] for side in (0, 1))
    cohen, _ = _kappa_by_name(given, keys) or kappa(ones, others, keys)
    return BetweenLabellers(agreement=agreement, agreement_ci95=interval, kappa=cohen, n=len(shared))


def _groups(
    pairs: list[Joined], levels: list[Placed], group_by: Sequence[Grouping]
) -> dict[str, dict[str, GroupAgreement]]:
    """The agreement for each value of each field, the lowest first."""
    found = {}
    groupers = make_groupers(pairs[0].result.setup, group_by)
    for field in map(field_name, group_by):
        members, names = defaultdict(list), dict[str, str]()
        for pair, (label, score) in zip(pairs, levels, strict=True):
            for key, name in groupers[field].labels(pair.result).items():
                members[names.setdefault(key, name)].append((pair, label == score))
        groups = {}
        for name, own in members.items():
            agreement, interval = share(
                [hit for _, hit in own], [question_key(pair.result) for pair, _ in own]
            )
            bias = fmean(pair.score - pair.label for pair, _ in own)
            groups[name] = GroupAgreement(agreement=agreement, agreement_ci95=interval, bias=bias, n=len(own))
        if groups.keys() != {NONE}:
            found[field] = dict(sorted(groups.items(), key=lambda item: item[1].agreement))
    return found


def _cost(usage: Usage) -> float | None:
    """A cached verdict was paid for once too, so a run that had some must not look cheaper for that."""
    if not usage.calls:
        return None if usage.cache_hits else 0.0
    return usage.cost_usd and usage.cost_usd * (usage.calls + usage.cache_hits) / usage.calls


def _describe(pair: Joined) -> Pair:
    sample = pair.result.sample
    return Pair(
        id=pair.result.id,
        attempt=pair.result.attempt,
        label=pair.label,
        score=pair.score,
        label_name=pair.label_name,
        score_name=pair.label_name and pair.judged.name,
        reason=shorten(pair.reason, 1000),
        input=shorten(sample.input_text or "", 300),
        output=shorten(sample.output, 300),
        ask=pair.criterion and pair.criterion.ask,
    )


def _confusion(levels: list[Placed], keys: list[int]) -> Iterator[Cell]:
    seen = sorted({level for pair in levels for level in pair}, key=lambda own: (-own.value, own.name or ""))
    for label, score in product(seen, seen):
        row = [(pair[1] == score, key) for pair, key in zip(levels, keys, strict=True) if pair[0] == label]
        if row:
            hits = [hit for hit, _ in row]
            part, interval = share(hits, [key for _, key in row])
            yield Cell(
                label=label.value,
                score=score.value,
                label_name=label.name,
                score_name=score.name,
                count=sum(hits),
                share=part,
                ci95=interval,
            )
