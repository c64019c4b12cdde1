"""The bodies of requests, and the examples of them that the OpenAPI page shows."""

from typing import Annotated, Any

from fastapi import Path
from fastapi.openapi.models import Example
from pydantic import BaseModel, ConfigDict, Field, PlainValidator, SkipValidation, model_validator

from judge_service.errors import suggest
from judge_service.questions import MatchBy
from judge_service.sample import Sample

MATCH_BY = "What makes two rows one question. By default it is the id, where the questions bear it out."


def _name_or_rubric(given: Any) -> Any:
    if not isinstance(given, str | dict):
        raise ValueError("give a rubric's name, or a whole rubric as an object")
    return given


RubricOrName = Annotated[
    str | dict[str, Any], PlainValidator(_name_or_rubric, json_schema_input_type=str | dict[str, Any])
]
# Documented as a sample, but parsed later, by the same code as on the command line.
RawSample = SkipValidation[Sample]


class StrictModel(BaseModel):
    """Refuses an unknown field, which may be a typo or an attempt to set the judge's address."""

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown(cls, given: Any) -> Any:
        known = cls.__pydantic_fields__
        for key in given if isinstance(given, dict) else ():
            if key not in known:
                raise ValueError(f"unknown field {key[:80]!r}; {suggest(key[:80], known)}")
        return given


class ScoringOptions(StrictModel):
    """The fields that every scoring request has."""

    model_config = ConfigDict(frozen=True, strict=True)

    rubric: RubricOrName = Field(description="A rubric's name, or a whole rubric.")
    metrics: list[str] | None = Field(None, max_length=50, description="Run only these metrics.")
    judge: str | None = Field(None, max_length=1000, description="One of the judges in `GET /v1/judges`.")
    no_images: bool = Field(False, description="Judge the text alone.")
    begins_in_thinking: bool | None = Field(
        None, description="An output is thinking until it closes the tag."
    )


class ScoreRequest(ScoringOptions):
    sample: RawSample


class BatchRequest(ScoringOptions):
    samples: list[RawSample]
    match_by: MatchBy | None = Field(None, description=MATCH_BY)


# Each example runs as it is, with no judge.
RubricName = Annotated[str, Path(openapi_examples={"mcq": {"value": "mcq"}})]
NewRubricName = Annotated[str, Path(openapi_examples={"brief": {"value": "brief"}})]

_CHOICE = {
    "input": "Which gas glows red in signs?",
    "choices": ["Argon", "Neon"],
    "output": "Argon glows violet, so it is neon.\nANSWER: B",
    "target": "B",
}
_RUBRIC = {"name": "brief", "metrics": {"short": {"rule": {"words": {"max": 12}}}}}
_RUBRIC_TEXT = "name: brief\nmetrics:\n  short:\n    rule:\n      words: {max: 12}\n"
_PROMPT = "<|user|>Which is a noble gas? A. Oxygen B. Neon<|assistant|>"


def _examples(**values: Any) -> dict[str, Example]:
    return {name.replace("_", " "): Example(value=value) for name, value in values.items()}


SCORE_EXAMPLES = _examples(
    multiple_choice={"rubric": "mcq", "sample": _CHOICE},
    math={"rubric": "math", "sample": {"output": r"So the share is $\boxed{\frac{1}{2}}$.", "target": "0.5"}},
    a_whole_rubric={"rubric": _RUBRIC, "sample": {"output": "Lima is the capital of Peru."}},
)
BATCH_EXAMPLES = _examples(
    one_right_and_one_wrong={"rubric": "mcq", "samples": [_CHOICE, {"output": "A", "target": "C"}]}
)
OPENRLHF_EXAMPLES = _examples(
    rollout={"query": [f"{_PROMPT}ANSWER: B<|end|>"], "prompts": [_PROMPT], "labels": ["B"]}
)
PROMPTFOO_EXAMPLES = _examples(
    assertion={"output": "ANSWER: B", "context": {"prompt": "A. Oxygen B. Neon", "vars": {"target": "B"}}}
)
RUBRIC_BODY = {
    "requestBody": {
        "required": True,
        "content": {
            "application/yaml": {"schema": {"type": "string"}, "examples": _examples(brief=_RUBRIC_TEXT)},
            "application/json": {"schema": {"type": "object"}, "examples": _examples(brief=_RUBRIC)},
        },
    }
}
