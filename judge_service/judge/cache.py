"""The verdict cache. Only valid verdicts are kept, as JSON behind a checksum."""

import hashlib
import json
import re
from collections.abc import Iterator

from pydantic import ValidationError

from judge_service.judge.prompt import Prompt
from judge_service.result import Verdict
from judge_service.settings import Settings
from judge_service.store import open_store

CACHE_FORMAT = 1
KEY = re.compile(r"v\d+:[0-9a-f]{64}")

_CHECKSUM_LENGTH = 16


def cache_key(prompt: Prompt, identity: str, settings: Settings, repeat: int) -> str:
    """It hashes what was asked, not how it travelled, and no weight."""
    scales = [[name, float(each.top), each.level_names] for name, each in prompt.criteria.items()]
    images = [image.digest for image in prompt.images]
    sampling = [float(settings.temperature), settings.max_tokens]
    head = json.dumps([identity, sampling, scales, prompt.whole_marks, images, repeat, len(prompt.system)])
    return f"v{CACHE_FORMAT}:{hashlib.sha256((head + prompt.system + prompt.user).encode()).hexdigest()}"


class VerdictCache:
    def __init__(self, settings: Settings) -> None:
        self.store = open_store(settings, "cache")

    def get(self, key: str) -> Verdict | None:
        """A damaged entry is a miss."""
        return _decode(key, self.store.get(key))

    def add(self, key: str, verdict: Verdict) -> Verdict:
        """Keep the verdict, unless another process was first; return the one that is kept."""
        body = verdict.model_dump_json().encode()
        value = _checksum(key, body) + body
        held = self.store.add(key, value)
        if held == value:
            return verdict
        if earlier := _decode(key, held):
            return earlier
        self.store.put(key, value)
        return verdict

    def check_writable(self) -> None:
        """Raise `StoreError` now, rather than after a call is paid for."""
        self.store.put("format", str(CACHE_FORMAT).encode())

    def items(self) -> Iterator[tuple[str, Verdict]]:
        for key, value in self.store.items():
            if verdict := _decode(key, value):
                yield key, verdict


def _checksum(key: str, body: bytes) -> bytes:
    return hashlib.sha256(key.encode() + body).hexdigest()[:_CHECKSUM_LENGTH].encode()


def _decode(key: str, value: bytes | None) -> Verdict | None:
    if value is None or value[:_CHECKSUM_LENGTH] != _checksum(key, value[_CHECKSUM_LENGTH:]):
        return None
    try:
        return Verdict.model_validate_json(value[_CHECKSUM_LENGTH:])
    except ValidationError:
        return None
