"""WARC files (ISO 28500): plain, gzipped whole, or with a gzip member to a record.

warcio parses the headers. Its iterator gives up at the first damage, so the records are found here.
"""

import calendar
import io
import re
from collections import deque
from collections.abc import Iterator
from datetime import datetime
from itertools import groupby
from pathlib import Path
from typing import Any, BinaryIO

from crawler.storage import members
from crawler.storage.capture import INCOMPLETE, NO_DATE, NOT_HTML, REDIRECTS, TOO_LARGE, TOO_SLOW, Capture
from crawler.storage.webbase import Damage, Record
from graphbuild.readers import http_message, warc_fields
from graphbuild.readers.items import Skipped

VERSION_LINE = re.compile(rb"WARC/\d\.\d+\r?\n")
RECORD_START = re.compile(VERSION_LINE.pattern + rb"(?=(?i:WARC-|Content-))")

_HEADER_BYTES = 1 << 16
_BLOCK_BYTES = http_message.MAX_BODY_BYTES + (1 << 20)  # What follows in a larger block is never held.
_STORED_BLOCK_BYTES = 1 << 16
_EMPTY_LINE = re.compile(rb"\n\r?\n")
_RECORD_END = re.compile(rb"\r?\n\r?\n|[\r\n]*(?:WARC/|\Z)")
_EXTRACT = "a {} file holds extracts, not pages; build from the WARC file that it was made from"


def read(path: Path, start: int, end: int) -> Iterator[Record | Damage | Skipped]:
    with path.open("rb") as file:
        for run in _runs(members.read(file, start, end)):
            for item in _read_run(path, _Text(run)):
                yield item
                if isinstance(item, Skipped) and item.note:
                    return


def boundary(path: Path, offset: int) -> int | None:
    """Find the first record at or after an offset that has its own member."""
    with path.open("rb") as file:
        if file.read(3) == members.MAGIC:
            for candidate, text in members.candidates(file, offset):
                if VERSION_LINE.match(text) and _is_outermost(file, candidate):
                    return candidate
    return None


def _is_outermost(file: BinaryIO, offset: int) -> bool:
    """An archived .warc.gz shows through deflate's stored blocks, but never for longer than one block."""
    return not any(piece.fault for piece in members.read(file, offset, offset + _STORED_BLOCK_BYTES))


def _runs(pieces: Iterator[members.Piece]) -> Iterator[Iterator[members.Piece]]:
    """Start afresh after a fault and at each member that begins a record, so that damage cannot spread."""
    run, fresh, member_ended = 0, False, False

    def run_of(piece: members.Piece) -> int:
        nonlocal run, fresh, member_ended
        run += fresh or (member_ended and VERSION_LINE.match(piece.text) is not None)
        fresh, member_ended = bool(piece.fault), piece.last
        return run

    return (group for _, group in groupby(pieces, run_of))


class _Text:
    """A window on the text of a run of pieces."""

    def __init__(self, pieces: Iterator[members.Piece]) -> None:
        self._pieces = pieces
        self.last = next(pieces)
        self.window = bytearray(self.last.text)
        self._position = 0  # Of the window in the text.
        self._starts = deque(
            [(0, self.last.offset)]
        )  # Of each piece in the window: in the text, in the file.

    @property
    def offset(self) -> int:
        """Where the window begins in a plain file, or else where its member does."""
        position, offset = self._starts[0]
        return offset + (self._position - position if self.last.plain else 0)

    def fill(self, size: int) -> bool:
        while len(self.window) < size and (piece := next(self._pieces, None)):
            self._starts.append((self._position + len(self.window), piece.offset))
            self.window += piece.text
            self.last = piece
        return len(self.window) >= size

    def drop(self, size: int) -> bool:
        while size and self.fill(1):
            step = min(size, len(self.window))
            del self.window[:step]
            self._position += step
            size -= step
            while len(self._starts) > 1 and self._starts[1][0] <= self._position:
                self._starts.popleft()
        return not size

    def find_record(self) -> int | None:
        """Move to the next record or the end, and return the offset of any other text on the way."""
        stray = None
        while True:
            more = self.fill(_HEADER_BYTES)
            found = VERSION_LINE.match(self.window) or RECORD_START.search(self.window)
            size = found.start() if found else len(self.window) - 32 * more
            other = len(self.window[:size].lstrip())
            self.drop(size - other)
            if stray is None and other:
                stray = self.offset
            self.drop(other)
            if found or not more:
                return stray


def _read_run(path: Path, text: _Text) -> Iterator[Record | Damage | Skipped]:
    reported = False  # The text at hand belongs to damage that is already reported.
    while True:
        if (stray := text.find_record()) is not None and not reported:
            yield Damage(path, stray, "not a WARC record")
        if not text.window:
            break
        offset = text.offset
        try:
            headers, block = _take_record(text)
            items, reported = list(_interpret(headers, block, offset, text)), False
        except ValueError as error:
            reported = True
            if not text.last.fault:
                yield Damage(path, offset, str(error))
        else:
            yield from items
    if text.last.fault:
        yield Damage(path, text.last.offset, text.last.fault)


