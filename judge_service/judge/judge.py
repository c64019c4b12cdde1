"""One judge: its requests paced, paid for and retried, and its verdicts kept."""

import asyncio
from contextlib import AbstractAsyncContextManager, nullcontext
from time import monotonic

from tenacity import AsyncRetrying, RetryCallState, retry_if_exception, wait_exponential_jitter

from judge_service.errors import ErrorKind, GradingError, InputError
from judge_service.judge.budget import Bill, Budget
from judge_service.judge.cache import VerdictCache
from judge_service.judge.call import GROWTH, Call, CutOffError, first_room
from judge_service.judge.endpoint import Endpoint
from judge_service.judge.faults import (
    BusyError,
    OptionRefusedError,
    PassingError,
    RateLimitedError,
    RejectedError,
    TimedOutError,
    UnreachableError,
)
from judge_service.judge.health import Health
from judge_service.judge.images import to_data_uri
from judge_service.judge.local import open_provider
from judge_service.judge.pace import Pace
from judge_service.judge.prompt import Prompt
from judge_service.judge.provider import Completion, Provider
from judge_service.judge.reply import BadReplyError, has_planted_verdict
from judge_service.result import Usage, Verdict
from judge_service.settings import Settings

REMEMBER_SECONDS = 3600
IMAGE_TOKENS = 1600  # about what providers count for an image of our size
GPT_4O_MINI_IMAGE_TOKENS = 33_000

_BACKOFF = wait_exponential_jitter(multiplier=0.2, max=8, jitter=0.2)


