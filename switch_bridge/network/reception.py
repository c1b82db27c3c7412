"""Judging the envelopes that arrive, and committing each accepted one with all that follows from it."""

import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from switch_bridge.lanes import Attempt
from switch_bridge.matrix.events import DIRECT, DirectRequest, EnvelopeEvent, Event
from switch_bridge.matrix.rooms import SUCCESSORS
from switch_bridge.network import wording
from switch_bridge.network.channels import Channels
from switch_bridge.network.direct_rooms import DirectRooms
from switch_bridge.network.display import Display, Showing
from switch_bridge.network.outbox import PRINCIPAL_KEY, Outbox, ticket_for
from switch_bridge.network.protocol import (
    Envelope,
    Greet,
    Refusal,
    Whois,
    Work,
    advance,
    bind_direct,
    claimed_id,
    parse,
)
from switch_bridge.network.protocol.parsing import MAX_AGE
from switch_bridge.network.refusals import refusal_notice
from switch_bridge.relay.services import ROOM, MatrixWorker, Services
from switch_bridge.store.jobs import Job, NewJob
from switch_bridge.store.network import Channel, Direct, Peer, Precedent
from switch_bridge.store.network_envelopes import EnvelopeRecord
from switch_bridge.store.network_work import WorkRecord

SHOWN_KEY = "com.switch.shown"
"""In the `ext` of an envelope from one of our accounts: its words are already an ordinary message."""

_MODELS: dict[str, type[EnvelopeEvent | DirectRequest]] = {"envelope": EnvelopeEvent, "direct": DirectRequest}
_KINDS: dict[type[Event], str] = {model: kind for kind, model in _MODELS.items()}
_ASK_FOR_A_ROOM = (
    f"this is no direct room. To be invited to one, send a {DIRECT} event in the channel's room, "
    "with from, to and direct_id as its content"
)


@dataclass(frozen=True, kw_only=True)
class Accepted:
    envelope: Envelope
    account: str
    """The event's sender."""
    room_id: str
    """The channel's room, or the direct room."""
    event_id: str
    channel: Channel
    thread_root: str | None
    work_before: WorkRecord | None
    work: WorkRecord | None
    person: str | None
    """Set where the bot sent it in a party's name: whose answer or `!cancel-work` it is, or the bot."""


Subscriber = Callable[[Accepted], Awaitable[Sequence[NewJob]]]
"""Runs in the accepting transaction. It may write to the store, and must not call the homeserver."""


