"""What a rubric says to each grader."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from judge_service.errors import suggest
from judge_service.rubric.fields import Name, Number, Part, ShownName, Text, TextFieldName

MAX_CRITERIA = 64
# Many files lack these. Without any other field that is to be shown, the marks would mean something else.
SHOWN_IF_PRESENT = ("input", "choices", "reasoning", "images")

Texts = Annotated[list[Text], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)]


class ChoiceSpec(Part):
    """Which option was picked?"""

    letters: str | None = Field(
        None,
        pattern="^[A-Z]{2,26}$",
        description="By default one for each of the sample's options, else A-J.",
    )
    format: Literal["letter", "answer-line"] | None = Field(
        None, description="The format that was asked for."
    )
    strict: bool = Field(False, description="Take only that format.")
    partial: Number = Field(0, ge=0, le=1, description="For some of several right options and no wrong one.")
    fallback: Literal["judge"] | None = Field(None, description="Ask the judge what the rules cannot read.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.letters and len(set(self.letters)) < len(self.letters):
            raise ValueError("`letters` repeats a letter; give each once")
        if self.strict and self.format is None:
            raise ValueError("`strict` needs a `format`; add `format: letter` or `format: answer-line`")
        if self.strict and self.fallback:
            raise ValueError("`strict` leaves nothing for a `fallback` to read; remove one of them")
        return self


class AnswerSpec(Part):
    """Is the final answer the target?"""

    tolerance: Number = Field(0, ge=0, description="How far a number may be off, as a share of the target.")
    fallback: Literal["judge"] | None = Field(None, description="Ask the judge where the rules cannot tell.")


class Criterion(Part):
    """One question to the judge: yes or no, unless it has a `max` or `levels`."""

    ask: Text
    title: Text | None = Field(None, description="The name that tables show.")
    max: Number | None = Field(None, gt=0, description="The mark runs from 0 to this.")
    anchors: dict[Annotated[float, Field(strict=False)], Text] = Field(
        default_factory=dict, description="What some marks mean, such as the ends and the middle."
    )
    levels: list[Text] | dict[Text, Text] | None = Field(
        None, min_length=2, description="Named levels, highest first: a list, or each with its meaning."
    )
    weight: Number = Field(1, description="A negative weight makes it a penalty.")
    lower_is_better: bool = False
    tag: Text | None = Field(None, description="The report gives a mean for each tag.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.max is not None and self.levels is not None:
            raise ValueError("give `max` or `levels`, not both")
        if self.anchors and (self.max is None or not all(0 <= mark <= self.max for mark in self.anchors)):
            raise ValueError("`anchors` must lie between 0 and `max`; change them, or set `max`")
        if self.levels and len({level.casefold() for level in self.levels}) < len(self.levels):
            raise ValueError("`levels` repeats a name; give each once")
        if self.lower_is_better and self.weight < 0:
            raise ValueError("a penalty already counts against the score; remove `lower_is_better`")
        return self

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

    ask: Text
    max: Text | None = Field(None, description="Whole points. Without it, each criterion is yes or no.")
    weight: Text | None = None
    tag: Text | None = None


class WorkedExample(Part):
    """A text with its right marks, shown to the judge."""

    text: Text
    reason: Text
    marks: dict[Name, Number | Text] = Field(min_length=1)


class JudgeSpec(Part):
    """Ask a model."""

    instructions: Text | None = None
    language: Literal["en", "tr"] = Field("en", description="The language of the prompt's fixed words.")
    grade: TextFieldName = Field("output", description="The text under review.")
    thinking: bool = Field(False, description="Keep a <think> block that opens the output.")
    show: list[ShownName] = Field(["input", "images"], description="All else that the judge sees.")
    criteria: dict[Name, Criterion] = Field(default_factory=dict, max_length=MAX_CRITERIA)
    criteria_from: CriteriaFrom | None = None
    worked_examples: list[WorkedExample] = Field(default_factory=list, max_length=20)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.criteria_from and not any(each.weight > 0 for each in self.criteria.values()):
            raise ValueError("give `criteria`, one of them with a weight above 0, or `criteria_from`")
        for example in self.worked_examples:
            for name, mark in example.marks.items():
                self._check_mark(name, mark)
        return self

    def _check_mark(self, name: str, mark: float | str) -> None:
        if (criterion := self.criteria.get(name)) is None:
            raise ValueError(f'a worked example marks the unknown "{name}"; {suggest(name, self.criteria)}')
        if levels := criterion.level_names:
            if mark not in levels:
                raise ValueError(f'a worked example marks "{name}" {mark}; {suggest(str(mark), levels)}')
        elif isinstance(mark, str) or not 0 <= mark <= criterion.top:
            raise ValueError(f'a worked example marks "{name}" {mark}; use 0 to {criterion.top:g}')


class Bounds(Part):
    """The least and the most of a count, both allowed."""

    min: int = Field(0, ge=0)
    max: int | None = Field(None, ge=0)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.max is not None and self.min > self.max:
            raise ValueError("`min` is above `max`; swap them")
        return self


class RuleSpec(Part):
    """Count or match. The metric is 1 if every check holds, else 0."""

    grade: TextFieldName = Field("output", description="The text to check.")
    words: Bounds | None = None
    sentences: Bounds | None = None
    paragraphs: Bounds | None = None
    contains: Texts = Field(default_factory=list, description="Texts that must all occur.")
    excludes: Texts = Field(default_factory=list, description="Texts that must not occur.")
    regex: Text | None = Field(None, description="A pattern that must occur.")
    valid_json: bool = Field(False, description="The whole text must be JSON.")
    ignore_case: bool = False
