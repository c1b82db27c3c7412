"""The homeserver's client API, as the bot or a puppet, failing with our own errors."""

import re
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from typing import Any, Literal

import aiohttp
from mautrix.api import HTTPAPI, Method, Path, PathBuilder
from mautrix.errors import MatrixConnectionError, MatrixRequestError

from switch_bridge.config import Config
from switch_bridge.contract import Attachment, OutcomeUnknown, Refused, RetryLater
from switch_bridge.contract.http import download, error_for_status, network_errors, too_large
from switch_bridge.matrix.events import Event, parse_event
from switch_bridge.matrix.ids import Namespace, localpart

Json = dict[str, Any]

# With a device, Synapse remembers transaction ids across its own restarts.
_DEVICE = "SWITCHBRIDGE"
_PAGE_SIZE = 100
# Synapse pages by depth, and would skip an event that was sent at the same moment, is shallower and was
# stored later. Without the depth, its token means "stored since". Another server's token stays as it is.
_SYNAPSE_DEPTH = re.compile(r"^t\d+-(?=\d+(_\d+){8})")
MXC = re.compile(r"mxc://([A-Za-z0-9\[][A-Za-z0-9.:\[\]-]*)/([A-Za-z0-9_-]+)")


class MatrixRefused(Refused):
    def __init__(self, errcode: str | None, message: str) -> None:
        super().__init__(f"the homeserver refused it ({message})")
        self.errcode = errcode


class NotMatrix(OutcomeUnknown):
    """A 404 without a Matrix error, which is how some proxies answer for a homeserver that is away."""


class TokenRejected(RetryLater):
    """The registration is missing or differs. Once it is mended, everything can go on."""


