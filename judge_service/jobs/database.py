"""Where jobs are kept: SQLite under JUDGE_HOME, or Postgres. The same SQL runs on both."""

import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, CursorResult, create_engine, inspect, text
from sqlalchemy.exc import DBAPIError, SQLAlchemyError

from judge_service.errors import StoreError
from judge_service.settings import Settings
from judge_service.store.postgres import Postgres

# A sample's row is replaced by its result in one transaction, so each result is saved exactly once.
_TABLES = {
    "judge_jobs": """(
        id text PRIMARY KEY, format integer NOT NULL, status text NOT NULL, plan text,
        total integer NOT NULL DEFAULT 0, done integer NOT NULL DEFAULT 0, report text, reason text,
        created double precision NOT NULL, finished double precision,
        stalled double precision, waited double precision NOT NULL DEFAULT 0,
        key_hash text UNIQUE, request_hash text)""",
    "judge_samples": """(
        job text, position integer, shift text, attempt text NOT NULL, PRIMARY KEY (job, position))""",
    "judge_results": "(job text, position integer, result text NOT NULL, PRIMARY KEY (job, position))",
    "judge_workers": "(id text PRIMARY KEY, alive_until double precision NOT NULL)",
}
_INDEX = "judge_claims ON judge_samples (shift) WHERE shift IS NOT NULL"


class Sqlite:
    """The counterpart of `Postgres` for a single machine.

    DBOS has a separate database file, at `url`, so that it and our tables never lock each other.
    """

    def __init__(self, folder: Path) -> None:
        self.file = folder.absolute() / "jobs.db"
        self.location = str(self.file.parent)
        self._dbos_file = self.file.with_name("dbos.db")
        self.url = URL.create("sqlite", database=str(self._dbos_file))
        self._engine = create_engine(self.url.set(database=str(self.file)), creator=self._open)

    @contextmanager
    def connect(self) -> Iterator[Connection]:
        try:
            with self._engine.begin() as connection:
                yield connection
        except (SQLAlchemyError, OSError) as error:
            raise StoreError(self.explain(error)) from None

    @contextmanager
    def exclusive(self) -> Iterator[Connection]:
        with self.connect() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    @contextmanager
    def lock(self, name: str) -> Iterator[None]:
        """A portable lock between processes, which is released even if its holder is killed."""
        with closing(sqlite3.connect(self.file.with_name(f"{name}.lock"), timeout=30)) as lock:
            lock.execute("BEGIN EXCLUSIVE")
            yield

    def explain(self, error: Exception) -> str:
        cause = error.orig if isinstance(error, DBAPIError) else error
        hint = "free some disk space, or set JUDGE_HOME to a folder that can be written"
        if type(cause) is sqlite3.DatabaseError:
            hint = "it is damaged, so move that folder away to start afresh"
        return f"cannot use {self.location} ({cause}); {hint}"

    def _open(self) -> sqlite3.Connection:
        for folder in (self.file.parent.parent, self.file.parent):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        # If two processes turn on WAL at the same time, one of them fails without waiting.
        with self.lock("opening"):
            for file in (self._dbos_file, self.file):
                with closing(sqlite3.connect(file, timeout=30)) as first:
                    first.execute("PRAGMA journal_mode = WAL")
        connection = sqlite3.connect(self.file, timeout=30, check_same_thread=False)
        connection.execute("PRAGMA secure_delete = ON")
        return connection


class Transaction:
    """Runs SQL statements, in which `{now}` stands for the database's time in seconds.

    We use the database's clock because the clocks of different machines can disagree.
    """

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        sqlite = connection.dialect.name == "sqlite"
        self._now = "((julianday('now') - 2440587.5) * 86400)" if sqlite else "date_part('epoch', now())"

    def __call__(self, statement: str, *rows: dict[str, Any], **values: Any) -> CursorResult[Any]:
        return self._connection.execute(text(statement.replace("{now}", self._now)), list(rows) or values)


class Database:
    """The database of jobs. Nothing is opened or created until first use. Failures raise `StoreError`."""

    def __init__(self, settings: Settings) -> None:
        url = settings.database_url
        self.server = Postgres(url.get_secret_value()) if url else Sqlite(settings.home / "jobs")
        self._made = False

    @contextmanager
    def transaction(self, *, exclusive: bool = False, durable: bool = True) -> Iterator[Transaction]:
        """An `exclusive` transaction runs alone. One that is not `durable` does not wait for the disk."""
        if not self._made:
            self._make_tables()
        with self.server.exclusive() if exclusive else self.server.connect() as connection:
            if isinstance(self.server, Postgres) and not durable:
                connection.exec_driver_sql("SET LOCAL synchronous_commit = off")
            yield Transaction(connection)

    def launching(self) -> AbstractContextManager[None]:
        """Return the lock to hold while DBOS starts.

        On Postgres, DBOS itself keeps two processes from creating its tables at once, so only SQLite needs a
        lock.
        """
        return self.server.lock("launching") if isinstance(self.server, Sqlite) else nullcontext()

    def analyze(self) -> None:
        """Update Postgres's statistics. Without them, it sorts a new job's samples for each claim."""
        if isinstance(self.server, Postgres):
            # The job is complete without the statistics, so a failure is ignored.
            with suppress(StoreError), self.transaction() as run:
                run("ANALYZE (SKIP_LOCKED) judge_samples (job, position, shift)")

    def purge_log(self) -> None:
        """Empty SQLite's write-ahead log, which still holds the text of erased rows."""
        if isinstance(self.server, Sqlite):
            with self.transaction() as run:
                run("PRAGMA wal_checkpoint(TRUNCATE)").close()

    def _make_tables(self) -> None:
        with self.server.exclusive() as connection:
            for name, columns in _TABLES.items():
                connection.exec_driver_sql(f"CREATE TABLE IF NOT EXISTS {name} {columns}")
            if "owner" not in [column["name"] for column in inspect(connection).get_columns("judge_jobs")]:
                # Job format 2 added this column.
                connection.exec_driver_sql("ALTER TABLE judge_jobs ADD COLUMN owner text")
            connection.exec_driver_sql(f"CREATE INDEX IF NOT EXISTS {_INDEX}")
        self._made = True
