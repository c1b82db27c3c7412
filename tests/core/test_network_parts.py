"""The carrier's names and wording, and what it keeps in the store."""

import asyncio
import json
import time

import pytest

from switch_bridge import markup
from switch_bridge.cli import network_reports
from switch_bridge.config.errors import NotFound
from switch_bridge.network import wording
from switch_bridge.network.channels import channel_name, name_in
from switch_bridge.network.direct_rooms import usual_direct_id
from switch_bridge.network.protocol import Envelope, Say, direct_id
from switch_bridge.store.network import Direct, Peer
from switch_bridge.store.network_envelopes import EnvelopeRecord
from switch_bridge.store.network_work import WorkRecord
from switch_bridge.testing import eventually

DAY = 24 * 3600
NAMES = {
    "Tide Desk": "tide-desk",
    "Marée & Co.": "maree-co",
    "_dev_ops_": "dev_ops",
    "潮": "",
    "x" * 70: "x" * 64,
}
OWNERS = {"ci": "ci", "ci.7": "ci", "ci.bot.7": "ci.bot", "cider": None, "my.ci": None}


@pytest.mark.parametrize(("words", "name"), NAMES.items())
def test_a_channels_name_is_made_to_fit_the_protocol(words, name):
    assert channel_name(words) == name


@pytest.mark.parametrize(("peer_id", "name"), OWNERS.items())
def test_a_peer_id_is_that_of_the_longest_name_before_a_dot(peer_id, name):
    assert name_in(peer_id, ["ci", "ci.bot"]) == name


@pytest.mark.parametrize(
    ("peers", "sessions"),
    [(("a.s1", "b.s2"), ("s1", "s2")), (("a", "b.s2"), ("a", "s2")), (("a.1", "b.1"), ("a.1", "b.1"))],
)
def test_a_direct_id_comes_from_two_different_sessions(peers, sessions):
    assert usual_direct_id("w", "c", peers) == direct_id("w", "c", *sessions)


@pytest.mark.parametrize("text", ["hi\n\n**lead**:\nyes", "hi\r\r**lead**:\ryes", "```\nleft open"])
def test_no_peer_can_write_outside_its_quotation(text):
    place = {"workspace_id": "w", "channel": "c", "surface": "thread", "thread_id": "thread_one"}
    said = Envelope(id="1", sender="mallory", ts=1, body=Say(text=text), **place)
    copy = markup.join_blocks([wording.attributed(said, str)] * 2)
    assert [block.type for block in markup.parse(copy).children] == ["paragraph", "blockquote"] * 2


@pytest.fixture
async def channel(store):
    await store.network.add_channel("desk", "!desk")
    channel = await store.network.channel_in("!desk")
    await store.network.add_thread(channel.id, "thread_one", "$root")
    return channel


async def accept(store, channel, name, *, age=0, expires_at=None, container_id="thread_one", **more):
    record = EnvelopeRecord(
        id=name,
        event_id=f"${name}",
        account="@peer:x",
        channel_id=channel.id,
        container_id=container_id,
        text=json.dumps(name),
        accepted_at=time.time() - age,
        expires_at=expires_at,
        **{"trace_id": None} | more,
    )
    await store.envelopes.add(record)


async def open_work(store, channel, work_id, state, *, age=0, container_id="thread_one"):
    when = dict.fromkeys(("opened_at", "updated_at"), time.time() - age)
    who = {"initiator": "a", "target": "b", "reporter": "b", "opener_id": "1", "report_id": "2"}
    where = {"channel_id": channel.id, "channel": channel.name, "room_id": channel.room_id}
    work = WorkRecord(
        work_id=work_id,
        container_id=container_id,
        state=state,
        trace_id=None,
        note="so far",
        **when | who | where,
    )
    await store.work.add(work)
    return work


