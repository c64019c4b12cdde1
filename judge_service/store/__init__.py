"""One small key-value interface, on diskcache or Postgres."""

from collections.abc import Iterator
from typing import Literal, Protocol

from judge_service.settings import Settings

StoreName = Literal["batches", "cache", "rubrics", "spend"]


class Store(Protocol):
    """Bytes under text keys, shared safely by threads and processes. A failure is a `StoreError`."""

    place: str  # for messages; it holds no password

    def get(self, key: str) -> bytes | None: ...

    def add(self, key: str, value: bytes) -> bytes:
        """Write unless the key is taken, and return what it now holds: the first write wins."""

    def put(self, key: str, value: bytes) -> None: ...

    def items(self, prefix: str = "") -> Iterator[tuple[str, bytes]]: ...

    def delete(self, key: str) -> None: ...

    def replace(self, key: str, old: bytes | None, new: bytes) -> bool:
        """Write only if the key still holds `old`, or with None nothing, and say whether it did."""

    def clear(self) -> None: ...


def open_store(settings: Settings, name: StoreName) -> Store:
    """Nothing is opened or made until the store is used."""
    if settings.database_url:
        from judge_service.store.postgres import PostgresStore

        return PostgresStore(settings.database_url.get_secret_value(), name)
    from judge_service.store.disk import DiskStore

    return DiskStore(settings.home / name)
