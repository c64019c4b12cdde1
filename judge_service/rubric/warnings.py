"""Warnings about parts of a valid rubric that may not do what its author meant.

They are shown by `rubric check` and in every report.
"""

import re
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING, Any

from judge_service.judge.criterion import Criterion

if TYPE_CHECKING:
    from judge_service.rubric.model import Rubric

_FIELD_WORDS = (
    "input|question|prompt|query|instruction|output|answer|response|reply|completion|prediction"
    "|target|reference|expected|expected_output|ground_truth|contexts?"
)
_PLACEHOLDER = re.compile(
    rf"\{{\{{\s*[\w.\[\]-]+\s*(?:\|[^{{}}]*)?\}}\}}|(?<![\w\\}}])\{{(?:{_FIELD_WORDS})\}}"
)
_SINGLE_BRACES = re.compile(rf"(?<![\w\\{{}}])\{{(?:{_FIELD_WORDS})\}}")
_NUMBER = re.compile(r"\d+(?:\.\d+)?")
# A prompt's field in another tool's syntax, such as {{output|upper}} or {{choices[0]}}.
_FOREIGN_FIELD = re.compile(r"\{\{ *[^\W\d][\w.-]*(?:[|\[]| +[\w|])[^{}\"\n]*\}\}")


def rubric_warnings(rubric: "Rubric", metrics: Collection[str] | None = None) -> Iterator[str]:
    """Yield the warnings about these metrics, or by default about all."""
    for name, metric in rubric.metrics.items():
        if metrics is not None and name not in metrics:
            continue
        field = metric.field
        if field and (field.min, field.max) == (1, rubric.scale) and not field.lower_is_better:
            yield (
                f'metric "{name}" counts from `min`, so a {field.name} of 1 is reported as 0; '
                "to report the numbers as they are, write `min: 0`"
            )
        if metric.traits.judge != "always":
            continue
        texts = _texts(metric.spec.model_dump(exclude={"worked_examples", "prompt"}))
        for found in dict.fromkeys(found for text in texts for found in _PLACEHOLDER.findall(text)):
            yield (
                f'metric "{name}" holds {found}, which is sent to the judge as it stands; remove it and list '
                "the sample's field under `show`, or write a `prompt` of your own"
            )
        if prompt := getattr(metric.spec, "prompt", None):
            text = f"{prompt.system or ''}\n{prompt.user}"
            for found in dict.fromkeys(_FOREIGN_FIELD.findall(text)):
                yield f'the prompt of "{name}" holds {found}, which is not filled in; name a field alone'
            for found in dict.fromkeys(_SINGLE_BRACES.findall(text)):
                yield f'the prompt of "{name}" holds {found}, which is not filled in; double its braces'
            if not metric.traits.against and not {metric.traits.reviews, "output"} & set(prompt.fields):
                yield f'the prompt of "{name}" never shows the judge the reply; write {{{{output}}}} for it'
        for key, criterion in metric.spec.questions().items() if not metric.traits.against else ():
            if problem := shifted_scale(criterion, rubric.scale):
                yield f'criterion "{key}": {problem}'


def shifted_scale(criterion: Criterion, scale: float) -> str | None:
    """Return a warning if levels that are named by numbers would be reported as different numbers.

    That is misleading only if `scale` equals the highest of the numbers, because a mean score then looks like
    a mean mark.
    """
    found = [_NUMBER.search(name) for name in criterion.levels or ()]
    numbers = [float(number[0]) for number in found if number]
    if not numbers or len(numbers) < len(found) or max(numbers) != scale:
        return None
    shown = [value * scale for value in criterion.level_values.values()]
    wrong = [pair for pair in zip(numbers, shown, strict=True) if abs(pair[0] - pair[1]) > 1e-9]
    if not wrong:
        return None
    mark, reported = wrong[(len(wrong) - 1) // 2]
    return (
        f"levels are spaced evenly from 0 to 1, so a mark of {mark:g} is reported as {reported:g}; "
        f"to report it as {mark:g}, write `min: {min(numbers):g}` and `max: {scale:g}` in place of `levels`"
    )


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
