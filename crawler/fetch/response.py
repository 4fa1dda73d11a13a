"""From an aiohttp response to a capture, within bounds of size, time and memory."""

import asyncio
import re
import time
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import Self

from aiohttp import ClientError, ClientResponse
from aiohttp.http import HttpProcessingError

from crawler.fetch.request import Request
from crawler.parse import robots, sitemap
from crawler.storage import content_encoding, media_type
from crawler.storage.capture import INCOMPLETE, NOT_HTML, TOO_LARGE, TOO_SLOW, Capture

MAX_OTHER_BYTES = 128 << 10  # Of a body that is not HTML, which has no links for us.

_MAX_BYTES = {"page": 10 << 20, "robots": robots.MAX_BYTES, "sitemap": sitemap.MAX_BYTES}
_MAX_HELD_BYTES = 256 << 10
# The first three no longer describe the body, and only we may write the fourth.
_KEPT_HEADER = re.compile(rb"(?!(?:content-length|content-encoding|transfer-encoding)$|x-yongyai-)\w", re.I)


class Download:
    """An answer as it came over the wire.

    It is decoded only when it is wanted, and a large one waits in a file. So however many bodies are in
    flight, and whatever they would inflate to, each holds at most _MAX_HELD_BYTES of memory.
    """

    def __init__(self, request: Request, scratch: Path) -> None:
        self._url, self._role, self._max_bytes = request.url, request.role, _MAX_BYTES[request.role]
        self._body = SpooledTemporaryFile(_MAX_HELD_BYTES, dir=str(scratch))  # noqa: SIM115 - see __exit__
        self._cut = ""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._body.close()

    @property
    def is_broken_off(self) -> bool:
        return self._cut in (INCOMPLETE, TOO_SLOW)

    async def read(self, response: ClientResponse, deadline: float, *, verified: bool) -> None:
        """Keep as much of the body as arrives within the limits. The deadline is by the loop's clock."""
        version = response.version or (1, 1)
        lines = [
            f"HTTP/{version[0]}.{version[1]} {response.status} {response.reason}".encode(errors="replace")
        ]
        lines += [b"%s: %s" % header for header in response.raw_headers if _KEPT_HEADER.match(header[0])]
        self._capture = Capture(self._url, 0, response.status, b"\r\n".join(lines), b"")
        if not verified:
            self._capture.add_note("TLS", "unverified")
        self._encoding = ",".join(response.headers.getall("Content-Encoding", ()))
        self._is_unwanted = self._role == "page" and not media_type.may_be_html(self._capture.content_type)
        if self._is_unwanted:
            self._max_bytes = MAX_OTHER_BYTES
        if self._is_unwanted and (response.content_length or 0) > self._max_bytes:
            self._cut = TOO_LARGE
        else:
            await self._read_body(response, deadline)
        self._capture.date = int(time.time())

    def capture(self) -> Capture:
        """Raise UndecodableError if nothing of the body can be read."""
        self._body.seek(0)
        capture = self._capture
        try:
            capture.body, short = content_encoding.decode(self._body.read(), self._encoding, self._max_bytes)
        except content_encoding.UndecodableError:
            if not self.is_broken_off:
                raise
            short = ""  # Too little arrived to tell.
        if cut := short if short == TOO_LARGE else self._cut or short:
            capture.add_note("Cut", NOT_HTML if self._is_unwanted and cut == TOO_LARGE else cut)
        return capture

    async def _read_body(self, response: ClientResponse, deadline: float) -> None:
        stream = response.content
        try:
            async with asyncio.timeout_at(deadline):
                while self._body.tell() <= self._max_bytes and self._body.write(await stream.readany()):
                    pass
        except TimeoutError:
            self._cut = TOO_SLOW
        except (ClientError, HttpProcessingError):
            # aiohttp raises before it hands over what had already arrived.
            self._body.write(stream._read_nowait(-1))
            self._cut = INCOMPLETE
        if self._body.tell() > self._max_bytes:
            self._cut = TOO_LARGE
        # With no length given, a connection that drops after the head looks like the end of an empty page.
        is_framed = "Content-Length" in response.headers or "Transfer-Encoding" in response.headers
        if response.status == 200 and not (self._body.tell() or is_framed):
            self._cut = self._cut or INCOMPLETE
