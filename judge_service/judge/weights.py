"""Keeping verdicts apart when the same model name has been used for different weights.

A cache key includes the model's name, and the verdict under that key is always the most recently used one.
That is the verdict that `--offline` reads and `cache export` writes. In addition, each set of weights has its
own copy, and a run that knows its weights reads only that copy. A verdict whose weights are unknown, such as
an imported one, is assigned to the first weights that ask for it.
"""

import re
from contextlib import suppress

from judge_service.errors import StoreError
from judge_service.store import Store

_OWN_PREFIX = re.compile(r"^weights:\w+:")


def without_weights(stored_key: str) -> str:
    """Return a verdict's plain key, without the prefix that marks the copy for one set of weights."""
    return _OWN_PREFIX.sub("", stored_key)


class StoreOfWeights:
    """A view of a `Store` for one set of weights.

    It has only the methods that the cache uses to get and add a verdict.
    """

    def __init__(self, store: Store, weights: str) -> None:
        self._store = store
        self._weights = weights

    def get(self, key: str) -> bytes | None:
        own, latest = self._store.get(self._own(key)), self._store.get(key)
        if own == latest:
            return own
        if own is None and self._store.get(_claim(key)):
            return None
        with suppress(StoreError):  # A cache that cannot be written can still be read.
            return self.add(key, own or latest or b"")
        return own or latest

    def add(self, key: str, value: bytes) -> bytes:
        held = self._store.add(self._own(key), value)
        # Record whose verdict this is before storing it under the shared key, so that other weights never
        # mistake it for a verdict whose weights are unknown.
        self._store.put(_claim(key), self._weights.encode())
        self._store.put(key, held)
        return held

    def put(self, key: str, value: bytes) -> None:
        self._store.delete(self._own(key))
        self.add(key, value)

    def _own(self, key: str) -> str:
        return f"weights:{self._weights}:{key}"


def _claim(key: str) -> str:
    """Return the key that records which weights gave the verdict that is stored under `key`."""
    return f"weights-of:{key}"
