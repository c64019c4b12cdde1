"""The base class of all backends, which is the only interface through which a judge is reached."""

import asyncio
from typing import Any

from judge_service.errors import GradingError, InputError
from judge_service.judge.backends.batch_format import custom_id
from judge_service.judge.backends.batch_records import UnreadReplies
from judge_service.judge.backends.live import LiveTransport
from judge_service.judge.backends.local import LocalTransport
from judge_service.judge.backends.transport import Transport
from judge_service.judge.call import Call
from judge_service.judge.endpoint import Endpoint
from judge_service.judge.pipeline import Judge
from judge_service.result import Verdict
from judge_service.settings import Settings


class Backend:
    """Answers a panel's calls. This base class makes them live, through LiteLLM or with the local model.

    Another backend overrides what it does differently, and is given to `Panel(settings, backend)`.

    - `connect` carries requests in another way. Retries, limits, budgets and the cache still apply.
    - `answer` gets a verdict in another way, as from a file of replies.
    - `recall` answers at once and with no call, as a dry run does.

    Attributes:
        asks_servers: Whether a self-hosted server is asked which weights it runs.
        awaited: The custom ids of calls that an unfinished batch will answer, so that none is paid for twice.
        plugin_outcomes: What plug-ins gave, if the rows are scored in several passes. A plug-in may cost
            money too, so it is not called again.
    """

    # Whether the run only counts or shows its calls, so that nothing else may cost money either.
    is_dry = False

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.asks_servers = not settings.offline
        self.awaited: set[str] = set()
        self.plugin_outcomes: dict[int, dict[str, Any]] | None = None
        self._unread = UnreadReplies(settings)

    def connect(self, endpoint: Endpoint) -> Transport:
        """Open the transport to a judge. This is called once for each judge, in a thread, and may be slow."""
        if endpoint.local:
            return LocalTransport(endpoint, endpoint.local, self.settings)
        return LiveTransport(endpoint, self.settings.price)

    def recall(self, judge: Judge, call: Call) -> Verdict | None:
        """Return the verdict if it is available without waiting."""
        verdict = judge.cache.get(call.key, call.account)
        call.usage.cache_hits += verdict is not None
        return verdict

    async def answer(self, judge: Judge, call: Call) -> Verdict:
        """Return the verdict for a call that `recall` could not answer. It is cached before it is returned.

        Raises:
            GradingError: There is no verdict.
        """
        if self._unread.has_reply(call) and (verdict := await asyncio.to_thread(self._paid_for, judge, call)):
            return verdict
        await self._check_allowed(judge, call)
        async with call.account.slot(judge.limiter):
            return await judge.ask(call)

    def _paid_for(self, judge: Judge, call: Call) -> Verdict | None:
        """Return the verdict from a reply that an earlier run downloaded. It counts as a cache hit."""
        if not self._unread.has_reply(call):
            return None
        verdict = self._unread.read(judge.endpoint, call, judge.cache)
        call.usage.cache_hits += verdict is not None
        return verdict

    async def _check_allowed(self, judge: Judge, call: Call) -> None:
        """Refuse a new call that would be paid for twice, or whose verdict could not be kept."""
        name = judge.endpoint.name
        if custom_id(call) in self.awaited:
            raise InputError(
                f"an earlier run left calls that this one needs in a batch of {name}",
                "add {batch} to wait for their replies, or {pay_again} to ask for them a second time now",
            )
        if self.settings.offline:
            hint = (
                "go without {JUDGE_OFFLINE}, or import a cache made with the same judge, URL and options; "
                "an older release's verdicts may need its version of a built-in rubric, such as mia-bench@1"
            )
            raise GradingError("not_cached", f"the verdict of {name} is not in the cache", hint)
        await judge.check_cache()
