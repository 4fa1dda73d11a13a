"""Undoing the Content-Encoding of a body, be it fresh from the network or from an archive."""

import gzip
import io
import re
import zlib
from collections.abc import Callable
from contextlib import suppress

from crawler.storage.capture import INCOMPLETE, TOO_LARGE

_MAX_CODINGS = 4
_MARKUP = re.compile(rb"(?:\xef\xbb\xbf)?\s*<[!?a-zA-Z]")
_TEXT = re.compile(rb"[\s -\xff]+")


class UndecodableError(ValueError):
    """Nothing of a body can be read."""


def decode(body: bytes, content_encoding: str, max_bytes: int) -> tuple[bytes, str]:
    """Return as much of a body as can be read within `max_bytes`, and why that is not all, if it is not.

    >>> decode(gzip.compress(gzip.compress(b"<p>news")), "gzip, GZIP", max_bytes=100)
    (b'<p>news', '')
    """
    codings = re.findall(r"gzip|deflate|br|zstd", content_encoding.lower())
    cut = ""
    for coding in reversed(codings[-_MAX_CODINGS:]):
        if not body or _MARKUP.match(body):  # Some servers and archives decode the body and keep the header.
            break
        text, ended = _inflate(body, max_bytes) if coding == "deflate" else _unpack(body, coding, max_bytes)
        if (coding == "gzip" or not (text or ended)) and _TEXT.fullmatch(body[:256]):
            break
        if not (text or ended):
            raise UndecodableError(f"a body that is not valid {coding}")
        body, cut = text, cut if ended else INCOMPLETE
    return body[:max_bytes], TOO_LARGE if len(body) > max_bytes else cut


def _inflate(data: bytes, max_bytes: int) -> tuple[bytes, bool]:
    wrapped = data[0] == 0x1F or data[0] & 0x0F == 8  # As gzip or zlib; else it is bare deflate.
    inflater = zlib.decompressobj(47 if wrapped else -15)
    try:
        return inflater.decompress(data, max_bytes + 1), inflater.eof
    except zlib.error:
        return b"", False


def _unpack(data: bytes, coding: str, max_bytes: int) -> tuple[bytes, bool]:
    """Return up to a little over `max_bytes`, and whether the stream was unbroken so far."""
    if coding == "gzip" and not data.startswith(b"\x1f\x8b"):
        return _inflate(data, max_bytes)
    read, body = _reader(data, coding), bytearray()
    try:
        while len(body) <= max_bytes and (text := read(1 << 16)):
            body += text
    except gzip.BadGzipFile:  # A wrong checksum, or other bytes after the stream. Browsers pass over both.
        return bytes(body), bool(body)
    except EOFError:
        return bytes(body), coding == "gzip" and _lacks_only_trailer(data, len(body))
    except (OSError, zlib.error):
        return bytes(body), False
    return bytes(body), True


def _lacks_only_trailer(data: bytes, size: int) -> bool:
    """Tell whether the deflate stream in a gzip file comes to its own end after `size` bytes. RFC 1952."""
    flags, start = int.from_bytes(data[3:4]), 10
    if flags & 4:  # An extra field, after its length.
        start += 2 + int.from_bytes(data[10:12], "little")
    for text_flag in 8, 16:  # A name and a comment, each ended by a zero.
        if flags & text_flag:
            start = data.find(b"\0", start) + 1
    inflater = zlib.decompressobj(-15)
    with suppress(zlib.error):
        text = inflater.decompress(data[start + (flags & 2) :], size + 1)  # Flag 2 adds 2 bytes of checksum.
        return inflater.eof and len(text) == size and len(inflater.unused_data) < 8
    return False


def _reader(data: bytes, coding: str) -> Callable[[int], bytes]:
    if coding == "gzip":
        return gzip.GzipFile(fileobj=io.BytesIO(data)).read1
    import pyarrow as pa  # The crawler asks for neither of the others, so it seldom needs this.

    stream = pa.CompressedInputStream(pa.BufferReader(data), "brotli" if coding == "br" else coding)
    return lambda size: stream.read(size)
