"""Connections, transactions, migrations and the lock that keeps syncs apart."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import sqlalchemy as sql
from sqlalchemy import Connection, exc

from catalog.pricing.errors import BadInput
from catalog.records import DatabaseDown
from catalog.store import tables as t

WAIT_SECONDS = 60  # for another write; a sync holds the lock for a few
_MIGRATION_LOCK, _SYNC_LOCK = 0x70726901, 0x70726902  # PostgreSQL advisory locks
_PACKAGE = Path(__file__).parent.parent
# Inside the package in a wheel, beside it in a checkout.
MIGRATIONS = _PACKAGE / "migrations" if (_PACKAGE / "migrations").is_dir() else _PACKAGE.parent / "migrations"
T = TypeVar("T")


class Database:
    def __init__(self, url: str) -> None:
        try:
            self.url = sql.make_url(url)
        except (exc.ArgumentError, ValueError):
            raise BadInput("CATALOG_DATABASE_URL is not a database URL, such as sqlite:///catalog.db") from None
        if self.url.drivername in ("postgres", "postgresql"):
            self.url = self.url.set(drivername="postgresql+psycopg")
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        self.engine = self._sqlite() if self.is_sqlite else self._postgresql()

    def _sqlite(self) -> sql.Engine:
        if self.url.database in (None, "", ":memory:"):
            raise BadInput("CATALOG_DATABASE_URL needs a file, such as sqlite:///catalog.db: processes share it")
        self.path = Path(self.url.database or "")
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            if not self.path.exists():
                self.path.touch(mode=0o600)  # it may hold negotiated prices
        except OSError as error:
            raise DatabaseDown(f"Cannot create the database {self.path}: {error.strerror}.") from None
        engine = sql.create_engine(self.url, connect_args={"timeout": WAIT_SECONDS}, hide_parameters=True)

        @sql.event.listens_for(engine, "connect")
        def configure(connection: Any, _: object) -> None:
            connection.executescript(
                "PRAGMA foreign_keys=ON; PRAGMA cache_size=-16000; PRAGMA journal_size_limit=4000000"
            )

        return engine

    def _postgresql(self) -> sql.Engine:
        if self.url.get_backend_name() != "postgresql":
            raise BadInput("CATALOG_DATABASE_URL must name SQLite or PostgreSQL")
        # Keep-alives notice a server that vanished without closing the connection.
        options = {"connect_timeout": 5, "keepalives_idle": 10, "keepalives_interval": 5, "keepalives_count": 3}
        options = {name: value for name, value in options.items() if name not in self.url.query}
        try:
            return sql.create_engine(self.url, pool_pre_ping=True, connect_args=options, hide_parameters=True)
        except ImportError:
            raise BadInput("PostgreSQL needs its driver: install this package with the extra [postgres]") from None

    @contextmanager
    def read(self) -> Iterator[Connection]:
        try:
            with self.engine.connect() as connection:
                yield connection
        except exc.DatabaseError as error:
            # SQLite reports a damaged or foreign file with the bare base class.
            if not isinstance(error, exc.OperationalError) and type(error) is not exc.DatabaseError:
                raise
            cause = str(error.orig).strip().splitlines()[0]
            raise DatabaseDown(f"The database is not available: {cause}") from error
        except (exc.InterfaceError, exc.TimeoutError) as error:
            raise DatabaseDown("The database is not available: no connection could be had.") from error

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """One transaction, with no other write beside it."""
        with self.read() as connection:
            if not self.is_sqlite:
                connection.exec_driver_sql(f"SET LOCAL lock_timeout = '{WAIT_SECONDS}s'")
            connection.execute(t.head.update().values(id=1))
            yield connection
            connection.commit()

    def migrate(self) -> bool:
        """Returns whether the database was new."""
        newest = max(path.name.partition("_")[0] for path in (MIGRATIONS / "versions").glob("[0-9]*.py"))
        with self.read() as connection:
            if self.is_sqlite:
                self._use_wal(connection)
            current = None
            if sql.inspect(connection).has_table("alembic_version"):
                current = connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
        if current == newest:
            return False  # without importing Alembic, which takes longer than most commands
        if current and current > newest:
            raise DatabaseDown(f"The database has format {current}, from a newer release than this one: upgrade.")
        from alembic import command
        from alembic.config import Config

        with self._lock(_MIGRATION_LOCK, wait=True), self.read() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")  # the driver would run DDL outside a transaction
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
            command.upgrade(config, "head")
            connection.commit()
        return current is None

    def _use_wal(self, connection: Connection) -> None:
        """Checked at every start, because a restored backup comes without it."""
        if connection.exec_driver_sql("PRAGMA journal_mode").scalar() != "wal":
            with self._lock(_MIGRATION_LOCK, wait=True):
                connection.exec_driver_sql("PRAGMA journal_mode=WAL")

    @contextmanager
    def sync_lock(self, wait: bool) -> Iterator[bool]:
        """Whether this process may sync. The lock dies with its holder, so another replica can take over."""
        with self._lock(_SYNC_LOCK, wait) as held:
            yield held

    @contextmanager
    def _lock(self, number: int, wait: bool) -> Iterator[bool]:
        if self.is_sqlite:
            from filelock import FileLock, Timeout

            lock = FileLock(f"{self.path}.{'sync' if number == _SYNC_LOCK else 'migration'}.lock", blocking=wait)
            try:
                lock.acquire()
            except Timeout:
                yield False
                return
            try:
                yield True
            finally:
                lock.release()
            return
        with self.read() as connection:
            take = sql.func.pg_advisory_lock if wait else sql.func.pg_try_advisory_lock
            held = connection.scalar(sql.select(take(number))) is not False
            connection.commit()
            try:
                yield held
            finally:
                connection.invalidate()  # closing the session frees its lock, also after an error

    def close(self) -> None:
        self.engine.dispose()


def chunks(items: Iterable[T], size: int = 5000) -> Iterator[list[T]]:
    """For `IN` lists, which both databases limit."""
    every = list(items)
    return (every[start : start + size] for start in range(0, len(every), size))
