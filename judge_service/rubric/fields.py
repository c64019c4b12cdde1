"""The value types that a rubric is made of."""

import re
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from judge_service.errors import suggest

SAMPLE_FIELDS = ("input", "choices", "output", "target", "reasoning", "images")
NAME = re.compile(r"\w[\w-]{0,63}")


class Part(BaseModel):
    """A part of a rubric. Strict, so that a slip fails on loading and never changes a score."""

    model_config = ConfigDict(frozen=True, extra="forbid", strict=True, allow_inf_nan=False, defer_build=True)


def _name(name: str) -> str:
    if not NAME.fullmatch(name):
        raise ValueError(f'"{name[:80]}" is not a name; use up to 64 letters, digits, "_" and "-"')
    return name


def _field(*known: str) -> AfterValidator:
    def check(name: str) -> str:
        if name in known or re.fullmatch(r"metadata\..+", name):
            return name
        raise ValueError(f'unknown field "{name}"; {suggest(name, [*known, f"metadata.{name}"])}')

    return AfterValidator(check)


Name = Annotated[str, AfterValidator(_name)]
Text = Annotated[str, Field(min_length=1, max_length=20_000)]
Number = Annotated[float, Field(ge=-1e6, le=1e6)]
FieldName = Annotated[str, _field(*SAMPLE_FIELDS)]
TextFieldName = Annotated[str, _field("output", "reasoning", "input")]
ShownName = Annotated[str, _field(*SAMPLE_FIELDS, "counts")]
