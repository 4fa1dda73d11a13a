"""Telling a site's failure from our own network's, so that an outage uses up no tries."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import NamedTuple

from crawler.common.domains import domain

_WITNESSES = 3
_CHECK_S = 2.0


class Endpoint(NamedTuple):
    name: str
    port: int
    is_proxy: bool


class Outage:
    """The network is down when none of the servers that answered last can be reached any more."""

    def __init__(self, can_reach: Callable[[Endpoint], Awaitable[bool]]) -> None:
        self._can_reach = can_reach
        self._witnesses: list[Endpoint] = []
        self._checking = asyncio.Lock()
        self._known_at = float("-inf")
        self.since: float | None = None  # By `time.monotonic`, while it lasts.

    def note_answer(self, endpoint: Endpoint) -> None:
        self._known_at, self.since = time.monotonic(), None
        if endpoint not in self._witnesses:
            # Two names of one domain may well be one server.
            others = [other for other in self._witnesses if domain(other.name) != domain(endpoint.name)]
            self._witnesses = [endpoint, *others[: _WITNESSES - 1]]

    async def explains_failure(self, since: float) -> bool:
        """Tell whether the network is down. An answer or a check after `since` settles that."""
        async with self._checking:
            if self._witnesses and self.since is None and self._known_at < since:
                await self._check()
        return self.since is not None

    async def wait(self, max_s: float) -> bool:
        """Wait for the network to come back, and tell whether it did."""
        while self.since is not None and time.monotonic() - self.since < max_s:
            await asyncio.sleep(_CHECK_S)
            await self._check()
        return self.since is None

    async def _check(self) -> None:
        reached = False
        for witness in self._witnesses:
            with suppress(TimeoutError):
                reached = reached or await asyncio.wait_for(self._can_reach(witness), 5)
        self._known_at = time.monotonic()
        self.since = None if reached else self.since or self._known_at
