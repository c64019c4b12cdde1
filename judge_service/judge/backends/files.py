"""Calls that are answered later: their requests are collected, and their replies come from files.

A run makes several passes over its rows. A call that has no reply yet counts as an error in that pass. So a
call that depends on its verdict, through `requires` or escalation, is not paid for until a later round shows
that it is needed.
"""

import json
import tempfile
from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

from judge_service.errors import STOPS_A_RUN, ErrorKind, GradingError, InputError, StoreError
from judge_service.judge.backends.base import Backend
from judge_service.judge.backends.batch_format import FileTransport, custom_id, key_of
from judge_service.judge.backends.batch_records import (
    REPLY_FAILURES,
    KeptReply,
    Retry,
    Try,
    load,
    other_model,
    save,
)
from judge_service.judge.backends.provider_errors import (
    OptionRefusedError,
    RejectedError,
    TokenLimitError,
    TransientError,
)
from judge_service.judge.cache import KEY
from judge_service.judge.call import Call, CutOffError
from judge_service.judge.endpoint import Endpoint
from judge_service.judge.panel import SET_A_JUDGE, Panel
from judge_service.judge.pipeline import MAX_KEPT_REPLY, Judge
from judge_service.judge.reply import BadReplyError, blames_sample
from judge_service.result import Result, Usage, Verdict, stop_reason
from judge_service.sample import dig
from judge_service.settings import DEFAULT_TRIES, Settings
from judge_service.store import open_store

# Scores every row of a run with the panel, each time that it is called.
ScoreAll = Callable[[], Iterable[Result]]


class Wanted(NamedTuple):
    """A call that has no reply yet.

    Its line of batch input is kept at `offset` in a temporary file, because images can make lines very long.
    """

    judge: Judge
    offset: int
    size: int
    most_usd: float


