"""From an aiohttp response to a capture, within bounds of size and time."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from aiohttp import ClientError, ClientResponse
from aiohttp.http import HttpProcessingError

from crawler.storage import content_encoding
from crawler.storage.capture import INCOMPLETE, NOT_HTML, TOO_LARGE, TOO_SLOW, Capture, is_html_type

MAX_OTHER_BYTES = 128 << 10  # Of a body that is not HTML, which has no links for us.

# The first three no longer describe the body, and only we may write the fourth.
_KEPT_HEADER = re.compile(rb"(?!(?:content-length|content-encoding|transfer-encoding)$|x-yongyai-)\w", re.I)
_NO_LINE_ENDS = bytes.maketrans(b"\r\n", b"  ")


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
    """Decode only at the end, so that a body which stalls holds no more memory than it has sent."""
    stream, body, cut = response.content, bytearray(), ""
    try:
        async with asyncio.timeout_at(bounds.deadline):
            while len(body) <= bounds.max_bytes and (chunk := await stream.readany()):
                await bounds.wait_for_room()
                body += chunk
    except TimeoutError:
        cut = TOO_SLOW
    except (ClientError, HttpProcessingError, OSError):
        # aiohttp raises before it hands over what had already arrived.
        body += stream._read_nowait(-1)
        cut = INCOMPLETE
    await bounds.wait_for_room()
    encoding = ",".join(response.headers.getall("Content-Encoding", ()))
    decoded, short = content_encoding.decode(bytes(body), encoding, bounds.max_bytes)
    return decoded, TOO_LARGE if len(body) > bounds.max_bytes or short == TOO_LARGE else cut or short
