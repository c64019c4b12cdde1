"""A rubric in plain words, and the JSON Schema by which editors complete and check one."""

from collections.abc import Iterator
from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from judge_service.graders.base import Need
from judge_service.rubric.model import Metric, Rubric

_MEANINGS = {
    "output": "the model's reply",
    "input": "the question or the conversation",
    "choices": "the options' texts",
    "target": "the reference answer",
    "reasoning": "an explanation given apart from the output",
    "metadata.contexts": "the passages that the model was given",
    "images": "the images that the model saw",
}


def needs(rubric: Rubric) -> list[str]:
    """A line for each field that the rubric reads, as `field: what it holds`. Required ones come first."""
    meanings: dict[str, str] = {"output": _MEANINGS["output"]}
    required = {"output"}
    users: dict[str, dict[str, None]] = {}
    for name, metric in rubric.metrics.items():
        for field, meaning, optional in _needs_of(metric):
            meanings.setdefault(field, meaning or _MEANINGS.get(field, "any value"))
            if not optional and (metric.when or metric.optional):
                users.setdefault(field, {})[name] = None
            elif not optional:
                required.add(field)
    lines = [f"{field}: {meaning}" for field, meaning in meanings.items() if field in required]
    for field, meaning in meanings.items():
        if field not in required:
            case = f"only for {', '.join(users[field])}" if field in users else "optional"
            lines.append(f"{field}: {meaning} ({case})")
    return lines


def _needs_of(metric: Metric) -> Iterator[Need]:
    if metric.when:
        yield Need(metric.when)
    yield from metric.spec.needs()


def describe(rubric: Rubric) -> list[str]:
    """The lines of `rubric show`."""
    lines = [f"{rubric.name}: {rubric.description}" if rubric.description else rubric.name]
    lines += ["", "A sample needs", *(f"  {need}" for need in needs(rubric)), "", "Metrics"]
    for name, metric in rubric.metrics.items():
        lines.append(f"  {name} ({', '.join(_terms(metric))})")
        first, *rest = metric.spec.describe()
        lines += [f"    {line}" for line in (f"{metric.grader}: {first}", *rest)]
    lines += [
        "",
        f"Tables show scores out of {rubric.scale:g}; {rubric.pass_mark * rubric.scale:g} or more passes.",
    ]
    if rubric.missing == "zero":
        lines.append("A dataset question with no output scores 0.")
    if rubric.attempts == "one":
        lines.append("A repeated id is refused.")
    if rubric.attempts == "apart":
        lines.append("A repeated id with other criteria counts as a question of its own.")
    return lines


def judge_use(rubric: Rubric) -> str:
    """Whether a run of the usual metrics needs a judge: yes, sometimes or no."""
    usual = [metric for metric in rubric.metrics.values() if not metric.optional]
    if any(metric.spec.traits.judge == "always" and not metric.when for metric in usual):
        return "yes"
    return "sometimes" if any(metric.may_call_judge for metric in usual) else "no"


def _terms(metric: Metric) -> Iterator[str]:
    yield f"weight {metric.weight:g}"
    if metric.when:
        yield f"{'0' if metric.otherwise == 'zero' else 'skipped'} without {metric.when}"
    if metric.requires:
        yield f"0 unless {metric.requires} is 1"
    if metric.optional:
        yield "only when named in `metrics`"


class _Generator(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False  # A title would only repeat the key.


def rubric_schema() -> dict[str, Any]:
    schema = Rubric.model_json_schema(schema_generator=_Generator)
    return {"$schema": _Generator.schema_dialect, **schema, "title": "judge-service rubric"}
