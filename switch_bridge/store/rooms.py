"""What we know of Matrix rooms and their members."""

from dataclasses import astuple, dataclass

from switch_bridge.store.database import Database
from switch_bridge.store.links import Links


@dataclass(frozen=True)
class Member:
    """A row of `member`, in the table's order."""

    room_id: str
    user_id: str
    membership: str
    display_name: str | None
    avatar_url: str | None
    changed_at: float


class Rooms:
    def __init__(self, database: Database, links: Links) -> None:
        self._db = database
        self._links = links

    async def cursor(self, room_id: str) -> str | None:
        event_id: str | None = await self._db.value(
            "SELECT cursor_event_id FROM room WHERE room_id = $1", room_id
        )
        return event_id

    async def set_cursor(self, room_id: str, event_id: str) -> None:
        await self._db.execute(
            """INSERT INTO room (room_id, cursor_event_id) VALUES ($1, $2)
            ON CONFLICT (room_id) DO UPDATE SET cursor_event_id = $2""",
            *(room_id, event_id),
            independent=True,
        )

    async def followed(self) -> list[str]:
        """The rooms that have a link, an agent or peers."""
        rows = await self._db.rows(
            """SELECT room_id FROM link WHERE state <> 'unlinked' AND room_id IS NOT NULL
            UNION SELECT room_id FROM member JOIN agent USING (user_id) WHERE membership = 'join'
            UNION SELECT room_id FROM network_channel
            UNION SELECT room_id FROM network_direct WHERE room_id IS NOT NULL"""
        )
        return [row[0] for row in rows]

    async def mark_encrypted(self, room_id: str) -> None:
        """For good: Matrix has no way to switch encryption off."""
        await self._links.change(
            """INSERT INTO room (room_id, encrypted) VALUES ($1, TRUE)
            ON CONFLICT (room_id) DO UPDATE SET encrypted = TRUE""",
            room_id,
        )

    async def is_encrypted(self, room_id: str) -> bool:
        return bool(await self._db.value("SELECT encrypted FROM room WHERE room_id = $1", room_id))

    async def put_member(self, member: Member) -> None:
        """A replayed event does not undo a later one."""
        await self._db.execute(
            """INSERT INTO member VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (room_id, user_id) DO UPDATE
            SET membership = $3, display_name = $4, avatar_url = $5, changed_at = $6
            WHERE member.changed_at <= $6""",
            *astuple(member),
        )

    async def mark_member(self, room_id: str, user_id: str, membership: str) -> None:
        """Note a change of our own making, ahead of its event."""
        await self._db.execute(
            """INSERT INTO member VALUES ($1, $2, $3, NULL, NULL, 0)
            ON CONFLICT (room_id, user_id) DO UPDATE SET membership = $3""",
            *(room_id, user_id, membership),
        )

    async def is_joined(self, room_id: str, user_id: str) -> bool:
        member = await self.member(room_id, user_id)
        return member is not None and member.membership == "join"

    async def member(self, room_id: str, user_id: str) -> Member | None:
        rows = await self._db.shared_rows(
            "SELECT * FROM member WHERE room_id = $1 AND user_id = $2", room_id, user_id
        )
        return Member(**rows[0]) if rows else None

    async def members(self, room_id: str) -> list[Member]:
        """Those who are in the room or invited to it."""
        rows = await self._db.rows(
            "SELECT * FROM member WHERE room_id = $1 AND membership IN ('join', 'invite')", room_id
        )
        return [Member(*row) for row in rows]