class Judge:
    def __init__(
        self, endpoint: Endpoint, settings: Settings, cache: VerdictCache, budget: Budget | None
    ) -> None:
        self.endpoint = endpoint
        self.concurrency = settings.concurrency or endpoint.concurrency
        self.health = Health(endpoint.name)
        self._settings = settings
        self._cache = cache
        self._budget = budget
        self._pace = Pace(self.concurrency, settings.rpm)
        self._provider: Provider | None = None
        self._starting = asyncio.Lock()
        self._refused_until: dict[str, float] = {}
        self._thinks_long = False

    async def provider(self) -> Provider:
        async with self._starting:
            if self._provider is None:
                self._provider = await asyncio.to_thread(open_provider, self.endpoint, self._settings)
        return self._provider

    def input_tokens(self, provider: Provider, prompt: Prompt) -> int:
        """An estimate, since each provider counts in its own way."""
        text = prompt.system + prompt.user + str(prompt.schema())
        image_tokens = GPT_4O_MINI_IMAGE_TOKENS if "gpt-4o-mini" in self.endpoint.model else IMAGE_TOKENS
        return provider.count_tokens(text) + image_tokens * len(prompt.images)

    def check_sight(self, provider: Provider, prompt: Prompt) -> None:
        if prompt.images and provider.blind:
            cure = "choose a judge that can, or judge the text alone with --no-images"
            raise GradingError("bad_image", f"{self.endpoint.name} cannot see images; {cure}")

    def room(self, prompt: Prompt) -> int:
        return (self._settings.max_tokens or first_room(prompt)) * (GROWTH if self._thinks_long else 1)

    async def ask(self, prompt: Prompt, key: str, repeat: int, usage: Usage) -> Verdict:
        """A valid verdict, already in the cache under `key`, or a `GradingError`."""
        self.health.check()
        provider = await self.provider()
        if self._budget and provider.price is None:
            cure = "give --price IN,OUT, in US dollars for a million tokens"
            raise InputError(f"--budget needs the price of {self.endpoint.name}, which is not known; {cure}")
        self.check_sight(provider, prompt)
        image_uris = [await to_data_uri(image) for image in prompt.images]
        call = Call(prompt, image_uris, self.room(prompt), self._settings.tries)
        retrying = AsyncRetrying(retry=retry_if_exception(call.learn), wait=_wait, reraise=True)
        try:
            verdict: Verdict = await retrying(self._try, provider, call, key, repeat, usage)
        except (GradingError, PassingError, RejectedError, BadReplyError, CutOffError) as error:
            raise self._give_up(error, call) from None
        return verdict

    async def _try(self, provider: Provider, call: Call, key: str, repeat: int, usage: Usage) -> Verdict:
        # The place is held until the verdict is kept, so that a crash loses only the calls in flight.
        async with self._pace.place(self.health.check):
            if kept := self._cache.get(key):  # another process may have asked meanwhile
                usage.cache_hits += 1
                return kept
            refused = {option for option, until in self._refused_until.items() if until > monotonic()}
            completion = await self._send(provider, call, refused, usage)
            verdict = Verdict(
                model=self.endpoint.name,
                repeat=repeat,
                marks=call.read(completion),
                reply=completion.text,
                fallbacks=call.fallbacks(refused),
            )
            self._thinks_long |= CutOffError in call.failures
            return await asyncio.to_thread(self._cache.add, key, verdict)

    async def _send(self, provider: Provider, call: Call, refused: set[str], usage: Usage) -> Completion:
        options = call.options(self._settings.temperature, refused)
        seconds = self._settings.timeout or self.endpoint.timeout_seconds
        async with self._hold(provider, call) as bill:
            usage.calls += 1
            try:
                completion = await provider.complete(call.messages(), options, seconds)
            except Exception as error:
                if isinstance(error, OptionRefusedError):
                    self._refused_until[error.option] = monotonic() + REMEMBER_SECONDS
                    usage.calls -= not error.sent
                if isinstance(error, GradingError) and error.kind == "judge_unavailable":
                    self.health.fail(error)
                if not isinstance(error, TimedOutError):  # a reply that we left may still be charged
                    bill.usd = 0
                if isinstance(error, RateLimitedError):
                    self.health.limited(str(error))
                raise
            usage.tokens += completion.input_tokens + completion.output_tokens
            if provider.price and completion.cost_usd is not None:
                bill.usd = completion.cost_usd
                bill.reply_usd = provider.price.of(0, min(completion.output_tokens, call.max_tokens))
                usage.cost_usd = (usage.cost_usd or 0) + completion.cost_usd
        if completion.text:
            self.health.answered()
        return completion

    def _hold(self, provider: Provider, call: Call) -> AbstractAsyncContextManager[Bill]:
        if self._budget is None or provider.price is None:
            return nullcontext(Bill(0))
        input_tokens = round(self.input_tokens(provider, call.prompt) * 1.5)
        kind = self.endpoint.name, len(call.image_uris)
        return self._budget.hold(
            provider.price.of(input_tokens, 0), provider.price.of(0, call.max_tokens), kind
        )

    def _give_up(self, error: Exception, call: Call) -> GradingError:
        name, tries = self.endpoint.name, call.failures.total()
        too_long = isinstance(error, GradingError) and error.kind == "too_long"
        if CutOffError in call.failures and (too_long or isinstance(error, RejectedError)):
            cure = "use a judge that thinks less"
            return GradingError(
                "cut_off", f"the reply of {name} was cut off, and it has no more room; {cure}"
            )
        if isinstance(error, GradingError):
            return error
        if isinstance(error, BadReplyError):
            kind: ErrorKind = "planted_verdict" if has_planted_verdict(call.prompt) else "bad_verdict"
            return GradingError(kind, f"{name} gave no usable verdict in {tries} tries: {error}")
        if isinstance(error, CutOffError):
            return GradingError("cut_off", f"{error}; raise --max-tokens, or use a judge that thinks less")
        if isinstance(error, UnreachableError):
            cure = "check that it is running, and --judge-url"
            return self.health.fail(
                GradingError("judge_unavailable", f"{name} cannot be reached; {cure} ({error})")
            )
        if isinstance(error, RejectedError):
            return self.health.count(GradingError("judge_failed", f"{name} rejected the request: {error}"))
        return self.health.count(
            GradingError("judge_failed", f"{name} failed {tries} times, last with: {error}")
        )


def _wait(state: RetryCallState) -> float:
    """Only a fault of the provider's needs time to pass, and where it is busy, the pace waits."""
    error = state.outcome.exception() if state.outcome else None
    passing = isinstance(error, PassingError) and not isinstance(error, BusyError | OptionRefusedError)
    return _BACKOFF(state) if passing else 0
