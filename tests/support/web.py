"""A scripted web behind a loopback HTTP proxy: hosts keep their names and nothing is ever forwarded.

It speaks HTTP by hand, because its job includes answers that no server library would agree to send.
"""

import asyncio
import inspect
import ssl
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from html import escape
from http.client import responses
from urllib.parse import quote, urlsplit

import trustme
from multidict import CIMultiDict

CODECS = {"windows-874": "cp874", "tis-620": "cp874"}


@dataclass
class Response:
    """`headers` is a dict or a list of pairs, sent as Latin-1: "\\xa2" is that raw byte."""

    body: bytes = b""
    status: int = 200
    headers: dict | list = field(default_factory=dict)

    def encode(self):
        headers = CIMultiDict(self.headers)
        headers.setdefault("Content-Length", len(self.body))
        lines = [f"HTTP/1.1 {self.status} {responses.get(self.status, 'Unknown')}"]
        lines += [f"{name}: {value}" for name, value in headers.items()]
        return "\r\n".join([*lines, "", ""]).encode("latin-1") + self.body


def html_response(html, *, charset="utf-8", status=200, headers=()):
    """Text is encoded in `charset`, and bytes go as they are. `charset=None` declares none."""
    charset_name = (charset or "utf-8").lower()
    body = html if isinstance(html, bytes) else html.encode(CODECS.get(charset_name, charset_name))
    fields = CIMultiDict(headers)
    fields.setdefault("Content-Type", f"text/html; charset={charset}" if charset else "text/html")
    return Response(body, status, list(fields.items()))


def links_response(*hrefs):
    """A page that links to each href, with the href as its anchor."""
    return html_response("".join(f'<a href="{escape(href)}">{escape(href)}</a>\n' for href in hrefs))


def in_turn(*answers):
    """A handler that gives each Response once, and the last one from then on."""
    left = list(answers)
    return lambda request: left.pop(0) if len(left) > 1 else left[0]


@dataclass
class Request:
    """One request as it was sent. Times are `time.monotonic()`; `ended` is None while it is open."""

    method: str
    url: str
    headers: CIMultiDict
    address: str  # the loopback address on which it arrived
    started: float
    ended: float | None
    _reader: asyncio.StreamReader = field(repr=False)
    _writer: asyncio.StreamWriter = field(repr=False)

    @property
    def host(self):
        return urlsplit(self.url).netloc

    @property
    def path(self):
        return urlsplit(self.url).path

    async def write(self, data):
        """Send raw bytes. Once the client has gone, this ends the handler."""
        self._writer.write(data)
        await self._writer.drain()

    async def stall(self):
        """Send nothing more until the client hangs up."""
        await self._reader.read()


