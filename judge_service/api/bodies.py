"""What callers send."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, PlainValidator, SkipValidation, model_validator

from judge_service.errors import suggest
from judge_service.sample import Sample


def _name_or_rubric(given: Any) -> Any:
    if not isinstance(given, str | dict):
        raise ValueError("give a rubric's name, or a whole rubric as an object")
    return given


RubricOrName = Annotated[
    str | dict[str, Any], PlainValidator(_name_or_rubric, json_schema_input_type=str | dict[str, Any])
]
# Documented as a sample, but parsed later, by the same code as on the command line.
RawSample = SkipValidation[Sample]


class Closed(BaseModel):
    """Refuses a field that it does not know, which may be a slip, or a try at setting the judge's address."""

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown(cls, given: Any) -> Any:
        known = cls.__pydantic_fields__
        for key in given if isinstance(given, dict) else ():
            if key not in known:
                raise ValueError(f"unknown field {key[:80]!r}; {suggest(key[:80], known)}")
        return given


class Scoring(Closed):
    """How to score."""

    model_config = ConfigDict(frozen=True, strict=True)

    rubric: RubricOrName = Field(description="A rubric's name, or a whole rubric.")
    metrics: list[str] | None = Field(None, max_length=50, description="Run only these metrics.")
    judge: str | None = Field(None, max_length=1000, description="One of the judges in `GET /v1/judges`.")
    no_images: bool = Field(False, description="Judge the text alone.")


class ScoreRequest(Scoring):
    sample: RawSample


class BatchRequest(Scoring):
    samples: list[RawSample]