def _take_record(text: _Text) -> tuple[Any, bytes]:
    """Read headers and block. After a ValueError, the text stands where to look for the next record."""
    text.fill(_HEADER_BYTES)
    empty_line = _EMPTY_LINE.search(text.window, 0, _HEADER_BYTES)
    head = bytes(text.window[: empty_line.end() if empty_line else 1])
    if following := RECORD_START.search(head, 1):
        head = head[: following.start()]
    text.drop(len(head))
    if following or not empty_line:
        raise ValueError("a cut WARC header")
    from warcio.statusandheaders import StatusAndHeadersParser  # It is slow to load, and few builds need it.

    headers = StatusAndHeadersParser([], verify=False).parse(io.BytesIO(head))
    length = headers.get_header("Content-Length", "")
    if not re.fullmatch("[0-9]{1,18}", length):
        raise ValueError("a WARC record without a length")
    size = int(length)
    text.fill(min(size, _BLOCK_BYTES))
    block = bytes(text.window[: min(size, _BLOCK_BYTES)])
    if len(block) == _BLOCK_BYTES and text.drop(size):
        size = 0
    text.fill(size + 16)
    if len(text.window) < size:
        raise ValueError("a cut WARC record")
    if not _RECORD_END.match(text.window, size):
        raise ValueError("a WARC record of the wrong length")
    text.drop(size)
    return headers, block


def _interpret(headers: Any, block: bytes, offset: int, text: _Text) -> Iterator[Record | Skipped]:
    kind = headers.get_header("WARC-Type", "").lower()
    url = headers.get_header("WARC-Target-URI", "").strip("<>")
    own_format = headers.get_header(warc_fields.FORMAT_FIELD)
    if own_format not in (None, str(warc_fields.FORMAT)):
        yield Skipped("unread_files", note="a newer release exported it; upgrade yongyai")
        return
    if kind == "warcinfo" and (extract := _extract_kind(headers.get_header("WARC-Filename", ""), block)):
        yield Skipped("unread_files", note=_EXTRACT.format(extract))
        return
    is_visit = own_format and headers.get_header(warc_fields.VISIT_FIELD)
    is_answer = kind in ("response", "resource", "revisit")
    if not (is_visit or is_answer) or not url.lower().startswith(("http:", "https:")):
        if kind == "response" and not url:
            raise ValueError("a response without a URL")
        yield Skipped("other_warc_records")
        return
    date = warc_fields.date_of(headers) or _date(headers.get_header("WARC-Date", ""))
    end = text.offset if text.last.plain else text.last.end
    if is_visit:
        yield Record(warc_fields.read_visit(url, date, headers), offset, end)
        return
    if kind == "resource":
        content_type = headers.get_header("Content-Type", "").partition("\r")[0]
        block = f"HTTP/1.1 200 OK\r\nContent-Type: {content_type}\r\n\r\n".encode() + block
    capture = http_message.parse(url, date, block)
    # A revisit has no body, so it only confirms the capture that has, as a 304 does. A redirect needs none.
    if kind == "revisit" and (capture is None or capture.status not in REDIRECTS):
        if headers.get_header("WARC-Refers-To-Target-URI", url).strip("<>") != url or url.endswith(
            "/robots.txt"
        ):
            yield Skipped("revisits")
        else:
            yield Record(Capture(url, date, 304, b"HTTP/1.1 304 Not Modified", b""), offset, end)
        return
    if capture is None:
        raise ValueError("a response that is not HTTP")
    if own_format:
        warc_fields.restore_notes(capture, headers)
        if len(block) >= _BLOCK_BYTES and capture.note("Cut") is None:
            capture.add_note("Cut", TOO_LARGE)
    else:
        if url.split("/", 3)[3:] == ["robots.txt"]:
            capture.add_note("Role", "robots")
        http_message.decode_body(capture, _truncation(headers))
    if capture.ok and capture.note("Cut") not in (None, NOT_HTML):
        yield Skipped("cut_pages")
    yield Record(capture, offset, end)


def _truncation(headers: Any) -> str:
    """Another crawler's limit on length may be far below ours, so what it cut is incomplete too."""
    reason = headers.get_header("WARC-Truncated", "").lower()
    return TOO_SLOW if reason == "time" else INCOMPLETE if reason else ""


def _extract_kind(name: str, fields: bytes) -> str | None:
    """Common Crawl's WAT and WET files say what they are in their first record."""
    if found := re.search(r"\.(wat|wet)(?:\.gz)?$", name):
        return found[1].upper()
    return "WAT or WET" if b"\nExtracted-Date:" in fields else None


def _date(text: str) -> int:
    try:
        return calendar.timegm(datetime.fromisoformat(text).utctimetuple())
    except (ValueError, OverflowError):
        return NO_DATE
