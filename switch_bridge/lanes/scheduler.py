"""Durable first-in-first-out queues, each running one job at a time."""

import asyncio
import contextvars
import logging
from collections.abc import Sequence
from functools import partial

from switch_bridge.contract.recent import Recent
from switch_bridge.contract.retry import Backoff
from switch_bridge.contract.tasks import cancel, wait_for
from switch_bridge.lanes.burst import Burst
from switch_bridge.lanes.lane import Lane, Patience
from switch_bridge.lanes.runner import Runner
from switch_bridge.lanes.worker import CORE, Held, Worker
from switch_bridge.store import Store
from switch_bridge.store.jobs import Job, NewJob
from switch_bridge.store.peers import MISSED

log = logging.getLogger(__name__)

_WAKE, _RESUME, _HURRY = "wake", "resume", "hurry"


class Lanes:
    """Only a lane with work has a task. The backlog stays in the database."""

    def __init__(self, store: Store, patience: Patience | None = None) -> None:
        self._store = store
        self._patience = patience or Patience()
        self._workers: dict[tuple[str, str | None], Worker] = {}
        self._lanes: dict[str, Lane] = {}
        self._burst = Burst(self._patience.wait_for_burst)
        self._duties: set[str] = set()
        self._runner = Runner(store, self._patience, self._duties)
        self._starting = asyncio.Lock()
        self._duty_of_lane = Recent[str, str](20_000)
        self._peers = store.peers
        self._peers.on(_WAKE, self._wake_here)
        self._peers.on(_RESUME, self._resume_here)
        self._peers.on(_HURRY, self._hurry_here)
        self._peers.keep_fresh(MISSED, self._wake_all)

    def register(self, *workers: Worker) -> None:
        self._workers |= {
            (worker.name, kind): worker for worker in workers for kind in worker.kinds or (None,)
        }

    async def start(self, duty: str = CORE) -> None:
        """Run the duty's lanes. Whoever ran them before must have stopped, or have been fenced off."""
        try:
            # No lane moves until it is known which jobs the last holder may have had in flight.
            async with self._starting:
                self._duties.add(duty)
                for name, job_id in (await self._store.jobs.heads()).items():
                    if await self._duty_of(name) == duty:
                        self._runner.in_doubt.add(job_id)
                        self._wake_here(name)
        except BaseException:
            await self.stop(duty, at_once=True)
            raise

    async def stop(self, duty: str = CORE, *, at_once: bool = False) -> None:
        """Let the duty's running jobs finish, within a bound. The rest wait in the database."""
        self._duties.discard(duty)
        lanes = [
            lane for lane in self._lanes.values() if lane.duty == duty or not (lane.duty or self._duties)
        ]
        for lane in lanes:
            lane.hurried.set()
            if lane.resting or lane.duty is None:
                lane.task.cancel()
        tasks = [lane.task for lane in lanes]
        if tasks and not at_once:
            await asyncio.wait(tasks, timeout=self._patience.wait_at_stop)
        await cancel(tasks)

    async def submit(self, job: NewJob) -> bool:
        """Commit the job, or add it to the current transaction. False for a repeat."""
        try:
            return await self._store.jobs.add(job)
        finally:
            self.wake_after_commit(job.lane)

    async def hand_over(self, job: NewJob) -> None:
        """`submit` outside any transaction, which spares an idle lane the trip to read the job back."""
        name, first_job, head, started = job.lane, asyncio.Future[Job | None](), None, None
        if name not in self._lanes and self._runs_here(name):
            # Started before the commit, so that no other task can have run the job by the time it returns.
            self._wake_here(name)
            started = self._lanes[name]
            started.first_job = first_job
        try:
            with self._burst.storing(starts_lane=started is not None):
                head = await self._store.jobs.add_as_head(job, self._link_id(name))
        finally:
            is_awaited = started and started is self._lanes.get(name) and not first_job.cancelled()
            if is_awaited:
                first_job.set_result(head)
            if not (is_awaited and head and self._runs_here(name)):
                self.wake(name)

    async def submit_all(self, jobs: Sequence[NewJob]) -> None:
        """Add them to the current transaction."""
        await self._store.jobs.add_all(jobs)
        for name in dict.fromkeys(job.lane for job in jobs):
            self.wake_after_commit(name)

    def wake_after_commit(self, name: str) -> None:
        """Even after one that fails, since it may have landed all the same."""
        self._store.at_last(partial(self.wake, name))

    def wake(self, name: str) -> None:
        """On whichever replica runs it."""
        self._wake_here(name)
        if not self._runs_here(name):
            self._peers.tell(_WAKE, name)

    def _runs_here(self, name: str) -> bool:
        """False too where its duty is not known yet."""
        return self._duty_of_lane.get(name) in self._duties

    def resume(self, name: str) -> None:
        """What held the lane back has changed."""
        self._peers.share(_RESUME, name)

    def hurry(self, prefix: str = "") -> None:
        """Cut back-offs short because a peer is back. A delay that a peer asked for still holds."""
        self._peers.share(_HURRY, prefix)

    def _wake_here(self, name: str) -> None:
        if name in self._lanes:
            self._lanes[name].woken = True
        elif self._duties:
            lane = Lane(Backoff(self._patience.first_delay, self._patience.longest_delay))
            self._lanes[name] = lane
            lane.task = asyncio.create_task(self._drain(name, lane), context=contextvars.Context())
            lane.task.add_done_callback(lambda _: self._forget(name, lane))

    def _forget(self, name: str, lane: Lane) -> None:
        """Also for a task that was cancelled before it began."""
        if self._lanes.get(name) is lane:
            del self._lanes[name]
            lane.settle()
            # A duty may have started, and woken the lane, while another's stop was cancelling it.
            if lane.woken:
                self._wake_here(name)

    def _resume_here(self, name: str) -> None:
        self._wake_here(name)
        if name in self._lanes:
            self._lanes[name].hurried.set()

    def _hurry_here(self, prefix: str) -> None:
        for name, lane in self._lanes.items():
            if name.startswith(prefix):
                lane.hurried.set()

    async def _wake_all(self) -> None:
        for name in await self._store.jobs.heads() if self._duties else ():
            self._wake_here(name)

    def _owner_of(self, name: str) -> tuple[Worker | None, str]:
        """The worker that answers for the lane as a whole, and the lane's scope."""
        kind, _, scope = name.partition(":")
        return self._workers.get((kind, None)), scope

    async def _duty_of(self, name: str) -> str:
        if (duty := self._duty_of_lane.get(name)) is None:
            worker, scope = self._owner_of(name)
            duty = await worker.duty(scope) if worker else CORE
            self._duty_of_lane.put(name, duty)
        return duty

    async def _is_ours(self, name: str, lane: Lane) -> bool:
        if lane.duty is None:
            duty = await self._duty_of(name)
            async with self._starting:
                lane.duty = duty
        return lane.duty in self._duties

    async def wait_for_send(self, name: str, *, waiter: str) -> None:
        """Wait, within a bound, until the lane's send in flight is recorded, if it has one."""
        lane = self._lanes.get(name)
        if lane is None or lane.resting or lane.waiting_for == waiter:
            return
        self._lanes[waiter].waiting_for = name
        try:
            await wait_for(lane.settled, self._patience.wait_for_send)
        finally:
            self._lanes[waiter].waiting_for = None

    async def _drain(self, name: str, lane: Lane) -> None:
        try:
            while True:
                lane.hurried.clear()
                try:
                    if not await self._is_ours(name, lane):
                        return
                    job = await self._head(name, lane)
                    is_empty = job is None or (await self._try(job, lane) and job.is_alone)
                    if is_empty and not lane.woken:
                        return
                except Held:
                    if not lane.woken:
                        return
                except Exception as error:
                    log.warning("%s: the database failed (%s); trying again", name, type(error).__name__)
                    await self._runner.pause(lane, error)
        finally:
            self._forget(name, lane)

    async def _head(self, name: str, lane: Lane) -> Job | None:
        first_job, lane.first_job = lane.first_job, None
        # The rest of a burst may cancel the job, so after a wait it is read again.
        if first_job and (handed_over := await first_job) and not await self._burst.wait():
            return handed_over
        lane.woken = False
        return await self._store.jobs.head(name, self._link_id(name))

    def _link_id(self, name: str) -> int | None:
        worker, scope = self._owner_of(name)
        return worker.link_id(scope) if worker else None

    async def _try(self, job: Job, lane: Lane) -> bool:
        name = job.lane.partition(":")[0]
        worker = self._workers.get((name, job.kind)) or self._workers[name, None]
        return await self._runner.attempt(worker, job, lane)
