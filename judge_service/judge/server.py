"""Asking a self-hosted judge's server which software it is, and which weights it runs for the model."""

import asyncio
import hashlib
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple
from urllib.parse import urlsplit

from judge_service.judge.endpoint import Endpoint

if TYPE_CHECKING:
    import httpx

DEADLINE_SECONDS = 5.0
FRESH_SECONDS = 1.0  # No server can load other weights and answer with them in much less time than this.
FRESH_SECONDS_IF_SILENT = 60.0
MAX_SHARE_OF_TIME = 0.05  # A slow server is asked less often.
LOADING_SECONDS = 600.0  # How long to wait for a server that says that it is loading a model.
OLLAMA_URL = "http://localhost:11434"  # LiteLLM's default

Kind = Literal["vllm", "llama.cpp", "ollama"]

_KINDS: dict[str, Kind] = {"hosted_vllm": "vllm", "ollama": "ollama", "ollama_chat": "ollama"}
_HOSTED = {"anthropic", "azure", "azure_ai", "bedrock", "gemini", "litellm_proxy", "openrouter", "vertex_ai"}
_HOSTED_DOMAINS = (".openai.com", ".azure.com", ".openrouter.ai")
_THIS_MACHINE = ("localhost", "127.0.0.1", "0.0.0.0", "::1")
_WEIGHTS_SUFFIXES = (".safetensors", ".gguf", ".bin", ".pt", ".pth")


class _LoadingError(Exception):
    """The server is up, but cannot yet say which weights it is loading."""


def _failures() -> tuple[type[Exception], ...]:
    import httpx  # It is slow to import, and a run with no judge does not need it.

    return httpx.HTTPError, httpx.InvalidURL, TimeoutError, _LoadingError


class _Answer(NamedTuple):
    kind: Kind | None
    weights: str


