"""The live transport: a request to a model's server, through LiteLLM."""

import asyncio
import atexit
import json
import logging
import os
import re
import socket
import ssl
import warnings
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import replace
from functools import cache
from math import inf
from typing import Any
from urllib.parse import urlsplit

from judge_service.errors import GradingError
from judge_service.execution import loop
from judge_service.judge.backends.dialect import Dialect
from judge_service.judge.backends.provider_errors import (
    Failure,
    OptionRefusedError,
    RejectedError,
    TimedOutError,
    UnreachableError,
    classify,
)
from judge_service.judge.backends.transport import (
    BROKEN_OFF,
    Completion,
    PaidForError,
    Price,
    PromptCache,
    Request,
)
from judge_service.judge.backends.trimming import TrimGuard
from judge_service.judge.endpoint import Endpoint
from judge_service.judge.server import Server

MAX_REPLY_BYTES = 2 * 2**20
MAX_ERROR_CHARACTERS = 20_000

_NOISE = re.compile(r"^(?:litellm\.\w+: |\w+(?:Error|Exception)(?::| -) )+")
_NO_CONNECTION = (ConnectionRefusedError, socket.gaierror, ssl.SSLCertVerificationError)
# The limit on a reply's size. It is set only during our own calls, so that the requests of a program that
# imports this package are not limited.
_max_bytes = ContextVar("max_bytes", default=inf)

# Without these settings, importing LiteLLM fetches price lists and loads a .env file, and its calls download
# images.
_ENVIRONMENT = {
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_OFFLINE_MODE": "true",
    "LITELLM_MODE": "PRODUCTION",
    "MAX_IMAGE_URL_DOWNLOAD_SIZE_MB": "0",
}
# These providers find their own credentials, and never fall back on OpenAI's.
_OWN_CREDENTIALS = {"anthropic", "azure", "bedrock", "gemini", "ollama", "ollama_chat", "vertex_ai"}
# These providers serve whatever model the server runs, so LiteLLM's list of models does not apply to them.
_SELF_HOSTED = {"hosted_vllm", "litellm_proxy", "ollama", "ollama_chat"}

# This is not done in `load_litellm`, which runs in a thread. Another thread that left a `catch_warnings`
# block at that time would undo the filter.
warnings.filterwarnings("ignore", ".*`ReadOnly` qualifier|Pydantic serializer warnings", UserWarning)


@cache
def load_litellm() -> Any:
    """Import and configure LiteLLM. This takes seconds, so call it late, and off the event loop."""
    for name, value in _ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    import litellm

    litellm.suppress_debug_info = True
    # LiteLLM's warnings repeat the servers' messages, including any API keys in them.
    if "LITELLM_LOG" not in os.environ:
        logging.getLogger("LiteLLM").setLevel(logging.CRITICAL)
    atexit.register(_close, litellm)
    _limit_replies()
    return litellm


