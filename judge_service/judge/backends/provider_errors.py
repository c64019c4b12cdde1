"""What a failed request means: try again, drop an option, give up on the sample, or give up on the judge.

We look at the status and the error's codes first, and at the words of its message last. Servers quote the
request in their errors, so words that also appear in the sample are never used to decide.
"""

import json
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from functools import cached_property
from typing import Any

from judge_service.errors import GradingError, HintedError
from judge_service.judge.backends.transport import Request
from judge_service.judge.endpoint import Endpoint

MAX_RETRY_AFTER_SECONDS = 120.0
FEW_LOGPROBS = 5  # Every provider that gives log-probabilities gives at least this many.
MIN_REPLY_TOKENS = 32  # A prompt that leaves fewer tokens than this for the reply counts as too long.
# Two things that can keep a model from giving probabilities. When we run into one, it is remembered in the
# same way as a refused option.
ONE_TOKEN = "a limit of one token"
THINKING = "thinking by default"


class CutOffError(Exception):
    """The reply reached its token limit before the verdict was whole."""


class TransientError(HintedError):
    """A failure that may not happen again on a retry."""


class TimedOutError(TransientError):
    pass


class UnreachableError(TransientError):
    pass


class NoLogprobsError(TransientError):
    """A router chose a provider that gives no log-probabilities, and may choose another next time."""


class OverloadedError(TransientError):
    """The provider wants fewer requests. `seconds` is how long to wait, if it said."""

    def __init__(self, message: str, seconds: float | None) -> None:
        super().__init__(message)
        self.seconds = seconds


class RateLimitedError(OverloadedError):
    """A 429, which does not mean that anything is wrong with the call itself."""


class OptionRefusedError(Exception):
    """The provider does not take an option, such as `temperature` or `json_schema`."""

    was_sent = True  # False if LiteLLM refused the option itself, without sending the request.

    def __init__(self, option: str, only_this_schema: bool = False) -> None:
        super().__init__(f"{option} was refused")
        self.option = option
        self.only_this_schema = only_this_schema


class TokenLimitError(Exception):
    """The prompt fits, but the token limit for the reply is too high. `fitting` is the limit to try."""

    def __init__(self, fitting: int) -> None:
        super().__init__(f"only {fitting} tokens fit beside the prompt")
        self.fitting = fitting


class RejectedError(Exception):
    """The provider rejects the request. With `needs_probe`, it may be rejecting every request."""

    def __init__(self, message: str, needs_probe: bool = False, is_blocked: bool = False) -> None:
        super().__init__(message)
        self.needs_probe = needs_probe
        self.is_blocked = is_blocked  # The status was 403, which may come from a firewall.


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


_NO_KEY = _any_of(
    "missing credentials", r"missing \w* ?api.?key", "api.key.not.valid", "invalid.{0,3}api.key"
)
_NO_QUOTA = _any_of(
    "insufficient_quota",
    "credit balance is too low",
    "budget has been exceeded",
    "reached your .{0,30}usage limits",
    "spend(ing)?.(limit|cap)",
)
_DAILY = _any_of("per.?day")
_NO_MODEL = _any_of(
    "(invalid|unknown|no such) model", "not a valid model", r"model \S{0,120} ?(is |does )?not (found|exist)"
)
_TOO_LONG = _any_of(
    r"maximum context length (is|of) \d+",
    "context.(length|window|size|limit)",
    "(prompt|input) is too long",
    "too many (input )?tokens",
    "input tokens? (count .{0,14})?exceeds? the",
    "request too large",
    "payload size exceeds",
)
_CONTENT = _any_of(
    "content.?(policy|filter|management)", "moderation", "safety system", "flagged", "blockReason"
)
_BLOCKED = _any_of("blockReason")  # Gemini sends this with status 200.
_IMAGES = re.compile(r"(?<![a-z])(images?|multi.?modal|vision)(?![a-z])", re.IGNORECASE)
_UNSUPPORTED = _any_of(
    "unsupported", "not (be )?support", "unrecogni[sz]ed", "unknown", "not (permitted|allowed)"
)
_FORMAT = _any_of(
    "response.?(format|mime)",
    "schema",
    "json.(mode|object)",
    "structured.output",
    "grammar",
    "guided",
    r"\btool",
)
# The options that can be dropped or replaced, each with the words that name it in an error.
_OPTIONS = {
    "temperature": _any_of("temperature"),
    "max_tokens": _any_of("max_completion_tokens"),
    "top_logprobs": _any_of(
        r"top_logprobs.{0,60}(less than|at most|<=|between)", "logprobs.{0,60}greater than max"
    ),
    "prompt_cache_options": _any_of("prompt_cache"),
}
_LOGPROBS = _any_of("log.?prob")
# GPT-5 and later models send this message, with a 400, when no visible token fits in the limit.
_NOTHING_FITS = _any_of("max_tokens or model output limit was reached")
_LIMIT_TOO_LOW = _any_of(r"max_\w*tokens.{0,60}(below minimum|at least \d|>= ?\d)")
# OpenRouter sends this message, with a 404, when no provider satisfies `require_parameters`.
_NO_ROUTE = _any_of("no endpoints found that (can handle|support all)")
_EFFORT = _any_of("reasoning.effort")
# These find the token counts in an error that says that the prompt plus our token limit is too long.
_CONTEXT_TOKENS = re.compile(r"(?:context length (?:is|of)|context limit: \d+ \+ \d+ >) (\d+)")
_PROMPT_TOKENS = re.compile(
    r"(at least )?(\d+) (?:input tokens|in the messages|tokens from the input)|context limit: (\d+)"
)
# This finds the model's maximum output length in an error that says that our token limit is above it.
_MOST_TOKENS = re.compile(
    r"max_(?:completion_)?tokens.{0,60}?(?:supports at most|\[1,|less than or equal to|\d >) `?(\d+)"
)
_RETRY_DELAY = re.compile(r'"retryDelay":\s*"(\d+(?:\.\d+)?)s"')
# A server may escape the text that it quotes. So before texts are compared, we remove escape sequences and
# every character that one could stand for.
_NOT_LETTERS = re.compile(r"\\+(?:u[0-9a-f]{4}|x[0-9a-f]{2}|[bfnrt])?|[^a-z0-9\\]+")


