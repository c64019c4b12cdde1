"""Adding results up, one at a time, into a report."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence, Set
from copy import deepcopy
from functools import partial

from judge_service.errors import InputError
from judge_service.matchup import PAIR_FIELD, Matchup
from judge_service.questions import MAX_MODELS, Answered, are_several_models
from judge_service.report.display import tidy
from judge_service.report.doubts import DoubtTally, bias_doubts
from judge_service.report.groups import NONE, Grouper, Scores, make_groupers
from judge_service.report.intervals import count_conversations, find_repeated, is_uneven, question_key
from judge_service.report.metric_tally import ErrorTally, MetricTally
from judge_service.report.outcome import AttemptTally, SavedTally, answer_metric, outcome_of
from judge_service.report.read import find_mismatch, settle_results
from judge_service.report.summary import Doubt, Escalation, Group, JudgeUsage, Report, Score
from judge_service.result import Dataset, Grouping, Result, Setup, Usage
from judge_service.sample import Id


def summarize(results: Iterable[Result], *, group_by: Sequence[Grouping] = ()) -> Report:
    """Make the report of one run.

    Args:
        results: Results that share a rubric and its metrics. An iterator is read once, and not kept.
            A list may join several shards, whose ids are then checked as `report` checks them.
        group_by: Metadata fields to report by, beside the rubric's own.

    Returns:
        The means with their intervals, the groups, the errors and the cost.

    Raises:
        InputError: If the results come from different rubrics or metrics.
    """
    tally = Tally(group_by)
    for result in (
        settle_results(partial(iter, results), "the results") if isinstance(results, Sequence) else results
    ):
        tally.add(result)
    return tally.report()


class Tally:
    """Builds a report from results that arrive one at a time, and keeps only their numbers.

    Args:
        group_by: Metadata fields to report by, beside the rubric's own.
    """

    def __init__(self, group_by: Sequence[Grouping] = ()) -> None:
        self._group_by = group_by
        self._run: Run | None = None
        self._answered: defaultdict[str, Answered] = defaultdict(Answered)
        self._models: dict[str, Run] = {}  # It is empty as long as all results name one model.

    def add(self, result: Result) -> None:
        """Count one result.

        Raises:
            InputError: If its rubric or metrics differ from the first result's.
        """
        if self._run is None:
            self._run = Run(result, self._group_by)
        if len(self._answered) <= MAX_MODELS:
            self._add_to_model(result, self._run)
        self._run.add(result)

    def _add_to_model(self, result: Result, whole: "Run") -> None:
        model, question = model_and_question(result)
        if model not in self._answered and self._answered:
            self._models = self._models or dict.fromkeys(self._answered, deepcopy(whole))
            self._models[model] = Run(result, self._group_by)
        answered = self._answered[model]
        if model != NONE:
            answered.add(question, vars(result.sample))
        if self._models:
            self._models[model].add(result)

    def report(self) -> Report:
        """Return the report of the results so far. More can be added afterwards."""
        if self._run is None:
            return Report()
        whole = self._run.report()
        if len(self._answered) > MAX_MODELS or not are_several_models(self._answered):
            return whole
        field = PAIR_FIELD if Matchup.of(self._run.first.sample) else "model"
        groups = {name: run.scores.as_group(find_repeated(run.keys)) for name, run in self._models.items()}
        models = {name: run.report(is_part=True) for name, run in self._models.items()}
        no_mean = {"mean": None, "ci95": None, "floor": None, "criteria": None, "tags": None}
        changes = {
            "models": models,
            "score": Score(n=whole.scored),
            "metrics": {name: metric.model_copy(update=no_mean) for name, metric in whole.metrics.items()},
            "groups": {field: dict(sorted(groups.items(), key=_rank))},
            "attempts": None,
            "saved": None,
            "doubts": _doubts_by_model(whole, models),
        }
        # A leaderboard takes its groupings from the report of all its pairs.
        if field == PAIR_FIELD:
            del changes["groups"], changes["doubts"]
        return whole.model_copy(update=changes)


def model_and_question(result: Result) -> tuple[str, Id]:
    """The model that a result counts for, and its question. A pair of `versus` counts for its two files."""
    if "versus" in result.sample.metadata and (matchup := Matchup.of(result.sample)):
        return matchup.pair, matchup.question
    return tidy(result.model or "") or NONE, result.id


def _doubts_by_model(whole: Report, models: dict[str, Report]) -> list[Doubt]:
    """One model's unreadable replies may be too few to raise a doubt among all the models'."""
    said = {doubt.kind for doubt in whole.doubts} | {"unknown_group"}
    return whole.doubts + [
        doubt.model_copy(update={"message": f"{name}: {doubt.message}"})
        for name, report in models.items()
        for doubt in report.doubts
        if doubt.kind not in said
    ]


class Run:
    """The running counts of a tally, set up from its first result."""

    def __init__(self, first: Result, group_by: Sequence[Grouping]) -> None:
        self.first = first
        self.keys = array("q")
        self.scores = Scores(first.setup)
        self.groupers = make_groupers(first.setup, group_by)
        self._usage = _UsageTally()
        self._setup = first.setup
        self.models = dict.fromkeys(first.setup.judges)
        self.versions = {first.setup.version: None}
        self.askings = [first.setup.asking]
        self._checked_by = answer_metric(first.setup)
        self._metrics = {name: MetricTally(metric) for name, metric in first.setup.metrics.items()}
        self._attempts, self._saved = AttemptTally(), SavedTally()
        self._errors = ErrorTally()
        self.doubts = DoubtTally(first, group_by)
        self._missing = _MissingTally()
        self._truncated = self._missing_as_zero = self._gaps = 0

    def add(self, result: Result) -> None:
        if result.setup is not self._setup:
            if mismatch := find_mismatch(self.first, result):
                raise InputError(f'result "{result.id}" {mismatch}')
            self._setup = result.setup
            self.versions[result.setup.version] = None
            if result.setup.asking not in self.askings:
                self.askings.append(result.setup.asking)
            self.models.update(dict.fromkeys(result.setup.judges))
        key = question_key(result)
        self.keys.append(key)
        self._missing.add(key, result)
        outcome = outcome_of(result, self._checked_by)
        right = outcome is not None and outcome.right
        self.scores.add(key, result, right)
        for grouper in self.groupers.values():
            grouper.add(key, result, right)
        for name, metric in result.metrics.items():
            self._metrics[name].add(key, metric, result)
        if outcome:
            self._attempts.add(key, outcome, result.score or 0)
            self._saved.add(key, result, outcome)
        elif result.status == "error":
            self._add_error(result)
        self._truncated += result.sample.truncated
        self._missing_as_zero += bool(result.missing)
        self._usage.add(result)
        self.doubts.add(result)

    def _add_error(self, result: Result) -> None:
        self._gaps += all(metric.status == "error" for metric in result.metrics.values())
        self._errors.add(result.id, result)

    @property
    def missing(self) -> int:
        """How many of the dataset's questions have no result."""
        return self._missing.count()

    def report(self, is_part: bool = False) -> Report:
        """`is_part` says that the run is one model's part of the results."""
        repeated, scores, setup = find_repeated(self.keys), self.scores, self.first.setup
        missing = self._missing.count(is_part)
        metrics = {
            name: metric.report(
                scores.columns[name].summary(repeated),
                scores.mean_if(name, 0, repeated, missing),
                len(scores.failed[name]),
                repeated,
            )
            for name, metric in self._metrics.items()
        }
        return Report(
            doubts=[*self.doubts.report(self.groupers.values()), *bias_doubts(metrics)],
            rubric=self.first.rubric,
            rubric_hash=setup.rubric_hash,
            version=setup.version,
            versions=list(self.versions),
            scale=setup.scale,
            no_images=setup.no_images,
            samples=len(self.keys),
            questions=sum(key not in repeated for key in self.keys) + len(repeated),
            conversations=count_conversations(scores.counted_keys()),
            scored=scores.scored,
            skipped=len(self.keys) - scores.scored - scores.errors,
            errors=scores.errors,
            truncated=self._truncated,
            missing=missing + self._missing_as_zero,
            missing_as_zero=self._missing_as_zero > 0,
            score=self._score(repeated, missing),
            metrics=metrics,
            groups={
                name: _worst_first(grouper, repeated)
                for name, grouper in self.groupers.items()
                if grouper.found
            },
            attempts=self._attempts.report(repeated, voting=self._checked_by is not None),
            saved=self._saved.report(repeated),
            error_kinds=self._errors.report(),
            judge=self._usage.report(list(self.models)),
        ).model_copy(deep=True)

    def _score(self, repeated: Set[int], missing: int) -> Score:
        scores = self.scores
        # A metric that every valid sample skipped stays out of the bounds, even if a broken row failed it.
        unused = {
            name
            for name, metric in self._metrics.items()
            if metric.skipped and not scores.columns[name] and len(scores.failed[name]) <= self._gaps
        }
        low, high = (scores.score_if(value, unused, repeated) for value in (0, 1))
        return Score(
            **dict(scores.score(repeated)),
            bounds=None if low is None or high is None else (low, high),
            floor=scores.score_if(0, unused, repeated, missing) if missing else low,
            uneven=is_uneven(scores.terms(repeated)),
        )


