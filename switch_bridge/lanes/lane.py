"""What is remembered of a lane while it has work, and how long it waits for things."""

import asyncio
from dataclasses import dataclass, field

from switch_bridge.contract.retry import Backoff
from switch_bridge.store.jobs import Job


@dataclass(frozen=True)
class Patience:
    first_delay: float = 0.5
    longest_delay: float = 30.0
    failures_before_parking: int = 8
    """Counted only while the peer is otherwise healthy."""
    wait_for_send: float = 10.0
    wait_at_stop: float = 8.0
    wait_for_burst: float = 0.05


@dataclass
class Lane:
    backoff: Backoff
    task: asyncio.Task[None] = field(init=False)
    duty: str | None = None
    woken: bool = False
    """A job may have been added since its head was read."""
    hurried: asyncio.Event = field(default_factory=asyncio.Event)
    settled: asyncio.Event = field(default_factory=asyncio.Event)
    """Set, and replaced, whenever the lane has no send of unknown outcome."""
    resting: bool = False
    waiting_for: str | None = None
    job_id: int | None = None
    """The job whose attempts and failures are counted."""
    attempts: int = 0
    failures: int = 0
    first_job: asyncio.Future[Job | None] | None = None
    """Set if the lane was started for a job that is still being committed."""

    def settle(self) -> None:
        self.settled.set()
        self.settled = asyncio.Event()
