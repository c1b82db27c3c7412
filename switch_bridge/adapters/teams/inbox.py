"""Verified activities, taken one at a time per channel and after whatever the channel missed."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Awaitable, Callable

from switch_bridge.adapters.teams.dispatch import Turn, answer_to
from switch_bridge.adapters.teams.history import History
from switch_bridge.adapters.teams.posts import Malformed, reading
from switch_bridge.adapters.teams.reporter import Reporter
from switch_bridge.adapters.teams.rest import Json
from switch_bridge.contract import AdapterContext, LinkedChannel
from switch_bridge.contract.errors import describe
from switch_bridge.contract.patience import Job, check_store
from switch_bridge.contract.retry import Backoff
from switch_bridge.contract.tasks import wait_for

log = logging.getLogger(__name__)

SWEEP_INTERVAL = 300.0
"""Nothing tells us when Teams cannot reach the listener, so each channel's history is read this often."""
_PATIENCE = 7.0
"""With two look-ups of extras, a call is still answered within the 15 seconds after which Teams resends."""
GAP = "switchBridgeGapIn"
"""The one key of a payload that a replica's listener sends for a channel whose activity it had to refuse."""


class Inbox:
    def __init__(
        self,
        context: AdapterContext,
        reporter: Reporter,
        history: History,
        note_service_url: Callable[[str], Awaitable[None]],
    ) -> None:
        self._context, self._reporter, self._history = context, reporter, history
        self._note_service_url = note_service_url
        self._locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._checked: set[str] = set()
        """The channels in which catch-up has had its turn since the start, or since a gap was suspected."""
        self._sweep_now = asyncio.Event()

    async def accept(self, payload: Json) -> Json | None:
        if payload.keys() == {GAP}:
            async with self._locks[payload[GAP]]:
                self._suspect_gap(payload[GAP])
            return None
        with reading():
            turn = Turn(payload, self._reporter)
            await turn.read()
        async with self._locks[turn.channel_id]:
            try:
                await self._note_service_url(payload["serviceUrl"])
                if turn.channel_id not in self._checked:
                    await self._catch_up_first(turn.channel_id)
                for step in turn.steps:
                    await step()
            except Malformed:
                raise
            except Exception:
                self._suspect_gap(turn.channel_id)
                raise
        return answer_to(payload)

    def suspect_gap_everywhere(self) -> None:
        self._checked.clear()
        self._sweep_now.set()

    def _suspect_gap(self, channel_id: str) -> None:
        """Teams resends only a few times, and the store may be away for longer."""
        self._checked.discard(channel_id)
        self._sweep_now.set()

    async def _catch_up_first(self, channel_id: str) -> None:
        """If Graph is failing, live posts go ahead and the missed ones follow later."""
        for channel in await self._context.linked_channels():
            if channel.channel_id == channel_id:
                try:
                    async with asyncio.timeout(_PATIENCE):
                        backlog = await self._history.read(channel)
                except Exception:
                    await check_store(self._context)
                    self._sweep_now.set()
                else:
                    await self._history.report(backlog)
        self._checked.add(channel_id)

    async def catch_up(self, channel: LinkedChannel) -> None:
        # Read without the lock, so that a slow Graph holds up no live post.
        backlog = await self._history.read(channel)
        async with self._locks[channel.channel_id]:
            await self._history.report(backlog)
            self._checked.add(channel.channel_id)

    async def keep_sweeping(self, catch_up_channels: Job) -> None:
        backoff = Backoff(ceiling=SWEEP_INTERVAL)
        while True:
            self._sweep_now.clear()
            try:
                await catch_up_channels()
            except Exception as error:
                name = self._context.bridge_name
                log.warning("%s: catch-up failed and will be tried again: %s", name, describe(error))
                await backoff.wait()
                continue
            backoff.reset()
            await wait_for(self._sweep_now, SWEEP_INTERVAL)