class _MissingTally:
    """Counts the questions with no result. What one shard of a run lacks, another may have."""

    def __init__(self) -> None:
        self._recorded: dict[Dataset | None, int] = {}
        self._answered: dict[Dataset | None, array[int]] = {}
        self._setup: Setup | None = None
        self._keys = array("q")  # Those of the latest result's dataset.

    def add(self, key: int, result: Result) -> None:
        setup = result.setup
        if setup is not self._setup:
            self._setup, self._keys = setup, self._answered.setdefault(setup.dataset, array("q"))
            # Older results name no dataset, so the largest of their counts stands.
            choose = min if setup.dataset else max
            self._recorded[setup.dataset] = choose(
                self._recorded.get(setup.dataset, setup.missing), setup.missing
            )
        # A row that could not be read may well answer no question of the dataset.
        if setup.dataset and (result.kind != "bad_sample" or result.sample.output):
            self._keys.append(key)

    def count(self, is_part: bool = False) -> int:
        """A whole run lacks no more than any of its shards did, but one model's part of it may."""
        total = 0
        for dataset, recorded in self._recorded.items():
            unseen = max(0, dataset.questions - len(set(self._answered[dataset]))) if dataset else recorded
            total += unseen if is_part else min(unseen, recorded)
        return total


class _UsageTally:
    """Adds up what the judges cost, and how many marks were escalated."""

    def __init__(self) -> None:
        self._usage = Usage()
        self._has_unknown_cost = False
        self._escalation: Escalation | None = None

    def add(self, result: Result) -> None:
        usage, asking = result.usage, result.setup.asking
        if usage.calls or usage.cache_hits:
            self._usage.add(usage)
            parts = filter(None, (usage, usage.escalated))
            self._has_unknown_cost |= any(part.calls and part.cost_usd is None for part in parts)
        if asking and asking.escalate:
            self._escalation = self._escalation or Escalation(model=asking.escalate)
            for evidence in filter(None, (metric.evidence for metric in result.metrics.values())):
                for verdict in evidence.verdicts or ():
                    self._escalation.marks += sum(
                        mark.probability is not None for mark in verdict.marks.values()
                    )
                    self._escalation.escalated += bool(verdict.escalated)

    def report(self, models: list[str]) -> JudgeUsage:
        cost = None if self._has_unknown_cost else self._usage.cost_usd
        return JudgeUsage(
            **dict(self._usage) | {"cost_usd": cost}, models=models, escalation=self._escalation
        )


def _worst_first(grouper: Grouper, repeated: Set[int]) -> dict[str, Group]:
    groups = [(grouper.names[key], scores.as_group(repeated)) for key, scores in grouper.groups.items()]
    return dict(sorted(groups, key=_rank))


def _rank(named: tuple[str, Group]) -> tuple[bool, float, int, str]:
    name, group = named
    return group.mean is None, group.mean or 0, -group.n, name
