"""From an HTTP response as an archive keeps it to a capture as the repository would hold it."""

import io
import re

from crawler.storage import content_encoding
from crawler.storage.capture import INCOMPLETE, NOT_HTML, NOTE_PREFIX, Capture
from crawler.storage.media_type import may_be_html

MAX_BODY_BYTES = 16 << 20  # Decoded.

# Interim answers, such as 103 Early Hints, may come first.
_HEAD = re.compile(
    rb"(?>(?:\s*HTTP/[\d.]+ +1\d\d.*?\n\r?\n(?=\s*HTTP/))*)\s*(HTTP/[\d.]+ +(\d{3}).*?)(?:\r?\n\r?\n|\Z)",
    re.DOTALL,
)
_LAST_CHUNK = re.compile(rb"(?:\A|\n)0+[ \t]*(?:;[^\n]*)?(?:\r?\n|\Z)")
_TRAILER_BYTES = 4096
_NOTE = NOTE_PREFIX.lower().encode()
_FRAMING = b"content-length:", b"transfer-encoding:", b"content-encoding:"


def parse(url: str, date: int, message: bytes) -> Capture | None:
    """Headers that pose as our notes are dropped, since a server may have sent them."""
    if not (found := _HEAD.match(message)):
        return None
    return Capture(url, date, int(found[2]), _without(found[1], _NOTE), message[found.end() :])


def decode_body(capture: Capture, known_cut: str = "") -> str:
    """Undo chunking and compression, or drop a body that is not HTML. Note and return why it is cut, if so.

    Raise ValueError if nothing of a page can be read.
    """
    if not may_be_html(capture.content_type):
        cut = NOT_HTML if capture.body or known_cut or _is_short(capture) else ""
        capture.body = b""
    else:
        try:
            own_cut = _decode(capture)
        except content_encoding.UndecodableError:
            if capture.ok:
                raise
            capture.body, own_cut = b"", INCOMPLETE  # The status is all that matters.
        cut = known_cut or own_cut
    capture.head = _without(capture.head, *_FRAMING)
    if cut:
        capture.add_note("Cut", cut)
    return cut


def plain_head(capture: Capture) -> bytes:
    """Return the status line and the server's headers, but for those that told how the body was sent."""
    # Someone else's WebBase file may hold a body that is still compressed.
    is_gzipped = capture.body.startswith(b"\x1f\x8b")
    return _without(capture.head, _NOTE, *(_FRAMING[:2] if is_gzipped else _FRAMING))


def supply_head(capture: Capture) -> None:
    """WebBase allows a record without one."""
    if not capture.head:
        capture.head = b"HTTP/1.1 200 OK" + b"\r\nContent-Type: text/html" * capture.is_html


def _decode(capture: Capture) -> str:
    body, is_short = capture.body, _is_short(capture)
    if "chunked" in (capture.header("Transfer-Encoding") or "").lower():
        from warcio.bufferedreaders import ChunkedDataReader  # It is slow to load, and few builds need it.

        body = ChunkedDataReader(io.BytesIO(body)).read()
        has_chunks = body != capture.body  # Some archives join them and keep the header.
        is_short = has_chunks and not _LAST_CHUNK.search(capture.body[-_TRAILER_BYTES:])
    encoding = ",".join(capture.headers("Content-Encoding"))
    capture.body, cut = content_encoding.decode(body, encoding, MAX_BODY_BYTES)
    return cut or INCOMPLETE * is_short


def _is_short(capture: Capture) -> bool:
    length = capture.header("Content-Length") or ""
    is_number = length.isascii() and length.isdigit() and len(length) < 20
    return is_number and capture.status not in (204, 304) and len(capture.body) < int(length)


def _without(head: bytes, *starts: bytes) -> bytes:
    """Lines are parted as the repository parts them, so a bare CR hides no header and ends no head."""
    kept = (line for line in head.splitlines() if line.strip() and not line.lower().startswith(starts))
    return b"\r\n".join(kept)
