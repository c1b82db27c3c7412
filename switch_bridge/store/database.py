"""One connection pool, on PostgreSQL or SQLite."""

import sqlite3
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import asyncpg
from filelock import BaseFileLock, FileLock, Timeout
from mautrix.util.async_db import Database as Pool
from mautrix.util.async_db import Scheme
from yarl import URL

from switch_bridge.config.errors import SetupError, Unavailable
from switch_bridge.store.batches import Arguments, Batches, Script
from switch_bridge.store.leases import Leases, PostgresLeases
from switch_bridge.store.peers import Peers
from switch_bridge.store.postgres_peers import IN_USE_LOCK, PostgresPeers
from switch_bridge.store.trips import Found, PostgresTrips, SqliteTrips

Row = Any
Write = Callable[[], Awaitable[object]]
DATABASE_ERRORS = (OSError, sqlite3.Error, asyncpg.PostgresError, asyncpg.InterfaceError)

_STATEMENT_SECONDS = 60
_LONG_SECONDS = 24 * 3600
_IN_USE = (
    "database: another Switch Bridge process is using this SQLite file. Stop that one first. "
    "Several processes can share only PostgreSQL: see `switch-bridge db copy`."
)


@dataclass
class _Transaction:
    script: Script | None
    on_commit: list[Callable[[], None]] = field(default_factory=list)
    on_end: list[Callable[[], None]] = field(default_factory=list)
    at_last: list[Callable[[], None]] = field(default_factory=list)


_current: ContextVar[_Transaction | None] = ContextVar("transaction", default=None)


def _script() -> Script | None:
    return current.script if (current := _current.get()) else None


class Database:
    """Queries made inside `transaction()` join it. Never start a task inside one: it would join too."""

    def __init__(self, pool: Pool, peers: Peers, leases: Leases, readers: Pool | None = None) -> None:
        self._pool = pool
        self._readers = readers or pool
        self.peers = peers
        self.leases = leases
        self.is_sqlite = pool.scheme == Scheme.SQLITE
        self._trips = SqliteTrips if self.is_sqlite else PostgresTrips
        self._askers: dict[str, Batches[Arguments, Found]] = {}
        self._writers = Batches(self._commit_all)

    async def execute(self, query: str, *args: object, independent: bool = False) -> None:
        """The `independent` writes of a shared commit may be sent as one statement.

        So none may need to see what a different one writes, or change the same row.
        """
        if script := _script():
            script.add(query, args, independent=independent)
        else:
            await self._pool.execute(query, *args)

    async def rows(self, query: str, *args: object) -> list[Row]:
        connection: Any
        async with self._pool.acquire() as connection:
            if (script := _script()) and script.is_ahead:
                await self._trips.send(connection.wrapped, script)
            return await self._trips.rows(connection.wrapped, query, args)

    async def shared_rows(self, query: str, *args: object) -> Found:
        """For what every message asks: callers with the same query share a trip, and a commit."""
        if _current.get() is not None:
            return [dict(row) for row in await self.rows(query, *args)]
        if query not in self._askers:
            self._askers[query] = Batches(partial(self._ask_for_each, query))
        return await self._askers[query].do(args)

    async def _ask_for_each(self, query: str, each: list[Arguments]) -> list[Found]:
        connection: Any
        async with (self._readers if query.startswith("SELECT") else self._pool).acquire() as connection:
            return await self._trips.rows_for_each(connection.wrapped, query, each)

    async def shared_commit(self, write: Write) -> None:
        """Run `write` in a transaction that other callers' writes may share, and return once it is durable.

        It may be undone and run again, and must wait for nothing but the store.
        """
        await (write() if _current.get() is not None else self._writers.do(write))

    async def _commit_all(self, writes: list[Write]) -> list[None]:
        async with self._transaction(script := Script()):
            for write in writes:
                script.next_writer()
                await write()
        return [None] * len(writes)

    async def row(self, query: str, *args: object) -> Row | None:
        # Reading to the end matters: SQLite commits a RETURNING statement only then.
        return next(iter(await self.rows(query, *args)), None)

    async def value(self, query: str, *args: object) -> Any:
        row = await self.row(query, *args)
        return None if row is None else row[0]

    async def execute_at_length(self, statement: str) -> None:
        """For what may rewrite a whole table, or wait for another process that does."""
        await self._pool.execute(statement, timeout=_LONG_SECONDS)

    async def load_rows(self, table: str, columns: list[str], rows: Iterable[Sequence[object]]) -> None:
        """On PostgreSQL: in bulk, and with their ids as given."""
        connection: Any
        async with self._pool.acquire() as connection:
            await connection.wrapped.copy_records_to_table(
                table, records=rows, columns=columns, timeout=_LONG_SECONDS
            )

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[None]:
        if _current.get() is not None:
            yield
            return
        async with self._transaction(None):
            yield

    @asynccontextmanager
    async def _transaction(self, script: Script | None) -> AsyncIterator[None]:
        """With a script, a statement that returns nothing waits there for the next trip."""
        current = _Transaction(script)
        token = _current.set(current)
        connection: Any
        try:
            async with self._pool.acquire() as connection, self._committing(connection.wrapped, script):
                yield
        except BaseException:
            current.on_commit.clear()
            raise
        finally:
            _current.reset(token)
            for callback in (*current.on_end, *current.on_commit, *current.at_last):
                callback()

    @asynccontextmanager
    async def _committing(self, connection: Any, script: Script | None) -> AsyncIterator[None]:
        # mautrix's own leaves the transaction open after a cancellation or a failed commit.
        try:
            if script is None:
                await self._trips.send(connection, script := Script())
            yield
            await self._trips.send(connection, script, commit=True)
        except BaseException:
            if script and script.has_begun:
                await self._trips.roll_back(connection)
            raise

    async def keep_replicas_out(self) -> bool:
        """Until the current transaction ends. False if one is running."""
        return self.is_sqlite or bool(await self.value("SELECT pg_try_advisory_xact_lock($1)", IN_USE_LOCK))

    def after_commit(self, callback: Callable[[], None]) -> None:
        """Call back once the current transaction has committed, or now if there is none."""
        if (current := _current.get()) is None:
            callback()
        else:
            current.on_commit.append(callback)

    def after_transaction(self, callback: Callable[[], None]) -> None:
        """Call back once the current transaction has ended, however it ends."""
        current = _current.get()
        assert current is not None
        current.on_end.append(callback)

    def at_last(self, callback: Callable[[], None]) -> None:
        """Call back after the current transaction's other callbacks, however it ends, or now if none."""
        if (current := _current.get()) is None:
            callback()
        else:
            current.at_last.append(callback)


