"""An HTTP response as an archive keeps it: the bytes that came over the wire."""

import io
import re
import zlib

import pyarrow as pa
from warcio.bufferedreaders import ChunkedDataReader

from crawler.storage.capture import NOTE_PREFIX, Capture

MAX_BODY_BYTES = 16 << 20  # Decoded.

# Interim answers, such as 103 Early Hints, may come first.
_HEAD = re.compile(
    rb"(?:\s*HTTP/[\d.]+ +1\d\d.*?\n\r?\n)*+\s*(HTTP/[\d.]+ +(\d{3}).*?)(?:\r?\n\r?\n|\Z)", re.DOTALL
)
_OUR_NOTE = re.compile(rb"\n%s[^\n]*" % NOTE_PREFIX.encode(), re.IGNORECASE)
_MARKUP = re.compile(rb"(?:\xef\xbb\xbf)?\s*<[!?a-zA-Z]")
_ARROW_CODECS = {"br": "brotli", "zstd": "zstd"}


def parse(url: str, date: int, message: bytes) -> Capture | None:
    if not (found := _HEAD.match(message)):
        return None
    return Capture(url, date, int(found[2]), _OUR_NOTE.sub(b"", found[1]), message[found.end() :])


def decode_body(capture: Capture) -> bool:
    """Undo chunking and compression, and tell whether the body is whole. ValueError if none is readable."""
    body, whole = capture.body, True
    if "chunked" in (capture.header("Transfer-Encoding") or "").lower():
        body = ChunkedDataReader(io.BytesIO(body)).read()
    for coding in reversed(re.findall(r"[\w-]+", ",".join(capture.headers("Content-Encoding")).lower())):
        if not body or _MARKUP.match(body):  # Some writers decode the body and keep the header.
            break
        if coding in ("gzip", "x-gzip", "deflate", *_ARROW_CODECS):
            body, ended = _unpack(body, _ARROW_CODECS[coding]) if coding in _ARROW_CODECS else _inflate(body)
            if not (body or ended):
                raise ValueError(f"a body that is not valid {coding}")
            whole &= ended
    capture.body = body[:MAX_BODY_BYTES]
    return whole and len(body) <= MAX_BODY_BYTES


def _inflate(data: bytes) -> tuple[bytes, bool]:
    wrapped = data[0] == 0x1F or data[0] & 0x0F == 8  # As gzip or zlib; else it is bare deflate.
    inflater = zlib.decompressobj(47 if wrapped else -15)
    try:
        return inflater.decompress(data, MAX_BODY_BYTES + 1), inflater.eof
    except zlib.error:
        return b"", False


def _unpack(data: bytes, codec: str) -> tuple[bytes, bool]:
    stream, body = pa.CompressedInputStream(pa.BufferReader(data), codec), bytearray()
    try:
        while len(body) <= MAX_BODY_BYTES and (text := stream.read(1 << 16)):
            body += text
    except OSError:
        return bytes(body), False
    return bytes(body), True
