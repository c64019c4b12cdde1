"""Runs that call no judge: counting the calls that are still needed, and showing what they would send."""

import threading
from collections import defaultdict
from functools import lru_cache
from typing import Any

from pydantic import BaseModel

from judge_service.judge.backends.base import Backend
from judge_service.judge.backends.batch_format import FileTransport
from judge_service.judge.backends.transport import Transport
from judge_service.judge.call import Call
from judge_service.judge.endpoint import Endpoint
from judge_service.judge.pipeline import Judge
from judge_service.judge.sender import Sender, likely_output_tokens
from judge_service.result import Mark, Verdict
from judge_service.settings import Settings

TOKENIZE_FIRST, TOKENIZE_ONE_IN = 1000, 32
# Older measurements count for less, because a file may change its language or subject partway through.
_FADING = 0.95


class Estimate(BaseModel):
    """`cost_usd` is for short reasons and no thinking, and `max_cost_usd` for replies that fill their limit.

    Both are null if a judge's price is not known.
    """

    calls: int = 0
    cache_hits: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = 0
    max_cost_usd: float | None = 0


class StandIn(Verdict):
    """What a dry run has in place of a verdict that is not cached."""

    @classmethod
    def of(cls, judge: Judge, call: Call) -> "StandIn":
        """Return a stand-in verdict with the best marks.

        That way a dry run also reaches any metric that `requires` this one.
        """
        marks = {}
        for name, criterion in call.prompt.criteria.items():
            best = min if criterion.lower_is_better or criterion.weight < 0 else max
            if levels := criterion.level_values:
                level = best(levels, key=levels.__getitem__)
                marks[name] = _bare_mark(criterion.top - criterion.level_names.index(level), level)
            else:
                marks[name] = _bare_mark(best(criterion.min, criterion.top), None)
        return cls(model=judge.endpoint.name, marks=marks, reply="")


@lru_cache(maxsize=256)
def _bare_mark(mark: float, level: str | None) -> Mark:
    return Mark(reason="", mark=mark, level=level)


class _InputTokens:
    """Estimates the input tokens of one judge's calls.

    Tokenizing takes longer than everything else in a dry run. So after the first calls, only a random few are
    tokenized. The others are assumed to have as many tokens per byte as the most recently tokenized ones.
    """

    def __init__(self) -> None:
        self._calls = 0
        self._tokens = self._bytes = 0.0

    def of(self, call: Call, sender: Sender) -> int:
        prompt = call.prompt
        if prompt.images:  # The tokens of images have nothing to do with the length of the text.
            return sender.input_tokens(prompt)
        size = len(prompt.system.encode()) + len(prompt.user.encode())
        self._calls += 1
        # The key ends in a hash, so the choice of calls is random, but the same in every run.
        if self._calls > TOKENIZE_FIRST and int(call.key[-4:], 16) % TOKENIZE_ONE_IN:
            return round(size * self._tokens / self._bytes)
        tokens = sender.input_tokens(prompt)
        self._tokens, self._bytes = self._tokens * _FADING + tokens, self._bytes * _FADING + size
        return tokens


class CallCounter(Backend):
    """Adds up the tokens and the cost of each call that the cache cannot answer, at live or batch prices."""

    is_dry = True

    def __init__(self, settings: Settings, as_batch: bool = False) -> None:
        super().__init__(settings)
        self.asks_servers &= not as_batch
        self._as_batch = as_batch
        self.estimate = Estimate()
        self._counted: set[str] = set()
        self._tokens: defaultdict[Endpoint, _InputTokens] = defaultdict(_InputTokens)
        self._lock = threading.Lock()

    def connect(self, endpoint: Endpoint) -> Transport:
        return FileTransport(endpoint, self.settings) if self._as_batch else super().connect(endpoint)

    def recall(self, judge: Judge, call: Call) -> Verdict:
        if verdict := super().recall(judge, call) or self._paid_for(judge, call):
            return verdict
        self._count(judge, call)
        return StandIn.of(judge, call)

    def _count(self, judge: Judge, call: Call) -> None:
        judge.sender.check(call.prompt)
        with self._lock:
            if call.key in self._counted:
                return
            self._counted.add(call.key)
            total, price = self.estimate, judge.sender.transport().price
            input_tokens = self._tokens[judge.endpoint].of(call, judge.sender)
            output_tokens = likely_output_tokens(call)
            total.calls += 1
            total.input_tokens += input_tokens
            total.output_tokens += output_tokens
            if price is None or total.cost_usd is None or total.max_cost_usd is None:
                total.cost_usd = total.max_cost_usd = None
            else:
                total.cost_usd += price.of(input_tokens, output_tokens)
                total.max_cost_usd += price.of(input_tokens, call.max_tokens)


class PromptLog(Backend):
    """Keeps the messages and the reply's schema of each distinct prompt, cached or not."""

    is_dry = True

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.asks_servers = False
        self.requests: list[dict[str, Any]] = []

    def recall(self, judge: Judge, call: Call) -> Verdict:
        schema = call.prompt.schema() if call.prompt.wants_json else None
        if (request := {"messages": call.messages(), "schema": schema}) not in self.requests:
            self.requests.append(request)
        return StandIn.of(judge, call)
