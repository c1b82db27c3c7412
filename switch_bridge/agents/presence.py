"""Publishing what hosted agents are doing: runtime state events, and typing."""

import asyncio
import logging
from contextlib import suppress
from dataclasses import dataclass
from uuid import uuid4

from switch_bridge.agents.directory import Agent
from switch_bridge.agents.prompts import Prompt
from switch_bridge.contract import DeliveryError, RuntimeState
from switch_bridge.contract.tasks import wait_for
from switch_bridge.matrix.events import RUNTIME_STATE
from switch_bridge.matrix.ids import localpart
from switch_bridge.relay import notices
from switch_bridge.relay.services import Services
from switch_bridge.store.jobs import NewJob

log = logging.getLogger(__name__)

# A turn shorter than this shows no state, and a longer one's first word does not queue behind it.
_QUIET_SECONDS = 0.5
_RENEW_SECONDS = 6.0
_BUSY = "busy-agents"
"""The scope of stored values that marks where an agent's last published state is not `idle`."""


@dataclass(frozen=True)
class Activity:
    prompt: Prompt
    state: RuntimeState = "working"
    detail: str | None = None


def _idle_event(agent_name: str, user_id: str, room_id: str) -> NewJob:
    state = {"agent_id": user_id, "agent_name": agent_name, "room_id": room_id, "state": "idle"}
    return notices.event_in_room(room_id, uuid4().hex, state, kind=RUNTIME_STATE, sender=user_id)


class Presence:
    """An agent has one state in a room: that of its latest turn, unless another is waiting for a person."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._turns: dict[tuple[str, str], dict[str, Activity]] = {}
        self._changed: dict[tuple[str, str], asyncio.Event] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    def current(self, room_id: str, agent_name: str) -> Activity | None:
        turns = list(self._turns.get((room_id, agent_name), {}).values())
        return next((turn for turn in turns if turn.state == "awaiting-input"), turns[-1] if turns else None)

    def set(self, agent: Agent, turn_id: str, activity: Activity) -> None:
        key = (activity.prompt.room_id, agent.name)
        self._turns.setdefault(key, {})[turn_id] = activity
        if key not in self._changed:
            self._changed[key] = asyncio.Event()
            task = asyncio.create_task(self._keep_publishing(agent, activity.prompt.room_id))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
        self._changed[key].set()

    def clear(self, agent: Agent, room_id: str, turn_id: str) -> None:
        if self._turns.get((room_id, agent.name), {}).pop(turn_id, None):
            self._changed[room_id, agent.name].set()

    async def start(self) -> None:
        """Take back the states that a crash left standing. Call it before the lanes start."""
        store = self._services.store
        for mark in await store.values.keys(_BUSY):
            agent_name, user_id, room_id = mark.split(" ", 2)
            async with store.transaction():
                await self._services.lanes.submit(_idle_event(agent_name, user_id, room_id))
                await store.values.put(_BUSY, mark, None)

    async def stop(self) -> None:
        """Every turn has ended by now, so this only waits for the last `idle` to be queued."""
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=2)
        for task in self._tasks:
            task.cancel()

    async def _keep_publishing(self, agent: Agent, room_id: str) -> None:
        key, shown = (room_id, agent.name), None
        try:
            while shown or self.current(*key):
                await asyncio.sleep(_QUIET_SECONDS)
                self._changed[key].clear()
                try:
                    if (activity := self.current(*key)) != shown:
                        await self._publish(agent, room_id, activity)
                    elif activity is None:
                        continue
                    shown = activity
                    with suppress(DeliveryError):
                        is_typing = activity is not None and activity.state == "working"
                        await self._services.homeserver.set_typing(agent.user_id, room_id, is_typing)
                except Exception as error:
                    log.debug("A runtime state was not published (%s)", type(error).__name__)
                    continue
                if shown:
                    await wait_for(self._changed[key], _RENEW_SECONDS)
        finally:
            del self._changed[key], self._turns[key]

    async def _publish(self, agent: Agent, room_id: str, activity: Activity | None) -> None:
        store, job = self._services.store, _idle_event(agent.name, agent.user_id, room_id)
        if activity:
            prompt = activity.prompt
            puppet = await store.puppets.get(prompt.principal)
            facts = {
                "state": activity.state,
                "thread_id": prompt.thread_id,
                "anchor_event_id": prompt.event_id,
                "mention_handle": puppet.handle if puppet else localpart(prompt.principal),
                "detail": activity.detail,
            }
            job.payload["content"].update({name: value for name, value in facts.items() if value})
        async with store.transaction():
            await self._services.lanes.submit(job)
            await store.values.put(_BUSY, f"{agent.name} {agent.user_id} {room_id}", "" if activity else None)
