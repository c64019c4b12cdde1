"""A rubric in plain words."""

import json
from collections.abc import Iterator

from judge_service.rubric.fields import Part
from judge_service.rubric.graders import SHOWN_IF_PRESENT, Criterion
from judge_service.rubric.model import Metric, Rubric

_MEANINGS = {
    "output": "the model's reply",
    "input": "the question or the conversation",
    "choices": "the options' texts",
    "target": "the reference answer",
    "reasoning": "an explanation given apart from the output",
    "images": "the images that the model saw",
}

# A field, what it holds, and whether the metric can do without it.
_Use = tuple[str, str | None, bool]


def needs(rubric: Rubric) -> list[str]:
    """A line for each field that the rubric reads, as `field: what it holds`. Required ones come first."""
    meanings: dict[str, str] = {"output": _MEANINGS["output"]}
    required = {"output"}
    users: dict[str, dict[str, None]] = {}
    for name, metric in rubric.metrics.items():
        for field, meaning, spare in _uses(metric):
            meanings.setdefault(field, meaning or _MEANINGS.get(field, "any value"))
            if not spare and (metric.when or metric.optional):
                users.setdefault(field, {})[name] = None
            elif not spare:
                required.add(field)
    lines = [f"{field}: {meaning}" for field, meaning in meanings.items() if field in required]
    for field, meaning in meanings.items():
        if field not in required:
            case = f"only for {', '.join(users[field])}" if field in users else "optional"
            lines.append(f"{field}: {meaning} ({case})")
    return lines


def _uses(metric: Metric) -> Iterator[_Use]:
    if metric.when:
        yield metric.when, None, False
    if metric.choice:
        yield "target", "the right option, as its letter, its text or its index from 0", False
        yield "choices", None, True
    if metric.answer:
        yield "target", "the right answer, or a list of answers that are each right", False
    if metric.rule:
        yield metric.rule.grade, None, False
    if judge := metric.judge:
        yield judge.grade, None, False
        yield from ((field, None, field in SHOWN_IF_PRESENT) for field in judge.show if field != "counts")
        for key, path in judge.criteria_from or ():
            if path:
                meaning = "a list of criteria" if key == "ask" else f"each criterion's {key}"
                yield f"metadata.{path.removeprefix('metadata.')}", meaning, key == "tag"


def describe(rubric: Rubric) -> list[str]:
    """The lines of `rubric show`."""
    lines = [f"{rubric.name}: {rubric.description}" if rubric.description else rubric.name]
    lines += ["", "A sample needs", *(f"  {need}" for need in needs(rubric)), "", "Metrics"]
    for name, metric in rubric.metrics.items():
        lines.append(f"  {name} ({', '.join(_terms(metric))})")
        lines += [f"    {line}" for line in _grading(metric)]
    lines += [
        "",
        f"Tables show scores out of {rubric.scale:g}; {rubric.pass_mark * rubric.scale:g} or more passes.",
    ]
    if rubric.missing == "zero":
        lines.append("A dataset question with no output scores 0.")
    if rubric.attempts == "one":
        lines.append("A repeated id is refused.")
    return lines


def judge_use(rubric: Rubric) -> str:
    """Whether a run of the usual metrics needs a judge: yes, sometimes or no."""
    usual = [metric for metric in rubric.metrics.values() if not metric.optional]
    if any(metric.judge and not metric.when for metric in usual):
        return "yes"
    return "sometimes" if any(metric.may_call_judge for metric in usual) else "no"


def _terms(metric: Metric) -> Iterator[str]:
    yield f"weight {metric.weight:g}"
    if metric.when:
        yield f"{'0' if metric.otherwise == 'zero' else 'skipped'} without {metric.when}"
    if metric.requires:
        yield f"0 unless {metric.requires} is 1"
    if metric.optional:
        yield "only when named in --metrics"


def _grading(metric: Metric) -> Iterator[str]:
    if spec := metric.choice or metric.answer:
        question = "Is the option picked the target?" if metric.choice else "Is the final answer the target?"
        yield f"{metric.grader}: {question} {_settings(spec)}".rstrip()
    if metric.rule:
        yield f"rule: 1 if every check holds. {_settings(metric.rule)}"
    if judge := metric.judge:
        yield f"judge: marks the {judge.grade}, and also sees: {', '.join(judge.show) or 'nothing'}"
        yield from (f"- {name} ({_scale(each)}): {each.ask}" for name, each in judge.criteria.items())
        if judge.criteria_from:
            yield f"- each criterion in the sample's {judge.criteria_from.ask}"


def _settings(spec: Part) -> str:
    given = spec.model_dump(exclude_defaults=True)
    return json.dumps(given, ensure_ascii=False) if given else ""


def _scale(criterion: Criterion) -> str:
    names = criterion.level_names
    if criterion.levels:
        names = [f"{name} = {1 - index / criterion.top:.2g}" for index, name in enumerate(names)]
    terms = [" / ".join(names) or f"0 to {criterion.top:g}"]
    if criterion.weight != 1:
        terms.append(f"{'penalty' if criterion.weight < 0 else 'weight'} {abs(criterion.weight):g}")
    return ", ".join([*terms, "lower is better"] if criterion.lower_is_better else terms)
