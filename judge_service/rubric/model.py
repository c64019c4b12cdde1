"""A rubric: named, weighted metrics, each with one grader, and its own tests. It is only data."""

import hashlib
from contextlib import suppress
from typing import Annotated, Any, Literal, get_args

from pydantic import AfterValidator, BeforeValidator, Field, field_validator

from judge_service.errors import InputError, suggest
from judge_service.graders.answer import AnswerGrader
from judge_service.graders.base import Grader
from judge_service.graders.choice import ChoiceGrader
from judge_service.graders.field import FieldGrader
from judge_service.graders.judge import JudgeGrader
from judge_service.graders.plugin import PluginChoice
from judge_service.graders.rule import RuleGrader
from judge_service.graders.sample_criteria import SAMPLE_CRITERION
from judge_service.graders.versus import VersusGrader
from judge_service.result import Grouping, Share, Traits
from judge_service.rubric.warnings import shifted_scale
from judge_service.sample import parse_sample
from judge_service.spec import (
    LIST,
    NUMBER,
    Amount,
    Conflicts,
    FieldName,
    Name,
    Part,
    Positive,
    Text,
    by_shape,
)


def _range(ends: list[float]) -> list[float]:
    if len(ends) != 2 or ends[0] > ends[1]:
        raise ValueError("a range is two numbers, the lower first, such as [0.5, 1]")
    return ends


Expected = Annotated[
    Annotated[Share, NUMBER] | Annotated[list[Share], AfterValidator(_range), LIST],
    by_shape("give a value from 0 to 1 (yes is 1, no is 0), a range such as [0.5, 1], or null for skipped"),
]


class Example(Part):
    """A test of the rubric."""

    name: Text | None = Field(None, description="What it shows.")
    sample: dict[str, Any] = Field(description="A sample, such as {output: ..., target: ...}.")
    expect: dict[str, Expected | None] = Field(
        min_length=1,
        description="For `score`, a metric or `metric.criterion`: a value, [low, high], or null if skipped.",
    )

    def _check_sample(self) -> Conflicts:
        if whole := _mistake_in(self.sample):
            # Check the fields one at a time, so that each bad field is reported at its own line.
            mistakes = {key: _mistake_in({"output": "", key: value}) for key, value in self.sample.items()}
            for key in filter(mistakes.get, mistakes):
                value = self.sample[key]
                quotes = isinstance(value, int | float) and not _mistake_in({"output": "", key: str(value)})
                yield ("sample", key), f"{mistakes[key]}{'; put quotes round it' if quotes else ''}"
            if not any(mistakes.values()):
                yield ("sample",), whole

    def _check_images(self) -> Conflicts:
        for key in ("input", "images"):
            given = {"output": "", key: self.sample.get(key)}
            images = [] if _mistake_in(given) else parse_sample(given).all_images
            if not all(image.startswith("data:") for image in images):
                hint = "write the image as a data URI, such as data:image/png;base64,..."
                yield ("sample", key), f"a rubric may name no file or URL; {hint}"


def _mistake_in(sample: dict[str, Any]) -> str | None:
    try:
        parse_sample(sample)
    except InputError as error:
        return str(error)
    return None


RUBRIC_FORMAT = 3


class Metric(Part):
    """One number for each sample, from exactly one grader."""

    title: Text | None = Field(None, description="The name that tables show.")
    weight: Amount = Field(1, description="Its share of the score; 0 reports it without counting it.")
    when: FieldName | None = Field(None, description="Skip the metric where the sample lacks this field.")
    otherwise: Literal["skip", "zero"] = Field("skip", description="What a sample gets if `when` fails.")
    requires: Name | None = Field(None, description="Give 0, with no call, unless this other metric is 1.")
    optional: bool = Field(False, description="Run only when named in `metrics`.")
    # These fields are the list of all graders. A metric sets exactly one of them.
    choice: ChoiceGrader | None = None
    answer: AnswerGrader | None = None
    judge: JudgeGrader | None = None
    rule: RuleGrader | None = None
    versus: VersusGrader | None = None
    field: FieldGrader | None = None
    plugin: PluginChoice | None = None

    def _check_grader(self) -> Conflicts:
        given = [grader for grader in GRADERS if getattr(self, grader) is not None]
        if not given:
            *others, last = GRADERS
            yield (), f"this has no grader; add {', '.join(others)} or {last}, such as `choice: {{}}`"
        for grader in given[1:]:
            yield (grader,), f"a metric has one grader, and this has `{given[0]}`; give each its own metric"

    def _check_otherwise(self) -> Conflicts:
        if self.otherwise == "zero" and self.when is None:
            yield ("otherwise",), "`otherwise` needs a `when`; add one, or remove `otherwise`"

    @property
    def grader(self) -> str:
        """The name of its grader."""
        return next(grader for grader in GRADERS if getattr(self, grader) is not None)

    @property
    def spec(self) -> Grader:
        """Its grader, with the keys that the rubric gave it."""
        spec: Grader = self.plugin.load() if self.plugin else getattr(self, self.grader)
        return spec

    @property
    def traits(self) -> Traits:
        """What kind of metric this is, in the form that its results record."""
        return self.spec.traits.model_copy(update={"plugin": self.plugin and self.plugin.label})

    @property
    def may_call_judge(self) -> bool:
        """Whether any sample can need a judge."""
        return self.spec.traits.judge is not None


