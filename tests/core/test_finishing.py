"""A worker that commits its job's completion itself, and commits whose answers are lost."""

import sqlite3
from functools import partial

import pytest

from switch_bridge.contract import Refused
from switch_bridge.store.jobs import NewJob
from tests.core.courier import FAILURES_BEFORE_PARKING


@pytest.fixture
def finishing(store, courier, monkeypatch):
    """A courier that finishes each job itself, after the steps that are scripted for it."""

    async def run_and_finish(attempt):
        await run(attempt)
        await attempt.finish(partial(store.values.put, "finished", attempt.job.key, ""))

    run = courier.run
    monkeypatch.setattr(courier, "run", run_and_finish)
    return courier


async def test_the_lane_does_not_commit_it_again(store, finishing, monkeypatch):
    async def count(write):
        commits.append(await commit(write))

    commit, commits = store.shared_commit, []
    monkeypatch.setattr(store, "shared_commit", count)
    await finishing.submit("one")
    await finishing.idle()
    assert (len(commits), await finishing.recorded(), await store.jobs.counts()) == (1, {"one"}, {})


async def test_a_rejected_write_fails_the_attempt_and_is_not_insisted_on(store, finishing):
    async def rejected():
        await store.values.put("finished", "half", "")
        raise sqlite3.IntegrityError

    finishing.script("one", lambda attempt: attempt.finish(rejected))
    await finishing.submit("one")
    await finishing.idle()
    assert (finishing.delivered, await store.values.keys("finished")) == (["one"], {"one"})


async def test_a_lost_answer_parks_no_job_that_is_done(store, finishing, lose_next_answer):
    finishing.script("one", *[ValueError()] * (FAILURES_BEFORE_PARKING - 1), lose_next_answer)
    await finishing.submit("one")
    await finishing.idle()
    assert (finishing.delivered, await finishing.notices("one")) == (["one"], [])
    assert await store.jobs.counts() == {}


async def test_a_lost_answer_is_no_failure_of_the_next_job(store, finishing, lose_next_answer):
    finishing.script("one", lose_next_answer)
    finishing.script("two", *[ValueError()] * (FAILURES_BEFORE_PARKING - 1))
    async with store.transaction():
        await finishing.submit("one")
        await finishing.submit("two")
    await finishing.idle()
    assert finishing.delivered == ["one", "two"]


async def test_the_sender_is_told_though_the_answer_to_parking_is_lost(
    courier, lose_next_answer, monkeypatch
):
    async def tell_sender(job, reason):
        await courier.lanes.submit(NewJob(courier.lane("notices"), "notice", "message", {}))
        await lose_next_answer()

    monkeypatch.setattr(courier, "parked", tell_sender)
    courier.script("one", Refused("no"))
    await courier.submit("one")
    await courier.idle()
    assert courier.delivered == ["notice"]


async def test_a_lane_is_woken_after_all_else_that_its_commit_tells(store, courier, monkeypatch):
    told = []
    monkeypatch.setattr(courier.lanes, "wake", told.append)
    async with store.transaction():
        await courier.submit("one")
        store.after_commit(partial(told.append, "news"))
    assert told == ["news", "courier:a"]
