"""Where a judge is reached, and with which key."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote, urlsplit

from judge_service.errors import InputError
from judge_service.judge.backends.local_model import DEFAULT_MODEL, LocalModel, find_model
from judge_service.settings import Settings

DEFAULT_CONCURRENCY = 8
DEFAULT_TIMEOUT_SECONDS = 120.0
LOCAL_TIMEOUT_SECONDS = 1800.0  # A slow machine takes minutes to read a long prompt.

_USER_INFO = re.compile(r"(?<=://)[^/\s]+@")
# This pattern stops at the first @, even one inside a password, because stored cache keys were made that way.
_USER_INFO_IN_CACHE_KEYS = re.compile(r"(?<=://)[^/@\s]+@")
_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSWORD")


@dataclass(frozen=True)
class Endpoint:
    """The address, key and limits of one judge.

    `name` is shown in results and contains no secret. `identity` is the text that is hashed into cache keys.
    """

    name: str
    model: str
    identity: str
    url: str | None = field(default=None, repr=False)
    # This is `url`, or else the address in the provider's own environment variable.
    address: str | None = field(default=None, repr=False)
    key: str | None = field(default=None, repr=False)
    concurrency: int = DEFAULT_CONCURRENCY
    timeout_seconds: float = DEFAULT_TIMEOUT_SECONDS
    split: bool = False
    # If set, a price in LiteLLM's list wins, because the user's price is mainly meant for another judge.
    prefers_listed_price: bool = False
    local: LocalModel | None = None

    @property
    def provider(self) -> str:
        return provider_of(self.model)

    def redact_key(self, reply: str) -> str:
        """Remove the API key from a reply, because replies are cached and shared.

        A short key is left alone. It is only a placeholder, and may well be an ordinary word of the reply.
        """
        return reply.replace(self.key, "[key]") if self.key and len(self.key) >= 12 else reply

    def redact(self, text: str) -> str:
        """Remove secrets from a message.

        Servers echo the key that they were sent, and LiteLLM repeats what they say in its own errors.
        """
        secrets = [value.strip() for name, value in os.environ.items() if _SECRET_NAME.search(name)]
        url = urlsplit(self.url or "")
        in_query = [pair.split("=", 1)[-1] for pair in url.query.split("&")]
        secrets = [secret for secret in (*secrets, *in_query, *map(unquote, in_query)) if len(secret) >= 8]
        secrets += filter(None, [self.key, url.password])
        for secret in sorted(secrets, key=len, reverse=True):
            pattern = re.escape(secret) if len(secret) >= 8 else rf"\b{re.escape(secret)}\b"
            text = re.sub(pattern, "[key]", text)
        return _USER_INFO.sub("", text)


def find_endpoint(judge: str, settings: Settings) -> Endpoint:
    """Return the endpoint of a judge.

    `judge` is a LiteLLM model name, `NAME@URL` (for a panel whose judges have different addresses), or
    `local[:FILE]`.
    """
    if names_local_model(judge):
        return _local_endpoint(DEFAULT_MODEL if judge == "local" else judge.removeprefix("local:"), settings)
    own_url = re.fullmatch(r"(.+?)@(https?://.+?)/*", judge)
    model, url = own_url.groups() if own_url else (judge, settings.url)
    if model.endswith(".gguf") and not url and Path(model).is_file():
        raise InputError(f"{model} is a model's file; to run it here, write local:{model}")
    prefix = provider_of(model).upper().removesuffix("_CHAT")
    address = url or os.environ.get(f"{prefix}_BASE_URL") or os.environ.get(f"{prefix}_API_BASE") or ""
    return Endpoint(
        name=_USER_INFO.sub("", judge).partition("?")[0],
        model=model,
        identity=f"{model} {_USER_INFO_IN_CACHE_KEYS.sub('', address).rstrip('/')}",
        url=url,
        address=address or None,
        key=settings.api_key.get_secret_value() if settings.api_key else None,
    )


def names_local_model(judge: str) -> bool:
    return judge == "local" or judge.startswith("local:")


def _local_endpoint(name: str, settings: Settings) -> Endpoint:
    """Return the endpoint of a local model. It has no address until the model is started."""
    model = find_model(name, settings.home)
    return Endpoint(
        name=f"local:{name}",
        model="openai/local",
        identity=f"local {model.identity(settings.home)}",
        concurrency=1,
        timeout_seconds=LOCAL_TIMEOUT_SECONDS,
        split=True,
        local=model,
    )


def provider_of(model: str) -> str:
    """Return the provider that LiteLLM would choose for common model names.

    This avoids importing LiteLLM, which takes seconds.
    """
    prefix, slash, _ = model.partition("/")
    if slash:
        return prefix
    return "anthropic" if model.startswith("claude") else "openai"
