"""Joining labels to the results of one or more runs."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from statistics import multimode
from typing import NamedTuple

from judge_service.calibration.labels import (
    SCORE,
    Label,
    LabelScale,
    LabelsFile,
    id_text,
    is_mark,
    level_name,
    read_values,
)
from judge_service.errors import InputError
from judge_service.report.display import count, shorten
from judge_service.report.intervals import Column, question_key
from judge_service.report.preferences import is_preference, other_field, preference_labels
from judge_service.result import CriterionResult, MetricResult, Result, Usage, criteria_value, weighted_mean
from judge_service.rubric.held_samples import is_held

# A label's id, attempt, subject and labeller.
LabelKey = tuple[str, int, str, str]
# A label's value, the step of its scale, and the mark that it names.
_Reading = tuple[float, float | None, str | None]

MAX_STEPS = 10
_UNGRADED = ("requires", "otherwise", "missing")  # These rules give a metric 0 without its grader.


class Level(NamedTuple):
    """A mark's value, and its name if marks are compared by name, as two of those may have one value."""

    value: float
    name: str | None = None


class Joined(NamedTuple):
    """A label's value, with the score that a run gave the same subject of the same sample."""

    label: float
    score: float
    result: Result
    subject: str
    step: float | None = None  # That of the label's scale, where the label is known to be no yes or no.
    note: str = ""
    labeller: str = ""
    label_name: str | None = None  # The mark that the label names, where marks have names and no order.

    @property
    def judged(self) -> Level:
        """Where marks have names and no order, the one that most verdicts gave. Otherwise, the score.

        A tie is named after all of the marks in it, so that it agrees with none of them.
        """
        marked_as = _marked_as(self.result, self.subject)
        if not (criterion := _criterion(self.result, marked_as)) or not criterion.level_values:
            return Level(self.score)
        metric, _, key = marked_as.partition(".")
        names = multimode(self.result.metrics[metric].levels_given(key))
        if len(names) > 1:
            return Level(self.score, " / ".join(name for name in criterion.level_values if name in names))
        value = criterion.level_values[names[0]]
        is_inverted = criterion.lower_is_better and not self.criterion
        return Level(1 - value if is_inverted else value, names[0])

    @property
    def criterion(self) -> CriterionResult | None:
        return _criterion(self.result, self.subject)

    @property
    def is_preference(self) -> bool:
        return _is_preference(self.result, self.subject)

    @property
    def reason(self) -> str:
        if criterion := self.criterion:
            return criterion.reason
        metrics = [metric for name, metric in self.result.metrics.items() if self.subject in (SCORE, name)]
        return "; ".join(filter(None, (_explain(metric) for metric in metrics if metric.value is not None)))


