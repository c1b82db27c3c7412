"""The agent network's channels, with their peers, threads and direct rooms."""

import json
import time
from dataclasses import dataclass
from typing import Any

from switch_bridge.store.database import Database, Row


@dataclass(frozen=True)
class Channel:
    id: int
    name: str
    room_id: str


@dataclass(frozen=True)
class Peer:
    peer_id: str
    account: str
    card: dict[str, Any] | None
    """None until it has greeted or answered a `whois`."""


@dataclass(frozen=True)
class Direct:
    channel_id: int
    direct_id: str
    room_id: str | None
    peers: tuple[str, str]
    """In order."""
    accounts: tuple[str, str]
    """In the order of `peers`."""


@dataclass(frozen=True)
class Precedent:
    """What is stored under the names that an envelope uses."""

    event_id: str | None
    """The event that carried an accepted envelope with its id."""
    account: str | None
    """That of the peer whom it is from."""
    thread_root: str | None


def _direct(row: Row) -> Direct:
    return Direct(row[0], row[1], row[2], (row[3], row[4]), (row[5], row[6]))


class Network:
    def __init__(self, database: Database) -> None:
        self._db = database

    async def channel(self, channel_id: int) -> Channel:
        return Channel(*await self._db.row("SELECT * FROM network_channel WHERE id = $1", channel_id) or ())

    async def channel_in(self, room_id: str) -> Channel | None:
        row = await self._db.row("SELECT * FROM network_channel WHERE room_id = $1", room_id)
        return row and Channel(*row)

    async def channel_named(self, name: str) -> Channel | None:
        row = await self._db.row("SELECT * FROM network_channel WHERE name = $1", name)
        return row and Channel(*row)

    async def channels(self) -> list[Channel]:
        return [Channel(*row) for row in await self._db.rows("SELECT * FROM network_channel ORDER BY name")]

    async def add_channel(self, name: str, room_id: str) -> None:
        """Does nothing if the name is taken or the room has one."""
        await self._db.execute(
            "INSERT INTO network_channel (name, room_id) VALUES ($1, $2) ON CONFLICT DO NOTHING",
            *(name, room_id),
        )

    async def rename_channel(self, channel_id: int, name: str) -> None:
        await self._db.execute("UPDATE network_channel SET name = $2 WHERE id = $1", channel_id, name)

    async def follow_upgrade(self, old_room_id: str, new_room_id: str) -> None:
        """Threads and status posts start afresh, since their events stay in the old room."""
        channel = await self.channel_in(old_room_id)
        if channel is None or await self.channel_in(new_room_id):
            return
        await self._db.execute(
            "UPDATE network_channel SET room_id = $2 WHERE id = $1", channel.id, new_room_id
        )
        await self._db.execute("DELETE FROM network_thread WHERE channel_id = $1", channel.id)
        await self._db.execute(
            "UPDATE network_work SET status_event_id = NULL WHERE channel_id = $1", channel.id
        )

    async def peers(self, channel_id: int) -> list[Peer]:
        """Those whose accounts are in the channel's room."""
        rows = await self._db.rows(
            """SELECT peer_id, account, card FROM network_peer
            JOIN network_channel ON id = channel_id
            JOIN member ON member.room_id = network_channel.room_id AND user_id = account
            WHERE channel_id = $1 AND membership = 'join' ORDER BY peer_id""",
            channel_id,
        )
        return [Peer(row[0], row[1], row[2] and json.loads(row[2])) for row in rows]

    async def account_of(self, channel_id: int, peer_id: str) -> str | None:
        account: str | None = await self._db.value(
            "SELECT account FROM network_peer WHERE channel_id = $1 AND peer_id = $2", channel_id, peer_id
        )
        return account

    async def precedent(
        self, channel_id: int, envelope_id: str, peer_id: str, thread_id: str | None
    ) -> Precedent:
        row = await self._db.row(
            """SELECT (SELECT event_id FROM network_envelope WHERE id = $2),
                (SELECT account FROM network_peer WHERE channel_id = $1 AND peer_id = $3),
                (SELECT root_event_id FROM network_thread WHERE channel_id = $1 AND thread_id = $4)""",
            *(channel_id, envelope_id, peer_id, thread_id),
        )
        return Precedent(*row or ())

    async def put_peer(self, channel_id: int, peer: Peer) -> None:
        """Without a card, the one that it had stays."""
        await self._db.execute(
            """INSERT INTO network_peer VALUES ($1, $2, $3, $4) ON CONFLICT (channel_id, peer_id)
            DO UPDATE SET account = $3, card = COALESCE($4, network_peer.card)""",
            *(channel_id, peer.peer_id, peer.account, peer.card and json.dumps(peer.card)),
        )

    async def thread_root(self, channel_id: int, thread_id: str) -> str | None:
        root: str | None = await self._db.value(
            "SELECT root_event_id FROM network_thread WHERE channel_id = $1 AND thread_id = $2",
            *(channel_id, thread_id),
        )
        return root

    async def thread_at(self, channel_id: int, root_event_id: str) -> str | None:
        """Peers may give one Matrix thread several ids."""
        thread_id: str | None = await self._db.value(
            "SELECT MIN(thread_id) FROM network_thread WHERE channel_id = $1 AND root_event_id = $2",
            *(channel_id, root_event_id),
        )
        return thread_id

    async def add_thread(self, channel_id: int, thread_id: str, root_event_id: str) -> None:
        await self._db.execute(
            """INSERT INTO network_thread (channel_id, thread_id, root_event_id) VALUES ($1, $2, $3)
            ON CONFLICT DO NOTHING""",
            *(channel_id, thread_id, root_event_id),
        )

    async def join_copy(self, channel_id: int, thread_id: str, new_id: str, limit: int) -> str:
        """The thread's copy that is still gathering messages. If there is none, or it is full, a new one."""
        copy_id: str = await self._db.value(
            """UPDATE network_thread SET copy_size = copy_size + 1,
                copy_id = CASE WHEN copy_size % $4 = 0 THEN $3 ELSE copy_id END
            WHERE channel_id = $1 AND thread_id = $2 RETURNING copy_id""",
            *(channel_id, thread_id, new_id, limit),
        )
        return copy_id

    async def close_copy(self, channel_id: int, thread_id: str, copy_id: str) -> None:
        """The row's lock makes this wait for a message that is joining the copy."""
        await self._db.execute(
            """UPDATE network_thread SET copy_size = 0
            WHERE channel_id = $1 AND thread_id = $2 AND copy_id = $3""",
            *(channel_id, thread_id, copy_id),
        )

    async def threads(self, channel_id: int | None) -> list[dict[str, Any]]:
        """Those with envelopes that are still kept, the latest last."""
        rows = await self._db.rows(
            """SELECT name AS channel, thread_id, root_event_id, COUNT(*) AS envelopes,
                MAX(accepted_at) AS updated_at
            FROM network_thread AS thread
            JOIN network_channel AS channel ON channel.id = thread.channel_id
            JOIN network_envelope AS envelope
                ON envelope.channel_id = thread.channel_id AND container_id = thread_id
            WHERE channel.id = COALESCE($1, channel.id)
            GROUP BY name, thread_id, root_event_id ORDER BY updated_at""",
            channel_id,
        )
        return [dict(row) for row in rows]

    async def direct(self, channel_id: int, direct_id: str) -> Direct | None:
        row = await self._db.row(
            "SELECT * FROM network_direct WHERE channel_id = $1 AND direct_id = $2", channel_id, direct_id
        )
        return row and _direct(row)

    async def direct_in(self, room_id: str) -> Direct | None:
        row = await self._db.row("SELECT * FROM network_direct WHERE room_id = $1", room_id)
        return row and _direct(row)

    async def channel_room_of(self, room_id: str) -> str:
        """For a direct room, the room of its channel. Any other room is its own."""
        direct = await self.direct_in(room_id)
        return (await self.channel(direct.channel_id)).room_id if direct else room_id

    async def directs_asked_by(self, account: str, since: float) -> int:
        query = "SELECT COUNT(*) FROM network_direct WHERE asked_by = $1 AND asked_at > $2"
        return int(await self._db.value(query, account, since))

    async def claim_direct(self, wanted: Direct, asked_by: str) -> Direct:
        """Returns whatever holds the id, which is the first pair that asked for it."""
        row = await self._db.row(
            """INSERT INTO network_direct VALUES ($1, $2, NULL, $3, $4, $5, $6, $7, $8)
            ON CONFLICT (channel_id, direct_id) DO UPDATE SET direct_id = $2 RETURNING *""",
            *(wanted.channel_id, wanted.direct_id, *wanted.peers, *wanted.accounts, asked_by, time.time()),
        )
        return _direct(row)

    async def set_direct_room(self, direct: Direct, room_id: str) -> None:
        await self._db.execute(
            "UPDATE network_direct SET room_id = $3 WHERE channel_id = $1 AND direct_id = $2",
            *(direct.channel_id, direct.direct_id, room_id),
        )
