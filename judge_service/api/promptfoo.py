"""promptfoo's webhook assertion."""

import json
from contextlib import suppress
from typing import Annotated, Any

from fastapi import APIRouter, Body, Query, Request
from pydantic import BaseModel, Field

from judge_service.api import schemas
from judge_service.api.problems import documented
from judge_service.api.score_routes import UrlOptions, score_one
from judge_service.conversation import Message, has_calls, is_message
from judge_service.errors import InputError
from judge_service.readers.rollouts import rollout_sample, target_of
from judge_service.report.outcome import passes
from judge_service.sample import dig

router = APIRouter(tags=["Other tools"])


class Context(BaseModel):
    prompt: Any = None
    vars: dict[str, Any] | None = Field(None, description="`target`, else `reference`, is the target.")


class Assertion(BaseModel):
    output: Any
    context: Context = Context()


class Grade(BaseModel):
    passed: bool = Field(serialization_alias="pass")
    score: float
    reason: str


@router.post("/v1/promptfoo/{rubric}", responses=documented(404, 422, 429, 502))
async def promptfoo(
    request: Request,
    rubric: schemas.RubricName,
    options: Annotated[UrlOptions, Query()],
    body: Annotated[Assertion, Body(openapi_examples=schemas.PROMPTFOO_EXAMPLES)],
) -> Grade:
    """An output passes with at least the rubric's pass mark. One that was not scored never passes."""
    for name in ("on_error", "on_bad_output"):
        if not isinstance(number := getattr(options, name), str) and not 0 <= number <= 1:
            raise InputError(f"{name}: promptfoo takes no score outside 0 to 1; give a number in that range")
    scorer = await options.scorer(request, rubric)
    result = await score_one(request, scorer, _sample(body))
    score, flag = options.reward(result)
    reason = f"not scored ({flag}): {result.reason}" if flag else result.explanation
    if score < 0 and not flag:
        reason = f"the score is {score:.3g}, but promptfoo takes none below 0\n{reason}"
    passed = not flag and passes(score, result.setup.pass_mark)
    return Grade(passed=passed, score=max(score, 0), reason=reason)


def _sample(body: Assertion) -> dict[str, Any]:
    variables = body.context.vars or {}
    targets = (target_of(variables.get(name)) for name in ("target", "reference"))
    label = next((target for target in targets if target is not None), None)
    return rollout_sample(_output(body.output), label, variables, _input(body.context.prompt))


def _input(prompt: Any) -> Any:
    """Return the sample's input. promptfoo sends a chat prompt as its messages, encoded as JSON text."""
    text = _as_text(prompt)
    with suppress(ValueError, RecursionError):
        messages = json.loads(text or "")
        if messages and isinstance(messages, list) and all(map(is_message, messages)):
            return messages
    return text


def _output(output: Any) -> Any:
    """Return the sample's output.

    A reply that calls tools arrives either as a whole message or as just the calls. Any other object is
    turned into JSON text.
    """
    items = output if isinstance(output, list) else [output]
    if items and all(dig(item, "function.name") and dig(item, "function.arguments") for item in items):
        return {"role": "assistant", "content": None, "tool_calls": items}
    with suppress(ValueError):
        if all(map(is_message, items)) and any(Message.model_validate(item).is_assistant for item in items):
            return items
    if has_calls(items):
        return {"role": "assistant", "content": items}
    return _as_text(output) or ""


def _as_text(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else json.dumps(value, ensure_ascii=False)
