"""What people see of a public thread: peers' messages, and one status post for each piece of work.

A message goes out through the links straight from its envelope. Matrix clients do not show envelopes, so
the bot also posts a copy for them, which stays in Matrix.
"""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

from switch_bridge import markup
from switch_bridge.contract import Refused
from switch_bridge.contract.recent import Recent
from switch_bridge.lanes import Attempt
from switch_bridge.markup.matrix import MatrixText, to_matrix
from switch_bridge.matrix import content
from switch_bridge.matrix.events import Body, EnvelopeEvent, Message
from switch_bridge.matrix.homeserver import Json
from switch_bridge.matrix.ids import digest
from switch_bridge.network import wording
from switch_bridge.network.channels import Channels
from switch_bridge.network.protocol import Envelope, reread
from switch_bridge.relay import notices
from switch_bridge.relay.link_worker import convert
from switch_bridge.relay.outbound import Outbound
from switch_bridge.relay.services import MatrixWorker, Services
from switch_bridge.store.jobs import Cancel, Job, NewJob
from switch_bridge.store.network_envelopes import EnvelopeRecord
from switch_bridge.store.network_work import WorkRecord

# In a burst, a thread gets one copy and a state one edit this often, not a homeserver request an envelope.
_GATHER_SECONDS = 2.0
_MAX_GATHERED = 200


@dataclass(frozen=True)
class Showing:
    """Where an envelope appears, and what takes its words to the platforms."""

    thread_root: str | None = None
    opens_thread: bool = False
    has_words: bool = False
    copy_events: list[str] = field(default_factory=list)
    """Those of a copy that is already posted."""
    jobs: list[NewJob] = field(default_factory=list)


def _render(markdown: str) -> MatrixText:
    """It pings nobody."""
    return to_matrix(markdown, lambda _: None, lambda _: None)


def _render_parts(markdown: str) -> list[MatrixText]:
    return list(map(_render, markup.split(markdown, lambda part: content.fits(_render(part)))))


