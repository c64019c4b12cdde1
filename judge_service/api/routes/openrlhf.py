"""OpenRLHF's remote reward model."""

import asyncio
from typing import Annotated, Any, Self

from fastapi import APIRouter, Body, Query, Request
from pydantic import BaseModel, Field, model_validator

from judge_service.api import examples
from judge_service.api.problems import documented
from judge_service.api.routes.options import Options
from judge_service.api.scoring import check_batch, score_many
from judge_service.api.transcript import find_response, without_markers
from judge_service.attempts import Row
from judge_service.reward import FLAGS, target_of
from judge_service.sample import Gap

router = APIRouter(tags=["Other tools"])


class RewardOptions(Options):
    end_token: list[Annotated[str, Field(min_length=1, max_length=100)]] = Field(
        [], max_length=16, description="An end token to strip, beside the well-known ones."
    )


class Rollouts(BaseModel):
    query: list[str] = Field(description="Each prompt with its response, special tokens and all.")
    prompts: list[str]
    labels: list[Any] | None = Field(None, description="Each one's target, or an object of sample fields.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(self.prompts) != len(self.query) or (self.labels and len(self.labels) != len(self.query)):
            raise ValueError("query, prompts and labels differ in length; give one of each for every sample")
        return self


class Rewards(BaseModel):
    rewards: list[float]
    scores: list[float]
    extra_logs: dict[str, list[float]] = Field(description="1 where a reward stands in for a score.")


@router.post("/v1/openrlhf/{rubric}", responses=documented(404, 413, 422, 502))
async def openrlhf(
    request: Request,
    rubric: examples.RubricName,
    options: Annotated[RewardOptions, Query()],
    body: Annotated[Rollouts, Body(openapi_examples=examples.OPENRLHF)],
) -> Rewards:
    """Reward each response alone, without its prompt. Under load a request waits, and is never refused."""
    check_batch(request, "query", len(body.query))
    scorer = await options.scorer(request, rubric)
    rows = await asyncio.to_thread(_rows, body, options.end_token)
    outcomes = [options.settle(result) for result in await score_many(request, scorer, rows, patient=True)]
    rewards = [outcome.number for outcome in outcomes]
    flags = {flag: [float(each.flag == flag) for each in outcomes] for flag in FLAGS}
    return Rewards(rewards=rewards, scores=rewards, extra_logs=flags)


def _rows(body: Rollouts, end_tokens: list[str]) -> list[Row]:
    labels = body.labels or [None] * len(body.query)
    return [_row(*each, end_tokens) for each in zip(body.query, body.prompts, labels, strict=True)]


def _row(query: str, prompt: str, label: Any, end_tokens: list[str]) -> Row:
    if (response := find_response(query, prompt, end_tokens)) is None:
        cure = "send the prompt as the model saw it, after templating"
        return Gap("bad_sample", f'"query" starts with neither its prompt nor the end of it; {cure}')
    fields = dict(label) if isinstance(label, dict) else {"target": label}
    if "target" in fields:
        fields["target"] = target_of(fields["target"])
    # Rollouts of one question share its id, which some rubrics refuse.
    return {"input": without_markers(prompt), **fields, "id": None, "output": response}
