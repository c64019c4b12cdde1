"""A rubric's outline: what the page needs to know of its text, and where each weight is in that text.

JavaScript reorders keys that look like numbers, such as levels named 5 to 1, and rounds long numbers.
So ordered data is sent as lists, and anything that the page sends back is sent as JSON text.
"""

import hashlib
import json
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel

from judge_service.api.submissions import rubric_as_given
from judge_service.rubric import Metric, Rubric, parse_rubric
from judge_service.rubric.describe import needs
from judge_service.rubric.edits import ValueSpan, YamlMapping

_WEIGHTS: dict[str, Any] = {"__all__": {"weight": True, "judge": {"criteria": {"__all__": {"weight"}}}}}


class Weighted(BaseModel):
    name: str
    title: str
    weight: float
    weight_span: ValueSpan


class CriterionOutline(Weighted):
    ask: str
    lower_is_better: bool


class MetricOutline(Weighted):
    grader: str
    requires: str | None
    optional: bool
    criteria: list[CriterionOutline]
    has_sample_criteria: bool
    reads_options: bool
    reads_target: bool
    needs_target: bool
    shows_images: bool
    is_pair: bool
    is_transcript: bool


class Row(BaseModel):
    """A sample as JSON text, or why this row of a file holds none."""

    label: str
    sample: str | None = None
    error: str | None = None


class Outline(BaseModel):
    name: str
    name_span: ValueSpan
    scale: float
    needs: list[str]
    metadata_texts: list[str]  # the keys of metadata that are read as text, and so get a field
    metrics: list[MetricOutline]
    examples: list[Row]
    rubric: str  # as JSON text, for /v1/score
    marks_hash: str  # hashes the metrics without their weights; a result's marks are valid until it changes


def outline_of(text: str) -> Outline:
    """Raise `RubricError` unless the text is a valid rubric."""
    rubric, source = parse_rubric(text), YamlMapping.of(text)
    metrics = zip(rubric.metrics.items(), source.child("metrics").children(), strict=True)
    unweighted = rubric.model_dump_json(include={"metrics"}, exclude={"metrics": _WEIGHTS})
    return Outline(
        name=rubric.name,
        name_span=source.span("name"),
        scale=rubric.scale,
        needs=needs(rubric),
        metadata_texts=list(dict.fromkeys(_metadata_texts(rubric))),
        metrics=[_metric(name, metric, part) for (name, metric), part in metrics],
        examples=_examples(rubric),
        rubric=json.dumps(rubric_as_given(rubric)),
        marks_hash=hashlib.sha256(unweighted.encode()).hexdigest(),
    )


def _metadata_texts(rubric: Rubric) -> Iterator[str]:
    for metric in rubric.metrics.values():
        against = metric.spec.traits.against
        for need in metric.spec.needs():
            section, _, key = need.field.partition(".")
            if section == "metadata" and "." not in key and (not need.meaning or need.field == against):
                yield key


def _metric(name: str, metric: Metric, source: YamlMapping) -> MetricOutline:
    traits = metric.spec.traits
    return MetricOutline(
        name=name,
        title=metric.title or name,
        weight=metric.weight,
        weight_span=source.span("weight"),
        grader=metric.grader,
        requires=metric.requires,
        optional=metric.optional,
        criteria=_criteria(metric, source),
        has_sample_criteria=traits.sample_criteria and traits.judge is not None,
        reads_options=traits.picks_option,
        reads_target=traits.checks_answer,
        needs_target=traits.checks_answer and not metric.when,
        is_pair=traits.against is not None,
        is_transcript=traits.reviews == "transcript",
        shows_images=any(need.field == "images" for need in metric.spec.needs()),
    )


def _criteria(metric: Metric, source: YamlMapping) -> list[CriterionOutline]:
    if metric.spec.traits.against or not (criteria := metric.spec.questions()):
        return []
    parts = source.child(metric.grader).child("criteria").children()
    return [
        CriterionOutline(
            name=name,
            title=criterion.title or name,
            weight=criterion.weight,
            weight_span=part.span("weight"),
            ask=criterion.ask,
            lower_is_better=criterion.lower_is_better,
        )
        for (name, criterion), part in zip(criteria.items(), parts, strict=True)
    ]


def _examples(rubric: Rubric) -> list[Row]:
    return [
        Row(label=example.name or f"example {number}", sample=json.dumps(example.sample))
        for number, example in enumerate(rubric.examples, 1)
    ]
