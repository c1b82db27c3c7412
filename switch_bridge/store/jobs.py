"""The rows behind the lanes."""

import json
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from switch_bridge.contract import Attachment
from switch_bridge.store.database import Database


@dataclass(frozen=True)
class Cancel:
    """Which of a lane's unfinished jobs a new one makes pointless. None matches anything."""

    subject: str
    author: str | None = None
    kind: str | None = None
    up_to_revision: float | None = None


@dataclass(frozen=True)
class NewJob:
    lane: str
    key: str
    """A second job with this key in this lane is dropped."""
    kind: str
    payload: Mapping[str, Any]
    subject: str | None = None
    author: str | None = None
    revision: float | None = None
    files: Sequence[Attachment] = ()
    cancels: Cancel | None = None
    cancelled_by: str | None = None
    """The key of a job that cancels this one even if it came first."""


@dataclass(frozen=True)
class Job:
    id: int
    lane: str
    key: str
    kind: str
    payload: dict[str, Any]
    has_files: bool
    cancelled: bool
    created_at: float
    attempts: int = 0
    """Those that failed, as far as they were recorded."""
    decisions: dict[str, Any] = field(default_factory=dict)
    """What earlier attempts settled, for later ones to keep to."""
    is_mapped: bool = False
    """Its subject is in the message map of the link that `head` was asked about."""
    is_alone: bool = False
    """No other job was waiting in its lane."""

    @property
    def scope(self) -> str:
        """What follows the worker's name in the lane's."""
        return self.lane.partition(":")[2]


# Stored inside the payload, so that they go wherever it goes.
_DECISIONS = "_decisions"
_CANCELLED = """lane = $1 AND subject = $2 AND state <> 'done' AND id <> $3
    AND COALESCE(author, '') = COALESCE($4, author, '') AND kind = COALESCE($5, kind)
    AND COALESCE(revision, 0) <= COALESCE($6, revision, 0)"""
_INSERT = """INSERT INTO job
        (lane, key, kind, payload, subject, author, revision, has_files, created_at, cancelled)
    VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, EXISTS (SELECT 1 FROM job WHERE lane = $1 AND key = $10))
    ON CONFLICT (lane, key) DO NOTHING"""
# Not EXISTS, for which PostgreSQL may read the link's whole map into a hash table.
_JOB = """id, lane, key, kind, payload, has_files, cancelled, created_at, attempts, COALESCE(
    (SELECT TRUE FROM message WHERE link_id = {link} AND message_ref = {subject} LIMIT 1),
    (SELECT TRUE FROM message WHERE link_id = {link} AND event_id = {subject} LIMIT 1),
    FALSE) AS is_mapped,
    (SELECT id FROM job AS other WHERE lane = $1 AND state = 'waiting' AND id <> job.id ORDER BY id LIMIT 1)
        IS NULL AS is_alone"""
_HEAD = f"""SELECT {_JOB.format(link="$2", subject="job.subject")}
    FROM job WHERE lane = $1 AND state = 'waiting' ORDER BY id LIMIT 1"""
_INSERT_AND_LOOK = f"{_INSERT} RETURNING {_JOB.format(link='$11', subject='$5')}"


def _columns(job: NewJob) -> tuple[object, ...]:
    return (
        *(job.lane, job.key, job.kind, json.dumps(job.payload), job.subject, job.author, job.revision),
        *(bool(job.files), time.time(), job.cancelled_by),
    )


def _unpack(stored: str) -> dict[str, Any]:
    payload = json.loads(stored)
    return {"decisions": payload.pop(_DECISIONS, {}), "payload": payload}


def _job(row: dict[str, Any]) -> Job:
    return Job(**row | _unpack(row["payload"]))


