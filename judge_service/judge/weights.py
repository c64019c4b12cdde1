"""Keeping the verdicts of different weights apart, where one name has stood for several.

A cache key holds the model's name, and the verdict under it is always the one that was last used. That is
what `--offline` reads and `cache export` writes. Beside it, each set of weights has its own copy, and a run
that knows the weights reads only that. A verdict of unknown weights, such as an imported one, goes to the
first weights that ask for it.
"""

import re
from contextlib import suppress

from judge_service.errors import StoreError
from judge_service.store import Store

_OWN_PREFIX = re.compile(r"^weights:\w+:")


def without_weights(stored_key: str) -> str:
    """The key of the verdict, where this is the key of some weights' own copy of it."""
    return _OWN_PREFIX.sub("", stored_key)


class StoreOfWeights:
    """The part of a `Store` with which the cache gets and adds a verdict."""

    def __init__(self, store: Store, weights: str) -> None:
        self._store = store
        self._weights = weights

    def get(self, key: str) -> bytes | None:
        own, latest = self._store.get(self._own(key)), self._store.get(key)
        if own == latest:
            return own
        if own is None and self._store.get(_claim(key)):
            return None
        with suppress(StoreError):  # A cache that cannot be written still serves.
            return self.add(key, own or latest or b"")
        return own or latest

    def add(self, key: str, value: bytes) -> bytes:
        held = self._store.add(self._own(key), value)
        # Claim it before it is shared, so that other weights never take it for a verdict of unknown weights.
        self._store.put(_claim(key), self._weights.encode())
        self._store.put(key, held)
        return held

    def put(self, key: str, value: bytes) -> None:
        self._store.delete(self._own(key))
        self.add(key, value)

    def _own(self, key: str) -> str:
        return f"weights:{self._weights}:{key}"


def _claim(key: str) -> str:
    """Where it is noted whose verdict lies under the key."""
    return f"weights-of:{key}"
