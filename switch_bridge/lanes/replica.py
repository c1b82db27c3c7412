"""This process among those that share the database: taking duties, keeping them and giving them up."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from dataclasses import dataclass, field

from switch_bridge.config import SetupError
from switch_bridge.contract.tasks import cancel, wait_for
from switch_bridge.lanes.spread import spread
from switch_bridge.store import Store
from switch_bridge.store.database import DATABASE_ERRORS
from switch_bridge.store.leases import Evicted, Member
from switch_bridge.store.peers import ROSTER

log = logging.getLogger(__name__)

Duty = Callable[[], AbstractAsyncContextManager[object]]
"""Does its work for as long as the `async with` lasts, and may be entered again later."""

_BEAT_SECONDS = 1.0
_QUICK_BEAT_SECONDS = 0.2


@dataclass
class _Term:
    task: asyncio.Task[None] = field(init=False)
    begun: asyncio.Event = field(default_factory=asyncio.Event)
    over: asyncio.Event = field(default_factory=asyncio.Event)


class Replica:
    def __init__(self, store: Store, name: str) -> None:
        self._name = name
        self._leases = store.leases
        self._duties: Mapping[str, Duty] = {}
        self._offers: list[str] = []
        self._declined: set[str] = set()
        self._terms: dict[str, _Term] = {}
        self._problems: dict[str, str | None] = {}
        self._sure_until = 0.0
        self._is_outdated = False
        self._beating = asyncio.Lock()
        self._nudged = asyncio.Event()
        store.peers.on(ROSTER, self._nudged.set)

    @property
    def is_sure(self) -> bool:
        """Its leases have not run out. While they have, it must begin no send."""
        return time.monotonic() < self._sure_until

    def holder(self, duty: str) -> Member | None:
        return next((each for each in self._leases.roster if each.alive and duty in each.duties), None)

    def holds(self, duty: str) -> bool:
        return any(each.id == self._leases.id and duty in each.duties for each in self._leases.roster)

    def report(self, duty: str, problem: str | None) -> None:
        """Let the others know what is wrong with a duty of ours, or that nothing is."""
        self._problems[duty] = problem
        self._nudged.set()

    def set_able(self, duty: str, is_able: bool) -> None:
        """A duty that this replica could not do is left with the others."""
        (self._declined.discard if is_able else self._declined.add)(duty)
        self._nudged.set()

    @asynccontextmanager
    async def joined(self) -> AsyncIterator[None]:
        """On the roster, offering nothing."""
        try:
            await self._leases.join(self._name)
            await self._beat()
        except DATABASE_ERRORS as error:
            raise SetupError(f"database: it stopped answering ({type(error).__name__}). Try again.") from None
        beating = asyncio.create_task(self._keep_beating())
        try:
            yield
        finally:
            await cancel([beating])
            # If this fails, the others see that our connections have gone.
            with suppress(*DATABASE_ERRORS):
                await self._leases.leave()

    @asynccontextmanager
    async def serving(self, duties: Mapping[str, Duty]) -> AsyncIterator[None]:
        """Take a share of these duties. At the end, each is handed over as soon as it has stopped."""
        self._duties, self._offers = duties, list(duties)
        try:
            await self._try_beat()
            for term in list(self._terms.values()):
                await term.begun.wait()
            yield
        finally:
            self._offers = []
            self._nudged.set()
            await self._end_terms()

    async def borrow(self, duty: str) -> bool:
        """Hold a duty until leaving, without doing it. False if a running replica has it."""
        while not await self._leases.claim(duty):
            if self.holder(duty):
                return self.holds(duty)
            await asyncio.sleep(_QUICK_BEAT_SECONDS)
        return True

    async def _keep_beating(self) -> None:
        while True:
            all_well = all(member.alive for member in self._leases.roster)
            await wait_for(self._nudged, _BEAT_SECONDS if all_well else _QUICK_BEAT_SECONDS)
            self._nudged.clear()
            if not await self._try_beat():
                await asyncio.sleep(_QUICK_BEAT_SECONDS)

    async def _try_beat(self) -> bool:
        try:
            await self._beat()
        except SetupError as error:
            if not self._is_outdated:
                log.error("%s", error)
            self._is_outdated, self._sure_until = True, 0
            await self._end_terms()
            return False
        except Exception as error:
            log.debug("The leases were not renewed (%s)", type(error).__name__)
            # With nobody there to take over, connections and agents' turns can outlast the outage.
            if self._terms and not self.is_sure and len(self._leases.roster) > 1:
                log.warning("This replica cannot renew its leases, and stops its work")
                await self._end_terms()
            return False
        return True

    async def _beat(self) -> None:
        async with self._beating:
            try:
                await self._renew()
            except Evicted:
                log.warning("Other replicas have taken over from this one. It joins them again")
                self._sure_until, self._leases.roster = 0, []
                await self._end_terms()
                await self._leases.join(self._name)
                await self._renew()
            plan = spread(self._leases.roster)
            for duty in self._duties:
                await self._follow(duty, is_ours=plan.get(duty) == self._leases.id)

    async def _renew(self) -> None:
        asked_at = time.monotonic()
        offers = [duty for duty in self._offers if duty not in self._declined]
        await self._leases.renew(offers, dict(self._problems))
        self._sure_until = asked_at + self._leases.seconds

    async def _follow(self, duty: str, *, is_ours: bool) -> None:
        if term := self._terms.get(duty):
            if not is_ours:
                term.over.set()
        elif is_ours and self._offers:
            # The offers are withdrawn at a stop, which may come during the claim.
            if (self.holds(duty) or await self._leases.claim(duty)) and self._offers:
                term = self._terms[duty] = _Term()
                term.task = asyncio.create_task(self._serve(duty, term))
        elif self.holds(duty):
            await self._leases.release(duty)

    async def _serve(self, duty: str, term: _Term) -> None:
        try:
            async with self._duties[duty]():
                log.debug("This replica has taken %s", duty)
                term.begun.set()
                await term.over.wait()
        except Exception as error:
            log.warning("%s failed (%s), and is tried again", duty, type(error).__name__)
            await asyncio.sleep(_BEAT_SECONDS)
        finally:
            term.begun.set()
            del self._terms[duty]
            self._problems.pop(duty, None)
            self._nudged.set()

    async def _end_terms(self) -> None:
        terms = list(self._terms.values())
        for term in terms:
            term.over.set()
        if terms:
            await asyncio.wait([term.task for term in terms])
