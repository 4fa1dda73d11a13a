"""The Stanford WebBase record format. docs/formats.md describes it.

We write one spelling, a gzip member to a record, and read every spelling that is known.
"""

import calendar
import re
import struct
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from email.utils import parsedate_tz
from functools import lru_cache
from pathlib import Path

import msgspec
from isal import isal_zlib

from crawler.storage import members
from crawler.storage.capture import NO_DATE, Capture, header_pattern

SEPARATOR = b"==P=>>>>=i===<<<<=T===>=A===<=!Junghoo!==>"
MAX_RECORD_BYTES = 64 << 20

_MARK = SEPARATOR[:-4]  # The paper's separator has no `!` after the name.
_SEPARATOR_LINE = re.compile(re.escape(_MARK) + rb"!?==>[ \t]*\r?\n")
_FIELDS = re.compile(rb"(?:(?:URL|Date|Position|DocId|Length) ?:[^\n]*(?:\n|\Z))*", re.IGNORECASE)
_URL, _DATE, _POSITION, _LENGTH = (
    header_pattern(f"{name} ?") for name in ("URL", "Date", "Position", "Length")
)
_STATUS_LINE = re.compile(rb"\s*(HTTP/[\d.]+ +(\d{3}))")
_EMPTY_LINE = re.compile(rb"\n[ \t]*\r?\n")
_SPACE = re.compile(rb"\s*")
_HEAD_BYTES = 1 << 20
_GZIP_HEADER = members.MAGIC + b"\0\0\0\0\0\0\xff"


class Record(msgspec.Struct, gc=False):
    """A capture and where it lies: the bounds of its gzip member, or of its text in a plain file."""

    capture: Capture
    offset: int
    end: int


class Damage(msgspec.Struct):
    path: Path
    offset: int
    reason: str

    def __str__(self) -> str:
        return f"{self.path}: {self.reason} at offset {self.offset}"


class Packed(msgspec.Struct, gc=False):
    """A capture, compressed but for its fields, which wait for its place in the file."""

    url: str
    date: int
    deflated: bytes
    crc: int
    size: int

    def member(self, position: int, doc_id: int) -> bytes:
        """Put the fields in front as a stored deflate block, which costs next to nothing (RFC 1951 3.2.4)."""
        date = "" if self.date == NO_DATE else time.asctime(time.gmtime(self.date))
        fields = (
            SEPARATOR + f"\nURL: {self.url}\nDate: {date}\nPosition: {position}\nDocId: {doc_id}\n\n".encode()
        )
        block = struct.pack("<BHH", 0, len(fields), len(fields) ^ 0xFFFF)
        crc = isal_zlib.crc32_combine(isal_zlib.crc32(fields), self.crc, self.size)
        return b"".join(
            (_GZIP_HEADER, block, fields, self.deflated, struct.pack("<II", crc, len(fields) + self.size))
        )


def pack(capture: Capture) -> Packed:
    """Compress a capture, giving it a true Content-Length."""
    lines = [line for line in capture.head.splitlines() if not line.lower().startswith(b"content-length:")]
    lines = lines or [b"HTTP/1.1 %d" % capture.status]
    text = b"%s\r\nContent-Length: %d\r\n\r\n%s\n" % (b"\r\n".join(lines), len(capture.body), capture.body)
    return Packed(
        capture.url, capture.date, isal_zlib.compress(text, wbits=-15), isal_zlib.crc32(text), len(text)
    )


def read(path: Path, start: int = 0, end: int | None = None) -> Iterator[Record | Damage]:
    """Yield the records that begin in a range of a file, and whatever cannot be read between them.

    The range must begin at 0 or at a `boundary`. Memory is bounded by the largest record.
    """
    with path.open("rb") as file:
        splitter = _Splitter(path)
        for piece in members.read(file, start, end):
            yield from splitter.feed(piece)
        yield from splitter.drain(final=True)


def boundary(path: Path, offset: int) -> int | None:
    """Find the first record at or after an offset that has its own member, and whose Position agrees."""
    with path.open("rb") as file:
        for candidate, text in members.candidates(file, offset):
            if _starts_record(text, candidate):
                return candidate
    return None


def _starts_record(text: bytes, offset: int) -> bool:
    return text.startswith(_MARK) and _number(_POSITION, text[: text.find(b"\n\n")]) == offset


