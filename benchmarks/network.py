"""How fast a peer's envelopes are judged, stored and shown in Slack, beside bare sends of the same bytes."""

import json
import time
from functools import partial

from benchmarks.comparison import compare
from benchmarks.figures import Figure
from tests.e2e.network.peers import ENVELOPE, Peer

_BURST = 30
_BURSTS = 3


async def measure(stage, rounds):
    user = await stage.new_user("Peer")
    ((channel_id, linked),) = (await stage.link(user, 1)).items()
    await linked.set_state("m.room.name", {"name": "bench"})
    peer = Peer("peer.bench", linked, channel="bench", workspace="default")
    unlinked = await stage.appservice.new_room(user)

    def content(text):
        return {"envelope": json.dumps(peer.envelope("say", {"text": text}))}

    async def send_envelope(text):
        await linked.send(content(text), ENVELOPE)

    async def send_bare(text):
        await unlinked.say(text, **content(text))

    bridged = partial(_seconds, send_envelope, stage.slack.arrivals, channel_id)
    bare = partial(_seconds, send_bare, stage.appservice.arrivals, unlinked.id)

    async def bridged_and_settled():
        seconds = await bridged()
        # The last copy for Matrix clients must not fall into the baseline's time.
        await stage.bridge.wait_for_jobs("network-", 0)
        return seconds

    await compare(bridged_and_settled, bare, 1)
    found = await compare(bridged_and_settled, bare, rounds, _BURSTS)
    detail = found.rates(_BURST, "bare")
    yield Figure("Envelopes to a platform", found.rate_ratios, "x", "at least", 0.9, detail)


async def _seconds(send, arrivals, place):
    start = time.perf_counter()
    for text in [arrivals.expect(place) for _ in range(_BURST)]:
        await send(text)
    return await arrivals.wait(place) - start