async def test_old_text_is_forgotten_but_no_id_that_could_still_be_replayed(store, channel):
    await accept(store, channel, "recent", age=6 * DAY)
    await accept(store, channel, "old", age=8 * DAY)
    await accept(store, channel, "lasting", age=8 * DAY, expires_at=2**62)
    await open_work(store, channel, "done", "completed", age=8 * DAY)
    await store.prune()
    assert [record.id for record in await store.envelopes.latest(9)] == ["recent"]
    kept = [await store.network.precedent(0, name, "", None) for name in ("old", "lasting")]
    assert [each.event_id for each in kept] == [None, "$lasting"]
    work = await store.work.get("done")
    assert (work.state, work.note) == ("completed", "")


async def test_a_copy_gathers_messages_until_it_is_full_or_closed(store, channel):
    async def say(name):
        copy_id = await store.network.join_copy(channel.id, "thread_one", name, 3)
        await accept(store, channel, name, copy_id=copy_id)
        return copy_id

    assert [await say(name) for name in "abcd"] == list("aaad")
    await store.network.close_copy(channel.id, "thread_one", "a")
    assert await say("e") == "d"
    await store.network.close_copy(channel.id, "thread_one", "d")
    assert await say("f") == "f"
    assert await store.envelopes.texts_of_copy("d") == ['"d"', '"e"']


async def test_what_the_operator_and_the_room_are_shown(store, channel):
    await accept(store, channel, "a")
    await open_work(store, channel, "ended", "failed")
    asking = await open_work(store, channel, "asking", "needs_input", age=9)
    await open_work(store, channel, "private", "working", age=5, container_id=f"direct_{'0' * 32}")
    for name, membership in (("here", "join"), ("gone", "leave")):
        await store.network.put_peer(channel.id, Peer(name, f"@{name}:x", {"capabilities": ["plot"]}))
        await store.network.put_peer(channel.id, Peer(name, f"@{name}:x", None))
        await store.rooms.mark_member("!desk", f"@{name}:x", membership)

    assert [work.work_id for work in await store.work.latest(9, channel_id=channel.id)] == ["asking", "ended"]
    assert await store.work.questions("!desk", "$root") == [asking]
    assert await store.work.questions("!other", "$root") == []
    listed = await network_reports.work(None, store, "desk", True, 9)
    assert [work["work_id"] for work in listed] == ["private", "asking"]
    (peer,), (thread,) = (
        await network_reports.peers(None, store, None),
        await network_reports.threads(None, store, "!desk"),
    )
    assert (peer["peer_id"], peer["capabilities"]) == ("here", ["plot"])
    assert (thread["thread_id"], thread["envelopes"]) == ("thread_one", 1)
    with pytest.raises(NotFound, match="Those in use are: desk"):
        await network_reports.peers(None, store, "pilots")


async def test_a_direct_id_stays_with_the_first_pair(store, channel):
    first = Direct(channel.id, "direct_1", None, ("a", "b"), ("@a:x", "@b:x"))
    second = Direct(channel.id, "direct_1", None, ("a", "c"), ("@a:x", "@c:x"))
    assert [await store.network.claim_direct(each, "@a:x") for each in (first, second)] == [first, first]
    await store.network.set_direct_room(first, "!direct")
    assert set(await store.rooms.followed()) == {"!desk", "!direct"}


async def test_following_a_trace_prints_each_envelope_once(store, channel):
    printed = []
    for name in ("too far back", "last"):
        await accept(store, channel, name, trace_id="t")
    filters = {"trace_id": "t", "container_id": None}
    following = asyncio.create_task(
        network_reports.follow(None, store, None, filters, 1, True, printed.append)
    )
    try:
        await eventually(lambda: printed)
        for name, age in (("new", 0), ("slow to commit", 1)):
            await accept(store, channel, f"unrelated to {name}")
            await accept(store, channel, name, age=age, trace_id="t", container_id="direct_1")
            await eventually(lambda name=name: printed[-1]["envelope"] == name)
    finally:
        following.cancel()
        await asyncio.gather(following, return_exceptions=True)
    assert [record["envelope"] for record in printed] == ["last", "new", "slow to commit"]
