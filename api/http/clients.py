"""The open connections, and dropping those whose clients do not read or are too many."""

import asyncio
from collections import OrderedDict

from crawler.fetch.sessions import raise_descriptor_limit

MAX_CONNECTIONS = 2048
STALL_S = 30.0  # A client that reads nothing is dropped after once to twice this time.


class Clients:
    """Each connection is either being worked for, or waits for its client to ask or to read."""

    def __init__(self) -> None:
        # A download takes two descriptors, and half of all are left for snapshots, builds and the crawl.
        self._most = min(raise_descriptor_limit() // 4, MAX_CONNECTIONS)
        self._open: set[asyncio.Transport] = set()
        # The longest wait first, each with the bytes that were unsent at the last look.
        self._waiting: OrderedDict[asyncio.Transport, int] = OrderedDict()
        self.dropped = 0

    def __len__(self) -> int:
        return len(self._open)

    def add(self, transport: asyncio.Transport) -> None:
        self._open.add(transport)
        self.wait_for(transport)
        if len(self._open) > self._most:
            self._drop(next(iter(self._waiting)))

    def remove(self, transport: asyncio.Transport) -> None:
        self._open.discard(transport)
        self._waiting.pop(transport, None)

    def work_for(self, transport: asyncio.Transport) -> None:
        self._waiting.pop(transport, None)

    def wait_for(self, transport: asyncio.Transport) -> None:
        """Begin to wait, or begin again because the client has read something."""
        if transport in self._open:
            self._waiting[transport] = 0
            self._waiting.move_to_end(transport)

    async def keep_dropping_stalled(self) -> None:
        while True:
            await asyncio.sleep(STALL_S)
            for transport, unsent_before in list(self._waiting.items()):
                self._waiting[transport] = unsent = transport.get_write_buffer_size()
                if unsent and unsent == unsent_before:
                    self._drop(transport)

    def _drop(self, transport: asyncio.Transport) -> None:
        self.remove(transport)
        self.dropped += 1
        transport.abort()  # `close` would wait for the client to read the rest.