class Server:
    """What an endpoint's server last reported about itself. Its coroutines run on the background loop.

    Attributes:
        kind: The server's software, if it is known.
        weights: A hash of what the server says of the model's weights, or None if it has never said.
        is_down: Whether the server, when last asked, was loading a model, or could not be reached although it
            had reported its weights before.
    """

    def __init__(self, endpoint: Endpoint) -> None:
        self.kind: Kind | None = "llama.cpp" if endpoint.local else _KINDS.get(endpoint.provider)
        self.weights: str | None = None
        self._endpoint = endpoint
        self.is_native_ollama = self.kind == "ollama"
        self._address = urlsplit(endpoint.address or (OLLAMA_URL if self.is_native_ollama else ""))
        host = self._address.hostname
        self.is_self_hosted = bool(
            host and endpoint.provider not in _HOSTED and not f".{host}".endswith(_HOSTED_DOMAINS)
        )
        self._fresh_until = 0.0
        self.is_down = False
        self._asking = asyncio.Lock()

    @property
    def may_be_ollama(self) -> bool:
        """Whether it is Ollama, or an unknown server or a proxy that may have Ollama behind it."""
        if self.kind:
            return self.kind == "ollama"
        return self.is_self_hosted or self._endpoint.provider == "litellm_proxy"

    @property
    def runs_open_weights(self) -> bool:
        """Whether the model runs in this process, or is named as one of vLLM's or Ollama's."""
        return bool(self._endpoint.local) or self._endpoint.provider in _KINDS

    @property
    def is_stale(self) -> bool:
        return self.is_self_hosted and time.monotonic() >= self._fresh_until

    async def refresh(self) -> None:
        """Ask the server again, unless its last answer is still fresh.

        If the server cannot answer, its last answer stays in use.
        """
        if not self.is_stale:
            return
        needed_at = time.monotonic()
        async with self._asking:
            if self._fresh_until > needed_at:  # Another caller asked meanwhile.
                return
            # A server may be loading new weights, so no verdict is served until it says which they are.
            while not await self._update():
                if time.monotonic() > needed_at + LOADING_SECONDS:
                    self._fresh_until = time.monotonic() + FRESH_SECONDS_IF_SILENT
                    return
                await asyncio.sleep(FRESH_SECONDS)

    async def refresh_after_outage(self) -> None:
        """Ask at once if the server was down when last asked, since it may be back with other weights."""
        if self.is_down:
            self._fresh_until = 0
            await self.refresh()

    async def ollama_context(self) -> int | None:
        """Return the context length in tokens with which Ollama has loaded the model, if it is known."""
        try:
            async with asyncio.timeout(DEADLINE_SECONDS), self._client() as client:
                loaded = self._ollama_entry(await self._get(client, f"{self._root}/api/ps"))
        except _failures():
            return None
        context = loaded.get("context_length")
        return context if isinstance(context, int) and context > 0 else None

    async def _update(self) -> bool:
        """Ask once and keep the answer. Return False, and stay stale, if the server is still loading."""
        started, answer = time.monotonic(), None
        try:
            async with asyncio.timeout(DEADLINE_SECONDS), self._client() as client:
                answer = await self._ask(client)
        except _LoadingError:
            self.is_down = True
            return False
        except _failures():
            self.is_down = self.weights is not None
            is_silent = False
        else:
            self.is_down = False
            is_silent = not (answer or self.weights)
        if answer:
            self.kind = answer.kind or self.kind
            self.weights = hashlib.sha256(answer.weights.encode()).hexdigest()[:16]
        seconds = FRESH_SECONDS_IF_SILENT if is_silent else FRESH_SECONDS
        now = time.monotonic()
        self._fresh_until = now + max(seconds, (now - started) / MAX_SHARE_OF_TIME)
        return True

    async def _ask(self, client: "httpx.AsyncClient") -> _Answer | None:
        if not self.is_native_ollama:
            listed = _entries(await self._get(client, f"{self._base}/models"), "data")
            model = next((entry for entry in listed if entry.get("id") in self._names), {})
            if model.get("root"):
                # A LoRA adapter's root is its own folder, and its parent names the base model.
                parents = [entry.get("root") for entry in listed if entry.get("id") == model.get("parent")]
                is_vllm = model.get("owned_by") in ("vllm", "sglang")  # SGLang copies vLLM's interface.
                roots = [model["root"], *parents]
                return _Answer("vllm" if is_vllm else None, ascii([*roots, *await self._stamps(roots)]))
            path = (await self._get(client, f"{self._root}/props")).get("model_path")
            if path and path != "none":  # A router in front of several models says "none".
                # llama.cpp answers to any model name, so the path identifies the weights. The size helps to
                # tell apart different files that have had the same path.
                meta = listed[0].get("meta") if listed else None
                size = meta.get("size") if isinstance(meta, dict) else None
                return _Answer("llama.cpp", ascii([path, size, *await self._stamps([path])]))
        digest = self._ollama_entry(await self._get(client, f"{self._root}/api/tags")).get("digest")
        return _Answer("ollama", ascii(digest)) if digest else None

    async def _stamps(self, paths: list[Any]) -> list[tuple[str, int, int]]:
        """Return the names, sizes and times of the weight files, if the server is on this machine.

        They reveal a checkpoint that was overwritten in place.
        """
        if self._address.hostname not in _THIS_MACHINE:
            return []
        return [stamp for path in paths for stamp in await asyncio.to_thread(_stamps_of, Path(str(path)))]

    async def _get(self, client: "httpx.AsyncClient", path: str) -> dict[str, Any]:
        """The JSON object at this path of the judge's own host, or an empty one if it has none."""
        response = await client.get(self._address._replace(path=path).geturl())
        if response.status_code == 503 and "Loading model" in response.text:  # This is llama.cpp's message.
            raise _LoadingError
        if response.status_code in (429, 502, 503, 504):
            response.raise_for_status()
        try:
            page = response.json() if response.is_success else None
        except (ValueError, RecursionError):
            page = None
        return page if isinstance(page, dict) else {}

    def _client(self) -> "httpx.AsyncClient":
        """Return an HTTP client that sends the same key as the judge's calls do.

        In particular, it never sends OpenAI's key to a server that is given in `url`.
        """
        import httpx

        from judge_service.judge.download import certificates

        endpoint = self._endpoint
        has_own_variable = endpoint.provider in _KINDS or not endpoint.url
        variable = f"{endpoint.provider.upper().removesuffix('_CHAT')}_API_KEY"
        key = endpoint.key or (os.environ.get(variable, "").strip() if has_own_variable else "")
        headers = {b"Authorization": f"Bearer {key}".encode()} if key else {}
        return httpx.AsyncClient(headers=headers, verify=certificates())

    def _ollama_entry(self, page: dict[str, Any]) -> dict[str, Any]:
        """Find the model in one of Ollama's lists.

        Ollama ignores the case of a name, and reads a name without a tag as `:latest`.
        """
        names = {name.lower() + tag for name in self._names for tag in ("", ":latest")}
        models = _entries(page, "models")
        return next(
            (entry for entry in models if str(entry.get("name") or entry.get("model")).lower() in names), {}
        )

    @property
    def _names(self) -> tuple[str, str]:
        """The model's name with and without its first part, which may be LiteLLM's prefix."""
        return self._endpoint.model, self._endpoint.model.split("/", 1)[-1]

    @property
    def _base(self) -> str:
        return self._address.path.rstrip("/").removesuffix("/chat/completions").removesuffix("/api/chat")

    @property
    def _root(self) -> str:
        return self._base.removesuffix("/v1")


def _stamps_of(path: Path) -> list[tuple[str, int, int]]:
    """Return the name, size and modification time of each weight file at this path, if we can see it."""
    with suppress(OSError, ValueError):
        # Any other path is a name on a model hub, or is relative to the server's working folder.
        if path.is_absolute():
            files = sorted(path.iterdir()) if path.is_dir() else [path]
            stats = {file.name: file.stat() for file in files if file.suffix in _WEIGHTS_SUFFIXES}
            return [(name, stat.st_size, stat.st_mtime_ns) for name, stat in stats.items()]
    return []


def _entries(page: dict[str, Any], key: str) -> list[dict[str, Any]]:
    listed = page.get(key)
    return [entry for entry in listed if isinstance(entry, dict)] if isinstance(listed, list) else []
