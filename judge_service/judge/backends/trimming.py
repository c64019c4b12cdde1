"""Detecting that a server read only part of the prompt, and answered as if it had read all of it.

Ollama does this, and it cannot be told not to on its OpenAI route, in old versions or behind a proxy. The
only sign is the number of prompt tokens that it reports. Tokenizers differ too much for a low count to prove
anything, so we test it by sending the same prompt with a few more words. If the count stays the same, the
server has cut both prompts to the same length.
"""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from judge_service.errors import GradingError
from judge_service.judge.backends.provider_errors import asked_tokens
from judge_service.judge.backends.transport import FEW_TOKENS, Completion, PaidForError, Request
from judge_service.judge.server import Server

MIN_CONTEXT_TOKENS = 500
CONTEXT_STEP = 512  # A context's length is nearly always a multiple of this, and so is half of it.

_MORE_WORDS = "\n\nOne, two, three, four, five, six, seven, eight, nine, ten."


@dataclass(frozen=True)
class TrimGuard:
    """Checks an endpoint's replies for signs of a trimmed prompt. `send` sends a request to the endpoint."""

    endpoint_name: str
    server: Server
    count_tokens: Callable[[str], int]
    send: Callable[[Request], Awaitable[Completion]]

    async def check(self, completion: Completion, request: Request) -> Completion:
        """The completion, with the tokens and the cost of any test added.

        Raises:
            PaidForError: The judge saw only a part of the prompt, or the test failed.
        """
        counted = completion.input_tokens
        if not self.server.may_be_ollama or counted + completion.output_tokens < MIN_CONTEXT_TOKENS:
            return completion
        if await self._reply_filled_the_context(completion, request):
            raise PaidForError(self.too_long("it leaves no room for the reply"), completion)
        if not self._is_suspect(counted, request.sample_text):
            return completion
        try:
            test = await self.send(_lengthened(request))
        except Exception as error:
            raise PaidForError(error, replace(completion, calls=2)) from None
        both = replace(
            completion,
            calls=2,
            input_tokens=counted + test.input_tokens,
            output_tokens=completion.output_tokens + test.output_tokens,
            cost_usd=completion.cost_usd and completion.cost_usd + (test.cost_usd or 0),
        )
        if test.input_tokens == counted:
            raise PaidForError(self.too_long(f"the server read only {counted:,} of its tokens"), both)
        return both

    def too_long(self, detail: str) -> GradingError:
        setting = "OLLAMA_CONTEXT_LENGTH" if self.server.kind == "ollama" else "the context length"
        hint = f"raise {setting} on its server, or use a larger judge"
        return GradingError("too_long", f"the prompt does not fit {self.endpoint_name} ({detail})", hint)

    async def _reply_filled_the_context(self, completion: Completion, request: Request) -> bool:
        if self.server.kind != "ollama" or request.options.get("logprobs"):
            return False
        if self.server.is_native_ollama:
            # On its native route Ollama is told not to drop anything, so it ends the reply early instead.
            return completion.finish_reason == "length" and completion.output_tokens < asked_tokens(request)
        # On its OpenAI route, Ollama makes room for the reply by dropping the start of the prompt.
        context = await self.server.ollama_context()
        return context is not None and completion.input_tokens + completion.output_tokens > context

    def _is_suspect(self, counted: int, text: str) -> bool:
        """Whether the server's count of the prompt's tokens is worth a test, which costs a call."""
        is_ollama = self.server.kind == "ollama"
        if counted < MIN_CONTEXT_TOKENS:
            return False
        # Ollama cuts a prompt to the full context length or to half of it, give or take the few tokens that
        # it keeps from the start.
        if (counted + 2) % CONTEXT_STEP <= 10:
            return is_ollama or counted < self.count_tokens(text)
        return counted < (0.9 * self.count_tokens(text) if is_ollama else len(text.split()))


def _lengthened(request: Request) -> Request:
    """Return the request with a few words added at the end, and a low token limit, as its reply is unused."""
    *earlier, last = request.messages
    content = last["content"]
    more = _MORE_WORDS if isinstance(content, str) else [{"type": "text", "text": _MORE_WORDS}]
    limits = {name: FEW_TOKENS for name in ("max_tokens", "max_completion_tokens") if name in request.options}
    return request._replace(
        messages=[*earlier, last | {"content": content + more}], options=request.options | limits
    )
