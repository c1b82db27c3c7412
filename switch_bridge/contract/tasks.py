"""Background work that ends with its owner."""

import asyncio
from collections.abc import Awaitable, Coroutine, Iterable
from contextlib import suppress
from typing import Any


class Tasks:
    def __init__(self) -> None:
        self._running: set[asyncio.Task[None]] = set()

    def spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """Run until done or until `close`."""
        task = asyncio.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._running.discard)
        return task

    async def close(self) -> None:
        # A task may spawn another before it hears that it is cancelled.
        while self._running:
            running, self._running = self._running, set()
            await cancel(running)


async def cancel(tasks: Iterable[asyncio.Task[None]]) -> None:
    doomed = list(tasks)
    for task in doomed:
        task.cancel()
    await asyncio.gather(*doomed, return_exceptions=True)


async def finish_all(work: Iterable[Awaitable[None]]) -> None:
    """Run it all at once. The first failure is raised only when the rest has ended too."""
    for error in filter(None, await asyncio.gather(*work, return_exceptions=True)):
        raise error


async def wait_for(event: asyncio.Event, seconds: float) -> None:
    """Returns when the event is set or the time is up, whichever comes first."""
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
