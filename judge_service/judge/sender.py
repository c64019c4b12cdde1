"""Sending one request to an endpoint: building it, paying for it, and learning which options are refused."""

import threading
from collections import OrderedDict
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, nullcontext
from dataclasses import replace
from typing import Any, NamedTuple

from judge_service.errors import GradingError, InputError
from judge_service.judge.backends.local_model import GIVE_A_PROJECTOR
from judge_service.judge.backends.provider_errors import OptionRefusedError, TimedOutError
from judge_service.judge.backends.transport import Completion, PaidForError, PromptCache, Request, Transport
from judge_service.judge.cache import VerdictCache
from judge_service.judge.call import Call
from judge_service.judge.endpoint import Endpoint
from judge_service.judge.limits import Bill, Budget, Clock
from judge_service.judge.prompts.prompt import Prompt
from judge_service.settings import Settings

REMEMBER_SECONDS = 3600
MAX_REMEMBERED = 4096
CHARACTERS_A_TOKEN = 3  # Most texts have at least this many characters for each token.
TOKENS_A_CRITERION = 70  # This is enough for a short reason and its mark.
IMAGE_TOKENS = 1600  # Providers count about this many tokens for an image of the size that we send.
GPT_4O_MINI_IMAGE_TOKENS = 33_000

OpenTransport = Callable[[Endpoint], Transport]


class Shared(NamedTuple):
    """What all the judges of a process have in common."""

    settings: Settings
    cache: VerdictCache
    budget: Budget | None
    open_transport: OpenTransport
    clock: Clock