@asynccontextmanager
async def connect(url: str, *, exclusive: bool) -> AsyncIterator[Database]:
    """With `exclusive`, refuse a SQLite file that another exclusive user has open."""
    async with AsyncExitStack() as stack:
        try:
            database = await (
                _sqlite(url, exclusive, stack) if url.startswith("sqlite:") else _postgres(url, stack)
            )
        except DATABASE_ERRORS as error:
            cause = getattr(error, "strerror", None) or str(error) or "no answer"
            raise Unavailable(
                f"database: cannot open it: {cause}. Check that it exists, is running and lets this user in."
            ) from None
        except ValueError:
            raise SetupError(
                "database: the URL is malformed. Percent-encode any /, #, ? or @ in the password."
            ) from None
        yield database


async def _sqlite(url: str, exclusive: bool, stack: AsyncExitStack) -> Database:
    path = url.removeprefix("sqlite:")
    _create_private(Path(path))
    if exclusive:
        try:
            stack.enter_context(_lock_of(Path(path)))
        except Timeout:
            raise SetupError(_IN_USE) from None
    # mautrix's default, NORMAL, can lose acknowledged commits in a power cut.
    pool = await _sqlite_pool(path, "PRAGMA synchronous = FULL", stack)
    # So that one link's look-ups do not wait while another's commit is flushed.
    readers = await _sqlite_pool(path, "PRAGMA query_only = ON", stack) if exclusive else None
    return Database(pool, Peers(), Leases(), readers)


async def _sqlite_pool(path: str, pragma: str, stack: AsyncExitStack) -> Pool:
    pool = Pool.create(URL.build(scheme="sqlite", path=path), db_args={"init_commands": [pragma]})
    stack.push_async_callback(pool.stop)
    await pool.start()
    return pool


def _lock_of(file: Path) -> BaseFileLock:
    return FileLock(f"{file.resolve()}.lock", timeout=0)


def _create_private(file: Path) -> None:
    """Also proves that the file is a database, since aiosqlite leaks a thread if it is not."""
    file.touch(0o600)
    probe = sqlite3.connect(file)
    try:
        probe.execute("PRAGMA schema_version")
    finally:
        probe.close()


async def _postgres(url: str, stack: AsyncExitStack) -> Database:
    peers = PostgresPeers(url)
    leases = PostgresLeases(peers)
    arguments = {"min_size": 1, "max_size": 8, "timeout": 10, "command_timeout": _STATEMENT_SECONDS}
    hooks = {"init": partial(_prepare, leases), "reset": _keep_session, "meow_exit_on_ice": False}
    # yarl cannot hold a URL without a host, which is how a Unix socket is named.
    pool: Any = Pool.create(URL(url, encoded=True), db_args=arguments | hooks)
    stack.push_async_callback(pool.stop)
    stack.push_async_callback(peers.close)
    await pool.start()
    leases.pool = pool.pool
    return Database(pool, peers, leases)


async def _prepare(leases: PostgresLeases, connection: Any) -> None:
    # A plan that was made while `job` was nearly empty would go on scanning all of it through a burst.
    # Without the second setting, a query that has to scan would look costly enough to be compiled.
    await connection.execute("SET enable_seqscan = off; SET jit = off")
    await leases.admit(connection)


async def _keep_session(_: object) -> None:
    """No query changes the session, so the round trip that resets it is saved."""
