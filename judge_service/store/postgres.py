"""The store on Postgres, which several machines share."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any
from urllib.parse import unquote

import psycopg
from sqlalchemy import URL, Connection, Engine, Row, create_engine, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError, SQLAlchemyError

from judge_service.errors import InputError, StoreError

PAGE = 500
ANSWER_SECONDS = 5
PROBE_SECONDS = 0.5

_SCHEMES = ("postgres", "postgresql", "postgresql+psycopg")
# Without these, a server that has gone silent would hold its callers for many minutes.
_TIMEOUTS = {"connect_timeout": str(ANSWER_SECONDS), "tcp_user_timeout": "15000", "keepalives_idle": "10"}
_SETUP_LOCK = 0x6A75646765


class _CircuitBreaker:
    """Fails calls at once while the server is down. Only a background thread waits to see if it is back."""

    def __init__(self, url: URL) -> None:
        self._parameters = url.get_dialect()().create_connect_args(url)[1]
        self._cause: str | None = None
        self._probing = threading.Lock()

    def check(self) -> None:
        if cause := self._cause:
            raise psycopg.OperationalError(cause)

    def open(self, cause: str) -> None:
        if self._probing.acquire(blocking=False):
            self._cause = cause
            threading.Thread(target=self._probe, name="postgres-probe", daemon=True).start()

    def connect(self) -> "_TimedConnection":
        self.check()
        try:
            connection = _TimedConnection.connect(**self._parameters)
        except psycopg.OperationalError as error:
            self.open(str(error))
            raise
        connection.breaker = self
        return connection

    def _probe(self) -> None:
        while self._cause:
            time.sleep(PROBE_SECONDS)
            with suppress(psycopg.Error):
                psycopg.connect(**self._parameters).close()
                self._cause = None
        self._probing.release()


class _TimedConnection(psycopg.Connection[Any]):
    """Gives up on a frozen server, which still acknowledges packets and so passes every TCP timeout."""

    breaker: _CircuitBreaker

    def wait(self, gen: Any, *arguments: Any, **keywords: Any) -> Any:
        return super().wait(self._with_deadline(gen), *arguments, **keywords)

    def _with_deadline(self, steps: Any) -> Any:
        """psycopg resumes an operation's generator ten times a second, with 0 while the socket is idle."""
        deadline = time.monotonic() + ANSWER_SECONDS
        try:
            awaited = next(steps)
            while (ready := (yield awaited)) or time.monotonic() < deadline:
                awaited = steps.send(ready)
        except StopIteration as end:
            return end.value
        self.breaker.open(cause := f"no answer in {ANSWER_SECONDS} s")
        self.close()
        raise psycopg.OperationalError(cause)


class Postgres:
    """Connections to one database. Whatever goes wrong is a `StoreError` that holds no password."""

    def __init__(self, url: str, *, autocommit: bool = False) -> None:
        self._autocommit = autocommit
        self.url = _parse(url)
        server = self.url.host or self.url.query.get("host", "localhost")
        self.location = f"Postgres at {server}:{self.url.port or 5432}/{self.url.database or ''}"

    @contextmanager
    def connect(self) -> Iterator[Connection]:
        """A connection in one transaction or, with `autocommit`, in one for each statement."""
        try:
            _breaker(self.url, os.getpid()).check()
            with _engine(self.url, self._autocommit, os.getpid()).begin() as connection:
                yield connection
        except (SQLAlchemyError, psycopg.Error) as error:
            raise StoreError(self.explain(error)) from None

    @contextmanager
    def exclusive(self) -> Iterator[Connection]:
        """A transaction that runs alone. Two processes that make the same table at once would collide."""
        with self.connect() as connection:
            connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_SETUP_LOCK})")
            yield connection

    def explain(self, error: Exception) -> str:
        # SQLAlchemy's own message would quote the statement's values.
        cause = str(error.orig if isinstance(error, DBAPIError) else error).partition("\n")[0]
        for secret in filter(None, (self.url.password, *self.url.normalized_query.get("password", ()))):
            cause = cause.replace(secret, "[password]")
        return f"cannot use {self.location} ({cause}); check that it is running, and JUDGE_DATABASE_URL"


