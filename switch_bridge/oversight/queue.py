"""Listing, retrying and dropping parked jobs."""

import logging
from collections.abc import Sequence
from functools import partial

from switch_bridge.config import SetupError
from switch_bridge.lanes import Lanes
from switch_bridge.oversight.records import course, dated, link_of
from switch_bridge.relay.link_reports import Report
from switch_bridge.store import Store
from switch_bridge.store.history import JobRecord

log = logging.getLogger(__name__)


async def report_parked(store: Store, limit: int | None = None) -> list[Report]:
    return [await _report(store, job) for job in await store.parked.latest(limit)]


async def _report(store: Store, job: JobRecord) -> Report:
    facts = {
        "kind": job.kind,
        "message_id": job.subject,
        "state": job.outcome or job.state,
        "attempts": job.attempts,
        "reason": job.error,
        "accepted_at": job.created_at,
        "ended_at": job.ended_at,
    }
    return {"id": job.id} | course(job.lane, await link_of(store, job.lane)) | dated(facts)


class QueueAdmin:
    """Each operation takes job ids, or None for every parked job. If one is not parked, nothing changes."""

    def __init__(self, store: Store, lanes: Lanes) -> None:
        self._store = store
        self._lanes = lanes
        self.retry = partial(self._end, retrying=True)
        self.drop = partial(self._end, retrying=False)

    async def _end(self, job_ids: Sequence[int] | None, *, retrying: bool) -> list[Report]:
        parked, ended = self._store.parked, dict[int, JobRecord]()
        async with self._store.transaction():
            for job_id in [job.id for job in await parked.latest()] if job_ids is None else sorted(job_ids):
                ended |= {job.id: job for job in await (parked.retry if retrying else parked.drop)(job_id)}
                if job_ids and job_id not in ended:
                    raise SetupError(f"Job {job_id} is not parked. `queue list` shows those that are.")
            for lane in {job.lane for job in ended.values() if retrying}:
                self._lanes.wake_after_commit(lane)
        for job in ended.values():
            log.info("%s: job %d (%s) is %s by an admin", job.lane, job.id, job.kind, job.outcome)
        return [await _report(self._store, job) for job in ended.values()]
