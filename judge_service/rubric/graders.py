"""What a rubric says to each grader."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from judge_service.errors import suggest
from judge_service.result import Share
from judge_service.rubric.fields import (
    LIST,
    MAPPING,
    NUMBER,
    TEXT,
    Amount,
    Conflicts,
    Name,
    Number,
    Part,
    Positive,
    ShownName,
    Text,
    TextFieldName,
    by_shape,
)
from judge_service.rubric.pattern import compile_pattern

MAX_CRITERIA = 64
SAMPLE_CRITERION = re.compile(r"criterion_[1-9]\d*")
# Many files lack these. Without any other field that is to be shown, the marks would mean something else.
SHOWN_IF_PRESENT = ("input", "choices", "reasoning", "images")
# The ends of a scale whose order is beyond doubt. Written the wrong way round, it would invert every score.
_BEST = {"best", "excellent", "great", "good", "correct", "pass", "mükemmel", "iyi", "doğru"}
_WORST = {"worst", "terrible", "bad", "poor", "incorrect", "wrong", "fail", "kötü", "zayıf", "yanlış"}
_NO_FAULT = {"none", "never", "absent", "yok", "hiç"}


def _letters(letters: str) -> str:
    if not re.fullmatch("[A-Z]{2,26}", letters):
        raise ValueError("give two or more capital letters with nothing between, such as ABCD")
    if len(set(letters)) < len(letters):
        raise ValueError("this repeats a letter; give each once")
    return letters


def _pattern(pattern: str) -> str:
    compile_pattern(pattern)
    return pattern


def _named(levels: list[Any]) -> list[Any]:
    if all(isinstance(level, int | float) for level in levels) and levels:
        raise ValueError("levels are names; put quotes round each, or for a mark from 0 to N, write `max: N`")
    return levels


def _listed(given: Any) -> Any:
    return given if isinstance(given, list) else [given]


Texts = Annotated[
    list[Text], Field(max_length=500), BeforeValidator(_listed, json_schema_input_type=Text | list[Text])
]
Levels = Annotated[
    Annotated[list[Text], Field(min_length=2), BeforeValidator(_named), LIST]
    | Annotated[dict[Text, Text], Field(min_length=2), MAPPING],
    by_shape("list the levels' names, highest first, as in [good, fair, poor]; for 0 to N, write `max: N`"),
]
GivenMark = Annotated[
    Annotated[Number, NUMBER] | Annotated[Text, TEXT], by_shape("give a number, yes, no or a level's name")
]


class ChoiceSpec(Part):
    """Which option was picked?"""

    letters: Annotated[str, AfterValidator(_letters)] | None = Field(
        None, description="Such as ABCD. By default one for each of the sample's options, else A-J."
    )
    format: Literal["letter", "answer-line"] | None = Field(
        None, description="The format that was asked for."
    )
    strict: bool = Field(False, description="Take only that format.")
    partial: Share = Field(0, description="For some of several right options and no wrong one.")
    fallback: Literal["judge"] | None = Field(None, description="Ask the judge what the rules cannot read.")

    def _check_format(self) -> Conflicts:
        if self.strict and self.format is None:
            yield ("strict",), "`strict` needs a `format`; add `format: letter` or `format: answer-line`"

    def _check_fallback(self) -> Conflicts:
        if self.strict and self.fallback:
            yield ("fallback",), "`strict` leaves nothing for a `fallback` to read; remove one of them"


class AnswerSpec(Part):
    """Is the final answer the target?"""

    tolerance: Amount = Field(0, description="How far a number may be off, as a share of the target.")
    fallback: Literal["judge"] | None = Field(None, description="Ask the judge where the rules cannot tell.")


class Criterion(Part):
    """One question to the judge: yes or no, unless it has a `max` or `levels`."""

    ask: Text = Field(description="The question, about one thing.")
    title: Text | None = Field(None, description="The name that tables show.")
    max: Positive | None = Field(None, description="The mark runs from 0 to this.")
    anchors: dict[Annotated[float, Field(strict=False)], Text] = Field(
        default_factory=dict, description="What some marks mean, such as the ends and the middle."
    )
    levels: Levels | None = Field(
        None, description="Named levels, highest first: a list, or each with its meaning."
    )
    weight: Number = Field(1, description="A negative weight makes it a penalty.")
    lower_is_better: bool = Field(False, description="Count 1 less its value.")
    tag: Text | None = Field(None, description="The report gives a mean for each tag.")

    def _check_scale(self) -> Conflicts:
        if self.max is not None and self.levels is not None:
            yield ("levels",), "give `max` or `levels`, not both"

    def _check_anchors(self) -> Conflicts:
        if self.anchors and self.max is None:
            yield ("anchors",), "`anchors` needs a `max`; add one, or give the meanings in `levels`"
        for mark in self.anchors:
            if self.max is not None and not 0 <= float(mark) <= self.max:
                yield ("anchors", str(mark)), f"this mark is not from 0 to {self.max:g}; change it, or `max`"

    def _check_levels(self) -> Conflicts:
        names = [level.casefold() for level in self.levels or ()]
        if len(set(names)) < len(names):
            yield ("levels",), "this repeats a name; give each once"

    def _check_order(self) -> Conflicts:
        if not (names := [level.casefold() for level in self.levels or ()]):
            return
        first, last = names[0], names[-1]
        if (first, last) in (("no", "yes"), ("hayır", "evet")):  # as a program that sorts keys leaves them
            cure = "reverse the order, and if that answer is the bad one, add `lower_is_better: true`"
            yield ("levels",), f'"{last}" is the highest level, so it comes first; {cure}'
            return
        costs = self.weight < 0 or self.lower_is_better
        if all(map(str.isdecimal, names)):
            backwards = float(first) < float(last)
        elif costs:
            backwards = first in _NO_FAULT or (first in _BEST and last in _WORST)
        else:
            backwards = self.weight > 0 and first in _WORST and last in _BEST
        if backwards:
            effect = "costs" if costs else "earns"
            yield (
                ("levels",),
                f'the first level {effect} the most, and here it is "{first}"; reverse the order',
            )

    def _check_penalty(self) -> Conflicts:
        if self.lower_is_better and self.weight < 0:
            yield ("lower_is_better",), "a penalty already counts against the score; remove `lower_is_better`"

    @property
    def level_names(self) -> list[str]:
        """Highest first; empty for a numeric scale."""
        return [] if self.max is not None else list(self.levels or ("yes", "no"))

    @property
    def top(self) -> float:
        """The highest mark. Named levels count up from 0."""
        return self.max if self.max is not None else len(self.level_names) - 1


class CriteriaFrom(Part):
    """Metadata lists that hold each sample's own criteria. `items.text` reads a list of objects."""

    ask: Text = Field(description="The criteria's texts.")
    max: Text | None = Field(None, description="Whole points. Without it, each criterion is yes or no.")
    weight: Text | None = Field(None, description="Their weights; a negative one is a penalty.")
    tag: Text | None = Field(None, description="Their tags.")


