"""The judge grader: a model marks the text on each criterion, and we do the sums."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from statistics import fmean
from typing import Literal

from pydantic import Field

from judge_service.errors import GradingError, suggest
from judge_service.graders.base import Context, Grader, Need, Pending
from judge_service.graders.fallback import confirm_answer, confirms_answers
from judge_service.graders.fields import field_text, graded_text, reviewed_text, shown_needs, shown_texts
from judge_service.graders.own_prompt import OwnPrompt
from judge_service.graders.rule.stated_counts import check_count
from judge_service.graders.sample_criteria import (
    MAX_CRITERIA,
    SAMPLE_CRITERION,
    CriteriaFrom,
    sample_criteria,
)
from judge_service.graders.verdicts import ask_judges, counted_marks, typical_reason
from judge_service.judge import Panel, Question
from judge_service.judge.backends.counting import StandIn
from judge_service.judge.criterion import Criterion, WorkedExample
from judge_service.result import (
    CriterionResult,
    Evidence,
    Mark,
    MetricResult,
    Traits,
    Verdict,
    criteria_value,
)
from judge_service.sample import Sample
from judge_service.spec import Conflicts, Name, ShownName, Text, TextFieldName

_PUNCTUATION = " \n\t.,:;!?#*-_…。：，"
_LIST_MEANINGS = {"ask": "a list of criteria", "sample_tag": "the tags of the whole sample"}


class JudgeGrader(Grader):
    """Ask a model."""

    instructions: Text | None = Field(None, description="What the judge should know for every criterion.")
    language: Literal["en", "tr"] = Field("en", description="The language of the prompt's fixed words.")
    grade: TextFieldName = Field(
        "output", description="The text under review. `transcript` is the whole conversation."
    )
    thinking: bool = Field(False, description="Keep a <think> block that opens the output.")
    show: list[ShownName] = Field(["input", "images"], description="All else that the judge sees.")
    criteria: dict[Name, Criterion] = Field(
        default_factory=dict, max_length=MAX_CRITERIA, description="The questions, by name."
    )
    criteria_from: CriteriaFrom | None = None
    worked_examples: list[WorkedExample] = Field(default_factory=list, max_length=20)
    below_zero: bool = Field(
        False, description="Let penalties take a sample below 0. A mean still stops at 0."
    )
    plain_counts: Literal["ignore", "check", "decide"] = Field(
        "ignore",
        description="Where a sample's criterion is a count, `check` it in code too, or let code `decide`.",
    )
    prompt: OwnPrompt | None = None

    def _check_asks(self) -> Conflicts:
        for name, criterion in self.criteria.items():
            if not criterion.ask and self.prompt is None:
                yield (
                    ("criteria", name, "ask"),
                    "this is missing; give the question that the judge is to answer",
                )

    def _check_prompt(self) -> Conflicts:
        if self.prompt:
            yield from self.prompt.mistakes(self.criteria)
            for key in ("instructions", "worked_examples", "criteria_from"):
                if getattr(self, key):
                    yield (
                        (key,),
                        "nothing is added to your own `prompt`; write this into it, and remove it here",
                    )

    def _check_plain_counts(self) -> Conflicts:
        if self.plain_counts != "ignore" and (self.criteria_from is None or self.grade == "transcript"):
            yield ("plain_counts",), "this needs `criteria_from` and a single text; else count with a `rule`"

    def _check_criteria(self) -> Conflicts:
        if self.criteria_from:
            for name in filter(SAMPLE_CRITERION.fullmatch, self.criteria):
                yield ("criteria", name), "the sample's own criteria are named like this; rename it"
        elif not self.criteria:
            yield (), "the judge has nothing to ask; give `criteria` or `criteria_from`"
        elif not any(criterion.weight > 0 for criterion in self.criteria.values()):
            yield ("criteria",), "nothing here can earn points; give a criterion a weight above 0"

    def _check_worked_examples(self) -> Conflicts:
        for index, example in enumerate(self.worked_examples):
            for name, mark in getattr(example, "marks", {}).items():
                if mistake := self._mistake_in(name, mark):
                    yield ("worked_examples", index, "marks", name), mistake

    def _mistake_in(self, name: str, mark: float | str) -> str | None:
        if (criterion := self.criteria.get(name)) is None:
            hint = suggest(name, self.criteria) if self.criteria else "add it to `criteria`"
            return f'unknown criterion "{name}"; {hint}'
        if not hasattr(criterion, "top"):  # its scale is a mistake of its own
            return None
        if levels := criterion.level_names:
            return None if mark in levels else f'"{mark}" is not a level; {suggest(str(mark), levels)}'
        if isinstance(mark, str) or not criterion.min <= mark <= criterion.top:
            return f'"{mark}" is not on the scale; give a number from {criterion.min:g} to {criterion.top:g}'
        return None

    def needs(self) -> Iterator[Need]:
        yield Need("output" if self.grade == "transcript" else self.grade)
        if self.prompt:
            yield from self.prompt.needs()
        yield from shown_needs(self._shown)
        for key, path in self.criteria_from or ():
            if path:
                meaning = _LIST_MEANINGS.get(key, f"each criterion's {key}")
                yield Need(
                    f"metadata.{path.removeprefix('metadata.')}", meaning, optional=key.endswith("tag")
                )

    def describe(self) -> Iterator[str]:
        if self.prompt:
            yield f"sends its own prompt, with: {', '.join(self.prompt.fields)}"
        else:
            yield f"marks the {self.grade}, and also sees: {', '.join(self.show) or 'nothing'}"
        for name, criterion in self.criteria.items():
            yield f"- {name} ({criterion.describe_scale()}): {criterion.ask}".removesuffix(": ")
        if self.criteria_from:
            yield f"- each criterion in the sample's {self.criteria_from.ask}"
        if self.plain_counts != "ignore":
            yield f"- code {self.plain_counts}s those that are plain counts"

    @property
    def traits(self) -> Traits:
        reviews = "transcript" if self.prompt and "transcript" in self.prompt.fields else self.grade
        return Traits(judge="always", reviews=reviews, sample_criteria=self.criteria_from is not None)

    @property
    def _shown(self) -> list[str]:
        """A rubric's own prompt names its texts by itself, but images can only be attached."""
        return [name for name in self.show if name == "images" or not self.prompt]

    def evaluate(self, sample: Sample, context: Context) -> MetricResult | Pending:
        criteria = self.questions(sample)
        readable = context.panel.format_version > 1
        text = reviewed_text(sample, self.grade, self.thinking, readable)
        in_text = ("input", "output") if self.grade == "transcript" else (self.grade,)
        shown = shown_texts(sample, [name for name in self._shown if name not in in_text], readable)
        if self.prompt:
            shown = self.prompt.texts(sample, self.thinking)
        question = Question(
            texts=(text,),
            context=shown,
            own_words=self.prompt.filled(shown) if self.prompt else None,
            criteria=criteria,
            kind="transcript" if self.grade == "transcript" else "text",
            instructions=self.instructions,
            language=self.language,
            worked_examples=self.worked_examples,
            show_counts="counts" in self.show,
            from_sample=criteria.keys() - self.criteria.keys(),
        )
        is_silent = self.grade == "transcript" and not any(turn.is_assistant for turn in sample.conversation)
        # Punctuation alone is no attempt at an answer, whatever a judge would make of it.
        is_no_attempt = all(criterion.abstain for criterion in criteria.values()) and not text.strip(
            _PUNCTUATION
        )
        if is_silent or not text.strip() or (is_no_attempt and not self.prompt):
            return self._empty(criteria)
        with_images = sample if "images" in self.show else None
        outcome = ask_judges([question], with_images, context, partial(self._total, sample, criteria))
        return self._confirm(outcome, sample, text, context) if self._confirms(context.panel) else outcome

    def _confirms(self, panel: Panel) -> bool:
        """Whether an attempt at the reference answer has to be confirmed, as a judged answer is.

        A strong judge that writes its reasons gives such a text the `abstain` mark by itself. Small models do
        not, and those are the ones that run locally, on a server of the user's own, or in one token.
        """
        has_abstention = any(criterion.abstain for criterion in self.criteria.values())
        if not has_abstention or self.prompt or "target" not in self.show or not confirms_answers(panel):
            return False
        return panel.asking.marks == "probability" or any(
            judge.server.runs_open_weights for judge in panel.judges
        )

    async def _confirm(
        self, outcome: MetricResult | Pending, sample: Sample, text: str, context: Context
    ) -> MetricResult:
        result = outcome if isinstance(outcome, MetricResult) else await outcome
        results = dict(result.criteria or {})
        attempted = [name for name, marked in results.items() if marked.abstain and marked.value]
        if not attempted or not (result.evidence and result.evidence.verdicts):
            return result
        targets = (field_text(sample, "target") or "").splitlines()
        share, verdicts = await confirm_answer(context.panel, text, sample, targets, context.usage)
        for name in attempted if share <= 0.5 else ():
            results[name] = self._without_attempt(
                name, self.criteria[name], "the text does not hold the answer"
            )
        return self._sum(results, result.evidence.verdicts + verdicts)

    def questions(self, sample: Sample | None = None) -> dict[str, Criterion]:
        if self.criteria_from is None or sample is None:
            return self.criteria
        criteria = self.criteria | sample_criteria(self.criteria_from, sample)
        if not any(criterion.weight > 0 for criterion in criteria.values()):
            raise GradingError(
                "bad_sample", "no criterion has a weight above 0; add one that can earn points"
            )
        return criteria

    def _total(
        self, sample: Sample, criteria: dict[str, Criterion], answers: list[list[Verdict]]
    ) -> MetricResult:
        (verdicts,), results = answers, {}
        if self.plain_counts != "decide" and all(isinstance(verdict, StandIn) for verdict in verdicts):
            return MetricResult(value=1)  # These are the best marks, and a dry run shows no evidence.
        verdicts = [_with_values(verdict, criteria) for verdict in verdicts]
        for name, criterion in criteria.items():
            marks = counted_marks(verdicts, name)
            values = [mark.mark / (1 if criterion.values else criterion.top) for mark in marks]
            level = _level(criterion, marks)
            # Two named marks may have the same value, so the reason is taken from a verdict with this name.
            typical = [mark for mark in marks if mark.level == level] if criterion.values else marks
            marked = self._criterion(name, criterion, fmean(values), typical_reason(typical), level)
            if len(values) > 1:
                attempted = (
                    fmean(mark.level != criterion.abstain for mark in marks) if criterion.abstain else None
                )
                marked = marked.model_copy(update={"values": values, "attempted": attempted})
            results[name] = marked
        if self.plain_counts != "ignore":
            text, decide = graded_text(sample, self.grade, self.thinking), self.plain_counts == "decide"
            results = {name: check_count(marked, text, sample, decide) for name, marked in results.items()}
        return self._sum(results, verdicts)

    def _sum(self, results: dict[str, CriterionResult], verdicts: list[Verdict]) -> MetricResult:
        value = criteria_value(((marked, marked.value) for marked in results.values()), self.below_zero)
        return MetricResult(value=value, criteria=results, evidence=Evidence(rule="judge", verdicts=verdicts))

    def _empty(self, criteria: dict[str, Criterion]) -> MetricResult:
        """A missing answer gets the lowest marks. A judge would find it short and free of mistakes."""
        reason = "there is no text to grade"
        results = {
            name: self._without_attempt(name, criterion, reason) for name, criterion in criteria.items()
        }
        value = criteria_value((marked, marked.value) for marked in results.values())
        return MetricResult(value=value, reason=reason, criteria=results, evidence=Evidence(rule="empty"))

    def _without_attempt(self, name: str, criterion: Criterion, reason: str) -> CriterionResult:
        worst = max if criterion.lower_is_better else min
        if not (criterion.values or criterion.abstain):
            return self._criterion(name, criterion, worst(criterion.min / criterion.top, 1.0), reason, None)
        named = criterion.level_values
        level = criterion.abstain or worst(named, key=named.__getitem__)
        return self._criterion(name, criterion, named[level], reason, level)

    def _criterion(
        self, name: str, criterion: Criterion, value: float, reason: str, level: str | None
    ) -> CriterionResult:
        return CriterionResult(
            value=value,
            reason=reason,
            weight=criterion.weight,
            min=criterion.min,
            max=1 if criterion.values else criterion.top,
            lower_is_better=criterion.lower_is_better,
            title=criterion.title,
            ask=None if name in self.criteria else criterion.ask,
            tag=", ".join(criterion.tags) or None,
            tags=criterion.tags if len(criterion.tags) > 1 else None,
            levels=criterion.level_names if criterion.levels else None,
            level_values=criterion.values,
            level=level,
            abstain=criterion.abstain,
            attempted=float(level != criterion.abstain) if criterion.abstain else None,
        )


def _with_values(verdict: Verdict, criteria: dict[str, Criterion]) -> Verdict:
    """Give each mark the value that the rubric names for it. Changing `values` then needs no new call."""
    valued = {}
    for name, mark in verdict.marks.items():
        if values := criteria[name].values:
            # An attempt is made or not, so there the likeliest mark counts and not a mean of probabilities.
            shares = (
                mark.probabilities
                if mark.probabilities and not criteria[name].abstain
                else {str(mark.level): 1}
            )
            value = min(1.0, sum(values[level] * share for level, share in shares.items()))
            valued[name] = mark.model_copy(update={"mark": value})
    return verdict.model_copy(update={"marks": verdict.marks | valued}) if valued else verdict


def _level(criterion: Criterion, marks: list[Mark]) -> str | None:
    """The named mark that most verdicts gave. A tie goes to the lowest value."""
    if not (criterion.levels or criterion.values):
        return None
    votes = Counter(str(mark.level) for mark in marks)
    return min(votes, key=lambda level: (-votes[level], criterion.level_values[level]))
