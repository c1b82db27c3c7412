"""Growing text in a room: sent at once, then edited no faster than the room's platforms allow."""

import asyncio
import logging
from collections.abc import Callable
from functools import cache, partial

from switch_bridge import markup
from switch_bridge.contract.tasks import wait_for
from switch_bridge.markup.matrix import MatrixText, to_matrix
from switch_bridge.matrix import content
from switch_bridge.matrix.homeserver import Json
from switch_bridge.matrix.ids import digest
from switch_bridge.relay.link_worker import convert
from switch_bridge.relay.mentions import room_handles
from switch_bridge.relay.services import Services

log = logging.getLogger(__name__)

EDIT_SECONDS = 1.5


class Stream:
    """Transaction ids come from `key`, so a later stream with the same key finds the same events.

    Streams that share an `order` appear in the order in which they were first shown.
    """

    def __init__(
        self, services: Services, user_id: str, room_id: str, key: str, base: Json, order: asyncio.Lock
    ) -> None:
        self._order = order
        self._redact = partial(services.rooms.redact, user_id, room_id)
        self._services = services
        self._send = partial(services.rooms.send, user_id, room_id, "m.room.message")
        self._room_id = room_id
        self._key = key
        self._base = base
        self._event_ids: list[str] = []
        self._shown: dict[int, MatrixText | None] = {}
        """By part. None where a send's outcome is unknown."""
        self._revision = 0
        self._pending: Callable[[], str] | None = None
        self._finished = asyncio.Event()
        self._drafting: asyncio.Task[None] | None = None

    def show(self, markdown: Callable[[], str]) -> None:
        """The text has grown. A draft that fails is only skipped."""
        self._pending = markdown
        if self._drafting is None or self._drafting.done():
            self._drafting = asyncio.create_task(self._keep_drafting())

    async def finish(self, markdown: str, *, is_repeat: bool = False) -> str | None:
        """Make the room show exactly this. Returns the first event's id."""
        self._finished.set()
        if self._drafting:
            await self._drafting
        handles = await room_handles(self._services, self._room_id) if "@" in markdown else {}
        async with self._order:
            count = await self._publish(markdown, handles, "final", trusting=not is_repeat)
        # More text can take less room, as when it completes a link's definition.
        while len(self._event_ids) > count:
            await self._redact(self._event_ids.pop(), digest(self._key, len(self._event_ids), "surplus"))
        return next(iter(self._event_ids), None)

    def abandon(self) -> None:
        if self._drafting:
            self._drafting.cancel()

    async def _keep_drafting(self) -> None:
        while (markdown := self._pending) and not self._finished.is_set():
            self._pending = None
            self._revision += 1
            try:
                async with self._order:
                    await self._publish(markdown(), {}, self._revision, trusting=True)
                seconds = await self._seconds_between_edits()
            except Exception as error:
                log.debug("A draft was skipped (%s)", type(error).__name__)
                seconds = EDIT_SECONDS
            await wait_for(self._finished, seconds if self._event_ids else 0.05)

    async def _seconds_between_edits(self) -> float:
        links = await self._services.store.links.of_room(self._room_id)
        bridges = filter(None, (self._services.bridges.get(link.bridge) for link in links))
        return max((EDIT_SECONDS, *(bridge.adapter.seconds_between_edits for bridge in bridges)))

    async def _publish(
        self, markdown: str, handles: dict[str, str], revision: object, *, trusting: bool
    ) -> int:
        """Returns how many events the text takes."""
        if not markdown.strip():
            return 0
        render = cache(lambda part: to_matrix(part, lambda _: None, handles.get))
        parts = await convert(
            len(markdown), partial(markup.split, markdown, lambda part: content.fits(render(part)))
        )
        for number, text in enumerate(map(render, parts)):
            if number == len(self._event_ids):
                is_first_try = trusting and number not in self._shown
                self._shown[number] = None
                event = self._base | content.text_fields(text)
                self._event_ids.append(await self._send(event, digest(self._key, number)))
                self._shown[number] = text if is_first_try else None
            if self._shown[number] != text:
                self._shown[number] = None
                edit = content.replacement(self._event_ids[number], self._base, text)
                await self._send(edit, digest(self._key, number, revision))
                self._shown[number] = text
        return len(parts)
