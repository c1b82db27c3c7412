"""Trying a lane's first job, and what follows: its completion, a pause, or parking."""

import asyncio
import logging
from collections.abc import Container
from contextlib import suppress

from pydantic import ValidationError

from switch_bridge.contract import BadSetting, DeliveryError, OutcomeUnknown, Refused, RetryLater
from switch_bridge.contract.models import storable
from switch_bridge.contract.tasks import wait_for
from switch_bridge.lanes.lane import Lane, Patience
from switch_bridge.lanes.worker import Attempt, Held, Setback, Worker
from switch_bridge.logs import redact
from switch_bridge.store import Store
from switch_bridge.store.database import DATABASE_ERRORS, Write
from switch_bridge.store.jobs import Job

log = logging.getLogger(__name__)


class Runner:
    def __init__(self, store: Store, patience: Patience, duties: Container[str]) -> None:
        """`duties` always shows those that this replica holds."""
        self._store = store
        self._patience = patience
        self._duties = duties
        self.in_doubt: set[int] = set()
        """The jobs that may have taken effect unrecorded."""

    async def attempt(self, worker: Worker, job: Job, lane: Lane) -> bool:
        """False if the job is still waiting, in which case the lane has had its pause."""
        if lane.job_id != job.id:
            lane.job_id, lane.attempts, lane.failures = job.id, 0, 0
            lane.backoff.reset()
        # A job that has been tried before, though not by this task, may have taken effect then.
        is_retried = job.attempts > 0 and not lane.attempts
        is_last = lane.failures + 1 >= self._patience.failures_before_parking
        lane.attempts += 1
        in_doubt = job.id in self.in_doubt or is_retried
        attempt = Attempt(job, self._store, in_doubt=in_doubt, is_last=is_last, number=lane.attempts)
        self.in_doubt.add(job.id)
        try:
            if attempt.in_doubt or not job.cancelled:
                await worker.run(attempt)
        except Exception as error:
            await self._insist(attempt.checkpoint, job, lane)
            if isinstance(error, Held | RetryLater | BadSetting) and not attempt.in_doubt:
                self.in_doubt.discard(job.id)
            if isinstance(error, Held):
                raise
            if not await self._gives_up(worker, job, lane, error):
                await self._rest(job, lane, error)
                return False
            await self._park(worker, job, lane, error)
        else:
            await self._insist(attempt.finish, job, lane)
            log.debug("%s: job %d (%s) is done", job.lane, job.id, job.kind)
        self.in_doubt.discard(job.id)
        lane.backoff.reset()
        lane.settle()
        return True

    async def _insist(self, commit: Write, job: Job, lane: Lane) -> None:
        """While the database fails, as on a full disk, only the commit is repeated and never the send."""
        while True:
            try:
                await commit()
                return
            except Exception as error:
                if lane.duty not in self._duties:
                    raise
                log.warning("%s: job %d cannot be recorded yet (%s)", job.lane, job.id, type(error).__name__)
                lane.hurried.clear()
                await self.pause(lane, error)

    async def _gives_up(self, worker: Worker, job: Job, lane: Lane, error: Exception) -> bool:
        if isinstance(error, RetryLater | BadSetting) and not isinstance(error, Setback):
            return False
        if isinstance(error, Refused):
            return True
        if not isinstance(error, DeliveryError):
            log.error("%s: job %d (%s) failed unexpectedly", job.lane, job.id, job.kind, exc_info=error)
        try:
            await self._store.ping()
            await worker.check_peer(job)
        except Exception:
            lane.failures = 0
        else:
            lane.failures += 1
        return lane.failures >= self._patience.failures_before_parking

    async def _park(self, worker: Worker, job: Job, lane: Lane, error: Exception) -> None:
        reason = _reason(error)
        if isinstance(error, OutcomeUnknown):
            reason = f"it failed {lane.failures} times, unless only the answers were lost: {reason}"
        elif not isinstance(error, Refused):
            reason = f"it failed {lane.failures} times: {reason}"
        async with self._store.transaction():
            if not await self._store.jobs.park(job.id, lane.attempts, reason):
                return
            try:
                await worker.parked(job, reason)
            except ValidationError:
                log.error("%s: job %d cannot be read, so its sender cannot be told", job.lane, job.id)
        log.warning("%s: job %d (%s) is parked: %s", job.lane, job.id, job.kind, reason)

    async def _rest(self, job: Job, lane: Lane, error: Exception) -> None:
        level = logging.INFO if lane.attempts == 1 else logging.DEBUG
        log.log(level, "%s: job %d (%s) waits: %s", job.lane, job.id, job.kind, _reason(error))
        with suppress(*DATABASE_ERRORS):
            await self._store.jobs.note_failure(job.id, lane.attempts, _reason(error))
        if job.id not in self.in_doubt:
            lane.resting = True
            lane.settle()
        try:
            await self.pause(lane, error)
        finally:
            lane.resting = False

    async def pause(self, lane: Lane, error: Exception) -> None:
        delay = lane.backoff.delay(error)
        if lane.duty and lane.duty not in self._duties:
            return
        if isinstance(error, RetryLater) and error.seconds is not None:
            await asyncio.sleep(max(delay, self._patience.first_delay / 10))
            return
        await wait_for(lane.hurried, delay)


def _reason(error: Exception) -> str:
    """Only our own errors are known to hold no message text."""
    text = str(error) if isinstance(error, DeliveryError) else f"an internal error ({type(error).__name__})"
    return storable(redact(text)).rstrip(".")
