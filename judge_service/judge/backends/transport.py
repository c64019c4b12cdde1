"""A transport carries one request to a judge, and brings its reply back."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

# Ways for a reply to end before it is whole, which a retry may mend. LiteLLM hides them behind other names.
BROKEN_OFF = ("error", "abort", "network_error", "insufficient_system_resource", "OTHER", "RECITATION")
# The limit on a reply of which only the first token is read, for a model that writes nothing in one token.
FEW_TOKENS = 16


@dataclass(frozen=True)
class Price:
    """US dollars a token."""

    input: float
    output: float
    cached_input: float | None = None  # read from the provider's prompt cache

    def of(self, input_tokens: int, output_tokens: int, cached_tokens: int = 0) -> float:
        """`cached_tokens` are among the input tokens."""
        saving = 0 if self.cached_input is None else cached_tokens * (self.input - self.cached_input)
        return input_tokens * self.input + output_tokens * self.output - saving


class PromptCache(NamedTuple):
    """How to use a provider's prompt cache where writing to it costs extra."""

    mark: dict[str, Any]  # goes on the last part of a message's content that is to be cached
    options: dict[str, Any]  # go into every request
    min_tokens: int


class Request(NamedTuple):
    """A chat completion request, in OpenAI's terms."""

    messages: list[dict[str, Any]]
    options: dict[str, Any]
    timeout_seconds: float
    sample_text: str = ""  # an error that quotes it must not be classed by these words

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
    cached_tokens: int = 0  # of the input, read from the provider's prompt cache
    logprobs: dict[str, float] | None = None  # of the likeliest first tokens
    has_thinking: bool = False  # The server parted some thinking from the text.
    answered_by: str | None = None  # the model that the reply names, unless that is the name asked for


class Transport(Protocol):
    """One way to reach a judge. Retries, limits and the cache are the pipeline's, never a transport's."""

    @property
    def price(self) -> Price | None:
        """None if it is not known."""

    @property
    def is_blind(self) -> bool:
        """Whether the model is known to see no images, which might then be dropped silently."""

    @property
    def prompt_cache(self) -> PromptCache | None:
        """None where the provider caches prompts by itself and for free, or not at all."""

    def count_tokens(self, text: str) -> int:
        """An estimate, since each provider counts in its own way."""

    async def complete(self, request: Request) -> Completion:
        """Send the request once. A failure is one of `provider_errors`, or a `GradingError`."""
