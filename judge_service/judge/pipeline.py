"""One judge, and the steps that a call to it goes through: limits, transport, reply and cache.

A failure is blamed on the sample until a probe shows that the judge itself is failing. A probe is a call that
contains no sample.
"""

import asyncio
import random
from collections import Counter
from functools import partial

from judge_service.errors import ErrorKind, GradingError
from judge_service.execution.policy import PATTERNS
from judge_service.judge.accounts import Account
from judge_service.judge.backends.provider_errors import (
    OptionRefusedError,
    OverloadedError,
    RateLimitedError,
    RejectedError,
    TokenLimitError,
    TransientError,
    UnreachableError,
)
from judge_service.judge.backends.transport import Completion
from judge_service.judge.cache import VerdictCache
from judge_service.judge.call import Call, CutOffError
from judge_service.judge.criterion import Criterion
from judge_service.judge.endpoint import Endpoint
from judge_service.judge.limits import CircuitBreaker, RateLimiter
from judge_service.judge.prompts.format2 import write_one_token_prompt, write_reasoned_prompt
from judge_service.judge.prompts.prompt import Question
from judge_service.judge.reply import BadReplyError, blames_sample
from judge_service.judge.sender import Sender, Shared
from judge_service.judge.server import Server
from judge_service.result import Verdict

LONGEST_BACKOFF_SECONDS = 8.0
MAX_KEPT_REPLY = 10_000  # characters

_FAILURES = (GradingError, TransientError, RejectedError, OptionRefusedError, TokenLimitError)
_PROBE = Question(("Snow is white.",), {}, {"true": Criterion.model_construct(ask="Is the text true?")})


