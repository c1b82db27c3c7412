"""The Matrix ids that belong to the bridge."""

import hashlib
import re
from dataclasses import dataclass
from functools import cache

BOT_LOCALPART = "switch"
PREFIX = "switch_"
_MAX_ID_BYTES = 255


def digest(*parts: object) -> str:
    """24 hex digits that stand for these values."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


def localpart(user_id: str) -> str:
    return user_id[1:].partition(":")[0]


@dataclass(frozen=True)
class Namespace:
    """Puppets are `@switch_<bridge>_<account>`, the account escaped as the Matrix spec suggests."""

    domain: str

    @property
    def bot(self) -> str:
        return f"@{BOT_LOCALPART}:{self.domain}"

    def is_local(self, user_id: str) -> bool:
        return user_id.partition(":")[2] == self.domain

    def owns(self, user_id: str) -> bool:
        return user_id == self.bot or self._tail(user_id) is not None

    def puppet(self, bridge: str, external_id: str) -> str:
        user_id = f"@{PREFIX}{bridge}_{''.join(map(_escape, external_id.encode()))}:{self.domain}"
        if len(user_id) > _MAX_ID_BYTES:
            return f"@{PREFIX}{bridge}_/{digest(external_id)}:{self.domain}"
        return user_id

    def agent(self, name: str) -> str:
        return f"@{PREFIX}agent_{name}:{self.domain}"

    def bridge_of(self, user_id: str) -> str | None:
        """The bridge whose puppet this is."""
        tail = self._tail(user_id)
        return tail.partition("_")[0] if tail else None

    def external_id(self, bridge: str, user_id: str) -> str | None:
        """The account behind one of that bridge's puppets, unless its id was too long to keep."""
        escaped = (self._tail(user_id) or "").partition("_")[2]
        raw = re.sub(rb"_(.)|=([0-9a-f]{2})", _unescape, escaped.encode())
        external_id = raw.decode(errors="replace")
        return external_id if external_id and self.puppet(bridge, external_id) == user_id else None

    def _tail(self, user_id: str) -> str | None:
        name, _, domain = user_id.partition(":")
        return name[len(PREFIX) + 1 :] if name.startswith(f"@{PREFIX}") and domain == self.domain else None


@cache
def _escape(byte: int) -> str:
    character = chr(byte)
    if re.fullmatch(r"[a-z0-9.-]", character):
        return character
    return f"_{character.lower()}" if re.fullmatch(r"[A-Z_]", character) else f"={byte:02x}"


def _unescape(found: re.Match[bytes]) -> bytes:
    return found[1].upper() if found[1] else bytes.fromhex(found[2].decode())