@dataclass
class Failure:
    """A server's answer to a failed request, or LiteLLM's own complaint. `message` holds no secret."""

    status: int
    body: str
    message: str
    request: Request
    headers: Mapping[str, str] = field(default_factory=dict)
    # Set if the error has words that would have decided its meaning, but the sample contains them too.
    is_ambiguous: bool = False

    @cached_property
    def codes(self) -> set[str]:
        """The error's type, code and status. The server writes these, so a sample cannot influence them."""
        try:
            body: Any = json.loads(self.body)
            body = body[0] if isinstance(body, list) else body
            error = body.get("error") if isinstance(body.get("error"), dict) else body
            return {str(error.get(key)).lower() for key in ("type", "code", "status")}
        except (ValueError, LookupError, AttributeError, RecursionError):
            return set()

    @cached_property
    def _sample_letters(self) -> str:
        return _NOT_LETTERS.sub("", self.request.sample_text.casefold())

    def says(self, words: re.Pattern[str]) -> bool:
        found = {_NOT_LETTERS.sub("", match[0].casefold()) for match in words.finditer(self.body)}
        is_own = any(phrase not in self._sample_letters for phrase in found)
        self.is_ambiguous |= bool(found) and not is_own
        return is_own


def classify(failure: Failure, endpoint: Endpoint) -> Exception:
    """The error to raise: one of this module's, or a `GradingError` where no retry can help."""
    status, codes, message, name = failure.status, failure.codes, failure.message, endpoint.name
    rejected = 400 <= status < 500 and status not in (408, 409, 425, 429, 499)
    if fatal := _fatal(failure, endpoint):
        return GradingError("judge_unavailable", f"{name} {fatal[0]} ({message})", fatal[1])
    if rejected and (error := _unmet_request(failure, name)):
        return error
    most = _MOST_TOKENS.search(failure.body) if rejected and failure.says(_MOST_TOKENS) else None
    if most and MIN_REPLY_TOKENS <= int(most[1]) < asked_tokens(failure.request):
        return TokenLimitError(int(most[1]))
    if codes & {"content_filter", "content_policy_violation"} or failure.says(
        _CONTENT if rejected else _BLOCKED
    ):
        return GradingError("refused", f"{name} refused the content: {message}")
    # "Request too large" can also come as a 429. The request is then larger than the allowance for a whole
    # minute, so it will never fit.
    is_too_long = status == 413 or codes & {
        "context_length_exceeded",
        "request_too_large",
        "string_above_max_length",
    }
    if is_too_long or (status < 502 and failure.says(_TOO_LONG)):
        if fitting := _fitting_tokens(failure):
            return TokenLimitError(fitting)
        return GradingError("too_long", f"the prompt does not fit {name} ({message})", "use a larger judge")
    if rejected and (error := _refused_part(failure, name)):
        return error
    # A 422 is excluded because LiteLLM also reports it for an error body that came with status 200.
    if rejected and status != 422:
        return RejectedError(
            message, failure.is_ambiguous or status in (403, 404, 405), is_blocked=status == 403
        )
    seconds = _retry_after(failure.headers)
    if seconds is None and (delay := _RETRY_DELAY.search(failure.body)):
        seconds = min(float(delay[1]), MAX_RETRY_AFTER_SECONDS)
    if status == 429:
        return RateLimitedError(message, seconds)
    if seconds is not None or status == 529 or "overloaded_error" in codes:
        return OverloadedError(message, seconds)
    return TransientError(message)


