"""The store on diskcache, with its pickling taken out (CVE-2025-69872)."""

import re
import sqlite3
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from diskcache import Cache, Disk, Timeout
from diskcache.core import MODE_RAW

from judge_service.errors import StoreError

# sqlite3 cannot decode a message that quotes a damaged page.
_FAILURES = (sqlite3.Error, OSError, Timeout, UnicodeDecodeError)
_SIGNS_OF_DAMAGE = re.compile(
    "no such (column|table)|has no column|could not decode|codec can't decode", re.IGNORECASE
)
_FILE = "cache.db"


class _BytesOnly(Disk):  # type: ignore[misc]
    """Keeps text keys and byte values in the database itself. Any other row reads as a miss."""

    def put(self, key: str) -> tuple[str, bool]:
        return key, True

    def get(self, key: Any, raw: bool) -> Any:
        return key if raw else None

    def store(self, value: bytes, read: bool, key: Any = None) -> tuple[int, int, None, bytes]:
        return 0, MODE_RAW, None, value

    def fetch(self, mode: int, filename: str | None, value: Any, read: bool) -> bytes:
        if mode != MODE_RAW or not isinstance(value, bytes):
            raise OSError("not a row that this program wrote")
        return value

    def remove(self, file_path: str) -> None:
        """No value is kept in a file, so a row that names one must not get it deleted."""


class DiskStore:
    def __init__(self, folder: Path) -> None:
        self.place = str(folder)
        self._folder, self._file = folder, folder / _FILE
        self._cache: Cache | None = None
        self._lock = threading.Lock()

    def get(self, key: str) -> bytes | None:
        try:
            value: bytes | None = self._open().get(key) if self._exists() else None
        except _FAILURES as error:
            raise self._explain(error) from error
        return value

    def add(self, key: str, value: bytes) -> bytes:
        try:
            cache = self._open()
            if cache.add(key, value):
                return value
            held: bytes | None = cache.get(key)
        except _FAILURES as error:
            raise self._explain(error) from error
        if held is None:  # The key is taken by a row that cannot be read.
            self.put(key, value)
        return value if held is None else held

    def put(self, key: str, value: bytes) -> None:
        try:
            self._open().set(key, value)
        except _FAILURES as error:
            raise self._explain(error) from error

    def delete(self, key: str) -> None:
        try:
            self._open().delete(key)
        except _FAILURES as error:
            raise self._explain(error) from error

    def replace(self, key: str, old: bytes | None, new: bytes) -> bool:
        try:
            with (cache := self._open()).transact():
                return cache.get(key) == old and bool(cache.set(key, new))
        except _FAILURES as error:
            raise self._explain(error) from error

    def items(self, prefix: str = "") -> Iterator[tuple[str, bytes]]:
        try:
            for key in self._open().iterkeys() if self._exists() else ():
                if isinstance(key, str) and key.startswith(prefix) and (value := self.get(key)) is not None:
                    yield key, value
        except _FAILURES as error:
            raise self._explain(error) from error

    def clear(self) -> None:
        try:
            try:
                self._open().clear()
                self._open().get("")  # Clearing alone would not reveal a damaged column.
            except _FAILURES as error:
                if not _is_damage(error):
                    raise
                self._cache = None
                for file in self._folder.glob(f"{_FILE}*"):
                    file.unlink()
        except _FAILURES as error:
            raise self._explain(error) from error

    def _exists(self) -> bool:
        return self._cache is not None or self._file.exists()

    def _open(self) -> Cache:
        with self._lock:
            if self._cache is None:
                for folder in (self._folder.parent, self._folder):
                    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                # By default diskcache silently drops entries at 1 GiB.
                self._cache = Cache(self.place, disk=_BytesOnly, eviction_policy="none", cull_limit=0)
            return self._cache

    def _explain(self, error: Exception) -> StoreError:
        if _is_damage(error):
            return StoreError(f"{self.place} is damaged ({error}); move that folder away to start afresh")
        cause = "another process keeps it locked" if isinstance(error, Timeout) else error
        return StoreError(
            f"cannot use {self.place} ({cause}); "
            "free some disk space, or set JUDGE_HOME to a folder that can be written"
        )


def _is_damage(error: Exception) -> bool:
    return type(error) is sqlite3.DatabaseError or bool(_SIGNS_OF_DAMAGE.search(str(error)))
