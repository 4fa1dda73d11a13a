"""Name look-ups, shared by the schedule (for the gap per address) and by the connections."""

import asyncio
import socket
import time

from aiohttp.abc import AbstractResolver, ResolveResult

from crawler.common.threads import on_own_thread

_KEEP_S = 600
_STARTS_PER_TURN = 8


class Resolver(AbstractResolver):
    def __init__(self) -> None:
        self._known: dict[str, list[str]] = {}
        self._forget_at = 0.0
        self._starting = asyncio.Semaphore(_STARTS_PER_TURN)

    async def addresses(self, name: str, *, fresh: bool = False) -> list[str]:
        """Return a name's IP addresses, or raise OSError."""
        if time.monotonic() > self._forget_at:
            self._known, self._forget_at = {}, time.monotonic() + _KEEP_S
        if (found := self._known.get(name)) is None or fresh:
            # Starting a thread blocks until it runs. Hundreds in one turn of the event loop would keep
            # queries waiting, so only a few pass here in each turn.
            async with self._starting:
                await asyncio.sleep(0)
            # A look-up cannot be cancelled, and a silent name server holds it for ten seconds or more. In a
            # pool of threads, a few such would keep all other names waiting.
            answers = await on_own_thread(
                lambda: socket.getaddrinfo(name.encode(), None, 0, socket.SOCK_STREAM)
            )
            found = self._known[name] = [str(answer[4][0]) for answer in answers]
        return found

    async def resolve(self, host: str, port: int = 0, family: int = 0) -> list[ResolveResult]:
        return [
            ResolveResult(
                hostname=host,
                host=ip,
                port=port,
                family=socket.AF_INET6 if ":" in ip else socket.AF_INET,
                proto=0,
                flags=socket.AI_NUMERICHOST,
            )
            for ip in await self.addresses(host)
        ]

    async def close(self) -> None:
        """There is nothing to close."""
