"""The examples in the OpenAPI page. Each runs as it is, with no judge."""

from typing import Annotated, Any

from fastapi import Path
from fastapi.openapi.models import Example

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


SCORE = _examples(
    multiple_choice={"rubric": "mcq", "sample": _CHOICE},
    math={"rubric": "math", "sample": {"output": r"So the share is $\boxed{\frac{1}{2}}$.", "target": "0.5"}},
    a_whole_rubric={"rubric": _RUBRIC, "sample": {"output": "Lima is the capital of Peru."}},
)
BATCH = _examples(
    one_right_and_one_wrong={"rubric": "mcq", "samples": [_CHOICE, {"output": "A", "target": "C"}]}
)
OPENRLHF = _examples(rollout={"query": [f"{_PROMPT}ANSWER: B<|end|>"], "prompts": [_PROMPT], "labels": ["B"]})
PROMPTFOO = _examples(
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
