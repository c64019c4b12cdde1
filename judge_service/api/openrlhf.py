"""The endpoint for OpenRLHF's remote reward model.

OpenRLHF sends a decoded transcript: the prompt, perhaps cut from the left, and then the response. We find the
boundary between them by working from the start of the transcript, which the policy did not write. If we
searched for a chat template's marker instead, a policy could move the boundary by writing that marker, and so
hide part of its response.
"""

import re
import unicodedata
from array import array
from collections.abc import Callable, Coroutine, Sequence
from typing import Annotated, Any, Self

from fastapi import APIRouter, Body, Query, Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel, Field, model_validator

from judge_service.api import schemas
from judge_service.api.monitoring import LOG_FIELDS
from judge_service.api.problems import FORESEEN, as_problem, documented
from judge_service.api.request_work import in_thread
from judge_service.api.score_routes import UrlOptions, check_batch, score_many
from judge_service.attempts import Row
from judge_service.errors import STOPS_A_RUN, ErrorKind
from judge_service.readers.rollouts import label_fields
from judge_service.reading.reply import open_thinking
from judge_service.result import Result
from judge_service.reward import FLAGS, Score
from judge_service.sample import Gap

_LOGGED_HINTS: dict[ErrorKind | None, str] = {
    None: "every metric was skipped; check that the labels have the fields that the rubric needs",
    "bad_sample": "a label is blank or does not suit the rubric, or a prompt is not in its query",
}


class _LoggedRoute(APIRoute):
    """Logs why a request was refused, since OpenRLHF shows only the status and reads no error's body."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_and_log(request: Request) -> Response:
            try:
                return await handle(request)
            except FORESEEN as error:
                # If a sample failed, the log fields are already set, with a message that does not quote the
                # sample.
                request.scope.setdefault(LOG_FIELDS, {"detail": as_problem(error).detail})
                raise

        return handle_and_log


router = APIRouter(tags=["Other tools"], route_class=_LoggedRoute)


class RewardOptions(UrlOptions):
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
    rubric: schemas.RubricName,
    options: Annotated[RewardOptions, Query()],
    body: Annotated[Rollouts, Body(openapi_examples=schemas.OPENRLHF_EXAMPLES)],
) -> Rewards:
    """Reward each response alone, without its prompt. Under load a request waits, and is never refused."""
    check_batch(request, "query", len(body.query))
    scorer = await options.scorer(request, rubric)
    rows = await in_thread(request, _rows, body, options.end_token)
    results = await score_many(request, scorer, rows, wait=True)
    if failed := next((result for result in results if Score.of(result).flag == "judge_failed"), None):
        request.scope[LOG_FIELDS] = {"kind": failed.kind or "skipped", "detail": _logged_reason(failed)}
    outcomes = list(map(options.reward, results))
    rewards = [outcome.number for outcome in outcomes]
    flags = {flag: [float(outcome.flag == flag) for outcome in outcomes] for flag in FLAGS}
    return Rewards(rewards=rewards, scores=rewards, extra_logs=flags)


def _logged_reason(result: Result) -> str | None:
    """Return a reason that is safe to log.

    Most reasons can quote a sample, so only those about the judge or the service are logged as they are.
    """
    if result.kind in STOPS_A_RUN | {"no_judge", "not_cached"}:
        return result.reason
    return _LOGGED_HINTS.get(result.kind, "a sample has no score; send it to /v1/score to see why")


def _rows(body: Rollouts, end_tokens: list[str]) -> list[Row]:
    labels = body.labels or [None] * len(body.query)
    return [_row(*rollout, end_tokens) for rollout in zip(body.query, body.prompts, labels, strict=True)]


def _row(query: str, prompt: str, label: Any, end_tokens: list[str]) -> Row:
    if (response := find_response(query, prompt, end_tokens)) is None:
        hint = "send the prompt as the model saw it, after templating"
        return Gap("bad_sample", f'"query" starts with neither its prompt nor the end of it; {hint}')
    # The id is dropped because all rollouts of a question share it, and some rubrics refuse a repeated id.
    return {"input": without_markers(prompt), **label_fields(label), "id": None, "output": response}


# The longest prompt that we align, in characters. Aligning takes about a second for each million.
MAX_ALIGNED = 2_000_000
SURE_MATCH = 32  # A match of this many characters does not happen by chance.
LEAST_MATCH = 6
TAIL = 16

_ENDS = "im_end end endoftext end_of_text eot_id eom_id eot EOT end_of_turn END_OF_TURN_TOKEN return call"
_ENDS += " endofturn user observation role_end eos pad finetune_right_pad_id"
END_TOKENS = (
    *(f"<|{name}|>" for name in _ENDS.split()),
    *("</s>", "<eos>", "<end_of_turn>", "<turn|>", "<pad>", "[PAD]", "[EOS]", "[|endofturn|]", "<seed:eos>"),
    *("<｜end▁of▁sentence｜>", "<｜▁pad▁｜>"),
)

# The start tokens and padding that a tokeniser may put before a prompt, as they look after `_squeeze`.
_LEAD = re.compile(
    r"(?:<(?:s|/s|bos|pad|sop|BOS_TOKEN)>|\[(?:CLS|PAD|gMASK)]"
    r"|<\|(?:(?:begin|start|end)[_▁]?of[_▁]?(?:text|sentence)|pad|eot_id|finetune_right_pad_id)\|>)*+"
)
_MARKER = re.compile(r"<[|｜][\w▁]{1,40}[|｜]>|</?s>|<(?:bos|eos|start_of_turn|end_of_turn)>|\[/?INST]")
# A run of the same special token, such as the patches of an image, counts as a single token.
_RUN = r"(<[^<>\s]{1,40}>)(?:\s*\1)*+"
_UNIT = re.compile(rf"{_RUN}|[^\s\ufffd]")


def find_response(query: str, prompt: str, end_tokens: Sequence[str] = ()) -> str | None:
    """Return everything after the prompt, without end tokens, or None if the prompt's end is not found."""
    start = len(prompt) if query.startswith(prompt) else _align(query, prompt)
    if start is None:
        return None
    return open_thinking(prompt) + _strip_end(query[start:], (*end_tokens, *END_TOKENS)).strip()


