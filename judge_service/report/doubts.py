"""Reasons to doubt a score, found from results alone, so that a saved run has the same ones.

To add a doubt about single results, write a function that yields its `Check`s and list it in `CHECKS`.
A doubt about a whole run is a function that returns `Doubt`s.
"""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from judge_service.errors import suggest
from judge_service.matchup import PAIR_FIELD
from judge_service.reading.reply import UNTAGGED_HINT, closes_unopened_tag, may_be_untagged_thinking
from judge_service.report.display import count, shorten
from judge_service.report.groups import Grouper, field_name
from judge_service.report.metric_tally import is_unanswered
from judge_service.report.preferences import is_preference, length_doubts, other_field, position_doubts
from judge_service.report.summary import Doubt, MetricReport
from judge_service.result import Grouping, MetricResult, Result, Setup

# A few replies of any model give no answer. "Many" is over this share, and this number or all of them.
MANY_SHARE, MANY_COUNT = 0.1, 3
_FOR_OPTIONS = "use a judge as the rubric's fallback, or a rubric that suits these answers"
_FOR_WORDS = f"{_FOR_OPTIONS}, such as simpleqa for short factual ones"
MAX_FIELDS = 50
MAX_ERROR_LENGTH = 1000

_LIKE_AN_ERROR = re.compile(
    r"\s*(?:[\[<]?(?:(?:api[ _]?)?error|exception|hata|错误)(?:[\]>:：]|$)|\$error\$"
    r"|[\w.]+(?:error|exception)[:(]|error code: \d{3}|traceback \(most recent call last\)"
    r"|\{\s*[\"']error[\"']\s*:"
    r"|(?:\d{3} )?(?:internal server error|bad gateway|service unavailable|too many requests)\W*$"
    r"|rate limit (?:reached|exceeded)|request timed out|connection error\W*$|failed to obtain answer via api"
    r"|(?:api ?)?(?:调用|请求|生成)失败)",
    re.IGNORECASE,
)


@dataclass
class Check:
    """Counts the results that show one problem.

    Attributes:
        kind: The doubt's kind in the JSON.
        test: Whether a result shows the problem.
        problem: What follows "3 of 10 samples" in the message.
        hint: What to do about it. It names no flag, since every interface shows the same text.
        quoted: The field of the first such sample that the message quotes.
        only_if_many: Whether a few such results are normal.
    """

    kind: str
    test: Callable[[Result], object]
    problem: str
    hint: str
    quoted: str | None = "output"
    only_if_many: bool = False
    found: int = 0
    first: Result | None = None

    def doubt(self, samples: int) -> Doubt | None:
        """Return the doubt, if enough of the `samples` show the problem."""
        is_many = self.found > MANY_SHARE * samples and self.found >= min(MANY_COUNT, samples)
        if self.first is None or (self.only_if_many and not is_many):
            return None
        quote = f': "{shorten(self.first.sample.lookup(self.quoted), 80)}"' if self.quoted else ""
        example = f"first at id {shorten(self.first.id)}{quote}"
        message = f"{self.found:,} of {count(samples, 'sample')} {self.problem} ({example}); {self.hint}."
        return Doubt(kind=self.kind, count=self.found, message=message)


def _reading_checks(setup: Setup) -> Iterator[Check]:
    for name, metric in setup.metrics.items():
        where = f" in {name}" if len(setup.metrics) > 1 else ""
        yield Check(
            "unanswered",
            partial(_is_unanswered, name),
            f"gave no answer that could be read{where}, and scored 0",
            "check that the outputs are the model's whole replies, and that the rubric suits them"
            + ", as simpleqa does short factual answers" * (metric.checks_answer and not metric.picks_option),
            only_if_many=True,
        )
        if metric.checks_answer:
            yield Check(
                "not_comparable",
                partial(_is_not_comparable, name),
                f"could not be compared with the target by the rules{where}",
                _FOR_WORDS if not metric.picks_option else _FOR_OPTIONS,
                only_if_many=True,
            )
            yield Check(
                "unreadable_target",
                partial(_has_unreadable_target, name),
                f"had a target that could not be read{where}",
                "check the targets' column, and give each target as the bare answer",
                quoted="target",
            )


def _input_checks(setup: Setup) -> Iterator[Check]:
    for field in dict.fromkeys(field for metric in setup.metrics.values() for field in metric.shows or ()):
        names = [name for name, metric in setup.metrics.items() if field in (metric.shows or ())]
        yield Check(
            "missing_input",
            partial(_lacks_shown_field, field, names),
            f'reached the judge with no "{field}", which the rubric shows it',
            "add that field or join the dataset that has it, or take it out of the rubric's `show`",
            quoted=None,
        )


def _output_checks(_: Setup) -> Iterator[Check]:
    yield Check(
        "error_output",
        _looks_like_an_error,
        "had what looks like an error message scored as the reply",
        "generate them again, or make them null to count them as failed generations",
    )


def _baseline_checks(setup: Setup) -> Iterator[Check]:
    for name, metric in setup.metrics.items():
        if is_preference(metric):
            yield Check(
                "empty_baseline",
                partial(_has_empty_baseline, name),
                "won because the other reply was empty",
                "check the baseline's column, or make those replies null to count them as failed generations",
                quoted=None,
                only_if_many=True,
            )
            yield Check(
                "error_baseline",
                partial(_has_error_as_baseline, other_field(metric)),
                "were compared with what looks like an error message",
                "generate those replies again, or make them null to count them as failed generations",
                quoted=other_field(metric),
            )


