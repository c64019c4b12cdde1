"""A sample's fields as the text that a judge or a rule is given."""

import json
import re
from string import ascii_uppercase
from typing import Any

from judge_service.errors import GradingError
from judge_service.sample import Sample

# Only a block that opens the output is thinking: a closing tag alone would let a reply hide its first half.
_THINKING = re.compile(r"\s*<(think|thinking)>(?:.*?</\1>\s*|.*)", re.DOTALL)


def graded_text(sample: Sample, name: str, thinking: bool = False) -> str:
    """The text under review."""
    text = field_text(sample, name)
    if text is None:
        raise missing_field(name)
    if name == "output" and not thinking and (block := _THINKING.match(text)):
        return text[block.end() :]
    return text


def field_text(sample: Sample, name: str) -> str | None:
    value = sample.lookup(name)
    if value is None:
        return None
    if name == "choices":
        return "\n".join(
            f"{letter}) {option}" for letter, option in zip(ascii_uppercase, value, strict=False)
        )
    if name == "target":
        targets = (_target(each, sample) for each in (value if isinstance(value, list) else [value]))
        return "\n".join(target for target in targets if target.strip()) or None  # a blank one is none
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def missing_field(name: str) -> GradingError:
    return GradingError(
        "bad_sample", f'the sample has no "{name}"; add it, or give the metric `when: {name}`'
    )


def _target(target: Any, sample: Sample) -> str:
    """An index from 0 would mislead a judge, so it is shown as its letter."""
    is_index = type(target) is int and 0 <= target < min(len(sample.choices or ()), len(ascii_uppercase))
    return ascii_uppercase[target] if is_index else str(target)
