"""A name server, and hosts with their own addresses on ports 53, 80 and 443. For use in a namespace only.

A site is a coroutine function that answers one `Exchange`.
"""

import asyncio
import resource
import socket
import struct
import threading
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from ipaddress import IPv4Address
from itertools import count, pairwise

from tests.support import namespace

_CLIENT_GONE = OSError, asyncio.IncompleteReadError


@dataclass
class Exchange:
    """A request, and the means to answer it. Times are those of `time.monotonic`."""

    scheme: str
    host: str
    path: str
    start: float
    end: float  # Of the last `send`, taken before it, so that no client can have seen its bytes earlier.
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter

    async def send(self, data):
        self.end = time.monotonic()
        self.writer.write(data)
        await self.writer.drain()

    async def answer(self, body, status=200, headers="Content-Type: text/html\r\n", length=None):
        body = body.encode() if isinstance(body, str) else body
        head = f"HTTP/1.1 {status} -\r\n{headers}Content-Length: {length or len(body)}\r\n\r\n"
        await self.send(head.encode() + body)

    async def stall(self):
        """Wait until the client hangs up."""
        await self.reader.read()


def paths_of(pages):
    return ["/", *(f"/p{number}.html" for number in range(1, pages))]


def site_of(pages, links=(), **answer_options):
    """A home page that links to all the other pages, and to `links`. There is no robots.txt."""
    paths = paths_of(pages)

    async def site(exchange):
        if exchange.path not in paths:
            return await exchange.answer("Not found", 404, **answer_options)
        targets = [*paths, *links] if exchange.path == "/" else ["/"]
        anchors = "".join(f'<a href="{target}">ข่าว</a>' for target in targets)
        page = f"<html><meta charset=utf-8><title>{exchange.host}{exchange.path}</title>{anchors}</html>"
        return await exchange.answer(page, **answer_options)

    return site


class _NameServer(asyncio.DatagramProtocol):
    def __init__(self, names):
        self._names = names

    def connection_made(self, transport):
        self._transport = transport

    def datagram_received(self, query, client):
        labels, at = [], 12
        while length := query[at]:
            labels.append(query[at + 1 : at + 1 + length].decode().lower())
            at += 1 + length
        name, question = ".".join(labels), query[12 : at + 5]
        if (addresses := self._names.get(name, [])) is None:
            return
        wants_ipv4 = question[-4:-2] == b"\0\1"
        records = [struct.pack("!HHHIH4s", 0xC00C, 1, 1, 60, 4, socket.inet_aton(ip)) for ip in addresses]
        records *= wants_ipv4
        flags = 0x8180 if addresses else 0x8183  # NXDOMAIN.
        head = query[:2] + struct.pack("!5H", flags, 1, len(records), 0, 0)
        self._transport.sendto(b"".join([head, question, *records]), client)


class Internet:
    """Script it from the caller's thread; it answers on its own."""

    def __init__(self):
        assert namespace.is_inside()
        self.names = {}  # A name's addresses, or None if its name server is silent. Others do not exist.
        self.log = []
        self.connections = []  # The address of the server, for each that was accepted.
        self._addresses = (str(IPv4Address("127.1.0.1") + number) for number in count())
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._sockets, self._servers, self._tasks, self._errors = ExitStack(), [], set(), []

    def __enter__(self):
        hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
        self._thread.start()
        endpoint = self._loop.create_datagram_endpoint(partial(_NameServer, self.names), ("127.0.0.1", 53))
        self._servers.append(transport := self._call(endpoint)[0])
        transport.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 8 << 20)
        return self

    def __exit__(self, *_):
        self._call(self._close())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        self._sockets.close()
        if self._errors:
            raise self._errors[0]

    def address(self, name):
        """Give a name one more address, which refuses connections until something listens there."""
        self.names.setdefault(name, []).append(ip := next(self._addresses))
        return ip

    def host(self, name, site, tls=None):
        """Serve a site at a new address: over https alone if `tls` is an SSLContext, or else over http."""
        self.listen(ip := self.address(name), 443 if tls else 80, partial(self.serve, site), tls)
        return ip

    def listen(self, ip, port, talk, tls=None):
        """Pass the reader and the writer of each connection to `talk`."""
        self._servers.append(self._call(asyncio.start_server(partial(self._mind, talk), ip, port, ssl=tls)))

    def black_hole(self, ip, port):
        """Leave attempts to connect unanswered, as the kernel does when a listener's queue is full."""
        self._sockets.enter_context(socket.create_server((ip, port), backlog=0))
        self._sockets.enter_context(socket.create_connection((ip, port)))

    async def serve(self, site, reader, writer, *, once=False):
        scheme = "https" if writer.get_extra_info("ssl_object") else "http"
        while not writer.is_closing():
            head = (await reader.readuntil(b"\r\n\r\n")).decode()
            host, now = head.partition("\r\nHost: ")[2].split()[0], time.monotonic()
            self.log.append(exchange := Exchange(scheme, host, head.split()[1], now, now, reader, writer))
            await site(exchange)
            if once:
                return

    def paths(self, host):
        return [exchange.path for exchange in self.log if exchange.host == host]

    def gaps_s(self):
        """Return the times from the end of each answer to the start of the same host's next request."""
        in_order = sorted(self.log, key=lambda exchange: (exchange.host, exchange.start))
        return [after.start - before.end for before, after in pairwise(in_order) if before.host == after.host]

    async def _mind(self, talk, reader, writer):
        self.connections.append(writer.get_extra_info("sockname")[0])
        self._tasks.add(task := asyncio.current_task())
        try:
            with suppress(*_CLIENT_GONE, asyncio.CancelledError):
                await talk(reader, writer)
        except Exception as error:
            self._errors.append(error)
        finally:
            self._tasks.discard(task)
            writer.close()

    async def _close(self):
        for server in self._servers:
            server.close()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks)
        await asyncio.sleep(0)  # Transports close their sockets at the next turn.

    def _call(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()
