"""What the batch store keeps for a call: its unread reply, and how to ask again after a failure.

A batch's replies are all downloaded together, but a reply can be read only by a run that makes the same call.
"""

import json
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from typing import Literal, Self, TypeVar

from pydantic import BaseModel, ValidationError

from judge_service.errors import GradingError, StoreError
from judge_service.judge.backends.batch_format import FileTransport, custom_id, names_same_model
from judge_service.judge.backends.provider_errors import (
    OptionRefusedError,
    RejectedError,
    TokenLimitError,
    TransientError,
)
from judge_service.judge.cache import VerdictCache
from judge_service.judge.call import Call, CutOffError
from judge_service.judge.endpoint import Endpoint
from judge_service.judge.reply import BadReplyError
from judge_service.result import Verdict
from judge_service.sample import dig
from judge_service.settings import Settings
from judge_service.store import Store, open_store

M = TypeVar("M", bound=BaseModel)

# What reading a line of a batch's output can raise.
REPLY_FAILURES = (
    GradingError,
    BadReplyError,
    CutOffError,
    OptionRefusedError,
    RejectedError,
    TokenLimitError,
    TransientError,
)


class Try(BaseModel):
    """The fields of a `Call` that a failure changes."""

    max_tokens: int
    token_ceiling: int
    problem: str | None
    notes: list[str]
    refused: set[str]

    @classmethod
    def of(cls, call: Call) -> Self:
        return cls(**{field: getattr(call, field) for field in cls.model_fields})

    def restore(self, call: Call) -> None:
        for field, value in self.model_dump().items():
            setattr(call, field, value)


class Retry(BaseModel):
    """How a failed call was last sent, and is to be next. With both, a reply read twice counts once."""

    format_version: Literal[1] = 1
    sent: Try
    next: Try


class KeptReply(BaseModel):
    """What a finished batch answered to one call, until a run that makes the call has read it."""

    format_version: Literal[1] = 1
    lines: list[str]
    # The names that the user gave for the judge's model. This is set only if the lines came from a user's
    # file.
    same_models: list[str] | None = None

    def lines_of(self, transport: FileTransport) -> list[str]:
        """Return the lines that this judge wrote.

        They are filtered only now because, when a line from a file is stored, we do not know which judge's
        call it answers.
        """
        names = self.same_models
        return [line for line in self.lines if names is None or not other_model(line, transport, names)]


class UnreadReplies:
    """Lets a run without batches use the replies that an earlier run has downloaded and paid for."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._store = open_store(settings, "batches")
        self._transports: dict[Endpoint, FileTransport] = {}

    def has_reply(self, call: Call) -> bool:
        with suppress(StoreError):  # A run with no batches does not depend on this store.
            return self._store.get(f"reply:{custom_id(call)}") is not None
        return False

    def read(self, endpoint: Endpoint, call: Call, cache: VerdictCache) -> Verdict | None:
        """Move the reply's verdict into the cache, if it has a valid one. The first use loads LiteLLM."""
        name, sent = custom_id(call), replace(call, notes=[], refused=set())
        if endpoint not in self._transports:
            self._transports[endpoint] = FileTransport(endpoint, self._settings)
        transport = self._transports[endpoint]
        if retry := load(self._store, f"retry:{name}", Retry):
            retry.sent.restore(sent)
        kept = load(self._store, f"reply:{name}", KeptReply)
        for line in kept.lines_of(transport) if kept else ():
            with suppress(*REPLY_FAILURES):
                transport.drop_refused(sent)
                verdict = transport.verdict(sent, transport.read_row(json.loads(line), sent))
                cache.add(call.key, verdict)  # The reply came from a command-line run, so it has no owner.
                self._store.delete(f"retry:{name}")
                self._store.delete(f"reply:{name}")
                break
        # Look in the cache in any case, because another run may just have read the reply.
        return cache.get(call.key, call.account)

    def clear(self) -> None:
        for key, _ in list(self._store.items("reply:")):
            self._store.delete(key)


def other_model(line: str, transport: FileTransport, same_models: Collection[str]) -> str | None:
    """The model that a line of output names, if it is neither the judge's nor one of `same_models`."""
    model = dig(json.loads(line), "response.body.model")
    if not (model and isinstance(model, str)) or model in same_models:
        return None
    return None if names_same_model(model, transport.bare_name, transport.provider) else model


def save(store: Store, key: str, record: BaseModel) -> None:
    store.put(key, record.model_dump_json().encode())


def load(store: Store, key: str, kind: type[M]) -> M | None:
    """Return the record under this key, or None if there is none.

    A record that cannot be read stops the run, because ignoring it could mean paying twice.
    """
    try:
        return None if (value := store.get(key)) is None else kind.model_validate_json(value)
    except ValidationError:
        raise StoreError(
            f"{store.place} is damaged, or from a newer judge-service; upgrade, or remove it to start afresh"
        ) from None