class WorkedExample(Part):
    """A text with its right marks, shown to the judge."""

    text: Text
    reason: Text = Field(description="Why it earns these marks.")
    marks: dict[Name, GivenMark] = Field(
        min_length=1, description="By criterion: yes, no, a level or a number."
    )


class JudgeSpec(Part):
    """Ask a model."""

    instructions: Text | None = Field(None, description="What the judge should know for every criterion.")
    language: Literal["en", "tr"] = Field("en", description="The language of the prompt's fixed words.")
    grade: TextFieldName = Field("output", description="The text under review.")
    thinking: bool = Field(False, description="Keep a <think> block that opens the output.")
    show: list[ShownName] = Field(["input", "images"], description="All else that the judge sees.")
    criteria: dict[Name, Criterion] = Field(
        default_factory=dict, max_length=MAX_CRITERIA, description="The questions, by name."
    )
    criteria_from: CriteriaFrom | None = None
    worked_examples: list[WorkedExample] = Field(default_factory=list, max_length=20)

    def _check_criteria(self) -> Conflicts:
        if self.criteria_from:
            for name in filter(SAMPLE_CRITERION.fullmatch, self.criteria):
                yield ("criteria", name), "the sample's own criteria are named like this; rename it"
        elif not self.criteria:
            yield (), "the judge has nothing to ask; give `criteria` or `criteria_from`"
        elif not any(each.weight > 0 for each in self.criteria.values()):
            yield ("criteria",), "nothing here can earn points; give a criterion a weight above 0"

    def _check_worked_examples(self) -> Conflicts:
        for index, example in enumerate(self.worked_examples):
            for name, mark in getattr(example, "marks", {}).items():
                if mistake := self._mistake_in(name, mark):
                    yield ("worked_examples", index, "marks", name), mistake

    def _mistake_in(self, name: str, mark: float | str) -> str | None:
        if (criterion := self.criteria.get(name)) is None:
            cure = suggest(name, self.criteria) if self.criteria else "add it to `criteria`"
            return f'unknown criterion "{name}"; {cure}'
        if not hasattr(criterion, "top"):  # its scale is a mistake of its own
            return None
        if levels := criterion.level_names:
            return None if mark in levels else f'"{mark}" is not a level; {suggest(str(mark), levels)}'
        if isinstance(mark, str) or not 0 <= mark <= criterion.top:
            return f'"{mark}" is not on the scale; give a number from 0 to {criterion.top:g}'
        return None


class Bounds(Part):
    """The least and the most of a count, both allowed."""

    min: int = Field(0, ge=0)
    max: int | None = Field(None, ge=0)

    def _check_order(self) -> Conflicts:
        if self.max is None and not self.min:
            yield (), "this allows any count; give a `max`, or a `min` above 0"
        elif self.max is not None and self.min > self.max:
            yield ("min",), "`min` is above `max`; swap them"


class RuleSpec(Part):
    """Count or match. The metric is 1 if every check holds, else 0."""

    grade: TextFieldName = Field("output", description="The text to check.")
    words: Bounds | None = None
    sentences: Bounds | None = None
    paragraphs: Bounds | None = None
    contains: Texts = Field(default_factory=list, description="Texts that must all occur.")
    excludes: Texts = Field(default_factory=list, description="Texts that must not occur.")
    regex: Annotated[Text, AfterValidator(_pattern)] | None = Field(
        None, description="A pattern that must occur."
    )
    valid_json: bool = Field(False, description="The whole text must be JSON.")
    ignore_case: bool = Field(False, description="For `contains`, `excludes` and `regex`.")

    def _check_any(self) -> Conflicts:
        checks = ("words", "sentences", "paragraphs", "contains", "excludes", "regex", "valid_json")
        if not any(getattr(self, check) for check in checks):
            yield (), f"the rule checks nothing; give one of: {', '.join(checks)}"