class LiveTransport:
    """Sends requests through LiteLLM. Creating an instance loads LiteLLM."""

    def __init__(self, endpoint: Endpoint, price: tuple[float, float] | None) -> None:
        self._litellm = load_litellm()
        self.endpoint = endpoint
        self._model, bare_name, provider = self._route()
        self._key = endpoint.key or self._default_key(provider)
        costs = {} if provider in _SELF_HOSTED else self._litellm.model_cost
        self._facts = costs.get(f"{provider}/{bare_name}") or costs.get(bare_name) or {}
        listed = self._listed_price()
        self._own_price = price is not None and not (endpoint.prefers_listed_price and listed)
        self.price = _own(price, listed) if price and self._own_price else listed
        self.prompt_cache = _prompt_cache(self._facts, bare_name)
        self._server = Server(endpoint)
        self._dialect = Dialect(endpoint, self._server, provider, bare_name, self._facts)
        self._trim_guard = TrimGuard(endpoint.name, self._server, self.count_tokens, self._send)

    @property
    def is_blind(self) -> bool:
        return bool(self._facts) and not self.endpoint.url and not self._facts.get("supports_vision")

    def count_tokens(self, text: str) -> int:
        return len(self._litellm.encoding.encode(text, disallowed_special=()))

    async def complete(self, request: Request) -> Completion:
        if self._server.kind is None:
            await self._server.refresh()
        completion = await self._send(request)
        try:
            self._dialect.check(completion, self._dialect.adapt(request), request)
        except (OptionRefusedError, GradingError) as error:
            raise PaidForError(error, completion) from None
        return await self._trim_guard.check(completion, request)

    async def _send(self, request: Request) -> Completion:
        sent = self._dialect.adapt(request)
        model, options, seconds = self._model, sent.options, sent.timeout_seconds
        bodies: list[Any] = []
        if reads_body := self._server.is_native_ollama and "logprobs" in request.options:
            # LiteLLM drops Ollama's log-probabilities. On the chat route, though, it passes the raw reply to
            # a logging function, so we read them from there.
            model = f"ollama_chat/{model.partition('/')[2]}"
            options = options | {"logger_fn": lambda call: bodies.append(call.get("original_response"))}
        limit = _max_bytes.set(MAX_REPLY_BYTES)
        try:
            # LiteLLM's own timeout applies to each read, so a reply that trickles in would never reach it.
            async with asyncio.timeout(seconds):
                response = await self._litellm.acompletion(
                    model=model,
                    messages=sent.messages,
                    api_base=self.endpoint.url,
                    api_key=self._key,
                    timeout=seconds + 1,
                    max_retries=0,
                    num_retries=0,
                    cache={"no-cache": True, "no-store": True},
                    **options,
                )
        except Exception as error:
            raise self._explain(self._classify(error, request), sent, request) from None
        finally:
            _max_bytes.reset(limit)
        completion = self._read(response)
        if reads_body:
            body = json.loads(next((body for body in bodies if isinstance(body, str)), "{}"))
            completion = replace(completion, logprobs=_likeliest(body.get("logprobs")), answered_by=None)
        return completion

    def _explain(self, error: Exception, sent: Request, request: Request) -> Exception:
        """Return the error to raise, given what we added to the request and the kind of server."""
        if isinstance(error, RejectedError) and self._dialect.gives_up_the_switch(str(error), sent, request):
            return OptionRefusedError("the switch for thinking")
        if isinstance(error, GradingError) and error.kind == "too_long" and self._server.kind == "ollama":
            return self._trim_guard.too_long("it is longer than Ollama's context")
        return error

    def _classify(self, error: Exception, request: Request) -> Exception:
        """Turn an error from LiteLLM into one of ours.

        LiteLLM's own error classes are misleading: it chooses them by the words in the message, and reports a
        missing key as a 500.
        """
        if isinstance(error, TimeoutError):
            return TimedOutError(
                f"no whole reply came in {request.timeout_seconds:g} s", "raise {JUDGE_TIMEOUT}"
            )
        causes = list(_causes(error))
        if too_large := next((cause for cause in causes if isinstance(cause, RejectedError)), None):
            return too_large
        message = self.endpoint.redact(str(error)[:MAX_ERROR_CHARACTERS]).partition("Traceback (most")[0]
        message = " ".join(_NOISE.sub("", message).split())[:300]
        if any(
            isinstance(cause, _NO_CONNECTION) or str(cause).startswith("Cannot connect to host")
            for cause in causes
        ):
            return UnreachableError(message)
        # The innermost error holds the server's own answer.
        if hasattr(answered := causes[-1], "response") and type(answered).__name__ == "HTTPStatusError":
            answer = answered.response
            failure = Failure(
                answer.status_code, answer.text[:MAX_ERROR_CHARACTERS], message, request, answer.headers
            )
        else:
            status = getattr(error, "status_code", None) or 500
            failure = Failure(status, str(error)[:MAX_ERROR_CHARACTERS], message, request)
        classified = classify(failure, self.endpoint)
        if isinstance(classified, OptionRefusedError):
            classified.was_sent = not isinstance(error, self._litellm.UnsupportedParamsError)
        return classified

    def _read(self, response: Any) -> Completion:
        choice = response.choices[0] if response.choices else None
        message = getattr(choice, "message", None)
        usage = getattr(response, "usage", None)
        tokens = getattr(usage, "prompt_tokens", 0) or 0, getattr(usage, "completion_tokens", 0) or 0
        cached = getattr(getattr(usage, "prompt_tokens_details", None), "cached_tokens", 0) or 0
        cost = self.price.of(*tokens, cached) if self.price and any(tokens) else None
        # Prefer LiteLLM's cost, because it also knows the prices of cache writes and of long prompts.
        if cost and not self._own_price:
            cost = response._hidden_params.get("response_cost") or cost
        text, refusal = (getattr(message, name, None) for name in ("content", "refusal"))
        native = (getattr(choice, "provider_specific_fields", None) or {}).get("native_finish_reason")
        return Completion(
            self.endpoint.redact_key(text) if isinstance(text, str) else "",
            native if native in BROKEN_OFF else getattr(choice, "finish_reason", None),
            self.endpoint.redact(str(refusal)) if refusal else None,
            *tokens,
            cost,
            cached_tokens=cached,
            logprobs=_first_token_logprobs(choice),
            has_thinking=bool(str(getattr(message, "reasoning_content", None) or "").strip()),
            answered_by=self._other_name(response.model),
        )

    def _other_name(self, named: object) -> str | None:
        """Return the model that a reply names, if that is not the one that we asked for.

        A local judge's reply names only a file path, so it is ignored.
        """
        if not isinstance(named, str) or self.endpoint.local:
            return None
        provider, _, _ = self._model.partition("/")
        asked = (self._model, self._model.removeprefix(f"{provider}/"), "")
        return None if named in asked else self.endpoint.redact_key(named.removeprefix(f"{provider}/"))[:200]

    def _route(self) -> tuple[str, str, str]:
        """The name to give LiteLLM, the name without its provider, and the provider."""
        model = self.endpoint.model
        if self.endpoint.provider in self._litellm.provider_list and "/" in model:
            return model, model.partition("/")[2], self.endpoint.provider
        if self.endpoint.url and not model.startswith("claude"):
            # This is a model on the user's own server, such as Qwen/Qwen3-8B on vLLM.
            return f"openai/{model}", model, "openai"
        try:
            bare_name, provider, *_ = self._litellm.get_llm_provider(model)
        except Exception:
            hint = f"put its provider first, as in openai/{model}, or give its server with {{JUDGE_URL}}"
            raise GradingError("judge_unavailable", f'LiteLLM does not know "{model}"', hint) from None
        return model, bare_name, provider

    def _default_key(self, provider: str) -> str | None:
        """Return the key to send when the user has given none, or None to let LiteLLM find one.

        LiteLLM would send OPENAI_API_KEY to any server, so a server that is not OpenAI's gets its provider's
        key or a placeholder instead.
        """
        host = urlsplit(self.endpoint.url or "").hostname or ""
        if provider == "openai":
            return None if not host or f".{host}".endswith(".api.openai.com") else "no-key"
        if provider in _OWN_CREDENTIALS or not (host or provider in _SELF_HOSTED):
            return None
        return os.environ.get(f"{provider.upper()}_API_KEY") or "no-key"

    def _listed_price(self) -> Price | None:
        rates = [self._facts.get(f"{side}_cost_per_token") for side in ("input", "output")]
        return (
            None
            if rates[0] is None or rates[1] is None
            else Price(rates[0], rates[1], self._facts.get("cache_read_input_token_cost"))
        )


