"""The message map: which Matrix event is which platform post."""

import time
from dataclasses import astuple, dataclass, field
from typing import Literal

from switch_bridge.store.database import Database

Side = Literal["platform", "matrix"]
PartState = Literal["live", "deleting", "deleted"]

_THE_PART = "link_id = $1 AND event_id = $2 AND part = $3"


@dataclass(frozen=True, kw_only=True)
class Part:
    """A row of `message`, in the table's order."""

    link_id: int
    room_id: str
    event_id: str
    message_ref: str | None
    part: int
    origin: Side
    author: str
    has_file: bool = False
    thread_event_id: str | None
    thread_ref: str | None
    digest: str
    revision: float = 0.0
    state: PartState = "live"
    created_at: float = field(default_factory=time.time)


@dataclass(frozen=True, kw_only=True)
class MappedReaction:
    """A row of `reaction`, in the table's order."""

    link_id: int
    room_id: str
    event_id: str
    message_ref: str
    origin: Side
    author: str
    emoji: str
    stand_in_ref: str | None = None


class Messages:
    def __init__(self, database: Database) -> None:
        self._db = database

    async def add(self, part: Part) -> None:
        await self._db.execute(
            """INSERT INTO message VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14)
            ON CONFLICT DO NOTHING""",
            *vars(part).values(),
            independent=True,
        )

    async def of_post(self, link_id: int, message_ref: str) -> list[Part]:
        """Every part, deleted ones too, with part 0 first."""
        return await self._where("message_ref = $2 ORDER BY ABS(part), part", link_id, message_ref)

    async def of_event(self, link_id: int, event_id: str) -> list[Part]:
        return await self._where("event_id = $2 ORDER BY ABS(part), part", link_id, event_id)

    async def latest_in_thread(self, link_id: int, thread_event_id: str) -> Part | None:
        latest = await self._where(
            "thread_event_id = $2 AND state = 'live' ORDER BY created_at DESC LIMIT 1",
            link_id,
            thread_event_id,
        )
        return next(iter(latest), None)

    async def since(self, link_id: int, since: float) -> list[Part]:
        return await self._where("created_at >= $2 AND state = 'live' ORDER BY created_at", link_id, since)

    async def _where(self, condition: str, link_id: int, value: object) -> list[Part]:
        rows = await self._db.shared_rows(
            f"SELECT * FROM message WHERE link_id = $1 AND {condition}", link_id, value
        )
        return [Part(**row) for row in rows]

    async def revise(self, part: Part, digest: str, revision: float) -> None:
        await self._db.execute(
            f"UPDATE message SET digest = $4, revision = $5 WHERE {_THE_PART}",
            *(part.link_id, part.event_id, part.part, digest, revision),
        )

    async def set_state(self, part: Part, state: PartState) -> None:
        await self._db.execute(
            f"UPDATE message SET state = $4 WHERE {_THE_PART}",
            *(part.link_id, part.event_id, part.part, state),
        )

    async def remove(self, part: Part) -> None:
        """Free the part's number, after an edit made the message shorter."""
        await self._db.execute(
            f"DELETE FROM message WHERE {_THE_PART}",
            *(part.link_id, part.event_id, part.part),
        )


class Reactions:
    def __init__(self, database: Database) -> None:
        self._db = database

    async def add(self, reaction: MappedReaction) -> None:
        await self._db.execute(
            "INSERT INTO reaction VALUES ($1, $2, $3, $4, $5, $6, $7, $8) ON CONFLICT DO NOTHING",
            *astuple(reaction),
        )

    async def of_event(self, link_id: int, event_id: str) -> MappedReaction | None:
        row = await self._db.row(
            "SELECT * FROM reaction WHERE link_id = $1 AND event_id = $2", link_id, event_id
        )
        return row and MappedReaction(**dict(row))

    async def on_post(self, link_id: int, message_ref: str) -> list[MappedReaction]:
        rows = await self._db.rows(
            "SELECT * FROM reaction WHERE link_id = $1 AND message_ref = $2", link_id, message_ref
        )
        return [MappedReaction(**dict(row)) for row in rows]

    async def remove(self, reaction: MappedReaction) -> None:
        await self._db.execute(
            "DELETE FROM reaction WHERE link_id = $1 AND event_id = $2", reaction.link_id, reaction.event_id
        )