def without_markers(prompt: str) -> str:
    """Remove a chat template's markers, which the judge's own tokeniser might obey."""
    return re.sub(r"\n{3,}", "\n\n", _MARKER.sub("\n", prompt.removesuffix(open_thinking(prompt)))).strip()


def _align(query: str, prompt: str) -> int | None:
    if len(prompt) > MAX_ALIGNED:
        return None
    text, whole = _squeeze(query[: 2 * MAX_ALIGNED]), _squeeze(prompt)
    lead = _lead(text)
    length = _prompt_length(text[lead:], whole[_lead(whole) :])
    return None if length is None else _unsqueezed(query, lead + length)


def _prompt_length(text: str, prompt: str) -> int | None:
    """Return the length of the start of `text` that is the prompt, or what is left of it after a cut."""
    overlap = _overlap(prompt, text)
    cut = prompt.find(text[:SURE_MATCH]) if len(text) >= SURE_MATCH else -1
    if overlap >= min(len(prompt), SURE_MATCH) or (overlap >= LEAST_MATCH and cut < 0):
        return overlap
    return _by_tail(text, prompt[max(cut, 0) :])


def _by_tail(text: str, prompt: str) -> int | None:
    """Find the end of a prompt that tokenising has changed, for example by inserting <unk>.

    We count how often the prompt's last characters occur in the prompt, and skip that many occurrences in the
    text.
    """
    tail, end = prompt[-TAIL:], 0
    for _ in range(prompt.count(tail)):
        if (found := text.find(tail, end)) < 0:
            return None
        end = found + len(tail)
    expected = len(prompt) + (len("<unk>") - 1) * text.count("<unk>", 0, end)
    return end if abs(end - expected) <= TAIL + len(prompt) // 10 else None


def _overlap(prompt: str, text: str) -> int:
    """Return the length of the longest suffix of `prompt` that is a prefix of `text`.

    This uses the Knuth-Morris-Pratt algorithm, which takes linear time.
    """
    # A space is a safe separator, because both texts have had their spaces removed.
    joined = f"{text[: len(prompt)]} {prompt}"
    borders, length = array("i", [0]), 0
    for character in joined[1:]:
        while length and character != joined[length]:
            length = borders[length - 1]
        length += character == joined[length]
        borders.append(length)
    return length


def _squeeze(text: str) -> str:
    """Normalize away what tokenisers change: spaces, Unicode forms, and the half character left by a cut."""
    return "".join(map(_plain, _UNIT.finditer(text)))


def _plain(unit: re.Match[str]) -> str:
    return unicodedata.normalize("NFKD", unit[1] or unit[0]).replace(" ", "")


def _lead(squeezed: str) -> int:
    return found.end() if (found := _LEAD.match(squeezed)) else 0


def _unsqueezed(text: str, length: int) -> int:
    """Convert a length in the squeezed text to the corresponding offset in the original `text`."""
    for unit in _UNIT.finditer(text):
        if length <= 0:
            return unit.start()
        length -= len(_plain(unit))
    return len(text)


def _strip_end(response: str, tokens: tuple[str, ...]) -> str:
    """Strip end tokens from the end only, because a policy can spell one out and then go on writing."""
    end = len(response)
    while end:
        if response[end - 1].isspace():
            end -= 1
        elif token := next((token for token in tokens if response.endswith(token, 0, end)), None):
            end -= len(token)
        else:
            break
    return response[:end]
