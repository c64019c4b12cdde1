"""A transport carries one request to a judge, and brings its reply back."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

# Finish reasons that mean that a reply ended early, which a retry may fix. LiteLLM hides them behind other
# names.
BROKEN_OFF = ("error", "abort", "network_error", "insufficient_system_resource", "OTHER", "RECITATION")
# The token limit for a reply of which we read only the first token, if the model writes nothing when it is
# limited to one.
FEW_TOKENS = 16


@dataclass(frozen=True)
class Price:
    """Prices in US dollars per token."""

    input: float
    output: float
    cached_input: float | None = None  # The price of a token that is read from the provider's prompt cache.

    def of(self, input_tokens: int, output_tokens: int, cached_tokens: int = 0) -> float:
        """Return the cost of a request. `input_tokens` includes the `cached_tokens`."""
        saving = 0 if self.cached_input is None else cached_tokens * (self.input - self.cached_input)
        return input_tokens * self.input + output_tokens * self.output - saving


class PromptCache(NamedTuple):
    """How to use a provider's prompt cache where writing to it costs extra."""

    mark: dict[str, Any]  # Added to the last part of the message content that is to be cached.
    options: dict[str, Any]  # Added to every request.
    min_tokens: int


class Request(NamedTuple):
    """A chat completion request, in OpenAI's terms."""

    messages: list[dict[str, Any]]
    options: dict[str, Any]
    timeout_seconds: float
    # An error may quote this text, so words that appear in it must not be used to classify the error.
    sample_text: str = ""

    @property
    def has_images(self) -> bool:
        parts = (
            part
            for message in self.messages
            if isinstance(message["content"], list)
            for part in message["content"]
        )
        return any(part["type"] == "image_url" for part in parts)


@dataclass(frozen=True)
class Completion:
    text: str
    finish_reason: str | None
    refusal: str | None
    input_tokens: int
    output_tokens: int
    cost_usd: float | None
    cached_tokens: int = 0  # The input tokens that were read from the provider's prompt cache.
    # The log-probabilities of the likeliest candidates for the first token.
    logprobs: dict[str, float] | None = None
    has_thinking: bool = False  # The server returned some thinking separately from the text.
    # The model that the reply names, if it differs from the one that was asked for.
    answered_by: str | None = None
    calls: int = 1  # The tokens and the cost also cover any request that was made to test the reply.


class PaidForError(Exception):
    """A reply came and has to be paid for, but `error` says why it cannot be used."""

    def __init__(self, error: Exception, completion: Completion) -> None:
        self.error, self.completion = error, completion


class Transport(Protocol):
    """One way to reach a judge.

    The pipeline handles retries, limits and the cache, so a transport never does.
    """

    @property
    def price(self) -> Price | None:
        """The judge's price, or None if it is not known."""

    @property
    def is_blind(self) -> bool:
        """Whether the model is known to be unable to see images, which might then be dropped silently."""

    @property
    def prompt_cache(self) -> PromptCache | None:
        """How to use the prompt cache.

        It is None if the provider caches automatically and for free, or does not cache at all.
        """

    def count_tokens(self, text: str) -> int:
        """Estimate the tokens in a text. Each provider counts in its own way, so this is not exact."""

    async def complete(self, request: Request) -> Completion:
        """Send the request once. A failure is one of `provider_errors`, or a `GradingError`."""