CHECKS = (_reading_checks, _input_checks, _output_checks, _baseline_checks)


def bias_doubts(metrics: Mapping[str, MetricReport]) -> Iterator[Doubt]:
    """Yield the doubts about a judge of pairs: that the order or the length of the texts decides."""
    for name, metric in metrics.items():
        if metric.preferences:
            where = f" in {name}" if len(metrics) > 1 else ""
            yield from position_doubts(metric.preferences.position, where)
            yield from length_doubts(metric.preferences.length, f"The output{where}")


def _has_empty_baseline(name: str, result: Result) -> bool:
    evidence = result.metrics[name].evidence
    return evidence is not None and evidence.rule == "empty_baseline"


def _has_error_as_baseline(field: str, result: Result) -> bool:
    text = result.sample.lookup(field)
    return result.score is not None and isinstance(text, str) and _is_error_text(text)


def _is_error_text(text: str) -> bool:
    return len(text) <= MAX_ERROR_LENGTH and bool(_LIKE_AN_ERROR.match(text))


def _is_unanswered(name: str, result: Result) -> bool:
    metric = result.metrics[name]
    if metric.value != 0 or not is_unanswered(metric, result.setup.metrics[name]):
        return False
    # A reply that picks several options where one is right has no `answer`, but it was read, and is wrong.
    return not (metric.reason or "").startswith("the reply picks ")


def _is_not_comparable(name: str, result: Result) -> bool:
    metric = result.metrics[name]
    if (evidence := metric.evidence) is None or evidence.verdicts or evidence.unreadable_target:
        return metric.kind == "no_judge"
    return metric.value != 1 and (evidence.comparison == "cannot_tell" or bool(evidence.timed_out))


def _has_unreadable_target(name: str, result: Result) -> bool:
    metric = result.metrics[name]
    if metric.kind == "bad_sample":  # A broken row has no target, and is already counted as an error.
        return result.sample.target is not None
    evidence = metric.evidence
    return bool(evidence and evidence.unreadable_target and not evidence.verdicts and metric.value != 1)


def _lacks_shown_field(field: str, names: list[str], result: Result) -> bool:
    value = result.sample.lookup(field)
    is_empty = not value.strip() if isinstance(value, str) else value in (None, [], {})
    return is_empty and any(_was_judged(result.metrics[name]) for name in names)


def _was_judged(metric: MetricResult) -> bool:
    return bool(metric.evidence and metric.evidence.verdicts)


def _looks_like_an_error(result: Result) -> bool:
    """A reply may well explain an error, but it is then long, or it is the right answer."""
    if result.score is None or not _is_error_text(result.sample.output):
        return False
    return not any(metric.answer is not None and metric.value == 1 for metric in result.metrics.values())


class DoubtTally:
    """Watches a run's results for every doubt."""

    def __init__(self, first: Result, group_by: Sequence[Grouping]) -> None:
        self._first = first
        self._asked = set(map(field_name, group_by))
        self._checks = [check for make in CHECKS for check in make(first.setup)]
        self._untagged = Check(
            "untagged_thinking",
            lambda result: result.score is not None and may_be_untagged_thinking(result.sample),
            "had no thinking tag, though others close one that they never opened",
            UNTAGGED_HINT,
        )
        self._checks.append(self._untagged)
        self._has_unopened_tag = False
        self._fields: dict[str, object] = {}
        self._samples = 0

    def kinds_in(self, result: Result) -> list[str]:
        """The kinds of doubt that this result counts towards."""
        return [] if result.missing else [check.kind for check in self._checks if check.test(result)]

    def add(self, result: Result) -> None:
        if result.missing:
            return
        self._samples += 1
        if len(self._fields) < MAX_FIELDS:
            self._fields.update(result.sample.metadata)
        self._has_unopened_tag = self._has_unopened_tag or closes_unopened_tag(result.sample.output)
        for check in self._checks:
            if check.test(result):
                check.found += 1
                check.first = check.first or result

    def report(self, groupers: Collection[Grouper]) -> list[Doubt]:
        """Return the doubts so far. `groupers` are those that the same results were added to."""
        checks = [check for check in self._checks if check is not self._untagged or self._has_unopened_tag]
        doubts = [doubt for check in checks if (doubt := check.doubt(self._samples))]
        for warning in self._first.setup.warnings or ():
            doubts.append(Doubt(kind="rubric", count=self._samples, message=f"In the rubric, {warning}."))
        if any(grouper.field == PAIR_FIELD and len(grouper.groups) > 1 for grouper in groupers):
            message = (
                f"The pairs are of several files, and have no one score; read the win rates by {PAIR_FIELD}."
            )
            doubts.append(Doubt(kind="pooled_runs", count=self._samples, message=message))
        for field in dict.fromkeys(grouper.field for grouper in groupers if not grouper.found):
            # A built-in rubric groups by a common field in case the file has it.
            if field in self._asked or not _is_built_in(self._first.rubric):
                doubts.append(self._unknown_group(field))
        return doubts

    def _unknown_group(self, field: str) -> Doubt:
        others = [shorten(name) for name in self._fields if name != field][:MAX_FIELDS]
        hint = suggest(field, others) if others else "add it to their metadata, or do not group by it"
        message = f'No sample has a value for "{shorten(field)}", so there are no groups by it; {hint}'
        return Doubt(kind="unknown_group", count=self._samples, message=message)


def _is_built_in(rubric: str) -> bool:
    from judge_service.rubric.catalog import BUILT_IN

    return any(path.stem == rubric for path in BUILT_IN.iterdir())