def _fatal(failure: Failure, endpoint: Endpoint) -> tuple[str, str] | None:
    """Return the problem and a hint if every other request would fail in the same way, or else None."""
    status, codes = failure.status, failure.codes
    # A firewall can answer 403 or 404 because of one sample's text, so those statuses count only for a probe.
    probe_status = None if failure.request.sample_text else status
    if (
        status == 402
        or codes & {"insufficient_quota", "budget_exceeded", "billing_error"}
        or failure.says(_NO_QUOTA)
    ):
        return "has no quota left", "add credit or raise the spending limit, or choose another judge"
    if status == 401 or probe_status == 403 or failure.says(_NO_KEY):
        own = "" if endpoint.url else f", or {endpoint.provider.upper()}_API_KEY"
        return "has no key that it accepts", f"set JUDGE_API_KEY{own}"
    if failure.says(_any_of("credentials encoded in URL")):
        return "cannot take a name and password in its URL", "remove them, and set JUDGE_API_KEY"
    is_unknown = codes & {"model_not_found", "deploymentnotfound"} or (
        status in (400, 404) and failure.says(_NO_MODEL)
    )
    if is_unknown or (probe_status in (404, 405) and not failure.says(_NO_ROUTE)):
        return "was not found", "check the model's name, and {JUDGE_URL}, which often ends in /v1"
    if (
        status == 429
        and _retry_after(failure.headers) in (None, MAX_RETRY_AFTER_SECONDS)
        and failure.says(_DAILY)
    ):
        return "has no quota left today", "go on tomorrow, or choose another judge"
    return None


def _unmet_request(failure: Failure, name: str) -> Exception | None:
    """The error for a token limit that is too low, or for options that no provider takes together."""
    options, limit = failure.request.options, asked_tokens(failure.request)
    wants_logprobs = "logprobs" in options
    if wants_logprobs and limit == 1 and (failure.says(_NOTHING_FITS) or failure.says(_LIMIT_TOO_LOW)):
        return OptionRefusedError(ONE_TOKEN)
    if not wants_logprobs and failure.request.sample_text and failure.says(_NOTHING_FITS):
        return CutOffError(f"the judge's reply was cut off at {limit} tokens")
    if wants_logprobs and failure.says(_NO_ROUTE):
        return (
            OptionRefusedError("temperature")
            if "temperature" in options
            else _no_logprobs(name, failure.message)
        )
    return None


def _no_logprobs(name: str, message: str) -> GradingError:
    hint = "set {JUDGE_MARKS} to reasoned, or try {JUDGE_REASONING_EFFORT} none or another judge"
    return GradingError("judge_unavailable", f"{name} gives no log-probabilities ({message})", hint)


def _refused_part(failure: Failure, name: str) -> Exception | None:
    """The error for an option or an image that the provider does not take."""
    options, message = failure.request.options, failure.message
    for option, words in _OPTIONS.items():
        if (
            option in options
            and (option, options[option]) != ("top_logprobs", FEW_LOGPROBS)
            and failure.says(words)
        ):
            return OptionRefusedError(option)
    if "logprobs" in options and failure.says(_LOGPROBS):
        return _no_logprobs(name, message)
    if "reasoning_effort" in options and failure.says(_EFFORT):
        problem = f"{name} does not take this reasoning effort ({message})"
        return GradingError("judge_unavailable", problem, "change or remove {JUDGE_REASONING_EFFORT}")
    if "response_format" in options and failure.says(_FORMAT):
        form = options["response_format"]["type"]
        return OptionRefusedError(form, only_this_schema=not failure.says(_UNSUPPORTED))
    if failure.request.has_images and _IMAGES.search(failure.body):
        return GradingError("bad_image", f"{name} takes no such image ({message})", "try {no_images}")
    return None


def _fitting_tokens(failure: Failure) -> int | None:
    """A lower token limit with which the request may fit."""
    context, prompt = _CONTEXT_TOKENS.search(failure.body), _PROMPT_TOKENS.search(failure.body)
    if not (context and prompt):
        return None
    fitting: int = int(context[1]) - int(prompt[2] or prompt[3])
    asked = asked_tokens(failure.request)
    # The count is only a lower bound, because vLLM stops counting at the first token over the limit.
    if prompt[1]:
        fitting = min(fitting, asked // 2)
    return fitting if MIN_REPLY_TOKENS <= fitting < asked else None


def asked_tokens(request: Request) -> int:
    return request.options.get("max_tokens") or request.options.get("max_completion_tokens") or 0


def _retry_after(headers: Mapping[str, str]) -> float | None:
    try:
        if milliseconds := headers.get("retry-after-ms"):
            seconds = float(milliseconds) / 1000
        elif not (value := headers.get("retry-after")):
            return None
        else:
            seconds = (
                float(value) if value[0].isdigit() else parsedate_to_datetime(value).timestamp() - time.time()
            )
    except ValueError:
        return None
    return min(max(0.0, seconds), MAX_RETRY_AFTER_SECONDS)