class Sender:
    """Makes the requests of one endpoint, through its transport."""

    def __init__(self, endpoint: Endpoint, shared: Shared) -> None:
        self._endpoint = endpoint
        self._settings, _, self._budget, self._open_transport, self._clock = shared
        self._transport: Transport | None = None
        self._opening = threading.Lock()
        # The time until which each refused option is left out. The key is the option and the schema for which
        # it was refused, or an empty string if it was refused for every schema.
        self._refused: OrderedDict[tuple[str, str], float] = OrderedDict()
        self._seen_starts: OrderedDict[int, None] = OrderedDict()

    @property
    def is_open(self) -> bool:
        return self._transport is not None

    def transport(self) -> Transport:
        """Return the transport, and open it on first use, which can take seconds."""
        with self._opening:
            if self._transport is None:
                self._transport = self._open_transport(self._endpoint)
        return self._transport

    def check(self, prompt: Prompt) -> None:
        """Refuse a prompt with images if the model cannot see them."""
        if prompt.images and self.transport().is_blind:
            cure = GIVE_A_PROJECTOR if self._endpoint.local else "choose a judge that can"
            hint = f"{cure}, or judge the text alone with {{no_images}}"
            raise GradingError("bad_image", f"{self._endpoint.name} cannot see images", hint)

    def input_tokens(self, prompt: Prompt) -> int:
        """Estimate how many input tokens the provider will count."""
        text = prompt.system + prompt.user + (str(prompt.schema()) if prompt.wants_json else "")
        image_tokens = GPT_4O_MINI_IMAGE_TOKENS if "gpt-4o-mini" in self._endpoint.model else IMAGE_TOKENS
        return self.transport().count_tokens(text) + image_tokens * len(prompt.images)

    def refused_options(self, prompt: Prompt) -> set[str]:
        now, schemas = self._clock.now(), ("", str(prompt.schema())) if self._refused else ()
        return {
            option for (option, schema), until in self._refused.items() if until > now and schema in schemas
        }

    def request(self, call: Call, is_probe: bool = False) -> Request:
        prompt, refused = call.prompt, self.refused_options(call.prompt)
        messages, options = call.messages(), call.options(refused)
        may_mark = not prompt.question.own_words and "prompt_cache_options" not in refused
        if may_mark and (cache := self.transport().prompt_cache):
            messages, options = self._mark_for_cache(messages, call, cache), cache.options | options
        seconds = self._settings.timeout or self._endpoint.timeout_seconds
        return Request(messages, options, seconds, "" if is_probe else f"{prompt.system}\n{prompt.user}")

    async def send(self, call: Call, is_probe: bool = False) -> Completion:
        """Send the call's next request, within the budget, and add its cost to the call's usage."""
        async with self._reserve(call) as bill:
            call.in_flight = True
            call.usage.calls += 1
            try:
                return self._charge(call, await self.transport().complete(self.request(call, is_probe)), bill)
            except PaidForError as paid:
                self._charge(call, paid.completion, bill)
                error = paid.error
            except Exception as failure:
                error = failure
                # The provider may still charge for a reply that we stopped waiting for.
                if not isinstance(error, TimedOutError):
                    bill.usd = 0
            if isinstance(error, OptionRefusedError):
                schema = str(call.prompt.schema()) if error.only_this_schema and not is_probe else ""
                _remember(self._refused, (error.option, schema), self._clock.now() + REMEMBER_SECONDS)
                call.usage.calls -= not error.was_sent
            raise error

    def _charge(self, call: Call, completion: Completion, bill: Bill) -> Completion:
        """Add a reply to the bill and to the call's usage, and return it with the cost that was charged."""
        usage, price = call.usage, self.transport().price
        usage.calls += completion.calls - 1
        usage.tokens += completion.input_tokens + completion.output_tokens
        if not call.account.sees_all_verdicts:
            completion = self._without_others_savings(call, completion)
        usage.cached_tokens += completion.cached_tokens
        if price and completion.cost_usd is not None:
            bill.usd = completion.cost_usd
            bill.reply_usd = price.of(0, min(completion.output_tokens, call.max_tokens))
            usage.cost_usd = (usage.cost_usd or 0) + completion.cost_usd
        return completion

    def _without_others_savings(self, call: Call, completion: Completion) -> Completion:
        """Count as cached only the prompt prefix that this owner has sent before.

        All owners share the provider's prompt cache, so any larger saving would reveal what another owner has
        sent.
        """
        prompt, transport, own_start = call.prompt, self.transport(), ""
        schema = "" if prompt.answers else str(prompt.schema())
        for length in sorted({0, prompt.shared_length, len(prompt.user)}):
            start = schema + prompt.system + prompt.user[:length]
            if self._seen_before("answered", call.account.owner, start):
                own_start = start
        if (
            not completion.cached_tokens
            or (own := transport.count_tokens(own_start)) >= completion.cached_tokens
        ):
            return completion
        price = transport.price
        cost = price.of(completion.input_tokens, completion.output_tokens, own) if price else None
        return replace(completion, cached_tokens=own, cost_usd=cost)

    @asynccontextmanager
    async def _reserve(self, call: Call) -> AsyncIterator[Bill]:
        """Reserve the most that the request can cost, in both the owner's budget and the process's budget."""
        owners, ours = call.account.budget, self._budget
        if not (owners or ours):
            yield Bill(0)
            return
        if (price := self.transport().price) is None:
            hint = "set {JUDGE_PRICE} to IN,OUT, in US dollars for a million tokens"
            raise InputError(f"a budget needs the price of {self._endpoint.name}, which is not known", hint)
        input_tokens = self.input_tokens(call.prompt)
        # The account is part of the kind, so that one owner's long prompts do not raise the amount that is
        # reserved for another owner's.
        kind = self._endpoint.name, len(call.prompt.images), call.account
        prompt_usd, reply_usd = price.of(round(input_tokens * 1.5), 0), price.of(0, call.max_tokens)
        likely_usd = price.of(input_tokens, likely_output_tokens(call))
        async with (
            owners.hold(prompt_usd + reply_usd, likely_usd)
            if owners
            else nullcontext(Bill(0)) as owners_bill,
            ours.hold(prompt_usd, reply_usd, kind)
            if ours
            else nullcontext(Bill(prompt_usd + reply_usd)) as bill,
        ):
            try:
                yield bill
            finally:
                owners_bill.usd = bill.usd

    def _mark_for_cache(
        self, messages: list[dict[str, Any]], call: Call, cache: PromptCache
    ) -> list[dict[str, Any]]:
        """Mark shared prompt prefixes for the provider's prompt cache.

        Writing to that cache costs extra, so a prefix that no other request shares is not marked.
        """
        prompt, owner = call.prompt, call.account.owner
        (system, user), least = messages, cache.min_tokens * CHARACTERS_A_TOKEN
        # A different schema invalidates the provider's cache, and criteria that come from the samples change
        # the schema from one sample to the next.
        schema = "" if prompt.answers else str(prompt.schema())
        has_fixed_schema = not (schema and prompt.question.from_sample)
        if len(prompt.system) >= least and (
            has_fixed_schema or self._seen_before(owner, schema, prompt.system)
        ):
            system = system | {"content": [{"type": "text", "text": system["content"], **cache.mark}]}
        cut, text = prompt.shared_length, user["content"]
        is_long = cut and len(prompt.system) + cut >= least and isinstance(text, str)
        if is_long and self._seen_before(owner, schema, prompt.system, text[:cut]):
            parts = [{"type": "text", "text": text[:cut], **cache.mark}, {"type": "text", "text": text[cut:]}]
            user = user | {"content": parts}
        return [system, user]

    def _seen_before(self, *start: str) -> bool:
        seen = (key := hash(start)) in self._seen_starts
        _remember(self._seen_starts, key, None)
        return seen


def likely_output_tokens(call: Call) -> int:
    """Estimate the tokens in the reply, assuming short reasons and no thinking."""
    return min(call.max_tokens, TOKENS_A_CRITERION * len(call.prompt.criteria))


def _remember(memory: OrderedDict[Any, Any], key: object, value: object) -> None:
    memory[key] = value
    memory.move_to_end(key)
    if len(memory) > MAX_REMEMBERED:
        memory.popitem(last=False)
