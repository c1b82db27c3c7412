"""All SQL, behind verbs."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from switch_bridge.config import SetupError
from switch_bridge.store.agents import Agents, Decisions, Pairings
from switch_bridge.store.database import DATABASE_ERRORS, Database, connect
from switch_bridge.store.furnishings import Library, Seats, move_furnishings
from switch_bridge.store.heard import HeardTalk
from switch_bridge.store.history import History
from switch_bridge.store.jobs import Jobs
from switch_bridge.store.links import Links
from switch_bridge.store.messages import Messages, Reactions
from switch_bridge.store.network import Network
from switch_bridge.store.network_envelopes import Envelopes
from switch_bridge.store.network_work import WorkRecords
from switch_bridge.store.outages import Outages
from switch_bridge.store.parked import Parked
from switch_bridge.store.pruning import Pruning
from switch_bridge.store.puppets import Puppets
from switch_bridge.store.rooms import Rooms
from switch_bridge.store.schema import migrate, shipped_migrations
from switch_bridge.store.sessions import Sessions
from switch_bridge.store.values import Values


class Store:
    def __init__(self, database: Database) -> None:
        self._db = database
        self.transaction = database.transaction
        self.shared_commit = database.shared_commit
        self.after_commit = database.after_commit
        self.at_last = database.at_last
        self.peers = database.peers
        self.leases = database.leases
        self.prune = Pruning(database).prune
        self.jobs = Jobs(database)
        self.parked = Parked(database)
        self.history = History(database)
        self.outages = Outages(database)
        self.links = Links(database)
        self.messages = Messages(database)
        self.reactions = Reactions(database)
        self.rooms = Rooms(database, self.links)
        self.puppets = Puppets(database)
        self.values = Values(database)
        self.agents = Agents(database)
        self.pairings = Pairings(database)
        self.decisions = Decisions(database)
        self.seats = Seats(database)
        self.library = Library(database)
        self.move_furnishings = partial(move_furnishings, database)
        self.heard = HeardTalk(database)
        self.sessions = Sessions(database)
        self.network = Network(database)
        self.work = WorkRecords(database)
        self.envelopes = Envelopes(database)

    async def ping(self) -> None:
        await self._db.value("SELECT 1")


@asynccontextmanager
async def open_store(url: str, *, exclusive: bool = True) -> AsyncIterator[Store]:
    """Connect and migrate. Only a reader may pass `exclusive=False`, and it upgrades no older schema."""
    async with connect(url, exclusive=exclusive) as database:
        try:
            await migrate(database, shipped_migrations(), may_upgrade=exclusive)
        except DATABASE_ERRORS as error:
            raise SetupError(
                f"database: cannot set up its tables: {error}. Give the bridge a database of its own, "
                "in which its user may create tables."
            ) from None
        yield Store(database)