class Reception(MatrixWorker):
    """Shares the room's lane with commands and talk, so that all are handled in the room's order."""

    name = ROOM
    kinds = tuple(_MODELS)

    def __init__(
        self, services: Services, channels: Channels, directs: DirectRooms, display: Display, outbox: Outbox
    ) -> None:
        super().__init__(services)
        self._store = services.store
        self._ids = services.homeserver.ids
        self._channels = channels
        self._directs = directs
        self._display = display
        self._outbox = outbox
        self.subscribers: list[Subscriber] = []

    async def jobs_for(self, event: Event) -> list[NewJob]:
        if (kind := _KINDS.get(type(event))) is None:
            return []
        is_linked = bool(await self._store.links.of_room(event.room_id))
        if not (is_linked or await self._store.rooms.is_joined(event.room_id, self._ids.bot)):
            return []
        payload = {"event": event.model_dump(), "was_linked": is_linked}
        return [NewJob(self.lane(event.room_id), event.event_id, kind, payload)]

    async def run(self, attempt: Attempt) -> None:
        event = await self._event_in(attempt.job)
        try:
            if isinstance(event, EnvelopeEvent):
                await self._receive(event, attempt)
            else:
                await self._directs.answer(event)
        except Refusal as refusal:
            await self._refuse(event, refusal)

    async def parked(self, job: Job, reason: str) -> None:
        await self._refuse(await self._event_in(job), Refusal("internal", reason))

    async def _event_in(self, job: Job) -> EnvelopeEvent | DirectRequest:
        """One that waited while its channel followed an upgrade counts as sent in the new room."""
        fields, store = job.payload["event"], self._store
        is_left_behind = job.payload["was_linked"] and not await store.links.of_room(job.scope)
        if is_left_behind and (successor := await store.values.get(SUCCESSORS, job.scope)):
            fields = {name: fields[name] for name in fields if name != "thread_root"} | {"room_id": successor}
        return _MODELS[job.kind].model_validate(fields)

    async def _receive(self, event: EnvelopeEvent, attempt: Attempt) -> None:
        if event.text is None:
            raise Refusal("malformed", "the event's content must hold the envelope as a string, in envelope")
        is_ours = self._ids.owns(event.sender)
        # Ours may have waited a minute in the outbox, whatever the config allows others.
        max_age = MAX_AGE if is_ours else self.services.config.envelope_max_age_seconds
        # By the homeserver's clock, so that our own downtime expires nothing.
        envelope = parse(event.text, now=int(event.sent_at), max_age=max_age)
        channel = await self._channels.of_room(event.room_id)
        known = await self._store.network.precedent(
            channel.id, envelope.id, envelope.sender, envelope.thread_id
        )
        if known.event_id == event.event_id:
            return
        own_ext = (envelope.ext or {}) if is_ours else {}
        person = own_ext.get(PRINCIPAL_KEY) if event.sender == self._ids.bot else None
        await self._check_route(event, envelope, channel)
        if person is None:
            await self._channels.check_sender(channel, envelope.sender, event.sender, known.account)
        if known.event_id:
            raise Refusal("duplicate", "an envelope with that id was already taken")
        silent = bool(own_ext.get(SHOWN_KEY))
        before = await self._store.work.get(envelope.work_id) if envelope.work_id else None
        note = "" if silent else wording.note_in(envelope)
        work = _advanced(before, envelope, channel, note) if envelope.work_id else None

        showing = await self._display.prepare(
            event, envelope, known.thread_root, silent=silent or bool(person)
        )
        accepted = Accepted(
            envelope=envelope,
            account=event.sender,
            room_id=event.room_id,
            event_id=event.event_id,
            channel=channel,
            thread_root=showing.thread_root,
            work_before=before,
            work=work,
            person=person,
        )
        # If another room's lane takes the same id meanwhile, a constraint fails and the retry refuses this.
        await attempt.finish(partial(self._record, accepted, event.text, showing, known))

    async def _check_route(self, event: EnvelopeEvent, envelope: Envelope, channel: Channel) -> None:
        in_channel = event.room_id == channel.room_id
        direct = None if in_channel else await self._store.network.direct_in(event.room_id)
        if envelope.direct_id and not direct:
            raise Refusal("not_target", _ASK_FOR_A_ROOM)
        workspace = self.services.config.workspace
        if (envelope.workspace_id, envelope.channel) != (workspace, channel.name):
            raise Refusal("not_target", f"this room has workspace_id {workspace} and channel {channel.name}")
        if direct:
            await self._check_direct(event, envelope, channel, direct)

    async def _check_direct(
        self, event: EnvelopeEvent, envelope: Envelope, channel: Channel, direct: Direct
    ) -> None:
        if envelope.direct_id != direct.direct_id:
            raise Refusal("not_target", f"this room takes only envelopes with direct_id {direct.direct_id}")
        bind_direct(direct.peers, envelope)
        member = await self._store.rooms.member(channel.room_id, event.sender)
        if member and member.membership != "join" and member.changed_at < event.sent_at:
            raise Refusal("not_target", "the sender is no longer in the channel")

    async def _record(self, accepted: Accepted, text: str, showing: Showing, known: Precedent) -> None:
        store, envelope, channel, work = self._store, accepted.envelope, accepted.channel, accepted.work
        record = EnvelopeRecord(
            id=envelope.id,
            event_id=accepted.event_id,
            account=accepted.account,
            channel_id=channel.id,
            container_id=envelope.container_id,
            trace_id=envelope.trace_id or (work.trace_id if work else None),
            text=text,
            accepted_at=time.time(),
            expires_at=envelope.expires_at,
        )
        jobs = await self._display.keep(record, showing)
        card = envelope.body.peer_card if isinstance(envelope.body, Greet | Whois) else None
        if accepted.person is None and (card or known.account != accepted.account):
            peer = Peer(
                envelope.sender, accepted.account, card.model_dump(exclude_none=True) if card else None
            )
            await store.network.put_peer(channel.id, peer)
        if self._ids.owns(accepted.account):
            await store.envelopes.put_verdict(ticket_for(accepted.account, envelope.id), None)
        if work and work != accepted.work_before:
            await (store.work.update if accepted.work_before else store.work.add)(work)
            if not work.is_direct:
                jobs.append(self._display.status_job(work))
        for subscriber in self.subscribers:
            jobs += await subscriber(accepted)
        await self.services.lanes.submit_all(jobs)

    async def _refuse(self, event: EnvelopeEvent | DirectRequest, refusal: Refusal) -> None:
        text = event.text if isinstance(event, EnvelopeEvent) else None
        notice = refusal_notice(
            "envelope" if isinstance(event, EnvelopeEvent) else "request",
            refusal,
            room_id=event.room_id,
            event_id=event.event_id,
            sender=event.sender,
            envelope_id=claimed_id(text) if text else None,
        )
        async with self._store.transaction():
            await self.services.lanes.submit(notice)
            if text and self._ids.owns(event.sender):
                # What cannot be parsed did not come from the outbox.
                with suppress(Refusal):
                    await self._outbox.refused(event.sender, parse(text), refusal)


def _advanced(before: WorkRecord | None, envelope: Envelope, channel: Channel, note: str) -> WorkRecord:
    """The work after the envelope: `before` itself, if there is nothing new to tell. Raises `Refusal`."""
    now = time.time()
    if before is None:
        opened = advance(None, envelope)
        return WorkRecord(
            **vars(opened),
            channel_id=channel.id,
            room_id=channel.room_id,
            opener_id=envelope.id,
            trace_id=envelope.trace_id,
            reporter=envelope.sender,
            report_id=envelope.id,
            note="",
            opened_at=now,
            updated_at=now,
        )
    work = Work(**{name: getattr(before, name) for name in Work.__dataclass_fields__})
    state = advance(work, envelope).state
    # A receipt must not take the place of a question that is still open.
    keeps_question = state == "needs_input" and envelope.kind == "receipt"
    if state == before.state and (note in ("", before.note) or keeps_question):
        return before
    return replace(
        before, state=state, reporter=envelope.sender, report_id=envelope.id, note=note, updated_at=now
    )
