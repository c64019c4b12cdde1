"""A rubric: named, weighted metrics, each with one grader. It is data, and runs nothing."""

import hashlib
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from judge_service.errors import suggest
from judge_service.result import GraderName, Grouping
from judge_service.rubric.fields import FieldName, Name, Number, Part, Text
from judge_service.rubric.graders import AnswerSpec, ChoiceSpec, JudgeSpec, RuleSpec

RUBRIC_FORMAT = 1
GRADERS: tuple[GraderName, ...] = ("choice", "answer", "judge", "rule")

Share = Annotated[Number, Field(ge=0, le=1)]


class Metric(Part):
    """One number for each sample, from exactly one grader."""

    title: Text | None = Field(None, description="The name that tables show.")
    weight: Number = Field(1, ge=0, description="Its share of the score; 0 reports it without counting it.")
    when: FieldName | None = Field(None, description="Skip the metric where the sample lacks this field.")
    otherwise: Literal["skip", "zero"] = Field("skip", description="What a sample gets if `when` fails.")
    requires: Name | None = Field(None, description="Give 0, with no call, unless this other metric is 1.")
    optional: bool = Field(False, description="Run only when named in `metrics`.")
    choice: ChoiceSpec | None = None
    answer: AnswerSpec | None = None
    judge: JudgeSpec | None = None
    rule: RuleSpec | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if sum(getattr(self, grader) is not None for grader in GRADERS) != 1:
            raise ValueError("give exactly one grader: choice, answer, judge or rule, such as `choice: {}`")
        if self.otherwise == "zero" and self.when is None:
            raise ValueError("`otherwise` needs a `when`; add one, or remove `otherwise`")
        return self

    @property
    def grader(self) -> GraderName:
        return next(grader for grader in GRADERS if getattr(self, grader) is not None)

    @property
    def may_call_judge(self) -> bool:
        spec = self.choice or self.answer
        return self.judge is not None or (spec is not None and spec.fallback == "judge")


class Example(Part):
    """A test of the rubric."""

    name: Text | None = None
    sample: dict[str, Any]
    expect: dict[str, Share | Annotated[list[Share], Field(min_length=2, max_length=2)] | None] = Field(
        min_length=1,
        description="For `score`, a metric or `metric.criterion`: a value, [low, high], or null if skipped.",
    )


def _groupings(given: Any) -> Any:
    items = given if isinstance(given, list) else [given]
    return [{"field": item} if isinstance(item, str) else item for item in items]


class Rubric(Part):
    """Named, weighted metrics, and how to report them."""

    format_version: Literal[1] = 1
    name: Name
    description: Text | None = None
    scale: Number = Field(1, gt=0, description="The top score in tables. JSON is always 0 to 1.")
    pass_mark: Share = Field(0.5, description="The least score that passes, from 0 to 1.")
    group_by: Annotated[list[Grouping], BeforeValidator(_groupings)] = Field(default_factory=list)
    missing: Literal["count", "zero"] = Field("count", description="For a dataset question with no output.")
    attempts: Literal["many", "one"] = Field("many", description="`one` refuses a repeated id.")
    metrics: dict[Name, Metric] = Field(min_length=1, max_length=50)
    examples: list[Example] = Field(default_factory=list)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not any(metric.weight for metric in self.metrics.values()):
            raise ValueError("every metric has weight 0, so there is no score; give one a weight")
        for name in self.metrics:
            chain = [name]
            while required := self.metrics[chain[-1]].requires:
                if required not in self.metrics:
                    cure = suggest(required, self.metrics)
                    raise ValueError(f'metric "{chain[-1]}" requires the unknown "{required}"; {cure}')
                if required in chain:
                    raise ValueError(f"{' requires '.join([*chain, required])}; remove one `requires`")
                chain.append(required)
        return self

    @cached_property
    def hash(self) -> str:
        """Names all that can change a score. Defaults are left out, so that new keys change no hash."""
        text = self.model_dump_json(include={"metrics", "missing"}, exclude_defaults=True)
        return hashlib.sha256(text.encode()).hexdigest()[:16]
