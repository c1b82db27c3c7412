"""No pushed event moves a room's cursor past one that was never pushed."""

from collections import defaultdict
from contextlib import AsyncExitStack, suppress

import pytest

from switch_bridge.contract import OutcomeUnknown
from switch_bridge.lanes import Lanes
from switch_bridge.matrix.events import parse_event
from switch_bridge.matrix.ids import Namespace
from switch_bridge.matrix.intake import Intake
from switch_bridge.matrix.rooms import Rooms
from switch_bridge.matrix.settling import Settling
from switch_bridge.store import open_store
from switch_bridge.store.jobs import NewJob
from switch_bridge.store.peers import MISSED, Peers
from tests.core.support import on_postgres, on_sqlite


class Timelines:
    """All that the intake asks of a homeserver. An event's id is its text."""

    ids = Namespace("example.org")

    def __init__(self):
        self._rooms = defaultdict(list)
        self.reads = 0

    def say(self, text, room_id="!a"):
        raw = {"room_id": room_id, "event_id": text, "sender": "@ada:example.org", "origin_server_ts": 1}
        self._rooms[room_id].append(parse_event(raw))
        return [raw]

    async def check_health(self):
        pass

    async def pages(self, room_id, _direction, after):
        self.reads += 1
        events = self._rooms[room_id]
        if later := events[[event.event_id for event in events].index(after) + 1 :]:
            yield later


@pytest.fixture
def timelines():
    return Timelines()


@pytest.fixture
def intake_on(timelines):
    async def queue(event):
        if event.event_id == "poison":
            raise ValueError
        return [NewJob("out", event.event_id, "message", {})]

    def intake_on(store):
        intake = Intake(timelines, Rooms(timelines, store), store, Lanes(store))
        intake.subscribe(queue)
        return intake

    return intake_on


async def link(store, room_id):
    begun = await store.links.begin("work", room_id, "admin", None, None, 0)
    await store.links.set_room(begun.id, room_id)


async def accepted(database):
    return [row[0] for row in await database.rows("SELECT key FROM job ORDER BY id")]


@on_sqlite
async def test_a_gap_is_remembered_although_the_database_was_away_too(
    store, database, timelines, intake_on, monkeypatch
):
    await link(store, "!a")
    intake = intake_on(store)
    await intake.accept("7", timelines.say("first"))
    timelines.say("never pushed")
    after_restart = timelines.say("last")
    with monkeypatch.context() as patch, pytest.raises(OSError, match="away"):
        patch.setattr(database, "rows", fail)
        await intake.accept("1", after_restart)
    await intake.accept("1", after_restart)
    assert await accepted(database) == ["first", "never pushed", "last"]


async def fail(*_):
    raise OSError("away")


@on_postgres
@pytest.mark.parametrize("sign", ["another saw the gap", "news was lost"])
async def test_a_replica_that_did_not_see_the_gap_reads_the_room_too(
    database, database_url, timelines, intake_on, sign
):
    async with AsyncExitStack() as stack:
        stores = [await stack.enter_async_context(open_store(database_url)) for _ in range(2)]
        witness, other = map(intake_on, stores)
        for store in stores:
            await store.leases.join("test")
        await link(stores[0], "!a")
        await other.accept("6", timelines.say("first"))
        await witness.accept("7", timelines.say("elsewhere", "!b"))
        timelines.say("never pushed")
        if sign == "news was lost":
            stores[1].peers.hear(MISSED)
        else:
            await witness.accept("1", timelines.say("after the restart", "!b"))
        await other.accept("8", timelines.say("last"))
    assert (await accepted(database))[-2:] == ["never pushed", "last"]


@on_sqlite
async def test_a_room_that_fails_keeps_no_other_from_being_read_and_each_is_read_once(
    store, database, timelines, intake_on
):
    intake, rooms = intake_on(store), [f"!{number}" for number in range(30)]
    for room_id in rooms:
        await link(store, room_id)
        await intake.accept("7", timelines.say(f"pushed in {room_id}", room_id))
    await intake.accept("1", [])
    # The room that is read first, whichever that is.
    read_first, pages = [], timelines.pages

    def poison_the_first(room_id, *where):
        read_first.append(room_id)
        if len(read_first) == 1:
            timelines.say("poison", room_id)
        return pages(room_id, *where)

    timelines.pages = poison_the_first
    for room_id in rooms:
        timelines.say(f"missed in {room_id}", room_id)
    for _ in range(2):
        with suppress(Exception):
            await intake.catch_up_stale_rooms()
    assert sum(key.startswith("missed") for key in await accepted(database)) == 29
    assert timelines.reads == 31


@on_sqlite
async def test_reading_for_a_new_link_overtakes_nothing_that_is_still_to_be_pushed(
    store, database, timelines, intake_on
):
    await link(store, "!a")
    intake = intake_on(store)
    await intake.accept("7", timelines.say("first"))
    delayed = timelines.say("before the second link") + timelines.say("after it")
    async with intake.holding("!a"):
        await intake.read_news("!a", "before the second link")
    await intake.accept("8", delayed)
    assert await accepted(database) == ["first", "before the second link", "after it"]


@on_sqlite
async def test_a_room_is_read_when_the_homeserver_is_back_just_in_time_to_look_healthy(
    store, database, timelines, intake_on
):
    def away(*_):
        raise OutcomeUnknown("the homeserver answered 502")

    async def back():
        del timelines.pages

    await link(store, "!a")
    intake = intake_on(store)
    await intake.accept("7", timelines.say("first"))
    timelines.say("never pushed")
    intake.suspect_gap()
    timelines.pages, timelines.check_health = away, back
    await intake.accept("8", timelines.say("last"))
    assert await accepted(database) == ["first", "never pushed", "last"]


@on_sqlite
async def test_a_commit_whose_answer_is_lost_still_wakes_the_lanes(
    store, timelines, intake_on, lose_next_answer, monkeypatch
):
    await link(store, "!a")
    woken = []
    monkeypatch.setattr(Lanes, "wake", lambda _, name: woken.append(name))
    await lose_next_answer()
    with pytest.raises(ConnectionError):
        await intake_on(store).accept("7", timelines.say("first"))
    assert woken == ["out"]


@pytest.mark.parametrize(("least_silence", "is_watchful"), [(-1, True), (3600, False)])
async def test_a_late_event_is_a_sign_of_a_failed_push_only_after_a_silence(
    least_silence, is_watchful, monkeypatch
):
    monkeypatch.setattr("switch_bridge.matrix.settling._SILENCE_SECONDS", least_silence)
    settling = Settling(Peers(), lambda: None)
    settling.note("1", [])
    settling.note("2", [{"unsigned": {"age": 5000}}])
    settling.note("4", [])
    assert settling.has_skipped is is_watchful
