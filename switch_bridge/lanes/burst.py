"""Storing a burst before any of it is sent.

Its senders get their acknowledgements sooner, and its lanes set off together, which lets them share every
commit and lets the homeserver batch their events.
"""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from switch_bridge.contract.tasks import wait_for


class Burst:
    """It lasts while one job after another is being stored, without a pause."""

    def __init__(self, longest_wait: float) -> None:
        self._longest_wait = longest_wait
        self._storing = 0
        self._lanes_started = 0
        self._deadline = 0.0
        self._over: asyncio.Event | None = None

    @contextmanager
    def storing(self, *, starts_lane: bool) -> Iterator[None]:
        loop = asyncio.get_running_loop()
        if self._over is None:
            self._over, self._lanes_started = asyncio.Event(), 0
            self._deadline = loop.time() + self._longest_wait
        self._storing += 1
        self._lanes_started += starts_lane
        try:
            yield
        finally:
            self._storing -= 1
            # The caller may have its next job at hand.
            loop.call_soon(self._end_unless_storing)

    def _end_unless_storing(self) -> None:
        if self._over and not self._storing:
            self._over.set()
            self._over = None

    async def wait(self) -> bool:
        """False if there is nothing to wait for. The bound counts from its start, so a flood holds none."""
        time_left = self._deadline - asyncio.get_running_loop().time()
        if not (self._over and self._storing and self._lanes_started > 1 and time_left > 0):
            return False
        await wait_for(self._over, time_left)
        return True