def _limit_replies() -> None:
    """Patch httpx to limit the size of a reply.

    LiteLLM has no such limit, but all of its providers read replies through the method that is patched here.
    """
    import httpx

    read = httpx.Response.aiter_bytes

    async def read_within_limit(
        response: httpx.Response, chunk_size: int | None = None
    ) -> AsyncIterator[bytes]:
        left = _max_bytes.get()
        async for chunk in read(response, chunk_size):
            if (left := left - len(chunk)) < 0:
                raise RejectedError(f"its reply is over {MAX_REPLY_BYTES // 2**20} MB")
            yield chunk

    httpx.Response.aiter_bytes = read_within_limit  # type: ignore[method-assign, assignment]


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(20):
        if error is None:
            return
        yield error
        error = error.__cause__ or error.__context__


def _own(price: tuple[float, float], listed: Price | None) -> Price:
    """The user's price, with the listed discount for cached tokens."""
    rate_in, rate_out = price[0] / 1e6, price[1] / 1e6
    if listed is None or not listed.input or listed.cached_input is None:
        return Price(rate_in, rate_out)
    return Price(rate_in, rate_out, rate_in * listed.cached_input / listed.input)


def _prompt_cache(facts: dict[str, Any], model: str) -> PromptCache | None:
    min_tokens = int(facts.get("prompt_cache_min_tokens") or 1024)
    if facts.get("supports_prompt_cache_breakpoint"):
        # By default, this provider charges for caching every whole prompt, which no later request ever reads.
        explicit = {"mode": "explicit"}
        return PromptCache(
            {"prompt_cache_breakpoint": explicit}, {"prompt_cache_options": explicit}, min_tokens
        )
    if "claude" in model and facts.get("supports_prompt_caching"):
        return PromptCache({"cache_control": {"type": "ephemeral"}}, {}, min_tokens)
    return None


def _first_token_logprobs(choice: Any) -> dict[str, float] | None:
    """Return the log-probabilities for the first token.

    LiteLLM gives them as objects or as dicts, depending on the provider.
    """
    given = getattr(choice, "logprobs", None)
    return _likeliest((given or {} if isinstance(given, dict | None) else given.model_dump()).get("content"))


def _likeliest(tokens: list[dict[str, Any]] | None) -> dict[str, float] | None:
    """The log-probabilities of the likeliest candidates for the first of these tokens."""
    if not tokens or not tokens[0].get("top_logprobs"):
        return None
    return {candidate["token"]: candidate["logprob"] for candidate in reversed(tokens[0]["top_logprobs"])}


def _close(litellm: Any) -> None:
    with suppress(Exception):
        loop.submit(litellm.close_litellm_async_clients()).result(timeout=2)