class LabelledRun:
    """One run: every subject's values, and the whole results of the labelled ids.

    A sample's own criteria are named by position, so they are also pooled, as the subject `METRIC.*`.
    """

    def __init__(self, name: str, results: Iterable[Result], labels: LabelsFile) -> None:
        self.name = name
        self.usage = Usage()
        self.columns: defaultdict[str, Column] = defaultdict(Column)
        self.results: defaultdict[str, list[Result]] = defaultdict(list)
        self.joined: dict[LabelKey, Joined] = {}
        # Where labels on criteria stand for the score's: whether each of its values has marks to label.
        self.has_marks: dict[str, list[bool]] = {}
        self.graded: defaultdict[str, set[int]] = defaultdict(set)  # By metric, places among the scores.
        self._seen_levels: defaultdict[str, dict[str, float]] = defaultdict(dict)
        self.first_id: str | None = None
        # This is set if labels were left out because a review moved their disputed samples into the rubric.
        self.lacks_disputed = False
        for result in results:
            self.first_id = self.first_id or id_text(result.id)
            self.usage.add(result.usage)
            key = question_key(result)
            for subject, value, is_own in _values(result):
                for counted_as in (subject, pool_of(subject)) if is_own else (subject,):
                    column = self.columns[counted_as]
                    if value is not None:
                        column.add(key, value, _weight(result, subject))
            for metric in _graded(result):
                self.graded[metric].add(len(self.columns[SCORE]) - 1)
            self._learn_levels(result)
            if (id_ := id_text(result.id)) in labels.ids:
                self.results[id_].append(result)

    def _learn_levels(self, result: Result) -> None:
        """Older results do not list a criterion's levels, but their verdicts name those that were given."""
        for name, metric in result.metrics.items():
            for verdict in (metric.evidence and metric.evidence.verdicts) or ():
                for key, mark in verdict.marks.items():
                    if mark.level and (criterion := (metric.criteria or {}).get(key)) and criterion.max > 1:
                        self._seen_levels[f"{name}.{key}"][mark.level] = mark.mark / criterion.max

    def find(self, label: Label) -> Result | None:
        """Return the result that a label is about.

        Raises:
            InputError: If it fits several.
        """
        found = [
            result for result in self.results.get(label.id, ()) if label.attempt in (None, result.attempt)
        ]
        if len(found) > 1:
            hint = "add an attempt column, counted from 0" if label.attempt is None else "give one run a file"
            raise InputError(f'{label.location}: id "{shorten(label.id)}" fits several results; {hint}')
        return found[0] if found else None

    def scale(self, result: Result, subject: str) -> LabelScale:
        """Return how a subject is marked. A metric or a score with one criterion shares its marks."""
        if _is_preference(result, subject):
            return LabelScale(1, preference_labels(result.sample), is_preference=True)
        marked_as = _marked_as(result, subject)
        if (criterion := _criterion(result, marked_as)) is None:
            return LabelScale(result.setup.scale, {})
        levels, is_criterion = criterion.named_marks, marked_as == subject
        inverted = criterion.lower_is_better and not is_criterion
        return LabelScale(
            criterion.max,
            levels or self._seen_levels[marked_as],
            is_criterion,
            inverted=inverted,
            bottom=criterion.min,
        )


def pool_of(subject: str) -> str:
    """Return the name under which a metric's criteria from samples are calibrated together."""
    return f"{subject.partition('.')[0]}.*"


def output_hash(result: Result, subject: str) -> str:
    """Identify the text that a label is about. The letter keeps a spreadsheet from reading a number."""
    texts = _labelled_texts(result) if _is_preference(result, subject) else [result.sample.output]
    return "h" + hashlib.sha256(json.dumps(texts).encode()).hexdigest()[:8]


def join_labels(
    runs: Sequence[LabelledRun], file: LabelsFile, only: str | None, for_tuning: bool = False
) -> list[str]:
    """Fill each run's `joined`, and return warnings about the labels that were left out.

    A label is read on the scale of the first run that scored it, and is about that run's output.
    `for_tuning` means that the runs hold only some of the labelled rows, and that no mean is to be estimated.

    Raises:
        InputError: If a label is ambiguous or off its scale, or none joins one of the runs.
    """
    subjects = dict.fromkeys(name for run in runs for name in run.columns if not name.endswith(".*"))
    labels = file.labels(subjects, only)
    if for_tuning:
        labels = [label for label in labels if label.id in runs[0].results]
    warnings = list(dict.fromkeys(file.warnings))
    by_subject = defaultdict(list)
    sources: dict[Label, Result] = {}
    for label in labels:
        for run in runs:
            result = run.find(label)
            if result and _value(result, label.subject) is not None and _is_about(label, result):
                sources[label] = result
                is_own = (criterion := _criterion(result, label.subject)) and criterion.ask
                by_subject[pool_of(label.subject) if is_own else label.subject].append(
                    (label, run.scale(result, label.subject))
                )
                break
    values: dict[Label, _Reading] = {}
    for scaled in by_subject.values():
        for (label, scale), value in zip(scaled, read_values(scaled, warnings), strict=True):
            values[label] = value, 1 / scale.top if is_mark(label, scale) else None, level_name(label, scale)
    for run in runs:
        problems = list(_join_run(run, labels, values, sources, LabelsFile() if for_tuning else file))
        prefix = f"{run.name}: " if len(runs) > 1 else ""
        if not run.joined:
            such_as = f', such as "{shorten(run.first_id)}"' if run.first_id is not None else ""
            raise InputError(
                f"{prefix}no label joins a scored result: {'; '.join(problems)}; "
                f"label a random draw of scored samples by their ids{such_as}"
            )
        if only is None and not for_tuning:
            problems += _add_implied_scores(run)
        warnings += [prefix + problem for problem in problems]
    return warnings


