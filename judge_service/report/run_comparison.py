"""Comparing runs with a baseline, question by question."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from pydantic import BaseModel, Field, InstanceOf
from pydantic.json_schema import SkipJsonSchema

from judge_service.errors import InputError
from judge_service.questions import (
    Answered,
    Evidence,
    MatchBy,
    QuestionIndex,
    SharedId,
    Wording,
    are_several_models,
)
from judge_service.report.changed_samples import (
    Change,
    ChangedSamples,
    ResultSpool,
    has_moved,
)
from judge_service.report.differences import Difference, PairedTest, RunValues, holm_factors, paired_test
from judge_service.report.display import count, shorten, tidy
from judge_service.report.groups import field_name
from judge_service.report.intervals import (
    Column,
    Term,
    count_conversations,
    find_repeated,
    normalize_weights,
    question_key,
    total,
)
from judge_service.report.summary import CONVERSATIONS, Doubt
from judge_service.report.tally import Run
from judge_service.result import Grouping, Omittable, Result
from judge_service.sample import SAME_QUESTION_AS, Id

# ("score",), ("metric", NAME) or ("group", FIELD, LABEL). Rows that share their first two items are
# corrected together, across the runs.
_Row = tuple[str, ...]


class Comparison(Difference):
    """One run's score less the baseline's, and the same for each metric and group."""

    baseline: str
    run: str
    regression: bool = Field(description="The score is significantly lower.")
    drop: float = Field(description="How far the score fell, with new errors and missing outputs as 0.")
    untested: Omittable[str] = Field(None, description="Why errors or missing outputs may hide a regression.")
    baseline_untested: str | None = Field(None, exclude=True, repr=False)
    unpaired: int = Field(description="Questions that are absent, skipped or in error in either run.")
    conversations: Omittable[int] = Field(None, description=CONVERSATIONS)
    higher: int = Field(description="Samples scored in both runs whose score rose.")
    lower: int
    unchanged: int
    metrics: dict[str, Difference]
    groups: dict[str, dict[str, Difference]] = Field(description="Largest drop first.")
    changed: Omittable[list[Change]] = Field(None, description="If asked for; largest drop first.")
    changed_samples: SkipJsonSchema[InstanceOf[ChangedSamples]] = Field(exclude=True, repr=False)


class Comparisons(BaseModel):
    doubts: list[Doubt]
    comparisons: list[Comparison]
    scale: float
    warnings: list[str]


class NothingPairedError(InputError):
    """No question is scored in both runs. `drop` is how far the score of `run` fell, with errors as 0."""

    run: str
    drop: float


def compare_runs(
    runs: Sequence[tuple[str, Iterable[Result]]],
    group_by: Sequence[Grouping] = (),
    changes: bool = False,
    match_by: MatchBy | None = None,
) -> Comparisons:
    """Compare each later run with the first.

    Args:
        runs: Each run's name and results, the baseline first.
        group_by: Metadata fields to compare by, beside the rubric's own.
        changes: Also keep the results, in temporary files, for each comparison's `changed_samples`.
        match_by: What makes two results one question, where the runs' own evidence is not to decide.

    Raises:
        InputError: If a run is empty, holds several models, shares no scored question with the baseline,
            or may give its ids to other questions.
    """
    baseline, *later = (LoadedRun(name, results, group_by, changes) for name, results in runs)
    warnings = [warning for run in later if (warning := match_questions(baseline, run, match_by))]
    tests = [_tests(baseline, run) for run in later]
    comparisons = [
        _comparison(baseline, run, rows) for run, rows in zip(later, _corrected(tests), strict=True)
    ]
    doubts: list[Doubt] = []
    for run, comparison in zip(later, comparisons, strict=True):
        warnings += _warnings(baseline, run, comparison)
    for run in (baseline, *later):
        doubts += [
            doubt.model_copy(update={"message": f"{run.name}: {doubt.message}"})
            for doubt in run.run.doubts.report(groupers=())
        ]
    found = {name for comparison in comparisons for name in comparison.groups}
    warnings += [
        f'the runs share no value of "{field}"; group by a metadata field that both have'
        for field in map(field_name, group_by)
        if field not in found
    ]
    return Comparisons(doubts=doubts, comparisons=comparisons, scale=baseline.setup.scale, warnings=warnings)


class LoadedRun:
    """One run's numbers and questions, ready to be paired with another's."""

    def __init__(
        self, name: str, results: Iterable[Result], group_by: Sequence[Grouping], keep: bool
    ) -> None:
        self.name = name
        self.ids: dict[int, Id] = {}
        self.questions: dict[int, Wording] = {}
        self.scores: dict[tuple[int, int], float] = {}  # By question and attempt, as are the results.
        self.results = ResultSpool()
        answered: defaultdict[str, Answered] = defaultdict(Answered)
        run, repeats = None, Counter[int]()
        for result in results:
            run = run or Run(result, group_by)
            run.add(result)
            key, attempt = question_key(result), result.attempt
            # In a file with no ids, a repeat of a question has its own id and the attempt 0, so count here.
            if SAME_QUESTION_AS in result.sample.metadata:
                repeats[key] += 1
                attempt = repeats[key]
            if result.model and "versus" not in result.sample.metadata:
                answered[tidy(result.model)].add(result.id, vars(result.sample))
            if result.score is not None:
                self.scores[key, attempt] = result.score
            if key not in self.questions and (result.sample.output or result.sample.input):
                self.ids[key], self.questions[key] = result.id, Wording.of(vars(result.sample))
            if keep:
                self.results.add((key, attempt), result)
        if run is None:
            raise InputError(f"{name} holds no results")
        if are_several_models(answered):
            raise InputError(
                f"{name} holds the results of several models ({shorten(', '.join(answered), 100)})",
                "score each model's outputs into a file of its own, and compare those",
            )
        self.run, self.setup = run, run.first.setup
        self.missing = run.missing
        self._add_up()

    def rekey(self, keys: dict[int, int]) -> None:
        """Give questions the keys that they have in the baseline. Any other then pairs with nothing."""

        def new_key(key: int) -> int:
            return keys.get(key, -1 - key)

        self.run.keys = array("q", map(new_key, self.run.keys))
        groups = (scores for grouper in self.run.groupers.values() for scores in grouper.groups.values())
        for scores in (self.run.scores, *groups):
            scores.rekey(new_key)
        # A failed row does not say what it asked, so it may be any question that the run now lacks.
        self.missing += len({key for key in self.run.keys if key < 0 and -1 - key not in self.questions})
        self.questions = {new_key(key): wording for key, wording in self.questions.items()}
        self.scores = {(new_key(key), attempt): score for (key, attempt), score in self.scores.items()}
        offsets = self.results.offsets
        self.results.offsets = {(new_key(key), attempt): at for (key, attempt), at in offsets.items()}
        self._add_up()

    def _add_up(self) -> None:
        repeated = find_repeated(self.run.keys)
        self.whole = RunValues(self.run.scores, repeated)
        self.groups = {
            (field, key): (grouper.names[key], RunValues(scores, repeated))
            for field, grouper in self.run.groupers.items()
            if grouper.found
            for key, scores in grouper.groups.items()
        }


def match_questions(baseline: LoadedRun, run: LoadedRun, match_by: MatchBy | None) -> str | None:
    """Pair the run's questions with the baseline's by their texts if the ids are wrong, and say so."""
    if match_by == "id":
        return None
    both, index = f"{baseline.name} and {run.name}", QuestionIndex(baseline.questions)
    shared = {
        key: SharedId(run.ids[key], key, baseline.questions[key], wording)
        for key, wording in run.questions.items()
        if key in baseline.questions
    }
    evidence = Evidence(shared.values(), index, "runs")
    finding = evidence.weigh()
    if not match_by and finding.verdict in ("same", "presumed"):
        return None
    keys = {
        key: found for key, wording in run.questions.items() if (found := index.find(wording)) is not None
    }
    if not match_by:
        found_elsewhere = sum(pair.key in keys for pair in evidence.differing)
        if finding.verdict == "unsettled" or not (
            evidence.most_agree or 2 * found_elsewhere > len(evidence.differing)
        ):
            raise finding.refusal(f"{both} do not agree on their questions")
    agreeing = {key: key for key, pair in shared.items() if pair.other.text and not evidence.differs(pair)}
    if evidence.most_agree:  # Most ids are sound, so a failed row that shows no question keeps its own.
        keys |= agreeing | {key: key for key in run.run.keys if key not in run.questions}
    else:  # The text of its id may be in a prompt only as a worked example.
        keys = agreeing | keys
    if not keys:
        raise InputError(f"{both} have no question in common", "compare runs on the same questions")
    run.rekey(keys)
    return finding.example and f"{both} were paired by their questions, since {finding.example.describe()}"


def _tests(baseline: LoadedRun, run: LoadedRun) -> dict[_Row, PairedTest]:
    tests: dict[_Row, PairedTest | None] = {("score",): paired_test(baseline.whole, run.whole)}
    if tests["score",] is None:
        first, other = (f'{side.name} starts with "{shorten(side.run.first.id)}"' for side in (baseline, run))
        error = NothingPairedError(
            f"no id is scored in both {baseline.name} and {run.name}; "
            f"score the same questions under the same ids ({first}, and {other})"
        )
        error.run, error.drop = run.name, _drop(baseline, run)
        raise error
    for name in baseline.whole.values:
        if name in run.whole.values:
            tests["metric", name] = paired_test(baseline.whole, run.whole, name)
    for (field, key), (label, values) in baseline.groups.items():
        if (field, key) in run.groups:
            tests["group", field, label] = paired_test(values, run.groups[field, key][1])
    return {row: test for row, test in tests.items() if test}


def _corrected(tests: list[dict[_Row, PairedTest]]) -> list[dict[_Row, Difference]]:
    families = defaultdict(list)
    for own in tests:
        for row, test in own.items():
            families[row[:2]].append(test)
    factors: dict[PairedTest, float] = {}
    for family in families.values():
        factors.update(zip(family, holm_factors([test.p_value for test in family]), strict=True))
    return [{row: test.result(factors[test]) for row, test in own.items()} for own in tests]


def _comparison(baseline: LoadedRun, run: LoadedRun, rows: dict[_Row, Difference]) -> Comparison:
    score = rows["score",]
    groups: dict[str, dict[str, Difference]] = {row[1]: {} for row in rows if row[0] == "group"}
    for row in sorted(rows, key=lambda row: (rows[row].difference, row)):
        if row[0] == "group":
            groups[row[1]][row[2]] = rows[row]
    moves = Counter(
        ("higher" if after > before else "lower") if has_moved(before, after) else "unchanged"
        for key, before in baseline.scores.items()
        if (after := run.scores.get(key)) is not None
    )
    baseline_untested = _why_baseline_is_unfit(baseline, run)
    return Comparison(
        **dict(score),
        baseline=baseline.name,
        run=run.name,
        regression=score.significant and score.difference < 0,
        drop=_drop(baseline, run),
        untested=baseline_untested or _why_untested(baseline, run),
        baseline_untested=baseline_untested,
        unpaired=len({*baseline.run.keys, *run.run.keys}) - score.n,
        conversations=count_conversations(baseline.whole.scored & run.whole.scored),
        higher=moves["higher"],
        lower=moves["lower"],
        unchanged=moves["unchanged"],
        metrics={row[1]: difference for row, difference in rows.items() if row[0] == "metric"},
        groups=groups,
        changed_samples=ChangedSamples(baseline.results, run.results),
    )


def _why_baseline_is_unfit(baseline: LoadedRun, run: LoadedRun) -> str | None:
    """A baseline that failed on most of the run's questions is no bar to clear."""
    failed = {key for name in baseline.whole.weights for key in baseline.run.scores.failed[name]}
    lost = len((failed - baseline.whole.scored) & set(run.run.keys))
    if lost <= len(baseline.whole.scored & set(run.run.keys)):
        return None
    return f"{baseline.name} has errors on {count(lost, 'question')}, which is most of them; score it again"


