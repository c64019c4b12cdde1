"""What a report says of a metric beside its mean: counts, criteria, tags, errors and disagreement."""

from collections import Counter, defaultdict
from collections.abc import Set
from statistics import fmean
from typing import Any

from judge_service.errors import ErrorKind
from judge_service.report.display import tidy
from judge_service.report.intervals import Column
from judge_service.report.preferences import PreferenceTally, is_preference
from judge_service.report.summary import (
    CountAgreement,
    CriterionMean,
    Disagreement,
    ErrorCount,
    Mean,
    MetricReport,
)
from judge_service.result import (
    CriterionResult,
    Evidence,
    MetricResult,
    MetricSetup,
    Result,
    Verdict,
    criteria_value,
)
from judge_service.sample import Id

_NO_EVIDENCE = Evidence()


def is_unanswered(metric: MetricResult, setup: MetricSetup) -> bool:
    """Whether the output was read for an answer, and gave none."""
    evidence = metric.evidence or _NO_EVIDENCE
    return evidence.rule == "empty" or (
        metric.answer is None
        and metric.value == 0
        and setup.checks_answer
        and evidence.rule not in ("requires", "otherwise")
        # With no marked answer, the judge compared the whole output with the target.
        and (setup.picks_option or not evidence.verdicts)
    )


class MetricTally:
    """Counts one metric's results."""

    def __init__(self, setup: MetricSetup) -> None:
        self._setup = setup
        self.skipped = self._no_answer = self._cannot_tell = 0
        self._formats: Counter[bool] = Counter()
        self._criteria: dict[str, tuple[CriterionResult, Column]] = {}
        self._levels: defaultdict[str, dict[str, float]] = defaultdict(dict)
        self._attempted: defaultdict[str, float] = defaultdict(float)
        self._earned: defaultdict[str, float] = defaultdict(float)
        self._tags: defaultdict[str, Column] = defaultdict(Column)
        self._counts = CountAgreement(checked=0, contradicted=0, too_high=0)
        self._panel = _PanelTally()
        self._preferences = PreferenceTally() if is_preference(setup) else None
        self._errors = ErrorTally()

    def add(self, key: int, metric: MetricResult, result: Result) -> None:
        if metric.status == "error":
            self._errors.add(result.id, metric)
        elif metric.status == "skipped":
            self.skipped += 1
        if result.missing:
            return
        if self._preferences:
            self._preferences.add(key, metric)
        if metric.answer is None:
            self._no_answer += is_unanswered(metric, self._setup)
        if evidence := metric.evidence:
            if evidence.in_format is not None:
                self._formats[evidence.in_format] += 1
            self._cannot_tell += evidence.comparison == "cannot_tell"
            if (
                evidence.verdicts
                and len(counted := [verdict for verdict in evidence.verdicts if not verdict.escalated]) > 1
            ):
                self._panel.add(key, metric, counted)
        if metric.criteria:
            self._add_criteria(key, metric)

    def _add_criteria(self, key: int, metric: MetricResult) -> None:
        """Where samples count by a weight, as in Arena-Hard, so does each order of a pair."""
        tagged, below_zero = defaultdict(list), self._setup.below_zero
        is_weighted = metric.weight is not None
        for name, criterion in (metric.criteria or {}).items():
            if criterion.ask is None:  # A sample's own criteria are named by position, so they get no row.
                if name not in self._criteria:
                    self._criteria[name] = criterion, Column()
                self._criteria[name][1].add(key, criterion.value, criterion.weight if is_weighted else 1)
                for level in (given := metric.levels_given(name)):
                    self._levels[name][level] = self._levels[name].get(level, 0) + 1 / len(given)
                if criterion.abstain and (attempted := criterion.attempted) is not None:
                    self._attempted[name] += attempted
                    self._earned[name] += (
                        criterion.value - (1 - attempted) * criterion.named_marks[criterion.abstain]
                    )
            if count := criterion.count:
                self._counts.checked += 1
                self._counts.contradicted += count.contradicted
                self._counts.too_high += count.contradicted and not count.holds
            for tag in tags_of(criterion):
                tagged[tag].append(criterion)
        for tag, members in tagged.items():
            if not any(member.weight for member in members):  # Criteria of weight 0 are there to be reported.
                members = [member.model_copy(update={"weight": 1}) for member in members]
            if (
                value := criteria_value(((member, member.value) for member in members), below_zero)
            ) is not None:
                self._tags[tag].add(key, value)

    def report(self, mean: Mean, floor: float | None, errors: int, repeated: Set[int]) -> MetricReport:
        criteria = {
            name: CriterionMean(
                **dict(column.summary(repeated)),
                title=first.title,
                lower_is_better=_counts_against(first),
                **_named_figures(first, self._levels[name], self._attempted[name], self._earned[name]),
            )
            for name, (first, column) in self._criteria.items()
        }
        tags = {tag: column.summary(repeated) for tag, column in self._tags.items()}
        return MetricReport(
            **dict(mean),
            **dict(self._setup),
            floor=floor,
            skipped=self.skipped,
            errors=errors,
            error_kinds=self._errors.report() or None,
            no_answer=self._no_answer,
            in_format=self._formats[True] if self._formats else None,
            out_of_format=self._formats[False] if self._formats else None,
            cannot_tell=self._cannot_tell
            if self._setup.checks_answer and not self._setup.picks_option
            else None,
            criteria=criteria or None,
            tags=dict(sorted(tags.items(), key=lambda item: (item[1].mean, item[0]))) or None,
            disagreement=self._panel.report(repeated),
            counts=self._counts if self._counts.checked else None,
            preferences=self._preferences.report(repeated) if self._preferences else None,
        )


