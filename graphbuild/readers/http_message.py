"""An HTTP response as an archive keeps it: the bytes that came over the wire."""

import io
import re

from warcio.bufferedreaders import ChunkedDataReader

from crawler.storage import content_encoding
from crawler.storage.capture import NOTE_PREFIX, Capture

MAX_BODY_BYTES = 16 << 20  # Decoded.

# Interim answers, such as 103 Early Hints, may come first.
_HEAD = re.compile(
    rb"(?:\s*HTTP/[\d.]+ +1\d\d.*?\n\r?\n)*+\s*(HTTP/[\d.]+ +(\d{3}).*?)(?:\r?\n\r?\n|\Z)", re.DOTALL
)
_OUR_NOTE = re.compile(rb"\n%s[^\n]*" % NOTE_PREFIX.encode(), re.IGNORECASE)


def parse(url: str, date: int, message: bytes) -> Capture | None:
    if not (found := _HEAD.match(message)):
        return None
    return Capture(url, date, int(found[2]), _OUR_NOTE.sub(b"", found[1]), message[found.end() :])


def decode_body(capture: Capture) -> bool:
    """Undo chunking and compression, and tell whether the body is whole. ValueError if none is readable."""
    body = capture.body
    if "chunked" in (capture.header("Transfer-Encoding") or "").lower():
        body = ChunkedDataReader(io.BytesIO(body)).read()
    encoding = ",".join(capture.headers("Content-Encoding"))
    capture.body, cut = content_encoding.decode(body, encoding, MAX_BODY_BYTES)
    return not cut
