"""The envelopes that were accepted, and the verdicts on our own."""

import json
import time
from dataclasses import dataclass

from switch_bridge.store.database import Database


@dataclass(frozen=True, kw_only=True)
class EnvelopeRecord:
    id: str
    event_id: str
    account: str
    channel_id: int
    container_id: str | None
    trace_id: str | None
    text: str
    accepted_at: float
    expires_at: int | None
    copy_id: str | None = None


_COLUMNS = ", ".join(EnvelopeRecord.__dataclass_fields__)


class Envelopes:
    def __init__(self, database: Database) -> None:
        self._db = database

    async def add(self, record: EnvelopeRecord) -> None:
        await self._db.execute(
            f"INSERT INTO network_envelope ({_COLUMNS}) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)",
            *vars(record).values(),
            independent=True,
        )

    async def carried_by(self, event_id: str) -> EnvelopeRecord | None:
        """None once its text is forgotten."""
        query = f"SELECT {_COLUMNS} FROM network_envelope WHERE event_id = $1 AND text IS NOT NULL"
        row = await self._db.row(query, event_id)
        return row and EnvelopeRecord(**dict(row))

    async def forget_text(self, event_id: str) -> None:
        await self._db.execute("UPDATE network_envelope SET text = NULL WHERE event_id = $1", event_id)

    async def latest(
        self,
        limit: int,
        *,
        channel_id: int | None = None,
        container_id: str | None = None,
        trace_id: str | None = None,
        since: float = 0,
    ) -> list[EnvelopeRecord]:
        """The latest that match, oldest first."""
        filters = {"channel_id": channel_id, "container_id": container_id, "trace_id": trace_id}
        given = {column: value for column, value in filters.items() if value is not None}
        conditions = "".join(f" AND {column} = ${number}" for number, column in enumerate(given, 3))
        rows = await self._db.rows(
            f"""SELECT {_COLUMNS} FROM network_envelope
            WHERE accepted_at >= $1 AND text IS NOT NULL{conditions} ORDER BY sequence DESC LIMIT $2""",
            *(since, limit, *given.values()),
        )
        return [EnvelopeRecord(**dict(row)) for row in reversed(rows)]

    async def texts_of_copy(self, copy_id: str) -> list[str]:
        query = "SELECT text FROM network_envelope WHERE copy_id = $1 AND text IS NOT NULL ORDER BY sequence"
        return [row[0] for row in await self._db.rows(query, copy_id)]

    async def events_of_copy(self, copy_id: str) -> list[str]:
        events = await self._db.value("SELECT copy_events FROM network_envelope WHERE event_id = $1", copy_id)
        return list(json.loads(events or "[]"))

    async def set_events_of_copy(self, copy_id: str, event_ids: list[str]) -> None:
        await self._db.execute(
            "UPDATE network_envelope SET copy_events = $2 WHERE event_id = $1", copy_id, json.dumps(event_ids)
        )

    async def put_verdict(self, ticket: str, reason_code: str | None, detail: str = "") -> None:
        await self._db.execute(
            "INSERT INTO network_verdict VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING",
            *(ticket, reason_code, detail, time.time()),
        )

    async def verdict(self, ticket: str) -> tuple[str | None, str] | None:
        """The reason code, which is None for an accepted envelope, and the detail."""
        row = await self._db.row("SELECT reason_code, detail FROM network_verdict WHERE ticket = $1", ticket)
        return row and (row[0], row[1])