def _join_run(
    run: LabelledRun,
    labels: Iterable[Label],
    values: Mapping[Label, _Reading],
    sources: Mapping[Label, Result],
    file: LabelsFile,
) -> Iterator[str]:
    left_out = defaultdict(list)
    for label in labels:
        if (result := run.find(label)) is None:
            left_out["with no result of that id and attempt"].append(label)
            continue
        rows = {(label.id, None), (label.id, result.attempt)}
        is_used = bool(rows & file.used)
        if rows & file.picked:
            left_out["left out, since the sample was picked by hand"].append(label)
        elif is_held(result) or (result.setup.holds is None and is_used):
            left_out["left out, since the sample is used in the rubric"].append(label)
            run.lacks_disputed |= is_used
        elif not _is_about(label, result):
            left_out["left out, since the output is not the one that was labelled"].append(label)
        elif _labelled_texts(result) != _labelled_texts(sources.get(label, result)):
            left_out["left out, since the output differs from the first run's"].append(label)
        elif (score := _value(result, label.subject)) is None:
            left_out["left out, since the result has no score for it"].append(label)
        else:
            value, step, name = values[label]
            criterion = _criterion(result, _marked_as(result, label.subject))
            name = _named_mark(criterion, name, value)
            run.joined[label.id, result.attempt, label.subject, label.labeller] = Joined(
                value, score, result, label.subject, step, label.note, label.labeller, name
            )
    for why, (first, *others) in left_out.items():
        yield f'{count(1 + len(others), "label")} {why}, first "{shorten(first.id)}" ({first.location})'


def _add_implied_scores(run: LabelledRun) -> list[str]:
    """Where all of a sample's judged criteria have labels, the rubric's formula labels its score.

    A sample that a rule settled without the judge has nothing to label, so no draw of labels stands for it.
    `has_marks` sets those apart. Returns warnings.
    """
    subjects = {pair.subject for pair in run.joined.values()}
    if SCORE in subjects or len(subjects) == 1:
        return []
    names = {subject.partition(".")[0] for subject in subjects}
    results = {
        (id_, attempt, labeller): pair.result for (id_, attempt, _, labeller), pair in run.joined.items()
    }
    for name, metric in next(iter(results.values())).setup.metrics.items():
        if metric.requires in names:  # A label could open the way to a metric that was never graded.
            return [f"the labels give no score, since {name} requires {metric.requires}; label `score` too"]
    for (id_, attempt, labeller), result in results.items():
        pairs = (run.joined.get((id_, attempt, subject, labeller)) for subject in subjects)
        score = _value(result, SCORE)
        label = _implied_score(result, {pair.subject: pair.label for pair in pairs if pair})
        if score is not None and label is not None and names.intersection(_graded(result)):
            run.joined[id_, attempt, SCORE, labeller] = Joined(
                round(label, 12), score, result, SCORE, 1 / MAX_STEPS, labeller=labeller
            )
    places, size = set().union(*(run.graded[name] for name in names)), len(run.columns[SCORE])
    if len(places) == size or not any(subject == SCORE for _, _, subject, _ in run.joined):
        return []
    run.has_marks[SCORE] = [place in places for place in range(size)]
    return [
        f"{count(size - len(places), 'sample')} had no mark to label: their scores count in the score's "
        "means, and not in its agreement or bias"
    ]


