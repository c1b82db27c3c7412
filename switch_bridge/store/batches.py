"""Doing at once what many lanes ask for at once. A trip to the database costs more than its statement."""

import asyncio
import contextvars
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

Arguments = tuple[object, ...]
Step = tuple[str, list[Arguments]]
"""A statement, and the arguments for each time that it is to run."""

_LARGEST_BATCH = 200


class Batches(Generic[Item, Result]):
    """Nothing waits for company: a batch is whatever came while the one before it ran.

    `run` does all of a batch or none of it, and returns a result for each item.
    """

    def __init__(self, run: Callable[[list[Item]], Awaitable[Sequence[Result]]]) -> None:
        self._run = run
        self._waiting: deque[tuple[Item, asyncio.Future[Result]]] = deque()
        self._worker: asyncio.Task[None] | None = None

    async def do(self, item: Item) -> Result:
        """If this is cancelled, the item is dropped unless its batch has begun."""
        outcome: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        self._waiting.append((item, outcome))
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work(), context=contextvars.Context())
        return await outcome

    async def _work(self) -> None:
        while self._waiting:
            await self._settle(
                [self._waiting.popleft() for _ in range(min(len(self._waiting), _LARGEST_BATCH))]
            )

    async def _settle(self, batch: list[tuple[Item, asyncio.Future[Result]]]) -> None:
        if not (batch := [(item, outcome) for item, outcome in batch if not outcome.cancelled()]):
            return
        try:
            results = await self._run([item for item, _ in batch])
        except Exception as error:
            if len(batch) > 1:
                # So that one bad item fails only its own caller.
                for each in batch:
                    await self._settle([each])
            elif not (outcome := batch[0][1]).cancelled():
                outcome.set_exception(error)
        else:
            for (_, outcome), result in zip(batch, results, strict=True):
                if not outcome.cancelled():
                    outcome.set_result(result)


class Script:
    """The unsent statements of several writers. Each keeps its order, and like statements go together."""

    def __init__(self) -> None:
        self._steps: dict[tuple[int, str], list[Arguments]] = {}
        self.has_begun = False
        """Its transaction is open in the database."""
        self.is_independent = True
        """So is every statement that waits here."""
        self.next_writer()

    def next_writer(self) -> None:
        self._position, self._last_query = 0, ""

    def add(self, query: str, arguments: Arguments, *, independent: bool = False) -> None:
        self.is_independent &= independent
        self._position += query != self._last_query
        self._last_query = query
        self._steps.setdefault((self._position, query), []).append(arguments)

    @property
    def is_ahead(self) -> bool:
        """Of the database, which has not heard of its transaction or of some statement."""
        return not self.has_begun or bool(self._steps)

    def take(self) -> list[Step]:
        steps, self._steps, self.is_independent = self._steps, {}, True
        return [(query, steps[position, query]) for position, query in sorted(steps)]
