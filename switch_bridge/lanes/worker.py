"""What a lane runs."""

from abc import ABC, abstractmethod
from typing import ClassVar

from switch_bridge.contract import RetryLater
from switch_bridge.store import Store
from switch_bridge.store.database import Write
from switch_bridge.store.jobs import Job

CORE = "core"
"""The duty of running every lane that belongs to no other."""


class Held(Exception):
    """The lane cannot move until something else changes. It costs nothing until it is woken."""


class Setback(RetryLater):
    """Nothing was sent, yet it counts as one of the job's failures if the peer is healthy."""


class Attempt:
    """One try at a job."""

    def __init__(
        self, job: Job, store: Store, *, in_doubt: bool, is_last: bool = False, number: int = 1
    ) -> None:
        self.job = job
        self.in_doubt = in_doubt
        """An earlier try, perhaps by an earlier process, may have taken effect unrecorded."""
        self.is_last = is_last
        """The job is parked if this one fails while its peer is healthy."""
        self._number = number
        self._store = store
        self._writes: list[Write] = []
        self._is_finished = False

    def record(self, write: Write) -> None:
        """Commit `write` with the job's completion, or at the next checkpoint."""
        assert not self._is_finished
        self._writes.append(write)

    async def checkpoint(self) -> None:
        """Commit what is recorded. Call it between two effects, so that only one is ever in doubt."""
        if self._writes:
            async with self._store.transaction():
                for write in self._writes:
                    await write()
                self._store.after_commit(self._writes.clear)

    async def finish(self, *writes: Write) -> None:
        """Commit the job's completion, unless that is done. The lane calls it after the worker returns.

        A worker calls it for `writes` that may be rejected: unlike recorded ones, they then fail the attempt.
        """

        async def write_all() -> None:
            await self.checkpoint()
            for write in writes:
                await write()
            await self._store.jobs.finish(self.job.id, self._number, has_files=self.job.has_files)

        if not self._is_finished:
            await self._store.shared_commit(write_all)
            self._is_finished = True


class Worker(ABC):
    """Does the jobs of every lane named `<name>:<scope>`, and leaves failure to the lane."""

    name: ClassVar[str]
    kinds: ClassVar[tuple[str, ...]] = ()
    """Set by a worker that takes only these kinds of job, from lanes that it shares with another."""

    @classmethod
    def lane(cls, scope: object) -> str:
        return f"{cls.name}:{scope}"

    async def duty(self, scope: str) -> str:
        """Only the replica that holds this duty runs the lane. The answer never changes."""
        return CORE

    def link_id(self, scope: str) -> int | None:
        """The link for `Job.is_mapped`, which spares a new message a trip to the database."""
        return None

    @abstractmethod
    async def run(self, attempt: Attempt) -> None:
        """Safe to repeat. A cancelled job is run only if it is in doubt."""

    @abstractmethod
    async def check_peer(self, job: Job) -> None:
        """Raise if whatever the job talks to is failing as a whole."""

    async def parked(self, job: Job, reason: str) -> None:
        """Queue the sender's notice. Runs in the transaction that parks the job."""
