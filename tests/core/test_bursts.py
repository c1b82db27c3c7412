"""Lanes that one burst starts set off once it is stored, and no other lane waits."""

import asyncio

import pytest

from switch_bridge.store.jobs import Cancel, NewJob
from tests.core.courier import FOREVER, Gate


@pytest.fixture
async def burst(store, start_courier, monkeypatch):
    """Makes a courier whose lanes have run before. Storing the job `slow` lasts until `commit` is opened."""

    async def add_slowly(job, link_id):
        if job.key == "slow":
            await commit(None)
        return await add(job, link_id)

    async def prepare(longest_wait=FOREVER):
        courier = await start_courier(wait_for_burst=longest_wait)
        for scope in "ab":
            await courier.submit("earlier", scope)
        await courier.idle()
        courier.delivered.clear()
        return courier, commit

    add, commit = store.jobs.add_as_head, Gate(None)
    monkeypatch.setattr(store.jobs, "add_as_head", add_slowly)
    yield prepare
    commit.open()


def hand_over(courier, scope, key, **fields):
    job = NewJob(courier.lane(scope), key, "message", {}, **fields)
    return asyncio.create_task(courier.lanes.hand_over(job))


async def assert_a_post_passes_a_slow_commit(courier, commit):
    slow = hand_over(courier, "b", "slow")
    await hand_over(courier, "a", "post")
    await courier.tried("post")
    assert courier.delivered == ["post"]
    commit.open()
    await slow


async def test_a_lane_waits_for_the_rest_and_sees_what_that_cancels(burst):
    courier, commit = await burst()
    slow = hand_over(courier, "b", "slow")
    await hand_over(courier, "a", "post", subject="post")
    await hand_over(courier, "a", "delete", cancels=Cancel("post"))
    assert courier.delivered == []
    commit.open()
    await slow
    await courier.idle()
    assert sorted(courier.delivered) == ["delete", "slow"]


async def test_it_waits_only_so_long(burst):
    courier, commit = await burst(longest_wait=0.05)
    await assert_a_post_passes_a_slow_commit(courier, commit)


async def test_a_lone_lane_does_not_wait_for_a_busy_ones_jobs(burst):
    courier, commit = await burst()
    courier.gate("running")
    await courier.submit("running", "b")
    await assert_a_post_passes_a_slow_commit(courier, commit)


async def test_a_job_that_cannot_be_stored_ends_the_wait(burst):
    courier, _ = await burst()
    slow = hand_over(courier, "b", "slow")
    await hand_over(courier, "a", "post")
    slow.cancel()
    await courier.idle()
    assert courier.delivered == ["post"]
