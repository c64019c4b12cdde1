"""The local transport: llama.cpp in this process, on loopback, started by the first call that needs it."""

import asyncio
import atexit
import os
import re
import secrets
import threading
from collections.abc import Callable
from concurrent.futures import Future
from copy import deepcopy
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from judge_service.errors import GradingError, missing_extra
from judge_service.judge.backends.dialect import merged
from judge_service.judge.backends.live import LiveTransport
from judge_service.judge.backends.local_model import LocalModel
from judge_service.judge.backends.transport import Completion, Request
from judge_service.judge.endpoint import Endpoint, names_local_model
from judge_service.settings import Settings

# Without a limit on reasons, small models ramble until the token limit cuts off their JSON.
REASON_CHARACTERS = 300
PROMPT_CACHE_MIB = 1024

_SIZES = re.compile(r"request \(\d+ tokens\).*?\(\d+ tokens\)")


@dataclass
class _Engine:
    """One loaded model.

    It answers one call at a time, because with batching a verdict could depend on what else is running.
    """

    server: Any = None
    key: str = field(default_factory=secrets.token_urlsafe)
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)


_engines: dict[tuple[object, ...], _Engine] = {}


class LocalTransport(LiveTransport):
    """The transport to a local model. All the scorers in a process share one copy of the model."""

    def __init__(self, endpoint: Endpoint, model: LocalModel, settings: Settings) -> None:
        super().__init__(endpoint, _price(settings))
        self._local = model
        self._settings = settings

    @property
    def is_blind(self) -> bool:
        return self._local.projector is None

    async def complete(self, request: Request) -> Completion:
        """Send the request. Its timeout starts only once the model is loaded and free."""
        context = self._settings.local_context
        engine = _engines.setdefault((os.getpid(), self.endpoint.identity, context), _Engine())
        async with engine.turn:
            engine.server = engine.server or await self._start(engine.key)
            self.endpoint = replace(
                self.endpoint, url=f"{engine.server.listening_address}/v1", key=engine.key
            )
            self._key = engine.key
            try:
                return await super().complete(_for_llama(request))
            except GradingError as error:
                if error.kind != "too_long":
                    raise
                said = f" ({sizes[0]})" if (sizes := _SIZES.search(str(error))) else ""
                hint = f"raise {{JUDGE_LOCAL_CONTEXT}} from {context}, up to the model's own limit"
                raise GradingError("too_long", f"the prompt does not fit the model{said}", hint) from None

    async def _start(self, key: str) -> Any:
        if not (find_spec("xllamacpp") and find_spec("huggingface_hub")):
            raise missing_extra("a local judge", "local")
        weights = await _in_daemon_thread(self._local.weights.fetch)
        projector = await _in_daemon_thread(self._local.projector.fetch) if self._local.projector else None
        try:
            return await asyncio.to_thread(_serve, weights, projector, key, self._settings)
        except RuntimeError:
            problem = f"llama.cpp cannot load {weights}" + (f" with {projector}" if projector else "")
            whole = "a whole chat model" + (" followed by its own projector" if projector else "")
            hint = f"check that it is {whole}, and that it fits in memory with {{JUDGE_LOCAL_CONTEXT}}"
            raise GradingError("judge_unavailable", problem, hint) from None


def _price(settings: Settings) -> tuple[float, float]:
    """Return the price of a local judge.

    If marks are escalated between a local judge and a hosted one, the user's price is meant for the hosted
    one, and the local judge is free.
    """
    names = (*settings.model, settings.escalate) if settings.escalate else ()
    is_for_another = not all(map(names_local_model, names))
    return (0, 0) if is_for_another else settings.price or (0, 0)


async def _in_daemon_thread(fetch: Callable[[], Path]) -> Path:
    """Run a download in a daemon thread.

    After Ctrl-C, Python would wait for any other kind of thread to finish downloading.
    """
    done: Future[Path] = Future()
    done.set_running_or_notify_cancel()

    def work() -> None:
        try:
            done.set_result(fetch())
        except Exception as error:
            done.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return await asyncio.wrap_future(done)


def _serve(weights: Path, projector: Path | None, key: str, settings: Settings) -> Any:
    from xllamacpp import CommonParams, Server

    params = CommonParams()
    params.model.path = str(weights)
    if projector:
        params.mmproj.path = str(projector)
    params.hostnames = ["127.0.0.1"]
    params.api_keys = [key]
    params.ui = params.endpoint_slots = params.warmup = False
    params.verbosity = 0
    params.n_parallel = 1
    params.n_ctx = settings.local_context
    params.ctx_shift = False  # Shifting the context would drop the start of a long prompt.
    params.cache_ram_mib = PROMPT_CACHE_MIB
    if settings.local_threads:
        params.cpuparams.n_threads = params.cpuparams_batch.n_threads = settings.local_threads
    return Server(params)


def _for_llama(request: Request) -> Request:
    options = deepcopy(request.options)
    thinking_off = {"chat_template_kwargs": {"enable_thinking": False}}
    options["extra_body"] = merged(thinking_off, options.get("extra_body") or {})
    if asked := options.get("response_format", {}).get("json_schema"):
        for criterion in asked["schema"]["properties"].values():
            criterion["properties"]["reason"]["maxLength"] = REASON_CHARACTERS
    return request._replace(options=options)


@atexit.register
def stop_servers() -> None:
    """Stop the servers by dropping them. This has to happen before Python shuts down their threads."""
    for engine in _engines.values():
        engine.server = None
