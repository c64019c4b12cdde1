"""A criterion: one question to a judge, and the scale that it is marked on."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from judge_service.errors import suggest
from judge_service.spec import (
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
    Text,
    by_shape,
)

# Level names that are clearly the best or the worst end of a scale. They let us detect a scale that is
# written the wrong way round, which would invert every score.
_BEST = {"best", "excellent", "great", "good", "correct", "pass", "mükemmel", "iyi", "doğru"}
_WORST = {"worst", "terrible", "bad", "poor", "incorrect", "wrong", "fail", "kötü", "zayıf", "yanlış"}
_NO_FAULT = {"none", "never", "absent", "yok", "hiç"}


def _named(levels: list[Any]) -> list[Any]:
    if all(isinstance(level, int | float) for level in levels) and levels:
        raise ValueError("levels are names; put quotes round each, or for a mark from 0 to N, write `max: N`")
    return levels


Levels = Annotated[
    Annotated[list[Text], Field(min_length=2), BeforeValidator(_named), LIST]
    | Annotated[dict[Text, Text], Field(min_length=2), MAPPING],
    by_shape("list the levels' names, highest first, as in [good, fair, poor]; for 0 to N, write `max: N`"),
]
Tags = Annotated[
    Annotated[Text, TEXT] | Annotated[list[Text], LIST], by_shape("give a tag, or a list of tags")
]
GivenMark = Annotated[
    Annotated[Number, NUMBER] | Annotated[Text, TEXT], by_shape("give a number, yes, no or a level's name")
]


class Criterion(Part):
    """One question to the judge: yes or no, unless it has a `max`, `levels` or `values`."""

    ask: Text = Field("", description="The question, about one thing. With a `prompt` it may be left out.")
    title: Text | None = Field(None, description="The name that tables show.")
    min: Amount = Field(0, description="The lowest mark. A value is still the mark over `max`.")
    max: Positive | None = Field(None, description="The highest mark.")
    anchors: dict[Annotated[float, Field(strict=False)], Text] = Field(
        default_factory=dict, description="What some marks mean, such as the ends and the middle."
    )
    levels: Levels | None = Field(
        None, description="Named levels, highest first: a list, or each with its meaning."
    )
    values: Annotated[dict[Text, Annotated[float, Field(ge=0, le=1)]], Field(min_length=2)] | None = Field(
        None, description="Named marks in no order, each with its value from 0 to 1."
    )
    abstain: Text | None = Field(None, description="The named mark that means that no attempt was made.")
    weight: Number = Field(1, description="A negative weight makes it a penalty.")
    lower_is_better: bool = Field(False, description="Count 1 less its value.")
    tag: Tags | None = Field(None, description="One or several. The report gives a mean for each tag.")

    def _check_scale(self) -> Conflicts:
        if self.max is not None and self.levels is not None:
            yield ("levels",), "give `max` or `levels`, not both"

    def _check_values(self) -> Conflicts:
        if self.values is not None and (self.max is not None or self.levels is not None):
            yield ("values",), "`values` takes the place of `levels` and `max`; give only one of them"

    def _check_min(self) -> Conflicts:
        if self.min and self.max is None:
            yield ("min",), "`min` needs a `max`; add one"
        elif self.max is not None and self.min >= self.max:
            yield ("min",), f"this is not below `max`; give a number under {self.max:g}"

    def _check_abstain(self) -> Conflicts:
        names = list(self.values or self.levels or ())
        if self.abstain is not None and self.abstain not in names:
            hint = suggest(self.abstain, names) if names else "name the marks in `values`"
            yield ("abstain",), f'no mark is named "{self.abstain}"; {hint}'

    def _check_anchors(self) -> Conflicts:
        if self.anchors and self.max is None:
            yield ("anchors",), "`anchors` needs a `max`; add one, or give the meanings in `levels`"
        for mark in self.anchors:
            if self.max is not None and not self.min <= float(mark) <= self.max:
                scale = f"{self.min:g} to {self.max:g}"
                yield ("anchors", str(mark)), f"this mark is not from {scale}; change it, or `max`"

    def _check_levels(self) -> Conflicts:
        names = [level.casefold() for level in self.levels or self.values or ()]
        if len(set(names)) < len(names):
            yield ("levels" if self.levels else "values",), "this repeats a name; give each once"

    def _check_order(self) -> Conflicts:
        if not (names := [level.casefold() for level in self.levels or ()]):
            return
        first, last = names[0], names[-1]
        # A program that sorts keys leaves the levels in this order.
        if (first, last) in (("no", "yes"), ("hayır", "evet")):
            hint = "reverse the order, and if that answer is the bad one, add `lower_is_better: true`"
            yield ("levels",), f'"{last}" is the highest level, so it comes first; {hint}'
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
        """The named marks, in the rubric's order. It is empty for a numeric scale."""
        return [] if self.max is not None else list(self.levels or self.values or ("yes", "no"))

    @property
    def level_values(self) -> dict[str, float]:
        """The value of each named mark. Levels are evenly spaced, from 1 down to 0."""
        return self.values or {name: 1 - rank / self.top for rank, name in enumerate(self.level_names)}

    @property
    def top(self) -> float:
        """The highest mark. Named levels count up from 0."""
        return self.max if self.max is not None else len(self.level_names) - 1

    @property
    def has_whole_marks(self) -> bool:
        return all(float(mark).is_integer() for mark in (self.top, self.min, *self.anchors))

    @property
    def tags(self) -> list[str]:
        return self.tag if isinstance(self.tag, list) else [self.tag] if self.tag else []

    def describe_scale(self) -> str:
        """Describe the criterion's marks and weight in a few words."""
        names = self.level_names
        if self.levels or self.values:
            names = [f"{name} = {value:.2g}" for name, value in self.level_values.items()]
        terms = [" / ".join(names) or f"{self.min:g} to {self.top:g}"]
        if self.abstain:
            terms.append(f"{self.abstain} is no attempt")
        if self.weight != 1:
            terms.append(f"{'penalty' if self.weight < 0 else 'weight'} {abs(self.weight):g}")
        return ", ".join([*terms, "lower is better"] if self.lower_is_better else terms)


class WorkedExample(Part):
    """A text with its right marks, shown to the judge."""

    input: Text | None = Field(None, description="The task that the text answers.")
    shown: dict[Text, Text] = Field(
        default_factory=dict, description="All else that the judge would see with it, such as its passages."
    )
    text: Text
    reason: Text = Field(description="Why it earns these marks.")
    marks: dict[Name, GivenMark] = Field(
        min_length=1, description="By criterion: yes, no, a level or a number."
    )