GRADERS = [
    name
    for name, field in Metric.model_fields.items()
    if any(isinstance(kind, type) and issubclass(kind, Part) for kind in get_args(field.annotation))
]


def _graders_of(metric: Metric) -> list[Grader]:
    """Return the metric's graders. A metric that is still being validated may have none, or several."""
    return [grader for name in GRADERS if isinstance(grader := getattr(metric, name), Grader)]


def _groupings(given: Any) -> Any:
    items = given if isinstance(given, list) else [given]
    return [{"field": item} if isinstance(item, str) else item for item in items]


Groupings = Annotated[
    list[Grouping], BeforeValidator(_groupings, json_schema_input_type=str | Grouping | list[str | Grouping])
]


class Rubric(Part):
    """Named, weighted metrics, and how to report them."""

    format_version: Literal[1, 2, 3] = Field(
        1, description="Write 3. An older format asks a judge in the way that its cached verdicts were made."
    )
    name: Name = Field(description='The name that results carry: letters, digits, "_" and "-".')
    description: Text | None = Field(None, description="What it scores.")
    scale: Positive = Field(1, description="The top score in tables. JSON is always 0 to 1.")
    pass_mark: Share = Field(0.5, description="The least score that passes, from 0 to 1.")
    group_by: Groupings = Field(default_factory=list, description="Metadata fields to report by.")
    missing: Literal["count", "zero"] = Field("count", description="For a dataset question with no output.")
    attempts: Literal["many", "one", "apart"] = Field(
        "many",
        description="A repeated id is another attempt; `one` refuses it, and `apart` counts it alone.",
    )
    metrics: dict[Name, Metric] = Field(min_length=1, max_length=50, description="The metrics, by name.")
    examples: list[Example] = Field(default_factory=list, description="The rubric's own tests.")

    @field_validator("metrics")
    @classmethod
    def _extend_rules(cls, metrics: dict[str, Metric]) -> dict[str, Metric]:
        """Merge into each rule the rule that it `extends`. `_check_extends` reports an unknown base."""
        earlier: dict[str, Metric] = {}
        for name, metric in metrics.items():
            base = earlier.get(metric.rule.extends or "") if metric.rule else None
            if metric.rule and base and base.rule:
                metric = metric.model_copy(update={"rule": metric.rule.extending(base.rule)})
            earlier[name] = metric
        return earlier

    def _check_extends(self) -> Conflicts:
        rules: list[str] = []
        for name, metric in self.metrics.items():
            if metric.rule and (base := metric.rule.extends) and base not in rules:
                hint = suggest(base, rules) if rules else "put that metric first"
                yield ("metrics", name, "rule", "extends"), f'no earlier rule is named "{base}"; {hint}'
            rules += [name] if metric.rule else []

    def _check_scales(self) -> Conflicts:
        """Reject levels named by numbers that would be reported as other numbers.

        Rubrics in older formats must still load unchanged, so they only get a warning.
        """
        for name, metric in self.metrics.items() if self.format_version >= 3 else ():
            for key, criterion in metric.judge.criteria.items() if metric.judge else ():
                if problem := shifted_scale(criterion, self.scale):
                    yield ("metrics", name, "judge", "criteria", key, "levels"), problem

    def _check_weights(self) -> Conflicts:
        if not any(metric.weight and not metric.optional for metric in self.metrics.values()):
            yield ("metrics",), "there is no score; give a metric that is not optional a weight above 0"

    def _check_requires(self) -> Conflicts:
        requires = {name: getattr(metric, "requires", None) for name, metric in self.metrics.items()}
        for name, required in requires.items():
            chain = [name]
            while (link := requires.get(chain[-1])) and link not in chain:
                chain.append(link)
            location = ("metrics", name, "requires")
            if required and required not in requires:
                others = [other for other in requires if other != name]
                yield (
                    location,
                    f'unknown metric "{required}"; {suggest(required, others) if others else "add it"}',
                )
            elif link == name and name == min(chain):
                yield location, f"{' requires '.join([*chain, name])}; remove one `requires`"

    def _check_expectations(self) -> Conflicts:
        for index, example in enumerate(self.examples):
            for key in getattr(example, "expect", ()):
                # The metric's grader is invalid, which is reported separately.
                with suppress(AttributeError):
                    if not self._can_expect(key):
                        hint = suggest(key[:130], self._expectable())
                        yield (
                            ("examples", index, "expect", key),
                            f"no metric or criterion is named so; {hint}",
                        )

    def _can_expect(self, key: str) -> bool:
        name, dot, criterion = key.partition(".")
        if not dot or name not in self.metrics:
            return key == "score" or key in self.metrics
        is_from_sample = SAMPLE_CRITERION.fullmatch(criterion)
        return any(
            criterion in grader.criterion_names() or (is_from_sample and grader.traits.sample_criteria)
            for grader in _graders_of(self.metrics[name])
        )

    def _expectable(self) -> list[str]:
        keys = ["score"]
        for name, metric in self.metrics.items():
            keys.append(name)
            with suppress(AttributeError):  # The metric's grader is invalid, which is reported separately.
                keys += [
                    f"{name}.{key}" for grader in _graders_of(metric) for key in grader.criterion_names()
                ]
        return keys

    @property
    def hash(self) -> str:
        """A hash of everything that can change a score.

        Default values are left out, so that adding a new key to the format does not change existing hashes.
        """
        text = self.model_dump_json(include={"format_version", "metrics", "missing"}, exclude_defaults=True)
        return hashlib.sha256(text.encode()).hexdigest()[:16]
