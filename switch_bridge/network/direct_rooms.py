"""Direct rooms. The bot makes each one and keeps all power there, so it never has a third member."""

import time
from dataclasses import replace

from pydantic import TypeAdapter, ValidationError

from switch_bridge.contract import Refused
from switch_bridge.matrix.events import DIRECT, ENVELOPE, DirectRequest
from switch_bridge.matrix.ids import PREFIX, digest
from switch_bridge.network import protocol
from switch_bridge.network.channels import Channels
from switch_bridge.network.protocol import Refusal
from switch_bridge.network.protocol.fields import DirectId, PeerId
from switch_bridge.relay.services import Services
from switch_bridge.store.network import Channel, Direct, Peer

_REQUEST = TypeAdapter(tuple[PeerId, PeerId, DirectId | None])
# A hosted agent posts its answers and requests as ordinary messages. Anyone else sends only envelopes.
_HOSTED_LEVEL = 10
_ROOMS_AN_HOUR = 60


def usual_direct_id(workspace: str, channel: str, peers: tuple[str, str]) -> str:
    """From the sessions in `<agent>.<session>`, or from the whole peer ids where those give no two."""
    first, second = (peer_id.partition(".")[2] or peer_id for peer_id in peers)
    return protocol.direct_id(workspace, channel, *(peers if first == second else (first, second)))


class DirectRooms:
    def __init__(self, services: Services, channels: Channels) -> None:
        self._services = services
        self._store = services.store
        self._channels = channels

    async def answer(self, request: DirectRequest) -> None:
        """Open the room that a peer asks for. Raises `Refusal`."""
        try:
            asker, other, direct_id = _REQUEST.validate_python((request.asker, request.to, request.direct_id))
        except ValidationError:
            raise Refusal("malformed", "from and to must be peer ids, and direct_id a direct id") from None
        channel = await self._channels.of_room(request.room_id)
        holder = await self._store.network.account_of(channel.id, asker)
        await self._channels.check_sender(channel, asker, request.sender, holder)
        accounts = {other: await self._account_in(channel, other), asker: request.sender}
        await self._open(channel, accounts, asker, direct_id)
        await self._store.network.put_peer(channel.id, Peer(asker, request.sender, None))

    async def open(self, channel: Channel, peer_id: str, other: str, direct_id: str | None = None) -> Direct:
        """Find or make the room, and invite whichever party is not in it. Raises `Refusal`."""
        accounts = {each: await self._account_in(channel, each) for each in (peer_id, other)}
        return await self._open(channel, accounts, peer_id, direct_id)

    async def _account_in(self, channel: Channel, peer_id: str) -> str:
        account = await self._channels.account_of(channel, peer_id)
        if account is None or not await self._store.rooms.is_joined(channel.room_id, account):
            raise Refusal("not_found", "no such peer is in the channel")
        return account

    async def _open(
        self, channel: Channel, accounts: dict[str, str], asker: str, direct_id: str | None
    ) -> Direct:
        if len(accounts) != 2:
            raise Refusal("not_target", "a direct room needs two different peers")
        peers = (min(accounts), max(accounts))
        direct_id = direct_id or usual_direct_id(self._services.config.workspace, channel.name, peers)
        wanted = Direct(channel.id, direct_id, None, peers, (accounts[peers[0]], accounts[peers[1]]))
        direct = await self._store.network.direct(channel.id, direct_id) or await self._claim(
            wanted, accounts[asker]
        )
        if replace(direct, room_id=None) != wanted:
            raise Refusal("not_target", "the direct room belongs to another pair of peers")
        try:
            room_id = direct.room_id or await self._make_room(channel, direct)
            for account in direct.accounts:
                await self._admit(room_id, account)
        except Refused as error:
            raise Refusal("internal", f"the direct room could not be opened: {error}") from None
        return replace(direct, room_id=room_id)

    async def _claim(self, wanted: Direct, account: str) -> Direct:
        if await self._store.network.directs_asked_by(account, time.time() - 3600) >= _ROOMS_AN_HOUR:
            raise Refusal("busy", f"an account may open {_ROOMS_AN_HOUR} direct rooms an hour")
        return await self._store.network.claim_direct(wanted, account)

    async def _make_room(self, channel: Channel, direct: Direct) -> str:
        rooms, ids = self._services.rooms, self._services.homeserver.ids
        facts = {
            "workspace_id": self._services.config.workspace,
            "channel": channel.name,
            "direct_id": direct.direct_id,
            "peers": direct.peers,
        }
        room_id = await rooms.create(
            f"{PREFIX}direct_{digest(channel.room_id, direct)}",
            direct.direct_id,
            f"Between {' and '.join(direct.peers)}, in {channel.name}",
            initial_state=[{"type": DIRECT, "content": facts}],
        )
        levels = await self._services.homeserver.state(room_id, "m.room.power_levels") or {}
        hosted = {account: _HOSTED_LEVEL for account in direct.accounts if ids.owns(account)}
        locked = {
            "users": hosted | levels.get("users", {}),
            "events": levels.get("events", {}) | {ENVELOPE: 0},
            "events_default": _HOSTED_LEVEL,
            "invite": 100,
        }
        await rooms.set_power_levels(room_id, levels | locked)
        # Nobody is let in before the store knows that this room is never to be linked.
        async with self._store.transaction():
            await self._store.network.set_direct_room(direct, room_id)
            await self._store.rooms.mark_member(room_id, ids.bot, "join")
        return room_id

    async def _admit(self, room_id: str, account: str) -> None:
        services = self._services
        if services.homeserver.ids.owns(account):
            await services.rooms.ensure_joined(room_id, account)
            return
        member = await services.homeserver.state(room_id, "m.room.member", account) or {}
        if member.get("membership") not in ("join", "invite"):
            await services.rooms.invite(room_id, account)