class DeferredCalls(Backend):
    """The backend for files and batches, which makes no calls itself. Use its `panel` for scoring.

    `replies` holds the lines of a batch's output, by custom id. The model that a line names must be the judge
    of its call, or one of `same_models`.
    """

    def __init__(
        self,
        settings: Settings,
        replies: dict[str, list[str]] | None = None,
        same_models: Collection[str] = (),
    ) -> None:
        settings = settings.model_copy(update={"offline": False})
        super().__init__(settings)
        self.asks_servers = False
        self.plugin_outcomes = {}
        self.panel = Panel(settings, self)
        self.judges = [judge for judge in (*self.panel.judges, self.panel.strong_judge) if judge]
        if not self.judges:
            raise InputError("there is no judge to write calls for", SET_A_JUDGE)
        if any(judge.endpoint.local for judge in self.judges):
            hint = "name the model that will answer with {JUDGE_MODEL}, such as hosted_vllm/Qwen/Qwen3-8B"
            raise InputError("a local judge takes no files and no batches", hint)
        self.store = open_store(settings, "batches")
        self.replies = replies or {}
        self.wanted: dict[str, Wanted] = {}
        self.samples = 0  # The number of samples in the last pass.
        # If set, a refused option is not an error, and the call is sent again without it.
        self.resends_refused = False
        self._same_models = same_models
        self._is_collecting = False
        self._unreported: dict[str, Usage] = {}
        self._failures: dict[str, GradingError] = {}
        self._spool = tempfile.TemporaryFile()  # noqa: SIM115

    def collect(self, score_all: ScoreAll) -> list[str]:
        """Score all rows once in order to fill `wanted`.

        Return the reasons of the samples that fail for some cause other than a missing reply.
        """
        self.wanted, self.samples, self._is_collecting = {}, 0, True
        self._spool.truncate(0)
        errors = []
        try:
            for result in score_all():
                self.samples += 1
                if reason := stop_reason(result):
                    is_store = any(metric.kind == "store_failed" for metric in result.metrics.values())
                    raise StoreError(reason) if is_store else InputError(reason)
                if result.status == "error" and result.kind != "not_cached":
                    errors.append(result.reason or "")
        finally:
            self._is_collecting = False
        return errors

    def line(self, wanted: Wanted) -> bytes:
        self._spool.seek(wanted.offset)
        return self._spool.read(wanted.size)

    @property
    def spent_usd(self) -> float:
        """The cost of the replies that have been read in the passes so far."""
        return sum(usage.cost_usd or 0 for usage in self._unreported.values())

    def has_outcome(self, name: str) -> bool:
        """Whether the call with this custom id has a verdict, or a failure that this run will report."""
        return name in self._failures or self.panel.cache.get(key_of(name)) is not None

    def keep_unread_replies(self) -> list[str]:
        """Keep, for a later run, the replies that answer no call of this one. Return their custom ids."""
        unread = [name for name in self.replies if not self.has_outcome(name)]
        for name in unread:
            lines = [line for line in self.replies[name] if dig(json.loads(line), "response.body.choices")]
            if lines and KEY.fullmatch(key_of(name)):
                kept = KeptReply(lines=lines, same_models=list(self._same_models))
                self.store.add(f"reply:{name}", kept.model_dump_json().encode())
        return unread

    def connect(self, endpoint: Endpoint) -> FileTransport:
        return FileTransport(endpoint, self.settings)

    def recall(self, judge: Judge, call: Call) -> Verdict | None:
        return None if self._is_unreported(call) else super().recall(judge, call)

    def _is_unreported(self, call: Call) -> bool:
        """Whether the call has a cost that no result shows yet, though its verdict may be cached."""
        return not self._is_collecting and custom_id(call) in self._unreported

    async def answer(self, judge: Judge, call: Call) -> Verdict:
        """Return the verdict in the call's reply.

        A failed call is never retried here, and its failure does not affect other calls.
        """
        await self._check_allowed(judge, call)
        name = custom_id(call)
        try:
            if name in self._failures:
                failure = self._failures[name]
                raise GradingError(failure.kind, failure.problem, failure.hint, failure.replies)
            if verdict := self.panel.cache.get(call.key):
                return verdict
            judge.sender.check(call.prompt)
            for image in call.prompt.images:
                await image.prepare()
            if verdict := self._read(judge, call):
                return verdict
            if self._is_collecting:
                self._want(judge, call)
            hint = "write what is still needed with {requests}, with the same judge, URL and options"
            raise GradingError("not_cached", f"there is no reply of {judge.endpoint.name} to this call", hint)
        finally:
            if self._is_unreported(call):
                call.usage.add(self._unreported.pop(name))

    def _read(self, judge: Judge, call: Call) -> Verdict | None:
        """Read the replies to a call, if it has any. If there are several, the first valid one counts."""
        name, transport = custom_id(call), file_transport(judge)
        self._check_model(transport, self.replies.get(name, []))
        kept = load(self.store, f"reply:{name}", KeptReply)
        if not (lines := [*(kept.lines_of(transport) if kept else []), *self.replies.pop(name, [])]):
            return None
        retry = load(self.store, f"retry:{name}", Retry)
        sent = self._restore(judge, call, retry.sent if retry else None)
        # A call that failed is free, and must not make the run's cost unknown.
        usage = self._unreported.setdefault(name, Usage(cost_usd=0 if transport.price else None))
        verdict = None
        error: Exception = TransientError("no reply")
        for line in dict.fromkeys(lines):
            usage.calls += 1
            try:
                completion = transport.read_row(json.loads(line), call)
                tokens = completion.input_tokens + completion.output_tokens
                usage.add(
                    Usage(tokens=tokens, cached_tokens=completion.cached_tokens, cost_usd=completion.cost_usd)
                )
                found = transport.verdict(call, completion)
            except REPLY_FAILURES as failure:
                error = failure
                if isinstance(error, BadReplyError):
                    call.unusable_replies.append(completion.text[:MAX_KEPT_REPLY])
                continue
            verdict = verdict or self.panel.cache.add(call.key, found)
        if verdict is None:
            self._plan_retry(call, error, sent)
        elif retry:
            self.store.delete(f"retry:{name}")
        if kept:
            self.store.delete(f"reply:{name}")
        is_newly_refused = isinstance(error, OptionRefusedError) and error.option not in sent.refused
        if verdict or (self.resends_refused and is_newly_refused):
            return verdict
        self._failures[name] = _as_sample_error(error, judge.endpoint.name, call)
        raise self._failures[name]

    def _check_model(self, transport: FileTransport, lines: list[str]) -> None:
        """Reject replies that come from another model.

        Their verdicts would be cached under the judge's name, and every later run would take them for the
        judge's own.
        """
        for line in lines:
            if model := other_model(line, transport, self._same_models):
                raise InputError(
                    f'the replies come from the model "{model[:200]}", '
                    f"but the judge is {transport.endpoint.name}",
                    "if that is the same model, say so with {same_model=NAME}; "
                    "else name it as the judge, and write its calls anew with {requests}",
                )

    def _plan_retry(self, call: Call, error: Exception, sent: Try) -> None:
        if isinstance(error, OptionRefusedError):
            call.refused.add(error.option)
        call.plan_retry(error, DEFAULT_TRIES, 0)
        if (changed := Try.of(call)) != sent:
            save(self.store, f"retry:{custom_id(call)}", Retry(sent=sent, next=changed))

    def _want(self, judge: Judge, call: Call) -> None:
        name, transport = custom_id(call), file_transport(judge)
        if name in self.wanted:
            return
        retry = load(self.store, f"retry:{name}", Retry)
        sent = self._restore(judge, call, retry.next if retry else None)
        if retry:
            save(self.store, f"retry:{name}", Retry(sent=sent, next=sent))
        most_usd = 0.0
        if transport.price and self.panel.settings.budget is not None:
            # A provider can count more tokens than we do.
            input_tokens = round(judge.sender.input_tokens(call.prompt) * 1.5)
            most_usd = transport.price.of(input_tokens, call.max_tokens)
        offset = self._spool.seek(0, 2)
        self.wanted[name] = Wanted(judge, offset, self._spool.write(transport.write_line(call)), most_usd)

    def _restore(self, judge: Judge, call: Call, earlier: Try | None) -> Try:
        if earlier:
            earlier.restore(call)
        try:
            file_transport(judge).drop_refused(call)
        except (RejectedError, OptionRefusedError, TransientError) as error:
            problem = f"{judge.endpoint.name} does not take these options ({error})"
            raise GradingError("judge_unavailable", problem, "change {JUDGE_OPTION}") from None
        return Try.of(call)


def file_transport(judge: Judge) -> FileTransport:
    transport = judge.sender.transport()
    assert isinstance(transport, FileTransport)
    return transport


def _as_sample_error(error: Exception, name: str, call: Call) -> GradingError:
    again = "the next round asks again"
    match error:
        case GradingError() if error.kind in STOPS_A_RUN:
            # Fail only this sample and not the run, because the other lines may still contain verdicts.
            return GradingError("judge_failed", error.problem, error.hint)
        case GradingError():
            return error
        case BadReplyError():
            is_planted = blames_sample(error, call.prompt)
            kind: ErrorKind = "planted_verdict" if is_planted else "bad_verdict"
            return GradingError(kind, f"{name} gave no usable verdict: {error}", again, call.unusable_replies)
        case CutOffError():
            return GradingError("cut_off", str(error), f"{again}, with {call.max_tokens} tokens")
        case TokenLimitError():
            return GradingError(
                "too_long", f"the call does not fit {name}: {error}", f"{again}, with so many"
            )
        case OptionRefusedError():
            return GradingError("judge_failed", f"{name} failed: {error}", f"{again}, without it")
        case _:
            return GradingError("judge_failed", f"{name} failed: {error}", again)
