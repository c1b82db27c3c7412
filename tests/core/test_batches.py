"""Callers that share a trip or a commit get just what they would have got alone."""

import asyncio
import sqlite3
from functools import partial

import asyncpg
import pytest

from switch_bridge.store import open_store
from switch_bridge.store.batches import Batches, Script
from tests.core.support import on_postgres

SQL_ERRORS = (sqlite3.Error, asyncpg.PostgresError)
PUT = "INSERT INTO stored_value VALUES ('scope', $1, $2)"
ADD_ROOM = "INSERT INTO room (room_id, encrypted) VALUES ($1, $2)"


async def test_a_batch_is_what_came_while_the_last_one_ran_without_the_cancelled():
    seen, begun, gate = [], asyncio.Event(), asyncio.Event()

    async def double(numbers):
        seen.append(numbers)
        begun.set()
        await gate.wait()
        return [2 * number for number in numbers]

    batches = Batches(double)
    first = asyncio.create_task(batches.do(1))
    await begun.wait()
    later = [asyncio.create_task(batches.do(number)) for number in (2, 3, 4)]
    await asyncio.sleep(0)
    first.cancel()
    later.pop(1).cancel()
    gate.set()
    assert await asyncio.gather(*later) == [4, 8]
    assert seen == [[1], [2, 4]]


def test_a_script_joins_like_statements_and_keeps_each_writers_order():
    script = Script()
    for writer, queries in {"a": "zzy", "b": "zy", "c": "yz"}.items():
        script.next_writer()
        for query in queries:
            script.add(query, writer)
    assert script.take() == [("y", ["c"]), ("z", ["a", "a", "b"]), ("y", ["a", "b"]), ("z", ["c"])]
    assert script.take() == []


async def test_each_asker_gets_its_own_rows_in_their_order(database):
    for key, value in {"a": "x", "b": "y", "c": "x"}.items():
        await database.execute(PUT, key, value)
    query = "SELECT key FROM stored_value WHERE value = $1 ORDER BY key DESC"
    found = await asyncio.gather(*(database.shared_rows(query, value) for value in "xzy"))
    assert found == [[{"key": "c"}, {"key": "a"}], [], [{"key": "b"}]]


async def test_a_bad_insert_fails_alone_and_the_others_are_committed(database, database_url):
    inserts = (
        database.shared_rows(f"{PUT} RETURNING key", *row) for row in [("a", ""), ("b", None), ("c", "")]
    )
    first, bad, last = await asyncio.gather(*inserts, return_exceptions=True)
    assert (first, last) == ([{"key": "a"}], [{"key": "c"}])
    assert isinstance(bad, SQL_ERRORS)
    async with open_store(database_url, exclusive=False) as reader:
        assert await reader.values.keys("scope") == {"a", "c"}


async def test_writes_share_one_commit_and_read_what_they_wrote(store, database_url):
    log = []

    async def write(key):
        await store.values.put("scope", key, "first")
        await store.values.put("scope", key, "second")
        log.append(await store.values.get("scope", key))
        await store.values.put("last", key, "")
        store.after_commit(partial(log.append, key))

    await asyncio.gather(*(store.shared_commit(partial(write, key)) for key in "ab"))
    assert log == ["second", "second", "a", "b"]
    async with open_store(database_url, exclusive=False) as reader:
        assert await reader.values.keys("last") == {"a", "b"}


async def test_a_bad_write_is_undone_whole_and_spoils_no_other(database, store):
    committed = []

    async def write(key, value):
        await database.execute(PUT, key, "")
        database.after_commit(partial(committed.append, key))
        await database.execute(PUT, key * 2, value)

    writes = (database.shared_commit(partial(write, *row)) for row in [("a", ""), ("b", None), ("c", "")])
    first, bad, last = await asyncio.gather(*writes, return_exceptions=True)
    assert (first, last, committed) == (None, None, ["a", "c"])
    assert isinstance(bad, SQL_ERRORS)
    assert await store.values.keys("scope") == {"a", "aa", "c", "cc"}


async def test_inside_a_transaction_nothing_is_shared(database, store):
    with pytest.raises(ZeroDivisionError):
        async with database.transaction():
            await database.shared_commit(partial(database.execute, PUT, "a", ""))
            await database.shared_rows(f"{PUT} RETURNING key", "b", "")
            assert await store.values.keys("scope") == {"a", "b"}
            raise ZeroDivisionError
    assert await store.values.keys("scope") == set()


async def put_with_room(database, key, encrypted=False):
    await database.execute(PUT, key, f"of {key}", independent=True)
    await database.execute(ADD_ROOM, key, encrypted, independent=True)


async def stored(database):
    values = await database.rows("SELECT key, value FROM stored_value ORDER BY key")
    return dict(map(tuple, values)), {row[0] for row in await database.rows("SELECT room_id FROM room")}


@pytest.fixture
def trips(database, monkeypatch):
    """The first word of each statement that PostgreSQL is sent."""

    def noted(send):
        return lambda connection, query, *rest: (
            words.append(query.split()[0]) or send(connection, query, *rest)
        )

    words = []
    for name in ("execute", "executemany"):
        monkeypatch.setattr(asyncpg.Connection, name, noted(getattr(asyncpg.Connection, name)))
    return words


@on_postgres
@pytest.mark.parametrize("keys", ["a", "abc"])
async def test_independent_writes_take_one_trip(database, keys, trips):
    await asyncio.gather(*(database.shared_commit(partial(put_with_room, database, key)) for key in keys))
    assert trips == ["WITH"]
    assert await stored(database) == ({key: f"of {key}" for key in keys}, set(keys))


@on_postgres
async def test_two_runs_of_a_statement_are_never_joined_since_that_would_leave_their_order_open(
    database, trips
):
    async def write():
        await put_with_room(database, "a")
        await database.execute(PUT, "b", "", independent=True)

    await database.shared_commit(write)
    assert trips == ["BEGIN", "INSERT", "INSERT", "INSERT", "COMMIT"]


async def test_independent_writes_are_undone_together(database):
    rows = [("a", False), ("b", None), ("c", False)]
    writes = (database.shared_commit(partial(put_with_room, database, *row)) for row in rows)
    _, bad, _ = await asyncio.gather(*writes, return_exceptions=True)
    assert isinstance(bad, SQL_ERRORS)
    assert await stored(database) == ({"a": "of a", "c": "of c"}, {"a", "c"})


@on_postgres
async def test_independent_writes_need_not_come_in_equal_numbers(database, trips):
    alone = partial(database.execute, PUT, "b", "", independent=True)
    await asyncio.gather(*map(database.shared_commit, (partial(put_with_room, database, "a"), alone)))
    assert trips == ["BEGIN", "INSERT", "INSERT", "COMMIT"]
    assert await stored(database) == ({"a": "of a", "b": ""}, {"a"})


async def test_any_other_write_sees_the_independent_ones_before_it(database):
    async def write():
        await put_with_room(database, "a")
        await database.execute("UPDATE stored_value SET value = $1", "changed")

    await database.shared_commit(write)
    assert await stored(database) == ({"a": "changed"}, {"a"})


async def test_a_write_that_returns_rows_is_undone_with_the_rest(database):
    async def write():
        await database.rows(f"{PUT} RETURNING key", "a", "")
        await database.execute(ADD_ROOM, "a", None, independent=True)

    with pytest.raises(SQL_ERRORS):
        await database.shared_commit(write)
    assert await stored(database) == ({}, set())