def _why_untested(baseline: LoadedRun, run: LoadedRun) -> str | None:
    """The test leaves out what the run did not score, which may be just where it is worse."""
    keys, before, after = _with_failures_as_zero(baseline, run)
    asked = baseline.whole.scored
    if 2 * (lost := len(asked - run.whole.scored)) > len(asked):
        return f"it has no score on {lost:,} of the baseline's {count(len(asked), 'question')}"
    if keys <= run.whole.scored and not run.run.scores.errors:
        return None
    strict = PairedTest(before, after, len(keys)).result()
    if strict.significant and strict.difference < 0:
        return "it is significantly lower with its new errors and missing outputs as 0"
    return None


def _drop(baseline: LoadedRun, run: LoadedRun) -> float:
    _, before, after = _with_failures_as_zero(baseline, run)
    return total(before) - total(after)


def _with_failures_as_zero(baseline: LoadedRun, run: LoadedRun) -> tuple[set[int], list[Term], list[Term]]:
    """The baseline's questions, and both runs' values on them, where the run's new failures are 0.

    A question that the run lacks is a failure if the run records missing outputs. Otherwise the run
    is taken to be a subset on purpose, and the question is left out.
    """
    absent = baseline.whole.scored - set(run.run.keys)
    keys = baseline.whole.scored if run.missing else baseline.whole.scored - absent
    terms = []
    for name, weight in run.whole.weights.items():
        covered = keys & baseline.whole.values.get(name, dict.fromkeys(keys)).keys()
        failures = Counter(run.run.scores.failed[name]) - Counter(baseline.run.scores.failed[name])
        failures.update(absent)
        column = Column(row for row in run.run.scores.columns[name].rows() if row[0] in keys)
        column = column.filled([key for key in failures.elements() if key in covered], 0)
        terms.append((weight, column.by_question(find_repeated(column.keys))))
    return keys, baseline.whole.terms(baseline.whole.weights, list(keys)), normalize_weights(terms)


