"""One sample's scores, each with its evidence."""

from collections.abc import Iterable
from math import fsum
from operator import not_
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

from judge_service.conversation import Omittable as Omittable
from judge_service.errors import STOPS_A_RUN, ErrorKind
from judge_service.files import data_stem
from judge_service.sample import Id, Sample, model_in
from judge_service.settings import Asking

RESULT_FORMAT = 1

Status = Literal["scored", "skipped", "error"]
Share = Annotated[float, Field(ge=0, le=1)]
Value = Annotated[float, Field(le=1)]  # below 0 only where the rubric says `below_zero`


class _Model(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Mark(_Model):
    """What a judge gave one criterion. On a named scale, `mark` counts levels up from the lowest.

    A mark from probabilities is their weighted mean. `level` and `probability` are the likeliest answer's.
    """

    reason: str
    mark: float
    level: Omittable[str] = None
    probability: Omittable[float] = None
    probabilities: Omittable[dict[str, float]] = None  # of each allowed mark


class Verdict(_Model):
    """One valid reply of one judge. `fallbacks` lists what had to change to get it."""

    model: str
    # The model that the reply names, where that is not the judge's own name.
    answered_by: Omittable[str] = None
    cache_key: Omittable[str] = None  # by which `cache export` tells a run's verdicts from all others
    repeat: int = 0
    marks: dict[str, Mark]
    reply: str
    fallbacks: list[str] = Field(default_factory=list)
    escalated: Omittable[Literal[True]] = None  # it was unsure, and a stronger judge's verdict counts instead


class Evidence(_Model):
    """Why a metric has its value: the rule and the span of the output, or the judges' verdicts."""

    rule: str | None = None
    span: tuple[int, int] | None = None
    in_format: Omittable[bool] = None
    comparison: Omittable[Literal["equal", "different", "cannot_tell"]] = None
    unreadable_target: Omittable[Literal[True]] = None  # no single answer could be read in the target
    timed_out: Omittable[Literal[True]] = None  # a formula passed its limit of CPU time or memory
    lengths: Omittable[tuple[int, int]] = None  # the characters of the output and the text that it met
    verdicts: Omittable[list[Verdict]] = None
    unusable_replies: Omittable[list[str]] = None  # what the judge wrote, where it gave no verdict


class CountCheck(_Model):
    """What code found for a judged criterion that is a plain count, and whether the judge said otherwise."""

    holds: bool
    reason: str
    contradicted: bool


class CriterionResult(_Model):
    """`value` is the mark over its maximum, never inverted. `values` has each verdict's, where several."""

    value: Share
    reason: str
    weight: float = 1
    min: float = Field(0, exclude_if=not_)
    max: float = 1
    lower_is_better: bool = False
    title: Omittable[str] = None
    ask: Omittable[str] = None  # set where the criterion came from the sample
    tag: Omittable[str] = None  # its tags as one text
    tags: Omittable[list[str]] = None  # where it has several
    values: Omittable[list[float]] = None
    levels: Omittable[list[str]] = None  # the names of its marks, highest first, where the rubric gives them
    level_values: Omittable[dict[str, float]] = None  # Its named marks, where the rubric gives their values.
    level: Omittable[str] = None  # The named mark that most verdicts gave.
    abstain: Omittable[str] = None
    attempted: Omittable[Share] = None  # With `abstain`, the share of the verdicts that gave another mark.
    count: Omittable[CountCheck] = None

    @property
    def named_marks(self) -> dict[str, float]:
        """The value of each mark that the rubric names."""
        return self.level_values or {name: 1 - rank / self.max for rank, name in enumerate(self.levels or ())}


class MetricResult(_Model):
    """One metric of one sample. Only a scored one has a value."""

    status: Status = "scored"
    value: Value | None = None
    # How much this sample counts in the metric's mean over a run, where that is pooled. The default is 1.
    weight: Omittable[Annotated[float, Field(gt=0)]] = None
    answer: str | None = None
    reason: Omittable[str] = None
    kind: Omittable[ErrorKind] = None
    evidence: Omittable[Evidence] = None
    criteria: Omittable[dict[str, CriterionResult]] = None

    def levels_given(self, name: str) -> list[str]:
        """The named mark that each counted verdict gave a criterion. It is empty if its marks have no names.

        The criterion's value cannot tell these, since it is a mean and two marks may have the same value.
        """
        criterion = (self.criteria or {})[name]
        if not (named := criterion.named_marks):
            return []
        if criterion.values and self.evidence:
            counted = (verdict for verdict in self.evidence.verdicts or () if not verdict.escalated)
            if given := [mark.level for own in counted if (mark := own.marks.get(name)) and mark.level]:
                return given
        # Results from before 0.3.0 do not store the name.
        return [criterion.level or min(named, key=lambda level: abs(named[level] - criterion.value))]


class Usage(BaseModel):
    """What a result cost in this run. `cost_usd` is null unless calls were made at a known price."""

    calls: int = 0
    cache_hits: int = 0
    tokens: int = 0
    cost_usd: float | None = None
    cached_tokens: int = Field(0, exclude_if=not_)  # read from the provider's prompt cache
    escalated: Omittable["Usage"] = None  # the stronger judge's part of all of these

    def add(self, other: "Usage") -> None:
        self.calls += other.calls
        self.cache_hits += other.cache_hits
        self.tokens += other.tokens
        self.cached_tokens += other.cached_tokens
        if other.cost_usd is not None:
            self.cost_usd = (self.cost_usd or 0) + other.cost_usd
        if other.escalated:
            self.escalated = self.escalated or Usage()
            self.escalated.add(other.escalated)


class Grouping(_Model):
    """A metadata field to report by. A path such as `a/b/c` is cut at `split` to `depth` levels."""

    model_config = ConfigDict(extra="forbid")

    field: str = Field(min_length=1)
    split: Omittable[Annotated[str, Field(min_length=1)]] = None
    depth: Omittable[Annotated[int, Field(ge=1)]] = None


_Flag = Annotated[bool, Field(exclude_if=not_)]


class Traits(_Model):
    """What kind of grader made a metric. Reports and pages go by these, and never by a grader's name.

    Attributes:
        checks_answer: It reads an answer and checks it against the target, so a sample is right or wrong.
        picks_option: That answer is one of the question's options.
        format: The format in which the answer was asked for, if the report is to count replies in it.
        reviews: The field whose whole text it marks.
        against: The field that holds the other text, if its value is a preference between two.
        judge: Whether it asks a judge `always`, or `sometimes`. Unset, it never does.
        sample_criteria: Each sample brings criteria of its own.
        runs_patterns: It runs regular expressions that a user wrote, which can be slow.
        plugin: The name and version of the user's own code that it runs.
    """

    checks_answer: _Flag = False
    picks_option: _Flag = False
    format: Omittable[str] = None
    reviews: Omittable[str] = None
    against: Omittable[str] = None
    judge: Omittable[Literal["sometimes", "always"]] = None
    sample_criteria: _Flag = False
    runs_patterns: _Flag = False
    plugin: Omittable[str] = None

    @property
    def is_rule_based(self) -> bool:
        """Whether our own code decides every sample, so that any of our processes can grade it."""
        return not (self.judge or self.plugin)


class MetricSetup(Traits):
    """One metric of the rubric, as each result records it."""

    grader: str
    weight: float
    title: Omittable[str] = None
    shows: Omittable[list[str]] = None  # the fields that the judge should see beside the text under review
    # The keys of a grader that always asks a judge, so that `review` can put the same questions to a person.
    asked: Omittable[dict[str, Any]] = None
    requires: Omittable[str] = None

    @model_validator(mode="before")
    @classmethod
    def _add_missing_traits(cls, stored: Any) -> Any:
        """Results from before 0.3.0 only name their grader, which was one of five."""
        if not isinstance(stored, dict) or stored.keys() & {"checks_answer", "reviews"}:
            return stored
        asked = stored["asked"] if isinstance(stored.get("asked"), dict) else {}
        judged = {"judge": "always", "reviews": asked.get("grade", "output")}
        traits: dict[str, dict[str, Any]] = {
            "choice": {"checks_answer": True, "picks_option": True},
            "answer": {"checks_answer": True},
            "rule": {"reviews": "output"},
            "judge": judged | {"sample_criteria": "criteria_from" in asked},
            "versus": judged | {"against": asked.get("against", "metadata.baseline")},
        }
        return traits.get(str(stored.get("grader")), {}) | stored

    @property
    def below_zero(self) -> bool:
        return bool((self.asked or {}).get("below_zero"))


class Dataset(_Model):
    """The dataset that a run was joined to. Shards of one run have the same."""

    hash: str
    questions: int = Field(ge=0)


_PLAIN_NAMES = (
    "predictions",
    "outputs",
    "output",
    "generations",
    "responses",
    "completions",
    "samples",
    "results",
)


class Origin(_Model):
    """What the command line knew of the file that a result came from.

    Attributes:
        model: The model that the user or the file's layout named. It wins over a column.
        benchmark: The benchmark that the file's layout named.
        folder: The name of the file's folder, which is the model if nothing else names one.
        above: The name of the folder above that, which tells apart two runs that have one name.
        stem: The file's name without its endings, which is the benchmark if nothing else names one.
        is_part: Whether only some of the file's rows were scored.
    """

    model: Omittable[str] = None
    benchmark: Omittable[str] = None
    folder: Omittable[str] = None
    above: Omittable[str] = None
    stem: Omittable[str] = None
    is_part: _Flag = False

    @classmethod
    def of(cls, path: Path, **known: Any) -> "Origin":
        parts = [*path.parent.resolve().parts[1:], data_stem(path)]
        # In `a/gsm8k/predictions.jsonl`, the file's own name says nothing.
        if len(parts) > 2 and parts[-1].lower() in _PLAIN_NAMES:
            parts.pop()
        *_, above, folder, stem = None, None, *(part.encode(errors="replace").decode() for part in parts)
        return cls(above=above, folder=folder, stem=stem, **known)


class Setup(_Model):
    """How a result was scored: what a report needs to know of the rubric, the judges and the run."""

    rubric_hash: str
    version: str
    scale: float = 1
    pass_mark: float = 0.5
    metrics: dict[str, MetricSetup]
    group_by: list[Grouping] = Field(default_factory=list)
    judges: list[str] = Field(default_factory=list)
    asking: Omittable[Asking] = None  # how the judges were asked, where the result records it
    no_images: bool = False
    begins_in_thinking: Omittable[bool] = None
    split: bool = Field(False, exclude_if=not_)  # each criterion had a call of its own
    # How many of the run's questions have no output, and no result either.
    missing: int = Field(0, ge=0, exclude_if=not_)
    dataset: Omittable[Dataset] = None
    origin: Omittable[Origin] = None
    holds: Omittable[list[str]] = None  # Hashes of the rubric's own samples. Results before 0.3.0 lack it.
    warnings: Omittable[list[str]] = None  # What in the rubric may not do what its author meant.

    @property
    def shows_images(self) -> bool:
        """Whether a judge is shown the samples' images. By default, a rubric's `show` includes them."""
        asked = (metric.asked or {} for metric in self.metrics.values() if metric.judge)
        is_wanted = any("images" in keys.get("show", ["images"]) for keys in asked)
        return is_wanted and bool(self.judges) and not self.no_images

    @property
    def plugins(self) -> list[str]:
        """The name and version of each plug-in that its metrics run."""
        return sorted({metric.plugin for metric in self.metrics.values() if metric.plugin})


class Result(_Model):
    """One sample's scores. Unless `status` is `scored`, `score` is null and `reason` says why.

    `sample` is the sample without its images. Where the input held none, it has only the metadata.
    """

    id: Id
    attempt: int = 0
    rubric: str
    status: Status
    score: Value | None = None
    reason: Omittable[str] = None
    kind: Omittable[ErrorKind] = None
    missing: Omittable[Literal[True]] = None  # a dataset question with no output, scored 0
    images: int = Field(0, ge=0, exclude_if=not_)  # How many the sample had.
    metrics: dict[str, MetricResult]
    usage: Usage = Field(default_factory=Usage)
    sample: Sample
    setup: Setup
    format_version: int = RESULT_FORMAT

    @property
    def model(self) -> str | None:
        """The model that wrote the output, if the sample names it."""
        return model_in(self.sample.metadata)

    @property
    def explanation(self) -> str:
        """Each metric's value and reasons, one a line, for tools that show a single text."""
        return "\n".join(f"{name}: {_explain(metric)}" for name, metric in self.metrics.items())


def _explain(metric: MetricResult) -> str:
    notes = [metric.status if metric.value is None else f"{metric.value:.3g}", metric.reason]
    notes += [metric.answer and f'answer "{metric.answer}"']
    notes += [
        f"{name} {criterion.value:.3g}: {criterion.reason}"
        for name, criterion in (metric.criteria or {}).items()
    ]
    return "; ".join(filter(None, notes))


def stop_reason(result: Result) -> str | None:
    """Why the next sample would fail too, if it would. A metric of weight 0 counts."""
    for metric in result.metrics.values():
        if metric.kind in STOPS_A_RUN:
            return metric.reason
    return None


def weighted_mean(
    values_and_weights: Iterable[tuple[float, float]], below_zero: bool = False
) -> float | None:
    """The one formula for a score; null if nothing has weight.

    A negative weight is a penalty: it subtracts and stays out of the divisor. The mean stops at 0, unless
    `below_zero`.
    """
    pairs = list(values_and_weights)
    divisor = fsum([weight for _, weight in pairs if weight > 0])
    if not divisor:
        return None
    mean = fsum([value * weight for value, weight in pairs]) / divisor
    return mean if below_zero else max(0.0, mean)


def criteria_value(values: Iterable[tuple[CriterionResult, float]], below_zero: bool = False) -> float | None:
    """Apply a metric's formula to criteria, each with a value. Return None if none can earn points."""
    return weighted_mean(
        (
            (1 - value if criterion.lower_is_better else value, criterion.weight)
            for criterion, value in values
        ),
        below_zero,
    )