class PostgresStore:
    def __init__(self, url: str, name: str) -> None:
        # Autocommit halves the round trips, and has its own pool, so that no job's lock delays the cache.
        self._database = Postgres(url, autocommit=True)
        self._url = url
        self._table = f"judge_{name}"
        self._made = False
        self.place = self._database.location

    def get(self, key: str) -> bytes | None:
        rows = self._run("SELECT value FROM {} WHERE key = %s", key.encode())
        return rows[0].value if rows else None

    def add(self, key: str, value: bytes) -> bytes:
        # An update that changes nothing returns the row, even one that was committed a moment ago.
        keep = "ON CONFLICT (key) DO UPDATE SET value = held.value RETURNING value"
        rows = self._run(f"INSERT INTO {{}} AS held VALUES (%s, %s) {keep}", key.encode(), value)
        return bytes(rows[0].value)

    def put(self, key: str, value: bytes) -> None:
        replace = "ON CONFLICT (key) DO UPDATE SET value = excluded.value"
        self._run(f"INSERT INTO {{}} VALUES (%s, %s) {replace}", key.encode(), value)

    def items(self, prefix: str = "") -> Iterator[tuple[str, bytes]]:
        start, end = prefix.encode(), prefix.encode() + b"\xff"  # UTF-8 has no such byte.
        page = f"SELECT key, value FROM {{}} WHERE key >= %s AND key < %s ORDER BY key LIMIT {PAGE}"
        while rows := self._run(page, start, end):
            yield from ((row.key.decode(), row.value) for row in rows)
            start = rows[-1].key + b"\0"

    def delete(self, key: str) -> None:
        self._run("DELETE FROM {} WHERE key = %s", key.encode())

    def replace(self, key: str, old: bytes | None, new: bytes) -> bool:
        if old is None:
            insert = "INSERT INTO {} VALUES (%s, %s) ON CONFLICT (key) DO NOTHING RETURNING key"
            return bool(self._run(insert, key.encode(), new))
        update = "UPDATE {} SET value = %s WHERE key = %s AND value = %s RETURNING key"
        return bool(self._run(update, new, key.encode(), old))

    def clear(self) -> None:
        self._run("TRUNCATE {}")

    def _run(self, statement: str, *values: bytes) -> list[Row[Any]]:
        if not self._made:
            self._make_table()
        with self._database.connect() as connection:
            answer = connection.exec_driver_sql(statement.format(self._table), values)
            return list(answer) if answer.returns_rows else []

    def _make_table(self) -> None:
        # Keys are bytes, since Postgres takes no NUL in text.
        columns = "key bytea PRIMARY KEY, value bytea NOT NULL"
        with Postgres(self._url).exclusive() as connection:
            connection.exec_driver_sql(f"CREATE TABLE IF NOT EXISTS {self._table} ({columns})")
        self._made = True


def _parse(given: str) -> URL:
    try:
        url = make_url(given.strip())
    except (ArgumentError, ValueError):
        url = None
    # A bare @ in the password would leave the rest of it in the host's name, which messages show.
    if url is None or url.drivername not in _SCHEMES or "@" in unquote(f"{url.host}{url.database}"):
        raise InputError(
            "JUDGE_DATABASE_URL: write postgresql://USER:PASSWORD@HOST:5432/DATABASE, "
            "with an @ in the password as %40"
        )
    return url.set(
        drivername="postgresql+psycopg", query={**_TIMEOUTS, **url.query, "client_encoding": "utf8"}
    )


@cache
def _engine(url: URL, autocommit: bool, process_id: int) -> Engine:
    """One pool for each process, since a fork must not share its parent's connections."""
    level = "AUTOCOMMIT" if autocommit else "READ COMMITTED"
    return create_engine(
        url,
        creator=_breaker(url, process_id).connect,
        isolation_level=level,
        pool_size=4,
        max_overflow=0,
        pool_pre_ping=True,
    )


@cache
def _breaker(url: URL, process_id: int) -> _CircuitBreaker:
    return _CircuitBreaker(url)