def _warnings(baseline: LoadedRun, run: LoadedRun, comparison: Comparison) -> Iterator[str]:
    both = f"{baseline.name} and {run.name}"
    ours, theirs = conditions(baseline.run), conditions(run.run)
    for what in ours:
        if ours[what] != theirs.get(what, ours[what]):
            yield f"{both} have different {what}: {ours[what]}, against {theirs[what]}"
    if comparison.unpaired:
        yield f"{count(comparison.unpaired, 'question')} not scored in both {both}, and left out"
    if changed := sum(
        wording.has_other_target(run.questions.get(key, wording))
        for key, wording in baseline.questions.items()
    ):
        yield f"{count(changed, 'id')} with different targets in {both}, which can move the score too"
    paired = baseline.whole.scored & run.whole.scored
    for name in baseline.whole.weights:
        covered = [paired & side.whole.values.get(name, {}).keys() for side in (baseline, run)]
        if name in run.whole.weights and covered[0] != covered[1]:
            yield (
                f"{name} covers different questions in {both} ({len(covered[0]):,} and {len(covered[1]):,}); "
                "each score takes all of its own, and the metric's row only those in both"
            )


def conditions(run: Run) -> dict[str, str]:
    """All that can move a score other than the outputs. Older results do not say how the judge was asked."""
    setup = run.first.setup
    asked = defaultdict(set)
    for asking in filter(None, run.askings):
        for name, value in asking:
            if name != "split":  # Every release records it, as `setup.split`.
                asked[name].add("the default" if value is None else shorten(value).removesuffix(".0"))
    return {
        "rubrics": f"{run.first.rubric} ({setup.rubric_hash})",
        "metrics": ", ".join(sorted(setup.metrics)),
        "plug-ins": ", ".join(setup.plugins) or "none",
        "judges": ", ".join(sorted(run.models)) or "none",
        "images": "not shown" if setup.no_images else "shown",
        "values of begins_in_thinking": str(setup.begins_in_thinking).lower().replace("none", "unset"),
        "calls": "one a criterion" if setup.split else "one a metric",
        "versions of judge-service": ", ".join(sorted(run.versions)),
        **{name: " and ".join(sorted(values)) for name, values in asked.items()},
    }