class Judge:
    """One model at one address. Its coroutines run on the background loop."""

    def __init__(self, endpoint: Endpoint, shared: Shared, limiter: RateLimiter) -> None:
        self.endpoint = endpoint
        self.limiter = limiter
        self.breaker = CircuitBreaker(shared.clock)
        self.sender = Sender(endpoint, shared)
        self.server = Server(endpoint)
        self._cache, self._clock, self._tries = shared.cache, shared.clock, shared.settings.tries
        self._arrivals = asyncio.Lock()
        self._probing = asyncio.Lock()
        self._checking_cache = asyncio.Lock()
        self.cache_is_writable = False
        # When the last probe was sent, and its failure if it had one.
        self._last_probe: tuple[float, Exception | None] = (-1, None)
        # The highest token limit that a reply has needed. It is kept for each owner separately, because a
        # higher limit reserves more of the owner's budget.
        self._tokens_needed: Counter[Account] = Counter()

    @property
    def cache(self) -> VerdictCache:
        """The cache of verdicts for the model weights that the server last reported."""
        return self._cache.for_weights(self.server.weights)

    async def check_cache(self) -> None:
        """Raise `StoreError` before a call is paid for, if its verdict could not be cached."""
        async with self._checking_cache:
            if not self.cache_is_writable:
                await asyncio.to_thread(self._cache.check_writable)
                self.cache_is_writable = True

    async def ask(self, call: Call) -> Verdict:
        """Return a valid verdict, which is in the cache by then, or raise `GradingError`."""
        self.breaker.check()
        async with self._arrivals:  # The lock keeps the calls in order while the transport opens.
            if not self.sender.is_open:
                await asyncio.to_thread(self.sender.transport)
        self.sender.check(call.prompt)
        for image in call.prompt.images:
            await image.prepare()
        while True:
            try:
                return await self._try_once(call)
            except (*_FAILURES, BadReplyError, CutOffError) as failure:
                error: Exception = failure
            # Diagnose outside the `except` block. Inside it, Python would chain this failure to any error
            # that a probe raises, as if it were the cause.
            error = await self._diagnose(error, call)
            if not call.plan_retry(error, self._tries, self._clock.now()):
                raise await self._give_up(error, call)
            if not call.callers:
                raise GradingError("judge_failed", "every caller left before the retry")
            await self._back_off(error, call)

    async def _try_once(self, call: Call) -> Verdict:
        # The slot is held until the verdict is cached, so that a crash loses only the calls in flight. A call
        # whose reply was cut off skips the queue, so that the calls behind it learn what token limit is
        # needed.
        probe, is_urgent = partial(self._answers_probe, call), CutOffError in call.failures
        async with self.limiter.slot(self.breaker.check, probe, is_urgent):
            await self.server.refresh()
            cache, was_down = self.cache, self.server.is_down
            if cached := cache.get(call.key, call.account):  # Another process may have asked meanwhile.
                call.usage.cache_hits += 1
                return cached
            if not call.prompt.answers:
                needed = min(self._tokens_needed[call.account], call.token_ceiling)
                call.max_tokens = max(call.max_tokens, needed)
            call.refused, sent_at = self.sender.refused_options(call.prompt), self._clock.now()
            try:
                verdict = await self._read(call, await self.sender.send(call))
                if was_down:
                    await self.server.refresh_after_outage()
                    cache = self.cache
                return await asyncio.to_thread(cache.add, call.key, verdict, call.account)
            except OverloadedError as error:
                # If other calls got replies since this one was last refused, the provider is not overloaded.
                # Then only this call waits, and the others are not slowed down.
                if call.last_turned_away is None or self.breaker.last_reply_at < call.last_turned_away:
                    error.seconds = self.limiter.slow_down(sent_at, error.seconds)
                call.last_turned_away = self._clock.now()
                raise
            except GradingError as error:
                raise self._open_if_fatal(error) from None
            finally:
                call.in_flight = False

    async def _read(self, call: Call, completion: Completion) -> Verdict:
        if completion.text:
            self.breaker.record_reply()
        try:
            if call.prompt.question.own_words:
                # A pattern that a user wrote may be slow, and must not block the event loop.
                marks = await asyncio.wrap_future(PATTERNS.threads.submit(call.read, completion))
            else:
                marks = call.read(completion)
        except BadReplyError:
            call.unusable_replies.append(completion.text[:MAX_KEPT_REPLY])
            raise
        if CutOffError in call.failures:
            self._tokens_needed[call.account] = max(self._tokens_needed[call.account], call.max_tokens)
        return Verdict(
            model=self.endpoint.name,
            answered_by=completion.answered_by,
            repeat=call.repeat,
            marks=marks,
            reply=completion.text,
            fallbacks=call.fallbacks(),
        )

    async def _diagnose(self, error: Exception, call: Call) -> Exception:
        """Return the error to act on. It is not `error` if a probe shows that the real cause is different."""
        if isinstance(error, RejectedError) and error.needs_probe:
            failure = await self._probe(call)
            if newly_refused := self.sender.refused_options(call.prompt) - call.refused:
                return OptionRefusedError(newly_refused.pop())
            return failure or error
        if (
            isinstance(error, RateLimitedError)
            and self.breaker.record_rate_limit()
            and await self._probe(call)
        ):
            problem = f"{self.endpoint.name} has answered only 429 for over a minute ({error})"
            return self.breaker.open(
                GradingError("judge_unavailable", problem, "check its quota and rate limit")
            )
        return error

    async def _probe(self, call: Call) -> Exception | None:
        """Send a call like this one but without a sample, and return its failure, or None if it succeeds.

        Callers that are waiting at the same time share one probe.
        """
        asked_at = self._clock.now()
        async with self._probing:
            if self._last_probe[0] < asked_at:
                self._last_probe = self._clock.now(), await self._send_probe(call)
            return self._last_probe[1]

    async def _send_probe(self, like: Call) -> Exception | None:
        prompt = (write_one_token_prompt if like.prompt.answers else write_reasoned_prompt)(_PROBE)
        probe = Call(prompt, like.asking, "", 0, like.usage, like.account)
        while True:
            try:
                await self.sender.send(probe, is_probe=True)
            except (OptionRefusedError, TokenLimitError) as error:
                probe.plan_retry(error, self._tries, self._clock.now())
                continue
            except _FAILURES as error:
                if isinstance(error, GradingError) and error.kind == "over_budget":
                    raise  # This says nothing about the judge, and other callers may still have money left.
                return self._open_if_fatal(error)
            self.breaker.record_reply()
            return None

    def _open_if_fatal(self, error: Exception) -> Exception:
        if isinstance(error, GradingError) and error.kind == "judge_unavailable":
            self.breaker.open(error)
        return error

    async def _answers_probe(self, call: Call) -> bool:
        return await self._probe(call) is None

    async def _back_off(self, error: Exception, call: Call) -> None:
        if isinstance(error, OverloadedError) and error.seconds:
            await self._clock.sleep(error.seconds)
        elif isinstance(error, TransientError):
            seconds = 0.1 * 2 ** max(1, call.failures.total()) + random.uniform(0, 0.2)
            await self._clock.sleep(min(seconds, LONGEST_BACKOFF_SECONDS))

    async def _give_up(self, error: Exception, call: Call) -> GradingError:
        name, tries = self.endpoint.name, call.failures.total()
        too_long = isinstance(error, GradingError) and error.kind == "too_long"
        if CutOffError in call.failures and (too_long or isinstance(error, RejectedError)):
            self._tokens_needed[call.account] = 0
            problem = f"the reply of {name} was cut off, and it takes no higher token limit"
            return GradingError("cut_off", problem, "use a judge that thinks less")
        match error:
            case GradingError():
                return error
            case BadReplyError():
                is_planted = blames_sample(error, call.prompt)
                kind: ErrorKind = "planted_verdict" if is_planted else "bad_verdict"
                problem = f"{name} gave no usable verdict{f' in {tries} tries' if tries else ''}: {error}"
                return GradingError(
                    kind, problem, "`judge-service doctor` checks the judge", call.unusable_replies
                )
            case CutOffError():
                return GradingError(
                    "cut_off", str(error), "raise {JUDGE_MAX_TOKENS}, or use a judge that thinks less"
                )
            case UnreachableError():
                problem, hint = (
                    f"{name} cannot be reached ({error})",
                    "check that it is running, and {JUDGE_URL}",
                )
                return self.breaker.open(GradingError("judge_unavailable", problem, hint))
            case RejectedError(is_blocked=True):
                return GradingError(
                    "refused", f"{name} answers other requests, but refused this one: {error}"
                )
            case TransientError():
                failure = GradingError(
                    "judge_failed", f"{name} failed {tries} times, last with: {error.problem}", error.hint
                )
            case _:
                failure = GradingError("judge_failed", f"{name} rejected the request: {error}")
        if self.breaker.record_failure() and (cause := await self._probe(call)):
            # Every owner sees this message, so it reports the probe's failure, which cannot quote a sample.
            problem = f"many samples in a row got no reply, nor did a call with no sample ({cause})"
            return self.breaker.open(
                GradingError("judge_unavailable", problem, "try again when the judge is well")
            )
        return failure
