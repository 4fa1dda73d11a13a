"""From an aiohttp response to a capture, within bounds of size and time."""

import asyncio
import re
import time
import zlib
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from aiohttp import ClientError, ClientResponse
from aiohttp.http import HttpProcessingError

from crawler.storage.capture import INCOMPLETE, NOT_HTML, TOO_LARGE, TOO_SLOW, Capture, is_html_type

MAX_OTHER_BYTES = 128 << 10  # Of a body that is not HTML, which has no links for us.

# The first three no longer describe the body, and only we may write the fourth.
_KEPT_HEADER = re.compile(rb"(?!(?:content-length|content-encoding|transfer-encoding)$|x-yongyai-)\w", re.I)
_NO_LINE_ENDS = bytes.maketrans(b"\r\n", b"  ")


class UndecodableError(Exception):
    pass


class Bounds(NamedTuple):
    max_bytes: int  # Decoded.
    deadline: float  # By the event loop's clock.
    wait_for_room: Callable[[], Awaitable[None]]  # Awaited before more of the body is taken in.


async def read_capture(url: str, response: ClientResponse, bounds: Bounds, *, page: bool) -> Capture:
    """Keep as much of the body as arrives within the limits, and note why if that is not all."""
    version = response.version or (1, 1)
    lines = [f"HTTP/{version[0]}.{version[1]} {response.status} {response.reason}".encode(errors="replace")]
    lines += [b"%s: %s" % header for header in response.raw_headers if _KEPT_HEADER.match(header[0])]
    head = b"\r\n".join([line.translate(_NO_LINE_ENDS) for line in lines])

    unwanted = page and not is_html_type(response.headers.get("Content-Type") or "text/html")
    if unwanted and int(response.headers.get("Content-Length", 0)) > MAX_OTHER_BYTES:
        body, cut = b"", NOT_HTML
    else:
        body, cut = await _read_body(
            response, bounds._replace(max_bytes=MAX_OTHER_BYTES) if unwanted else bounds
        )
    capture = Capture(url, int(time.time()), response.status, head, body)
    if cut:
        capture.add_note("Cut", NOT_HTML if unwanted and cut == TOO_LARGE else cut)
    return capture


async def _read_body(response: ClientResponse, bounds: Bounds) -> tuple[bytes, str]:
    body = _Body(response.headers.get("Content-Encoding", "").lower(), bounds.max_bytes)
    stream = response.content
    try:
        async with asyncio.timeout_at(bounds.deadline):
            while not body.cut and (chunk := await stream.readany()):
                await bounds.wait_for_room()
                body.add(chunk)
    except TimeoutError:
        body.cut = TOO_SLOW
    except (ClientError, HttpProcessingError, OSError):
        # aiohttp raises before it hands over what had already arrived.
        body.add(stream._read_nowait(-1))
        body.cut = body.cut or INCOMPLETE
    return body.finish()


class _Body:
    """Undoes the content encoding, counting decoded bytes. aiohttp would not notice a cut gzip stream."""

    def __init__(self, encoding: str, max_bytes: int) -> None:
        if encoding in ("br", "zstd", "compress"):  # We ask for none of them.
            raise UndecodableError
        self._compressed = "gzip" in encoding or encoding == "deflate"
        self._inflater: zlib._Decompress | None = None
        self._chunks: list[bytes] = []
        self._room = max_bytes
        self.cut = ""

    def add(self, chunk: bytes) -> None:
        while chunk and not self.cut:
            text, chunk = self._inflate(chunk) if self._compressed else (chunk, b"")
            if len(text) > self._room:
                text, self.cut = text[: self._room], TOO_LARGE
            self._room -= len(text)
            self._chunks.append(text)

    def finish(self) -> tuple[bytes, str]:
        unfinished = self._inflater and not self._inflater.eof
        return b"".join(self._chunks), self.cut or (INCOMPLETE if unfinished else "")

    def _inflate(self, chunk: bytes) -> tuple[bytes, bytes]:
        """Return some text, and the input that lies beyond the end of a gzip member."""
        if self._inflater is None or (self._inflater.eof and chunk[0] == 0x1F):
            wrapped = chunk[0] == 0x1F or chunk[0] & 0x0F == 8  # As gzip or zlib; else it is bare deflate.
            self._inflater = zlib.decompressobj(47 if wrapped else -15)
        elif self._inflater.eof:
            return b"", b""
        try:
            return self._inflater.decompress(chunk, self._room + 1), self._inflater.unused_data
        except zlib.error:
            if not any(self._chunks):
                raise UndecodableError from None
            self.cut = INCOMPLETE
            return b"", b""