async def _transport_errors(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    # Raising here keeps Retry-After, which mautrix drops, and stops aiohttp's silent second try.
    with network_errors("the homeserver"):
        response = await send(request)
    # A ping's 502 or 504 is about us, not about the homeserver.
    if response.status not in (401, 429) and (response.status < 500 or request.url.name == "ping"):
        return response
    response.release()
    if response.status == 401:
        raise TokenRejected("the homeserver does not accept appservice.as_token")
    raise error_for_status(response.status, f"the homeserver answered {response.status}", response.headers)


class _Api(HTTPAPI):
    """mautrix would put each request, with its text, into a log line, even where that line is dropped."""

    def _log_request(self, *_: object) -> None: ...

    def _log_request_done(self, *_: object) -> None: ...


class Homeserver:
    def __init__(self, config: Config, session: aiohttp.ClientSession) -> None:
        self.ids = Namespace(config.homeserver.domain)
        self._token = config.appservice.as_token.get_secret_value()
        self._api = _Api(config.homeserver.url, self._token, client_session=session)

    async def request(
        self,
        method: Method,
        path: PathBuilder,
        content: Json | bytes | None = None,
        *,
        user: str | None = None,
        query: Mapping[str, str] | None = None,
        headers: dict[str, str] | None = None,
    ) -> Any:
        parameters = dict(query or {}) | ({"user_id": user} if user else {})
        try:
            return await self._api.request(method, path, content, headers, parameters)
        except MatrixRequestError as error:
            if error.http_status == 404 and not error.errcode:
                raise NotMatrix("something other than the homeserver answered 404") from None
            raise MatrixRefused(error.errcode, error.message or f"HTTP {error.http_status}") from None
        except (MatrixConnectionError, TimeoutError):
            raise OutcomeUnknown("the homeserver's answer was cut short or is not JSON") from None

    async def whoami(self) -> str:
        return str((await self.request(Method.GET, Path.v3.account.whoami))["user_id"])

    async def check_health(self) -> None:
        """Unlike `whoami`, this needs the homeserver's database."""
        with suppress(MatrixRefused):
            await self.request(Method.GET, Path.v3.profile[self.ids.bot].displayname)

    async def register(self, user_id: str) -> None:
        account = {
            "type": "m.login.application_service",
            "username": localpart(user_id),
            "inhibit_login": True,
        }
        try:
            await self.request(Method.POST, Path.v3.register, account)
        except MatrixRefused as error:
            if error.errcode != "M_USER_IN_USE":
                raise

    async def set_profile(self, user_id: str, field: str, value: str) -> None:
        await self.request(Method.PUT, Path.v3.profile[user_id][field], {field: value}, user=user_id)

    async def send(
        self, user_id: str, room_id: str, kind: str, content: Json, txn_id: str, sent_at: float | None = None
    ) -> str:
        """Returns the event's id. A repeat with the same `txn_id` returns the first event."""
        query = {"ts": str(int(sent_at * 1000))} if sent_at else {}
        return await self._put_once(user_id, Path.v3.rooms[room_id].send[kind][txn_id], content, query)

    async def redact(self, user_id: str, room_id: str, event_id: str, txn_id: str) -> None:
        await self._put_once(user_id, Path.v3.rooms[room_id].redact[event_id][txn_id], {}, {})

    async def _put_once(self, user_id: str, path: PathBuilder, content: Json, query: dict[str, str]) -> str:
        query |= {"device_id": _DEVICE}
        try:
            sent = await self.request(Method.PUT, path, content, user=user_id, query=query)
        except MatrixRefused as error:
            if error.errcode != "M_UNKNOWN_DEVICE":
                raise
            await self.request(Method.PUT, Path.v3.devices[_DEVICE], {}, user=user_id)
            sent = await self.request(Method.PUT, path, content, user=user_id, query=query)
        return str(sent["event_id"])

    async def event(self, room_id: str, event_id: str) -> Json:
        found: Json = await self.request(Method.GET, Path.v3.rooms[room_id].event[event_id])
        return found

    async def pages(
        self, room_id: str, direction: Literal["f", "b"], after: str | None = None
    ) -> AsyncIterator[list[Event]]:
        """The room's timeline, forward from its start or from an event, or backward from its end."""
        room, query = Path.v3.rooms[room_id], {"dir": direction, "limit": str(_PAGE_SIZE)}
        by_depth = not after
        if after:
            bare = {"limit": "0", "filter": '{"lazy_load_members":true}'}
            token = (await self.request(Method.GET, room.context[after], query=bare))["end"]
            query["from"] = _SYNAPSE_DEPTH.sub("s", token)
        while True:
            page = await self.request(Method.GET, room.messages, query=query)
            if events := list(filter(None, map(parse_event, page["chunk"]))):
                yield events
            if page.get("end") in (None, query.get("from")):
                return
            # From a full page on, only the depth says where to go on.
            by_depth = by_depth or len(page["chunk"]) >= _PAGE_SIZE
            query["from"] = page["end"] if by_depth else _SYNAPSE_DEPTH.sub("s", page["end"])

    async def state(self, room_id: str, kind: str, key: str = "") -> Json | None:
        try:
            content: Json = await self.request(Method.GET, Path.v3.rooms[room_id].state[kind][key])
        except MatrixRefused:
            return None
        return content

    async def set_typing(self, user_id: str, room_id: str, is_typing: bool) -> None:
        content = {"typing": is_typing, "timeout": 8000}
        await self.request(Method.PUT, Path.v3.rooms[room_id].typing[user_id], content, user=user_id)

    async def upload(self, user_id: str, file: Attachment) -> str:
        """Returns the `mxc:` address."""
        if not file.data:
            raise Refused("it is empty")
        mimetype = file.mimetype if re.fullmatch(r"[\w.+-]+/[\w.+-]+", file.mimetype, re.ASCII) else None
        try:
            uploaded = await self.request(
                Method.POST,
                PathBuilder("_matrix/media/v3/upload"),
                file.data,
                user=user_id,
                query={"filename": file.filename[:255]},
                headers={"Content-Type": mimetype or "application/octet-stream"},
            )
        except OutcomeUnknown:
            # Synapse hangs up on a file that is far over its limit, without a 413.
            if (limit := await self._upload_limit()) and len(file.data) > limit:
                raise too_large(limit) from None
            raise
        return str(uploaded["content_uri"])

    async def _upload_limit(self) -> int | None:
        try:
            settings = await self.request(Method.GET, Path.v1.media.config)
        except MatrixRefused:
            return None
        limit: int | None = settings.get("m.upload.size")
        return limit

    async def download(self, mxc: str, limit: int) -> tuple[bytes, str]:
        """The bytes and their content type."""
        if not (media := MXC.fullmatch(mxc)):
            raise Refused("it has no valid address on the homeserver")
        return await download(
            self._api.session,
            self._api.base_url / "_matrix/client/v1/media/download" / media[1] / media[2],
            limit=limit,
            # The homeserver may redirect to its own content network, which gets no token.
            allowed=lambda _: True,
            headers={"Authorization": f"Bearer {self._token}"},
        )


@asynccontextmanager
async def open_homeserver(config: Config) -> AsyncIterator[Homeserver]:
    timeout = aiohttp.ClientTimeout(sock_connect=10, sock_read=90)
    async with aiohttp.ClientSession(timeout=timeout, middlewares=[_transport_errors]) as session:
        yield Homeserver(config, session)
