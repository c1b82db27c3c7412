"""A job that reaches its lane without being read back is the job that the lane would have read."""

import asyncio

import pytest

from switch_bridge.contract import RetryLater
from switch_bridge.lanes import Held
from switch_bridge.store.jobs import Cancel, NewJob
from tests.core.rows import FILES, begin, job, part


@pytest.fixture
async def hand_over(courier):
    """To a lane that has run before, and is idle."""
    await courier.submit("earlier")
    await courier.idle()
    courier.delivered.clear()
    return lambda key, **fields: courier.lanes.hand_over(NewJob("courier:a", key, "message", {}, **fields))


@pytest.mark.parametrize(("subject", "is_mapped"), [("ref", True), ("$event", True), ("new", False)])
async def test_it_equals_the_head(store, subject, is_mapped):
    link, other = await begin(store), await begin(store, "C2")
    await store.messages.add(part(link, "$event", "ref"))
    await store.messages.add(part(other, "$other", "new"))
    added = await store.jobs.add_as_head(job("one", subject=subject), link.id)
    assert (added, added.is_mapped) == (await store.jobs.head("lane:1", link.id), is_mapped)


async def test_a_delete_that_came_first_cancels_it(store):
    await store.jobs.add(job("delete"))
    await store.jobs.finish((await store.jobs.head("lane:1")).id, 1, has_files=False)
    assert (await store.jobs.add_as_head(job("one", cancelled_by="delete"), None)).cancelled


async def test_its_files_are_stored_and_what_it_cancels_is_cancelled(store):
    await store.jobs.add_as_head(job("one", subject="post", files=FILES), None)
    await store.jobs.add_as_head(job("delete", cancels=Cancel("post")), None)
    head = await store.jobs.head("lane:1")
    assert (head.cancelled, await store.jobs.files(head)) == (True, FILES)


@pytest.fixture
def heads_read(store, hand_over, monkeypatch):
    async def look(*arguments):
        found = await head(*arguments)
        keys.append(found and found.key)
        return found

    head, keys = store.jobs.head, []
    monkeypatch.setattr(store.jobs, "head", look)
    return keys


async def test_an_idle_lane_reads_nothing(courier, hand_over, heads_read):
    await hand_over("one")
    await courier.idle()
    assert (courier.delivered, heads_read) == (["one"], [])


async def test_a_lane_ends_with_its_last_job_without_looking_for_another(store, courier, heads_read):
    async with store.transaction():
        await courier.submit("one")
        await courier.submit("two")
    await courier.idle()
    assert courier.delivered == heads_read == ["one", "two"]


async def test_a_job_that_comes_while_the_only_one_runs_is_not_left_behind(courier, hand_over):
    gate = courier.gate("one")
    await hand_over("one")
    await courier.tried("one")
    await hand_over("two")
    gate.open()
    await courier.idle()
    assert courier.delivered == ["one", "two"]


async def test_the_only_job_is_tried_again(courier, hand_over):
    courier.script("one", RetryLater("busy"))
    await hand_over("one")
    await courier.idle()
    assert courier.delivered == ["one"]


async def test_it_overtakes_no_job_that_is_held(courier, hand_over):
    courier.script("held", Held())
    await courier.submit("held")
    await courier.idle()
    await hand_over("later")
    await courier.idle()
    assert courier.delivered == ["held", "later"]


async def test_a_burst_with_repeats_arrives_once_and_in_order(courier, hand_over):
    await asyncio.gather(*map(hand_over, ("one", "one", "two", "earlier", "three")))
    await courier.idle()
    await hand_over("two")
    await courier.idle()
    assert courier.delivered == ["one", "two", "three"]


async def test_it_arrives_if_only_the_commits_answer_was_lost(store, courier, hand_over, monkeypatch):
    async def lose_the_answer(*arguments):
        await add(*arguments)
        raise ConnectionError

    add = store.jobs.add_as_head
    monkeypatch.setattr(store.jobs, "add_as_head", lose_the_answer)
    with pytest.raises(ConnectionError):
        await hand_over("one")
    await courier.idle()
    assert courier.delivered == ["one"]


async def test_it_waits_if_its_duty_ends_during_the_commit(store, courier, hand_over, monkeypatch):
    async def stop_meanwhile(*arguments):
        added = await add(*arguments)
        await courier.lanes.stop(at_once=True)
        return added

    add = store.jobs.add_as_head
    monkeypatch.setattr(store.jobs, "add_as_head", stop_meanwhile)
    await hand_over("one")
    await courier.idle()
    assert courier.delivered == []
    await courier.lanes.start()
    await courier.idle()
    assert courier.delivered == ["one"]
