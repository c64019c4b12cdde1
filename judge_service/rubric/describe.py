"""A rubric in plain words."""

from collections.abc import Iterator

from judge_service.rubric.graders import SHOWN_IF_PRESENT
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
