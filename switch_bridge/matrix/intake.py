"""Turning the homeserver's events into committed jobs, each room's in order and without gaps."""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager
from functools import partial

from switch_bridge.contract import OutcomeUnknown
from switch_bridge.contract.retry import fetch_or_wait
from switch_bridge.contract.tasks import finish_all
from switch_bridge.lanes import Lanes
from switch_bridge.matrix.events import EncryptionEnabled, Event, Membership, parse_event
from switch_bridge.matrix.homeserver import Homeserver, MatrixRefused
from switch_bridge.matrix.rooms import Rooms
from switch_bridge.matrix.settling import Settling
from switch_bridge.store import Store
from switch_bridge.store.jobs import NewJob
from switch_bridge.store.peers import MISSED

log = logging.getLogger(__name__)

Subscriber = Callable[[Event], Awaitable[Sequence[NewJob]]]
"""Says what jobs an event calls for. It may read the store, and has no other effect."""

# Events that call for nothing, mostly our own echoes, move the stored cursor only this often.
_CURSOR_STRIDE = 50
_READERS = 4
_UNREADABLE_SECONDS = 30
_REREAD_SECONDS = 24 * 3600
_SWEEP_SECONDS = 0.25
_GAP = "gap"


class Intake:
    """A crashed homeserver never pushes some events and pushes others late.

    So at the start and after any gap every room is *stale*, and is read from its cursor before a pushed
    event of that room is accepted. One replica also reads the followed rooms for which nothing is pushed.
    """

    def __init__(self, homeserver: Homeserver, rooms: Rooms, store: Store, lanes: Lanes) -> None:
        self._homeserver = homeserver
        self._rooms = rooms
        self._store = store
        self._lanes = lanes
        self._subscribers: list[Subscriber] = []
        self._fresh: set[str] = set()
        self._unswept: set[str] | None = None
        """The followed rooms that may still be stale. None until they are listed."""
        self._unsaved: Counter[str] = Counter()
        self._unreadable_until: dict[str, float] = {}
        self.settling = Settling(store.peers, self.suspect_gap)
        for topic in (_GAP, MISSED):
            store.peers.on(topic, self.suspect_gap)

    def subscribe(self, *subscribers: Subscriber) -> None:
        self._subscribers += subscribers

    def suspect_gap(self) -> None:
        """It needs no database, which may be away with the homeserver."""
        self._rooms.distrust()
        self._unreadable_until.clear()
        # A new set, so that a read which was under way leaves its room stale.
        self._fresh, self._unswept = set(), None

    def announce_gap(self) -> None:
        """The next push may go to a replica that has seen no sign of it."""
        self._store.peers.share(_GAP)

    async def accept(self, transaction_id: str, raw_events: Sequence[object]) -> None:
        """Returns once every event is committed."""
        if self.settling.note(transaction_id, raw_events):
            self.announce_gap()
        by_room: dict[str, list[Event]] = {}
        for event in filter(None, map(parse_event, raw_events)):
            by_room.setdefault(event.room_id, []).append(event)
        # At once, so that the rooms share a commit.
        await asyncio.gather(*map(self._accept_in, by_room, by_room.values()))

    async def _accept_in(self, room_id: str, events: list[Event]) -> None:
        async with self.holding(room_id, brief=True):
            if self.settling.has_skipped:
                self._fresh.discard(room_id)
            await self._read_if_stale(room_id)
            await self._commit(room_id, events)

    async def read_news(self, room_id: str, after: str | None) -> None:
        """Accept all that follows an event, or the whole room. Call it while `holding` the room."""
        # What came before that event may still be on its way, for the room's other links.
        self._fresh.discard(room_id)
        await self._read_if_stale(room_id)
        if after:
            await self._store.rooms.set_cursor(room_id, after)
        await self._read(room_id, after)

    async def keep_catching_up(self) -> None:
        while True:
            try:
                await self.catch_up_stale_rooms()
            except Exception as error:
                log.debug("Catch-up waits: %s", type(error).__name__)
            await asyncio.sleep(_SWEEP_SECONDS)

    async def catch_up_stale_rooms(self) -> None:
        if self._unswept is None:
            self._unswept = set(await self._store.rooms.followed())
        self._unswept = self._unswept - self._fresh
        pending = list(self._unswept)

        async def read_some() -> None:
            while pending:
                async with self.holding(room_id := pending.pop(), brief=True):
                    await self._read_if_stale(room_id)

        # A room that fails ends only its own reader.
        await finish_all(read_some() for _ in pending[:_READERS])

    def holding(self, room_id: str, *, brief: bool = False) -> AbstractAsyncContextManager[None]:
        """While this is held, no event of the room that is pushed to any replica overtakes what is read."""
        return self._store.peers.lock(f"intake {room_id}", brief=brief)

    async def _read_if_stale(self, room_id: str) -> None:
        """A room that a healthy homeserver cannot show stays stale, and holds up no other."""
        fresh = self._fresh
        if room_id in fresh or self._unreadable_until.get(room_id, 0) > time.monotonic():
            return
        try:
            await fetch_or_wait(partial(self._read_from_cursor, room_id), self._homeserver.check_health)
        except MatrixRefused as error:
            log.warning("%s cannot be read for missed events: %s", room_id, error)
        except OutcomeUnknown as error:
            log.warning("%s cannot be read for missed events yet: %s", room_id, error)
            self._unreadable_until[room_id] = time.monotonic() + _UNREADABLE_SECONDS
            return
        fresh.add(room_id)

    async def _read_from_cursor(self, room_id: str) -> None:
        if (cursor := await self._store.rooms.cursor(room_id)) is None:
            return
        try:
            await self._read(room_id, cursor)
        except MatrixRefused:
            # The homeserver may have purged that event. What is read again is dropped as a repeat.
            last_old = await self._rooms.end_of_history(room_id, time.time() - _REREAD_SECONDS)
            await self._read(room_id, last_old.event_id)

    async def _read(self, room_id: str, after: str | None) -> None:
        async for events in self._homeserver.pages(room_id, "f", after):
            await self._commit(room_id, events, save_cursor=True)

    async def _commit(self, room_id: str, events: list[Event], *, save_cursor: bool = False) -> None:
        jobs = [job for event in events for route in self._subscribers for job in await route(event)]
        state = [event for event in events if isinstance(event, Membership | EncryptionEnabled)]
        self._unsaved[room_id] += len(events)
        if not (jobs or state or save_cursor or self._unsaved[room_id] >= _CURSOR_STRIDE):
            return

        async def write() -> None:
            for event in state:
                await self._rooms.note_state(event)
            await self._lanes.submit_all(jobs)
            if save_cursor or room_id in self._fresh:
                await self._store.rooms.set_cursor(room_id, events[-1].event_id)

        await self._store.shared_commit(write)
        del self._unsaved[room_id]