class _PanelTally:
    """Measures how far the verdicts of a panel, or of one judge's repeats, lie apart."""

    def __init__(self) -> None:
        self._marks = self._split = 0
        self._gaps = 0.0
        self._judges: defaultdict[str, Column] = defaultdict(Column)

    def add(self, key: int, metric: MetricResult, verdicts: list[Verdict]) -> None:
        if not metric.criteria:  # A fallback verdict is an option or a yes or no, so it has no distance.
            marks = {tuple(mark.mark for mark in verdict.marks.values()) for verdict in verdicts}
            self._add_gap(len(marks) > 1)
            return
        for name, criterion in metric.criteria.items():
            if criterion.values:
                gap = max(criterion.values) - min(criterion.values)
                self._add_gap(gap, names_differ=len(set(metric.levels_given(name))) > 1)
        for model in dict.fromkeys(verdict.model for verdict in verdicts):
            own = [verdict for verdict in verdicts if verdict.model == model]
            if (value := _value_by(own, metric.criteria)) is not None:
                self._judges[model].add(key, value)

    def _add_gap(self, gap: float, names_differ: bool = False) -> None:
        self._marks += 1
        self._split += gap > 0 or names_differ
        self._gaps += gap

    def report(self, repeated: Set[int]) -> Disagreement | None:
        if not self._marks:
            return None
        judges = {model: column.by_question(repeated).mean() for model, column in self._judges.items()}
        return Disagreement(
            marks=self._marks, split=self._split, spread=self._gaps / self._marks, judges=judges
        )


def tags_of(criterion: CriterionResult) -> list[str]:
    """A criterion with one tag, like any in older results, has only `tag`."""
    return list(dict.fromkeys(map(tidy, criterion.tags or ([criterion.tag] if criterion.tag else []))))


def _named_figures(
    criterion: CriterionResult, counts: dict[str, float], attempts: float, earned: float
) -> dict[str, Any]:
    """The count of each named mark, and where one means no attempt, the figures that SimpleQA defines."""
    if not counts:
        return {}
    samples = round(sum(counts.values()))
    rounded = {level: round(counts.get(level, 0), 6) for level in criterion.named_marks}
    figures: dict[str, Any] = {"levels": {level: n if n % 1 else int(n) for level, n in rounded.items()}}
    if criterion.abstain:
        figures |= {
            "attempted": attempts / samples,
            "correct_given_attempted": earned / attempts if attempts else 0.0,
            "f_score": 2 * earned / (samples + attempts),
        }
    return figures


def _counts_against(criterion: CriterionResult) -> bool:
    return criterion.lower_is_better or criterion.weight < 0


def _value_by(verdicts: list[Verdict], criteria: dict[str, CriterionResult]) -> float | None:
    """The metric's value by these verdicts alone. One verdict may hold only some of the criteria."""
    values = []
    for name, criterion in criteria.items():
        if marks := [verdict.marks[name].mark for verdict in verdicts if name in verdict.marks]:
            values.append((criterion, fmean(marks) / criterion.max))
    return criteria_value(values)


class ErrorTally:
    """Counts errors by kind, and keeps the first of each as an example."""

    def __init__(self) -> None:
        self._kinds: dict[ErrorKind, ErrorCount] = {}

    def add(self, id_: Id, failed: Result | MetricResult) -> None:
        first = ErrorCount(count=0, first_id=id_, first_reason=failed.reason or "")
        self._kinds.setdefault(failed.kind or "bad_sample", first).count += 1

    def report(self) -> dict[ErrorKind, ErrorCount]:
        """Return the counts, the most common kind first."""
        return dict(sorted(self._kinds.items(), key=lambda item: -item[1].count))