class Display(MatrixWorker):
    name = "network-display"

    def __init__(self, services: Services, channels: Channels) -> None:
        super().__init__(services)
        self._store = services.store
        self._name_of = channels.name_of
        self._outbound = Outbound(services)
        self._shown_at: Recent[tuple[str, ...], float] = Recent(1000)

    async def prepare(
        self, event: EnvelopeEvent, envelope: Envelope, known: str | None, *, silent: bool
    ) -> Showing:
        """For an envelope that is about to be accepted, and its thread's `known` root. Safe to repeat."""
        if envelope.thread_id is None:
            return Showing()
        root = known or event.thread_root
        if silent or (words := wording.speech(envelope)) is None:
            return Showing(root, opens_thread=root != known)
        copy_events = []
        if root is None:
            # A thread hangs from the copy of its first message, since clients hide one under an envelope.
            with suppress(Refused):
                copy_events = await self._post_copy(event.room_id, None, [envelope], event.event_id)
        shown_as = copy_events[0] if copy_events else event.event_id
        text = await convert(len(words), partial(_render, words))
        message = Message(
            room_id=event.room_id,
            event_id=shown_as,
            sender=event.sender,
            sent_at=event.sent_at,
            body=Body(msgtype="m.text", text=text.body, html=text.html),
            thread_root=root,
        )
        jobs = await self._outbound.jobs_for(message) if text.body.strip() else []
        return Showing(root or shown_as, not known, has_words=True, copy_events=copy_events, jobs=jobs)

    async def keep(self, record: EnvelopeRecord, showing: Showing) -> list[NewJob]:
        """Store an accepted envelope with its thread and its copy. Returns the jobs that show it."""
        store, thread_id, jobs = self._store, record.container_id or "", list(showing.jobs)
        if showing.opens_thread and showing.thread_root:
            await store.network.add_thread(record.channel_id, thread_id, showing.thread_root)
        copy_id = record.event_id if showing.has_words else None
        if copy_id and not showing.copy_events:
            copy_id = await store.network.join_copy(record.channel_id, thread_id, copy_id, _MAX_GATHERED)
            if copy_id == record.event_id:
                payload = {"thread_id": thread_id, "copy_id": copy_id}
                jobs.append(NewJob(self.lane(record.channel_id), copy_id, "copy", payload))
        await store.envelopes.add(replace(record, copy_id=copy_id))
        if showing.copy_events:
            await store.envelopes.set_events_of_copy(record.event_id, showing.copy_events)
        return jobs

    def withdrawal_job(self, record: EnvelopeRecord) -> NewJob:
        payload = {"event_id": record.event_id, "thread_id": record.container_id, "copy_id": record.copy_id}
        return NewJob(self.lane(record.channel_id), f"withdraw:{record.event_id}", "withdraw", payload)

    def status_job(self, work: WorkRecord) -> NewJob:
        """Every state is shown. Of several notes that wait within one state, only the last is."""
        subject = f"{work.state} {work.work_id}"
        facts = {"work_id": work.work_id, "state": work.state, "report_id": work.report_id}
        payload = facts | {"text": wording.status(work, self._name_of)}
        key = f"status:{digest(work.report_id, work.updated_at)}"
        return NewJob(self.lane(work.channel_id), key, "status", payload, subject, cancels=Cancel(subject))

    async def run(self, attempt: Attempt) -> None:
        await getattr(self, f"_{attempt.job.kind}")(attempt)

    async def parked(self, job: Job, reason: str) -> None:
        """A status reaches the platforms through Matrix, so they would go on showing the old one."""
        if job.kind != "status":
            return
        work_id, state = job.payload["work_id"], job.payload["state"]
        text = f"The status of the work {work_id} is {state}, and could not be posted in Matrix: {reason}."
        channel = await self._store.network.channel(int(job.scope))
        for link in await self._store.links.of_room(channel.room_id):
            notice = notices.to_channel(link.bridge, link.channel_id, digest(work_id, state), text)
            await self.services.lanes.submit(notice)

    async def _copy(self, attempt: Attempt) -> None:
        job, wanted = attempt.job, attempt.job.payload
        await self._let_gather(job.scope, wanted["thread_id"])
        await self._store.network.close_copy(int(job.scope), wanted["thread_id"], wanted["copy_id"])
        await self._publish(attempt)

    async def _withdraw(self, attempt: Attempt) -> None:
        """An edit would leave the words in the copy's history, so its other messages are posted anew."""
        job, store, bot = attempt.job, self._store, self.services.homeserver.ids.bot
        await store.envelopes.forget_text(job.payload["event_id"])
        if copy_id := job.payload["copy_id"]:
            channel = await store.network.channel(int(job.scope))
            for event_id in await store.envelopes.events_of_copy(copy_id):
                await self.services.rooms.redact(bot, channel.room_id, event_id, digest(event_id))
            await self._publish(attempt)

    async def _publish(self, attempt: Attempt) -> None:
        job, store, copy_id = attempt.job, self._store, attempt.job.payload["copy_id"]
        if texts := await store.envelopes.texts_of_copy(copy_id):
            channel = await store.network.channel(int(job.scope))
            root = await store.network.thread_root(channel.id, job.payload["thread_id"])
            events = await self._post_copy(channel.room_id, root, list(map(reread, texts)), job.key)
            attempt.record(partial(store.envelopes.set_events_of_copy, copy_id, events))

    async def _post_copy(self, room_id: str, root: str | None, said: list[Envelope], key: str) -> list[str]:
        """Returns its events. Without a root, the first becomes that of the rest."""
        markdown = markup.join_blocks(wording.attributed(envelope, self._name_of) for envelope in said)
        events: list[str] = []
        for part in await convert(len(markdown), partial(_render_parts, markdown)):
            copy = content.notice(part, "network_message", local=True) | content.relation(root)
            events.append(await self._post(room_id, copy, "copy", key, len(events)))
            root = root or events[0]
        return events

    async def _status(self, attempt: Attempt) -> None:
        job, wanted, store = attempt.job, attempt.job.payload, self._store
        await self._let_gather(wanted["state"], wanted["work_id"])
        work = await store.work.get(wanted["work_id"])
        assert work is not None
        text = _render(wanted["text"])
        post = content.notice(text, "network_work", local=False)
        if work.status_event_id:
            # A job that was parked and then retried runs after those that followed it.
            if not job.attempts or wanted["report_id"] == work.report_id:
                await self._post(work.room_id, content.replacement(work.status_event_id, post, text), job.key)
            return
        root = await store.network.thread_root(work.channel_id, work.container_id)
        event_id = await self._post(work.room_id, post | content.relation(root), job.key)
        attempt.record(partial(store.work.set_status_post, work.work_id, event_id))
        # After an upgrade the work has no thread, and an answer needs one.
        attempt.record(partial(store.network.add_thread, work.channel_id, work.container_id, event_id))

    async def _post(self, room_id: str, event: Json, *key: object) -> str:
        bot = self.services.homeserver.ids.bot
        return await self.services.rooms.send(bot, room_id, "m.room.message", event, digest(room_id, *key))

    async def _let_gather(self, *subject: str) -> None:
        """The first news of a subject goes at once."""
        if (last := self._shown_at.get(subject)) is not None:
            await asyncio.sleep(last + _GATHER_SECONDS - time.monotonic())
        self._shown_at.put(subject, time.monotonic())
