"""Keeping people from appearing under an agent's name, or the bridge's own."""

import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from switch_bridge.contract.adapter import SYSTEM_NAME

_MAX_LENGTH = 80


def shown_name(agent_names: Iterable[str], name: str, platform: str) -> str:
    """One line of bounded length, which names the platform if it could be taken for a reserved name."""
    name = " ".join(name.split())[:_MAX_LENGTH].strip()
    reserved = {_skeleton(other) for other in (SYSTEM_NAME, *agent_names)}
    return f"{name} ({platform})" if _skeleton(name) in reserved else name


@lru_cache(maxsize=1000)
def _skeleton(name: str) -> str:
    """What is left to the eye: no case, accents, invisible characters or leading `@`."""
    letters = unicodedata.normalize("NFKD", name).casefold()
    return "".join(c for c in letters if unicodedata.category(c)[0] not in "CMZ").lstrip("@")
