"""Order, repeats, cancelling and stopping."""

import asyncio

import pytest

from switch_bridge.contract import OutcomeUnknown, Refused, RetryLater
from switch_bridge.lanes import Held
from switch_bridge.store.jobs import Cancel
from switch_bridge.testing import eventually
from tests.core.courier import FOREVER, NO_RETRY_BY_ITSELF, lane_tasks


async def test_a_lane_runs_one_job_at_a_time_in_order(courier, store):
    keys = [f"message {number}" for number in range(25)]
    gate = courier.gate(keys[0])
    for key in keys:
        await courier.submit(key)
    await gate.reached()
    assert list(courier.doubts) == keys[:1]
    gate.open()
    await courier.idle()
    assert courier.delivered == keys
    assert await store.jobs.counts() == {}


async def test_no_job_is_stranded_by_arriving_as_its_lane_runs_dry(courier):
    for number in range(30):
        await courier.submit(str(number))
        for _ in range(number):
            await asyncio.sleep(0)
    await courier.idle()
    assert courier.delivered == [str(number) for number in range(30)]


async def test_a_slow_or_throttled_lane_delays_no_other(courier):
    courier.gate("slow")
    courier.script("throttled", RetryLater(seconds=FOREVER))
    for key in ("slow", "throttled", "free"):
        await courier.submit(key, scope=key)
    await eventually(lambda: courier.delivered == ["free"])


@pytest.mark.parametrize("state", ["empty", "held"])
async def test_an_idle_lane_costs_no_task_and_no_query(courier, database, monkeypatch, state):
    if state == "held":
        courier.failing["one"] = Held()
    await courier.submit("one")
    await courier.idle()
    queries = []
    for verb in ("rows", "execute"):
        monkeypatch.setattr(database, verb, lambda *query: queries.append(query))
    courier.lanes.hurry()
    await asyncio.sleep(0.05)  # Many times the longest delay, so that any polling would show.
    assert (queries, lane_tasks()) == ([], [])


async def test_a_repeat_is_dropped_while_waiting_when_done_and_after_a_restart(courier, start_courier):
    gate = courier.gate("one")
    assert await courier.submit("one")
    assert not await courier.submit("one")
    gate.open()
    await courier.idle()
    assert not await courier.submit("one")
    await courier.lanes.stop()
    restarted = await start_courier()
    assert not await restarted.submit("one")
    await restarted.idle()
    assert (courier.delivered, restarted.delivered) == (["one"], [])


async def test_a_job_runs_only_once_its_transaction_commits(courier, store):
    with pytest.raises(ZeroDivisionError):
        async with store.transaction():
            await courier.submit("undone")
            raise ZeroDivisionError
    await courier.idle()
    async with store.transaction():
        await courier.submit("kept")
        assert lane_tasks() == []
    await courier.idle()
    assert courier.delivered == ["kept"]


async def test_a_delete_cancels_a_waiting_job(courier):
    gate = courier.gate("first")
    await courier.submit("first")
    await courier.submit("regretted", subject="post")
    await courier.submit("other", subject="another post")
    await courier.submit("delete", cancels=Cancel("post"))
    gate.open()
    await courier.idle()
    assert courier.delivered == ["first", "other", "delete"]


async def test_a_cancelled_job_that_may_be_half_sent_is_still_shown_to_its_worker(start_courier):
    courier, seen = await start_courier(**NO_RETRY_BY_ITSELF), []

    async def look(attempt):
        seen.append((attempt.job.cancelled, attempt.in_doubt))

    courier.script("regretted", OutcomeUnknown("no answer"), look)
    await courier.submit("regretted", subject="post")
    await courier.tried("regretted")
    await courier.submit("delete", cancels=Cancel("post"))
    courier.lanes.hurry()
    await courier.idle()
    assert seen == [(True, True)]


async def test_a_message_deleted_while_it_is_being_refused_leaves_no_text_and_no_notice(courier, database):
    gate = courier.gate("regretted", then_raise=Refused("not allowed"))
    await courier.submit("regretted", subject="post")
    await gate.reached()
    await courier.submit("delete", cancels=Cancel("post"))
    gate.open()
    await courier.idle()
    assert await database.value("SELECT COUNT(payload) FROM job") == 0
    assert await courier.notices("regretted") == []


async def test_waiting_edits_collapse_into_the_authors_latest(courier):
    gate = courier.gate("original")
    await courier.submit("original", subject="post", author="ada")
    for author, revision in [("ada", 1), ("ada", 2), ("ada", 3), ("eve", 9)]:
        edit = {"kind": "edit", "subject": "post", "author": author, "revision": revision}
        await courier.submit(f"{author} {revision}", **edit, cancels=Cancel("post", author, "edit", revision))
    gate.open()
    await courier.idle()
    assert courier.delivered == ["original", "ada 3", "eve 9"]


async def test_a_held_lane_keeps_its_order_until_it_is_resumed(courier):
    courier.failing["first"] = Held()
    await courier.submit("first")
    await courier.submit("second")
    await courier.idle()
    assert courier.delivered == []
    courier.failing.clear()
    courier.lanes.resume(courier.lane("a"))
    await courier.idle()
    assert courier.delivered == ["first", "second"]
    assert not any(courier.doubts["first"])


