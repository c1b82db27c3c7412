import logging

import pytest

from switch_bridge.store import Store
from switch_bridge.store.database import connect
from switch_bridge.store.schema import migrate, shipped_migrations
from switch_bridge.store.trips import PostgresTrips, SqliteTrips
from tests.core.courier import Courier


@pytest.fixture
async def database(database_url):
    async with connect(database_url, exclusive=True) as database:
        await migrate(database, shipped_migrations())
        yield database


@pytest.fixture
def store(database):
    return Store(database)


@pytest.fixture
async def start_courier(store):
    """Each call stands for a new process on the same database."""
    couriers = []

    async def start(**patience):
        couriers.append(Courier(store, **patience))
        await couriers[-1].lanes.start()
        return couriers[-1]

    yield start
    for courier in couriers:
        courier.open_gates()
        await courier.lanes.stop()


@pytest.fixture
async def courier(start_courier):
    return await start_courier()


@pytest.fixture
def lose_next_answer(database, monkeypatch):
    """Once that is awaited, the next commit lands and then raises."""

    async def land_and_fail(connection, script, *, commit=False):
        await send(connection, script, commit=commit)
        if commit and losses:
            raise losses.pop()

    async def lose(_=None):
        losses.append(ConnectionError())

    trips, losses = SqliteTrips if database.is_sqlite else PostgresTrips, []
    send = trips.send
    monkeypatch.setattr(trips, "send", land_and_fail)
    return lose


@pytest.fixture
def own_logging(monkeypatch):
    """Keeps what `configure_logging` does from reaching other tests."""
    loggers = {logger: logger.level for logger in map(logging.getLogger, ("", "switch_bridge"))}
    monkeypatch.setattr(logging.root, "handlers", [])
    monkeypatch.setattr("switch_bridge.logs._secrets", set())
    yield
    for logger, level in loggers.items():
        logger.setLevel(level)