class Jobs:
    def __init__(self, database: Database) -> None:
        self._db = database

    async def add(self, job: NewJob) -> bool:
        """False for a repeat."""
        if not job.files and not job.cancels:
            return await self._insert(job) is not None
        async with self._db.transaction():
            if (job_id := await self._insert(job)) is None:
                return False
            for position, file in enumerate(job.files):
                await self._db.execute(
                    "INSERT INTO job_file VALUES ($1, $2, $3, $4, $5)",
                    *(job_id, position, file.filename, file.mimetype, file.data),
                )
            if job.cancels:
                await self.cancel(job.lane, job.cancels, job_id)
        return True

    async def add_as_head(self, job: NewJob, link_id: int | None) -> Job | None:
        """Add it, and return what `head` would, if the same trip shows that this job is the head."""
        if job.files or job.cancels:
            await self.add(job)
            return None
        rows = await self._db.shared_rows(_INSERT_AND_LOOK, *_columns(job), link_id)
        return _job(rows[0]) if rows and rows[0]["is_alone"] else None

    async def add_all(self, jobs: Sequence[NewJob]) -> None:
        """Without waiting to hear which were repeats. Call inside a transaction."""
        for job in jobs:
            if job.files or job.cancels:
                await self.add(job)
            else:
                await self._db.execute(_INSERT, *_columns(job), independent=True)

    async def _insert(self, job: NewJob) -> int | None:
        added = await self._db.shared_rows(f"{_INSERT} RETURNING id", *_columns(job))
        return added[0]["id"] if added else None

    async def cancel(self, lane: str, cancel: Cancel, by_job: int = 0) -> None:
        await self._cancel_visible(lane, cancel, by_job)
        if cancel.kind is None:
            # If that waited for an admin's retry, PostgreSQL showed it neither the old job nor the new one.
            await self._cancel_visible(lane, cancel, by_job)

    async def _cancel_visible(self, lane: str, cancel: Cancel, by_job: int) -> None:
        # A waiting job may be half sent, so it is only marked; its lane decides what is left to do.
        rows = await self._db.rows(
            f"UPDATE job SET cancelled = TRUE WHERE {_CANCELLED} RETURNING id, state, has_files, attempts",
            *(lane, cancel.subject, by_job, cancel.author, cancel.kind, cancel.up_to_revision),
        )
        for row in rows:
            if row["state"] == "parked":
                await self.finish(row["id"], row["attempts"], has_files=row["has_files"])

    async def head(self, lane: str, link_id: int | None = None) -> Job | None:
        rows = await self._db.shared_rows(_HEAD, lane, link_id)
        return _job(rows[0]) if rows else None

    async def waiting_payloads(self, lane: str, kind: str) -> list[dict[str, Any]]:
        """The latest thousand, oldest first, so that a backlog stays in the database."""
        rows = await self._db.rows(
            """SELECT payload FROM job
            WHERE lane = $1 AND state = 'waiting' AND kind = $2 AND NOT cancelled
            ORDER BY id DESC LIMIT 1000""",
            *(lane, kind),
        )
        return [_unpack(row[0])["payload"] for row in reversed(rows)]

    async def heads(self) -> dict[str, int]:
        """The id of the first waiting job of each lane that has one."""
        rows = await self._db.rows("SELECT lane, MIN(id) FROM job WHERE state = 'waiting' GROUP BY lane")
        return {row[0]: row[1] for row in rows}

    async def files(self, job: Job) -> list[Attachment]:
        if not job.has_files:
            return []
        rows = await self._db.rows(
            "SELECT filename, mimetype, data FROM job_file WHERE job_id = $1 ORDER BY position", job.id
        )
        return [Attachment(**dict(row)) for row in rows]

    async def finish(self, job_id: int, attempts: int, *, has_files: bool) -> None:
        """Keep the key, and forget the text and files. Call inside a transaction."""
        await self._db.execute(
            "UPDATE job SET state = 'done', payload = NULL, attempts = $2, ended_at = $3 WHERE id = $1",
            *(job_id, attempts, time.time()),
            independent=True,
        )
        if has_files:
            await self._db.execute("DELETE FROM job_file WHERE job_id = $1", job_id)

    async def decide(self, job: Job, **decisions: object) -> None:
        stored = json.dumps(job.payload | {_DECISIONS: job.decisions | decisions})
        await self._db.execute(
            "UPDATE job SET payload = $2 WHERE id = $1 AND state = 'waiting'", job.id, stored
        )

    async def note_failure(self, job_id: int, attempts: int, error: str) -> None:
        """Why a job is still waiting."""
        await self._db.execute(
            "UPDATE job SET attempts = $2, error = $3 WHERE id = $1 AND state = 'waiting'",
            *(job_id, attempts, error),
        )

    async def park(self, job_id: int, attempts: int, error: str) -> bool:
        """False if it is done, or cancelled, which finishes it instead. Call inside a transaction."""
        row = await self._db.row(
            """UPDATE job SET state = 'parked', attempts = $2, error = $3, ended_at = $4
            WHERE id = $1 AND state = 'waiting' RETURNING cancelled, has_files""",
            *(job_id, attempts, error, time.time()),
        )
        if row and row["cancelled"]:
            await self.finish(job_id, attempts, has_files=row["has_files"])
        return row is not None and not row["cancelled"]

    async def discard_waiting(self, lane: str) -> None:
        await self._db.execute("DELETE FROM job WHERE lane = $1 AND state = 'waiting'", lane)

    async def counts(self) -> dict[tuple[str, str], int]:
        """How many jobs are unfinished, by lane and state."""
        rows = await self._db.rows(
            "SELECT lane, state, COUNT(*) FROM job WHERE state <> 'done' GROUP BY lane, state"
        )
        return {(row[0], row[1]): row[2] for row in rows}