async def test_a_resume_that_comes_as_the_lane_is_being_held_is_not_lost(courier):
    gate = courier.gate("one", then_raise=Held())
    await courier.submit("one")
    await gate.reached()
    courier.lanes.resume(courier.lane("a"))
    gate.open()
    await courier.idle()
    assert courier.delivered == ["one"]


def waiting_for(courier, scope):
    async def step(attempt):
        await courier.lanes.wait_for_send(courier.lane(scope), waiter=attempt.job.lane)

    return step


async def test_a_reply_waits_until_the_send_in_flight_is_recorded(start_courier):
    courier, seen = await start_courier(wait_for_send=FOREVER), []

    async def reply(attempt):
        await waiting_for(courier, "out")(attempt)
        seen.append(await courier.recorded())

    gate, _ = courier.gate("parent"), courier.gate("later")
    courier.script("reply", reply)
    await courier.submit("parent", "out")
    await courier.submit("later", "out")
    await gate.reached()
    await courier.submit("reply", "in")
    await courier.tried("reply")
    gate.open()
    assert await eventually(lambda: seen) == [{"parent"}]


async def test_the_wait_for_a_send_is_bounded(start_courier):
    courier = await start_courier(wait_for_send=0.01)
    courier.gate("stuck")
    courier.script("reply", waiting_for(courier, "out"))
    await courier.submit("stuck", "out")
    await courier.submit("reply", "in")
    await eventually(lambda: courier.delivered == ["reply"])


@pytest.mark.parametrize("scope", ["idle", "throttled"])
async def test_nothing_waits_for_a_lane_with_no_send_in_flight(start_courier, scope):
    courier = await start_courier(wait_for_send=FOREVER)
    courier.script("post", RetryLater(seconds=FOREVER))
    courier.script("reply", waiting_for(courier, scope))
    await courier.submit("post", "throttled")
    await courier.submit("reply", "in")
    await eventually(lambda: courier.delivered == ["reply"])


async def test_two_lanes_that_wait_for_each_other_do_not_deadlock(start_courier):
    courier, both_running = await start_courier(wait_for_send=FOREVER), asyncio.Barrier(2)

    async def wait_for_the_other(attempt):
        await both_running.wait()
        await waiting_for(courier, {"in": "out", "out": "in"}[attempt.job.scope])(attempt)

    for scope in ("in", "out"):
        courier.script(scope, wait_for_the_other)
        await courier.submit(scope, scope)
    await courier.idle()
    assert sorted(courier.delivered) == ["in", "out"]


async def test_stopping_finishes_the_running_job_and_keeps_the_rest(courier, store):
    gate = courier.gate("running")
    await courier.submit("running")
    await courier.submit("next")
    await gate.reached()
    stopping = asyncio.create_task(courier.lanes.stop())
    await courier.submit("late", "b")
    gate.open()
    await stopping
    assert await courier.recorded() == {"running"}
    assert await store.jobs.counts() == {("courier:a", "waiting"): 1, ("courier:b", "waiting"): 1}


async def test_stopping_releases_a_stuck_job_and_the_next_process_holds_it_in_doubt(start_courier):
    courier = await start_courier(wait_at_stop=0.01)
    gate = courier.gate("stuck")
    await courier.submit("stuck")
    await courier.submit("next")
    await gate.reached()
    await courier.lanes.stop()
    assert lane_tasks() == []
    restarted = await start_courier()
    await restarted.idle()
    assert restarted.doubts == {"stuck": [True], "next": [False]}


@pytest.mark.parametrize("error", [RetryLater(seconds=FOREVER), OutcomeUnknown("no answer")])
async def test_stopping_does_not_sit_out_a_delay(start_courier, store, error):
    courier = await start_courier(wait_at_stop=FOREVER, **NO_RETRY_BY_ITSELF)
    courier.failing["one"] = error
    await courier.submit("one")
    await courier.tried("one")
    await asyncio.wait_for(courier.lanes.stop(), 30)
    assert await store.jobs.counts() == {("courier:a", "waiting"): 1}


async def test_pruning_keeps_a_days_repeats_out_and_spares_unfinished_jobs(courier, database, store):
    courier.failing = {"parked": Refused("no"), "held": Held()}
    for key in ("a day old", "a month old", "parked", "held"):
        await courier.submit(key)
    await courier.idle()
    age = (
        "UPDATE job SET ended_at = ended_at - $1, created_at = created_at - $1 WHERE (key = 'a day old') = $2"
    )
    await database.execute(age, 24 * 3600.0, True)
    await database.execute(age, 30 * 24 * 3600.0, False)
    await store.prune()
    assert await store.jobs.counts() == {("courier:a", "parked"): 1, ("courier:a", "waiting"): 1}
    assert not await courier.submit("a day old")
    assert await courier.submit("a month old")


async def test_a_lane_that_is_woken_while_a_stop_cancels_it_is_run(courier, monkeypatch):
    asked, unwound = asyncio.Event(), asyncio.Event()

    async def slow_to_cancel(_):
        monkeypatch.undo()
        asked.set()
        try:
            await asyncio.Event().wait()
        finally:
            await unwound.wait()

    monkeypatch.setattr(courier, "duty", slow_to_cancel)
    await courier.submit("one")
    await asked.wait()
    stopping = asyncio.create_task(courier.lanes.stop())
    await asyncio.sleep(0)
    await courier.lanes.start()
    unwound.set()
    await stopping
    await courier.idle()
    assert courier.delivered == ["one"]
