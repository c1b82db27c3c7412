"""Which network channel a room is, and whose a peer id is there."""

import re
import unicodedata
from collections.abc import Iterable

from switch_bridge.matrix.ids import BOT_LOCALPART, PREFIX, digest, localpart
from switch_bridge.network.protocol import Refusal
from switch_bridge.relay.services import Services
from switch_bridge.store.network import Channel

OPERATOR = BOT_LOCALPART
"""The bot's own peer id, under which `network send` speaks."""
_NAME_LENGTH = 64


def channel_name(words: str) -> str:
    """The nearest thing to these words that the protocol allows. It may be empty."""
    plain = unicodedata.normalize("NFKD", words).encode("ascii", "ignore").decode().lower()
    return re.sub(r"[^a-z0-9_]+", "-", plain).strip("-_")[:_NAME_LENGTH]


def name_in(peer_id: str, names: Iterable[str]) -> str | None:
    """The longest of the names that the peer id is, or starts with before a dot."""
    return max((name for name in names if f"{peer_id}.".startswith(f"{name}.")), key=len, default=None)


class Channels:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._store = services.store

    async def of_room(self, room_id: str) -> Channel:
        """For a direct room, its channel. The first call for a room asks the homeserver."""
        network = self._store.network
        if channel := await network.channel_in(room_id):
            return channel
        if direct := await network.direct_in(room_id):
            return await network.channel(direct.channel_id)
        name, suffix = await self._natural_name(room_id), f"-{digest(room_id)[:8]}"
        for candidate in (name, name[: _NAME_LENGTH - len(suffix)] + suffix, digest(room_id)):
            await network.add_channel(candidate, room_id)
        channel = await network.channel_in(room_id)
        assert channel is not None
        return channel

    async def _natural_name(self, room_id: str) -> str:
        state, links = self._services.homeserver.state, await self._store.links.of_room(room_id)
        published = (await state(room_id, "m.room.canonical_alias") or {}).get("alias")
        aliases = [
            localpart(alias)
            for alias in (published, *(link.wanted_room for link in links))
            # The aliases of rooms that we make mean nothing to a person.
            if isinstance(alias, str) and alias.startswith("#") and not alias.startswith(f"#{PREFIX}")
        ]
        title = (await state(room_id, "m.room.name") or {}).get("name")
        titles = [each for each in (title, *(link.channel_name for link in links)) if isinstance(each, str)]
        return next(filter(None, map(channel_name, (*aliases, *titles))), "room")

    async def thread_in(self, channel: Channel, root_event_id: str) -> str:
        """The `thread_id` of a Matrix thread, which is given one if it has none."""
        if known := await self._store.network.thread_at(channel.id, root_event_id):
            return known
        thread_id = f"thread_{digest(root_event_id)}"
        await self._store.network.add_thread(channel.id, thread_id, root_event_id)
        return thread_id

    def agent_behind(self, peer_id: str) -> str | None:
        """The name of the registered agent whose peer id this is."""
        return name_in(peer_id, self._store.agents.accounts)

    def name_of(self, peer_id: str) -> str:
        """What people call the peer."""
        return self.agent_behind(peer_id) or peer_id

    def _reserved_for(self, peer_id: str) -> str | None:
        reserved = self._store.agents.accounts | {OPERATOR: self._services.homeserver.ids.bot}
        return reserved[name] if (name := name_in(peer_id, reserved)) else None

    async def account_of(self, channel: Channel, peer_id: str) -> str | None:
        """None for a peer id that is nobody's yet."""
        return self._reserved_for(peer_id) or await self._store.network.account_of(channel.id, peer_id)

    async def check_sender(self, channel: Channel, peer_id: str, account: str, holder: str | None) -> None:
        """Raises `Refusal` unless the peer id is the account's, or is free for it to take.

        `holder` is the account that is stored for the peer id.
        """
        if owner := self._reserved_for(peer_id) or holder:
            owners = [owner]
        else:
            members = [member.user_id for member in await self._store.rooms.members(channel.room_id)]
            name = name_in(peer_id, map(localpart, members))
            owners = [member for member in members if localpart(member) == name]
        if owners and account not in owners:
            raise Refusal("verification_failed", "from belongs to another Matrix account")