class Web:
    """Script it from the test's thread; it answers on its own. Unknown URLs are 404.

    With `tls`, an SSLContext, it is an https server instead of a proxy.
    """

    def __init__(self, tls=None):
        self.log = []
        self._tls = tls
        self._scheme = "https" if tls else "http"
        self._exact = {}
        self._patterns = []
        self._servers = []
        self._errors = []
        self._tunnels = None
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._arrival = threading.Condition()

    def __enter__(self):
        self._thread.start()
        self.port = 0
        self.proxy = self.listen("127.0.0.1")
        return self

    def __exit__(self, *_):
        self.go_away()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        if self._errors:
            raise ExceptionGroup("a handler of the scripted web failed", self._errors)

    def listen(self, address):
        """Also answer on this 127.x address, at `self.port`. Returns `http://ADDRESS:PORT`."""
        assert address.startswith("127.")
        options = {"backlog": 1024, "limit": 2**20, "ssl": self._tls}
        server = self._call(asyncio.start_server(self._serve, address, self.port, **options))
        self._servers.append(server)
        self.port = server.sockets[0].getsockname()[1]
        return f"{self._scheme}://{address}:{self.port}"

    def serve_https(self):
        """Answer https URLs too, inside the proxy's tunnels, with a certificate that nobody trusts."""
        self._tunnels = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        trustme.CA().issue_cert("any.test").configure_cert(self._tunnels)

    def go_away(self):
        """Drop every connection, and refuse new ones until the next `listen`."""
        self._call(self._close())

    def route(self, where, handler):
        """Answer a URL, or every URL of the hosts that match a pattern such as `*.a.test`.

        `handler` is a Response or a function, plain or async, of the Request. If it returns no
        Response, the connection is closed after whatever it wrote. A URL beats a pattern, and a
        later route beats an earlier one.
        """
        if "://" in where:
            self._exact[_as_sent(where)] = handler
        else:
            self._patterns.insert(0, (where, handler))

    def page(self, url, html, **options):
        self.route(url, html_response(html, **options))

    def links(self, url, *hrefs):
        self.route(url, links_response(*hrefs))

    def redirect(self, url, location, status=301):
        self.route(url, Response(status=status, headers={"Location": location}))

    def robots(self, host, text, status=200):
        body = text if isinstance(text, bytes) else text.encode()
        self.route(f"http://{host}/robots.txt", Response(body, status, {"Content-Type": "text/plain"}))

    def requested(self):
        """The URLs asked for so far, in order and with repeats, except a site's files for crawlers."""
        return [request.url for request in self.log if request.path not in ("/robots.txt", "/sitemap.xml")]

    def wait_until(self, condition, timeout_s=30):
        """Block until `condition()` holds; it is checked whenever a request arrives."""
        with self._arrival:
            assert self._arrival.wait_for(condition, timeout_s), "the awaited requests never came"

    def _call(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    async def _close(self):
        for server in self._servers:
            server.close()
        connections = asyncio.all_tasks() - {asyncio.current_task()}
        for connection in connections:
            connection.cancel()
        await asyncio.gather(*connections, return_exceptions=True)

    async def _serve(self, reader, writer):
        try:
            with suppress(ConnectionError, ssl.SSLError, asyncio.IncompleteReadError, asyncio.CancelledError):
                scheme = self._scheme
                while True:
                    request = await _read_request(reader, writer, scheme)
                    if request.method == "CONNECT" and self._tunnels:
                        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
                        await writer.start_tls(self._tunnels)
                        scheme = "https"
                    elif not await self._answer(request):
                        break
        except Exception as error:
            self._errors.append(error)
        finally:
            writer.close()

    async def _answer(self, request):
        """Returns whether the connection stays open."""
        with self._arrival:
            self.log.append(request)
            self._arrival.notify_all()
        try:
            answer = self._handler(request)
            if callable(answer):
                answer = answer(request)
            if inspect.isawaitable(answer):
                answer = await answer
        finally:
            # Before the response leaves, so that it precedes whatever the client does next.
            request.ended = time.monotonic()
        if answer is not None:
            await request.write(answer.encode())
        return answer is not None

    def _handler(self, request):
        if request.method == "CONNECT":
            return Response(b"This proxy opens no tunnels.", 502)
        if request.url in self._exact:
            return self._exact[request.url]
        matches = (handler for pattern, handler in self._patterns if fnmatchcase(request.host, pattern))
        return next(matches, html_response("Not found", status=404))


async def _read_request(reader, writer, scheme):
    first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1").rstrip("\r\n").split("\r\n")
    method, target, _ = first.split(" ")
    headers = CIMultiDict((name, value.strip()) for name, _, value in (line.partition(":") for line in lines))
    if method == "CONNECT":
        target = f"https://{target}"
    elif target.startswith("/"):
        target = f"{scheme}://{headers['Host']}{target}"
    address = writer.get_extra_info("sockname")[0]
    return Request(method, target, headers, address, time.monotonic(), None, reader, writer)


def _as_sent(url):
    """Lets a test write Thai letters in a path, and leave out the root's slash."""
    return quote(url if url.count("/") > 2 else f"{url}/", safe="".join(map(chr, range(33, 127))))