class _Splitter:
    """Cuts a stream of text into records."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._pieces: list[bytes] = []
        self._size = 0
        self._wanted = 0  # Trying again with less text than this would be wasted work.
        self._offset = self._end = 0
        self._plain = False
        self._skipping = False  # The text at hand belongs to damage that is already reported.

    def feed(self, piece: members.Piece) -> Iterator[Record | Damage]:
        if not self._size:
            self._offset = piece.offset
        self._plain, self._end = piece.plain, piece.end
        self._pieces.append(piece.text)
        self._size += len(piece.text)
        if piece.fault:
            if piece.offset != self._offset:
                self._pieces.pop()
            yield from self.drain(final=False)
            yield Damage(self._path, piece.offset, piece.fault)
            self._pieces, self._size, self._wanted, self._skipping = [], 0, 0, False
        elif piece.last or self._size >= self._wanted:
            # A record of ours ends with its member. Other writers may cut members anywhere.
            whole = (
                piece.last and piece.offset == self._offset and _starts_record(self._pieces[0], piece.offset)
            )
            yield from self.drain(final=whole)

    def drain(self, *, final: bool) -> Iterator[Record | Damage]:
        """Yield the records that are known to be complete, which is all of them if the text is final."""
        text, at = b"".join(self._pieces), 0
        while at < len(text):
            separator = _SEPARATOR_LINE.search(text, at)
            start = separator.start() if separator else len(text) if final else max(at, len(text) - 256)
            if start > at and text[at:start].strip(b" \t\r\n\xef\xbb\xbf") and not self._skipping:
                self._skipping = True
                yield Damage(self._path, self._place(at), "not a WebBase record")
            at = start
            if not separator:
                break
            found = _parse(text, separator.end(), final)
            if found is None and len(text) - at <= MAX_RECORD_BYTES:
                break
            self._skipping = found is None
            capture, stop = found or (None, separator.end())
            if capture is None:
                yield Damage(self._path, self._place(at), f"a record of over {MAX_RECORD_BYTES >> 20} MB")
            elif not capture.url:
                yield Damage(self._path, self._place(at), "a record without a URL")
            else:
                yield Record(capture, self._place(at), self._place(stop) if self._plain else self._end)
            at = stop
        self._offset = self._place(at)
        self._size = len(text) - at
        self._pieces = [text[at:]] if self._size else []
        self._wanted = min(2 * self._size, MAX_RECORD_BYTES)

    def _place(self, at: int) -> int:
        return self._offset + at if self._plain else self._offset


def _parse(text: bytes, start: int, final: bool) -> tuple[Capture, int] | None:
    """Read the record whose fields begin at `start`, and find the next. None asks for more text."""
    at = _skip(_FIELDS, text, start)
    fields = text[start - 1 : at]
    status, head, body_start = 200, b"", at
    if status_line := _STATUS_LINE.match(text, at):
        status, at = int(status_line[2]), status_line.start(1)
        empty_line = _EMPTY_LINE.search(text, at, at + _HEAD_BYTES)
        head_end, body_start = empty_line.span() if empty_line else (len(text), len(text))
        if (cut := text.find(b"\n" + _MARK, at, head_end)) >= 0:  # Headers, and no body.
            head_end = body_start = cut
        head = text[at:head_end].rstrip()
    elif empty_line := _EMPTY_LINE.match(text, at - 1):
        at = body_start = empty_line.end()

    # A page may hold the separator, so a length is trusted whenever a separator or the end follows it.
    body_end = None
    content_length, length = _number(header_pattern("Content-Length"), head), _number(_LENGTH, fields)
    for base, size in ((body_start, content_length), (at, length), (body_start, length)):
        if size is None or size > MAX_RECORD_BYTES // 2 or base + size < body_start:
            continue
        following = _skip(_SPACE, text, base + size)
        if not final and len(text) < following + 256:
            return None
        if base + size <= len(text) and (following == len(text) or _SEPARATOR_LINE.match(text, following)):
            body_end = base + size
            break
    if body_end is None:
        separator = _SEPARATOR_LINE.search(text, body_start)
        if not separator and not final:
            return None
        following = separator.start() if separator else len(text)
        body_end = following - text.endswith(b"\n", body_start, following)

    url = _field(_URL, fields).decode(errors="surrogateescape")
    url = url if url.isascii() else re.sub("[\udc80-\udcff]", lambda byte: f"%{ord(byte[0]) & 0xFF:X}", url)
    return Capture(url, _date(_field(_DATE, fields)), status, head, text[body_start:body_end]), following


def _skip(pattern: re.Pattern[bytes], text: bytes, at: int) -> int:
    found = pattern.match(text, at)
    return found.end() if found else at


def _field(pattern: re.Pattern[bytes], text: bytes) -> bytes:
    found = pattern.search(text)
    return found[1].strip() if found else b""


def _number(pattern: re.Pattern[bytes], text: bytes) -> int | None:
    value = _field(pattern, text)
    return int(value) if value.isdigit() and len(value) < 20 else None


@lru_cache(maxsize=1024)
def _date(field: bytes) -> int:
    """Read `Sat Jan  2 07:20:13 2027`, the paper's `Jan 20, 2010`, an HTTP date or an ISO one."""
    text = field.decode("latin-1")
    with suppress(ValueError, OverflowError):
        return calendar.timegm(datetime.fromisoformat(text).utctimetuple())
    parts = parsedate_tz(text if ":" in text else f"{text} 00:00:00")
    if parts is None or not 0 < parts[0] < 10_000 or max(map(abs, parts[2:6])) > 61:
        return NO_DATE
    return calendar.timegm(parts[:6]) - (parts[9] or 0)
