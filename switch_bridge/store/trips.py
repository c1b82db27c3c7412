"""Many statements in as few trips as each database's driver allows."""

import re
import sqlite3
from contextlib import suppress
from functools import lru_cache
from itertools import accumulate, chain
from typing import Any

import asyncpg

from switch_bridge.store.batches import Arguments, Script, Step

Found = list[dict[str, Any]]


class PostgresTrips:
    """For an asyncpg connection, on which each different statement is a trip."""

    @staticmethod
    async def rows(connection: Any, query: str, arguments: Arguments) -> list[Any]:
        return list(await connection.fetch(query, *arguments))

    @staticmethod
    async def rows_for_each(connection: Any, query: str, each: list[Arguments]) -> list[Found]:
        """All of them commit, or none."""
        # asyncpg returns all the rows in one list, so each says whose it is.
        numbered = f"WITH found AS ({query}) SELECT *, ${len(each[0]) + 1}::int AS asker FROM found"
        answers: list[Found] = [[] for _ in each]
        for row in map(dict, await connection.fetchmany(numbered, [(*a, n) for n, a in enumerate(each)])):
            answers[row.pop("asker")].append(row)
        return answers

    @staticmethod
    async def send(connection: Any, script: Script, *, commit: bool = False) -> None:
        """Begin the transaction if need be, and run what waits in the script."""
        steps = _joined(script.take()) if script.is_independent else script.take()
        # `executemany` is atomic by itself.
        if not (script.has_begun or (commit and len(steps) <= 1)):
            script.has_begun = True
            await connection.execute("BEGIN")
        for query, each in steps:
            await connection.executemany(query, each)
        if commit and script.has_begun:
            await connection.execute("COMMIT")

    @staticmethod
    async def roll_back(connection: Any) -> None:
        # A connection that is lost has been rolled back, and the error to report is the one that lost it.
        with suppress(asyncpg.InterfaceError):
            await connection.execute("ROLLBACK")


class SqliteTrips:
    """For an aiosqlite connection, which has no public way to run several statements in one trip."""

    @staticmethod
    async def rows(connection: Any, query: str, arguments: Arguments) -> list[Any]:
        return list(await connection.execute_fetchall(_for_sqlite(query), arguments))

    @staticmethod
    async def rows_for_each(connection: Any, query: str, each: list[Arguments]) -> list[Found]:
        def in_thread(sqlite: sqlite3.Connection) -> list[Found]:
            with sqlite:
                sqlite.execute("BEGIN")
                return [list(map(dict, sqlite.execute(_for_sqlite(query), one))) for one in each]

        return list(await connection._execute(in_thread, connection._conn))

    @staticmethod
    async def send(connection: Any, script: Script, *, commit: bool = False) -> None:
        steps = [("BEGIN IMMEDIATE", [()])] * (not script.has_begun) + script.take()
        script.has_begun = True

        def in_thread(sqlite: sqlite3.Connection) -> None:
            for query, each in steps:
                for one in each:
                    sqlite.execute(_for_sqlite(query), one)
            if commit:
                sqlite.execute("COMMIT")

        await connection._execute(in_thread, connection._conn)

    @staticmethod
    async def roll_back(connection: Any) -> None:
        await connection.rollback()


def _joined(steps: list[Step]) -> list[Step]:
    """As one statement, if they all differ and each is to run as often as the others."""
    shape = tuple((query, len(each[0])) for query, each in steps)
    if len(steps) < 2 or len(set(shape)) < len(steps) or len({len(each) for _, each in steps}) > 1:
        return steps
    runs = zip(*(each for _, each in steps), strict=True)
    return [(_one_statement(shape), [tuple(chain(*run)) for run in runs])]


@lru_cache(maxsize=100)
def _one_statement(shape: tuple[tuple[str, int], ...]) -> str:
    """Of queries, each with its number of arguments."""
    offsets = accumulate((count for _, count in shape), initial=0)
    *others, last = (_renumbered(query, offset) for (query, _), offset in zip(shape, offsets, strict=False))
    return f"WITH {', '.join(f'step{number} AS ({query})' for number, query in enumerate(others))} {last}"


def _renumbered(query: str, offset: int) -> str:
    return re.sub(r"\$(\d+)", lambda match: f"${int(match[1]) + offset}", query)


@lru_cache(maxsize=500)
def _for_sqlite(query: str) -> str:
    return re.sub(r"\$(?=\d)", "?", query)