def _implied_score(result: Result, labels: Mapping[str, float]) -> float | None:
    known = []
    for name in _weighted(result):
        metric, setup = result.metrics[name], result.setup.metrics[name]
        if (value := labels.get(name, metric.value)) is None:
            continue
        if name not in labels and metric.criteria and metric.evidence and metric.evidence.verdicts:
            criteria = {f"{name}.{key}": criterion for key, criterion in metric.criteria.items()}
            if not criteria.keys() <= labels.keys():
                return None
            value = criteria_value(
                ((criterion, labels[key]) for key, criterion in criteria.items()), setup.below_zero
            )
        known.append((value or 0, setup.weight))
    return weighted_mean(known, below_zero=True)


def _graded(result: Result) -> list[str]:
    """The metrics whose graders had a say in the score."""
    metrics = ((name, result.metrics[name]) for name in _weighted(result) if result.score is not None)
    return [
        name
        for name, metric in metrics
        if metric.value is not None and not (metric.evidence and metric.evidence.rule in _UNGRADED)
    ]


def _weight(result: Result, subject: str) -> float:
    """How much a sample counts in a subject's mean, as in the report. A lone metric is the score."""
    names = _weighted(result) if subject == SCORE else [subject]
    metric = result.metrics.get(names[0]) if len(names) == 1 else None
    return (metric and metric.weight) or 1


def _values(result: Result) -> Iterator[tuple[str, float | None, bool]]:
    """Each subject, its value, and whether it is a criterion from the sample.

    Values are rounded so that equal marks tie in rank, however they were added up.
    """
    yield SCORE, result.score and round(result.score, 12), False
    for name, metric in result.metrics.items():
        yield name, metric.value and round(metric.value, 12), False
        for key, criterion in (metric.criteria or {}).items():
            yield f"{name}.{key}", round(criterion.value, 12), criterion.ask is not None


def _value(result: Result, subject: str) -> float | None:
    return next((value for name, value, _ in _values(result) if name == subject), None)


def _criterion(result: Result, subject: str) -> CriterionResult | None:
    name, _, key = subject.partition(".")
    return (result.metrics[name].criteria or {}).get(key) if name in result.metrics else None


def _named_mark(criterion: CriterionResult | None, name: str | None, value: float) -> str | None:
    """Return which of a criterion's `values` a label means: the one it names, or the only one that fits."""
    if not criterion or not (values := criterion.level_values):
        return None
    if name in values:
        return name
    fitting = [mark for mark, own in values.items() if own == value and not criterion.lower_is_better]
    return fitting[0] if len(fitting) == 1 else None


def _marked_as(result: Result, subject: str) -> str:
    """A metric or a score that has only one criterion is marked as that criterion. Any other is itself."""
    if "." in subject:
        return subject
    metrics = [subject] if subject != SCORE else _weighted(result)
    criteria = [f"{name}.{key}" for name in metrics for key in result.metrics[name].criteria or [""]]
    return criteria[0] if len(criteria) == 1 else subject


def _is_preference(result: Result, subject: str) -> bool:
    names = _weighted(result) if subject == SCORE else [subject.partition(".")[0]]
    return all(name in result.metrics and is_preference(result.setup.metrics[name]) for name in names)


def _is_about(label: Label, result: Result) -> bool:
    return not label.output_hash or label.output_hash == output_hash(result, label.subject)


def _labelled_texts(result: Result) -> list[object]:
    """A preference is about the other reply too."""
    others = [other_field(metric) for metric in result.setup.metrics.values() if is_preference(metric)]
    return [result.sample.output, *map(result.sample.lookup, others)]


def _weighted(result: Result) -> list[str]:
    return [name for name, metric in result.setup.metrics.items() if metric.weight]


def _explain(metric: MetricResult) -> str:
    if metric.criteria:
        return "; ".join(f"{name}: {criterion.reason}" for name, criterion in metric.criteria.items())
    verdicts = (metric.evidence and metric.evidence.verdicts) or []
    reasons = [metric.reason, *(mark.reason for verdict in verdicts for mark in verdict.marks.values())]
    return "; ".join(filter(None, dict.fromkeys([metric.answer and f'read "{metric.answer}"', *reasons])))
