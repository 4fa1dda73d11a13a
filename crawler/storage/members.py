"""Reading a file of gzip members, or a plain one, in bounded pieces and past any damage."""

import re
from collections.abc import Generator, Iterator
from contextlib import suppress
from typing import BinaryIO, NamedTuple, cast

from isal import igzip_lib

MAGIC = b"\x1f\x8b\x08"

_InflateError = cast("type[Exception]", igzip_lib.IsalError)  # Its stub calls it an instance.
_TEXT = re.compile(rb"(?=[^a-zA-Z]*[a-zA-Z])[\s -\xff]+")  # Some letters, and no control characters.
_READ_BYTES = 32 << 10  # Small, because what follows a member's end is copied.
_PIECE_BYTES = 16 << 20  # A page fits, so its checksum is known before its text is used.


class Piece(NamedTuple):
    """Some of the text of the member at `offset`, read up to `end` in the file."""

    text: bytes
    offset: int
    end: int
    last: bool = False  # The member ends here, and its checksum holds.
    fault: str = ""  # Why the member cannot be read further.
    plain: bool = False  # The file is not compressed, and `offset` is that of the text itself.


def read(file: BinaryIO, start: int = 0, end: int | None = None) -> Iterator[Piece]:
    """Yield the text of the members that begin in a range, going on at the next one after a fault."""
    size = file.seek(0, 2)
    end = size if end is None else min(end, size)
    file.seek(0)
    if not (MAGIC.startswith(file.read(3)) or (str(file.name).endswith(".gz") and not _is_text(file))):
        file.seek(start)
        while text := file.read(min(1 << 20, max(end - start, 0))):
            yield Piece(text, start, start := start + len(text), plain=True)
        return
    while start < end:
        following = yield from _member(file, start)
        start = following or next((offset for offset, _ in candidates(file, start + 1)), end)


def candidates(file: BinaryIO, start: int) -> Iterator[tuple[int, bytes]]:
    """Yield each offset from which gzip data inflates, with the beginning of its text."""
    while True:
        file.seek(start)
        block = file.read(2 * _READ_BYTES)
        at = block.find(MAGIC)
        while 0 <= at < _READ_BYTES:
            with suppress(_InflateError):
                if text := _inflater().decompress(block[at:], 16 << 10):
                    yield start + at, text
            at = block.find(MAGIC, at + 1)
        if len(block) <= _READ_BYTES:
            return
        start += _READ_BYTES


def _member(file: BinaryIO, offset: int) -> Generator[Piece, None, int | None]:
    """Inflate one member, and return where it ends unless it is damaged."""
    file.seek(offset)
    texts: list[bytes] = []
    inflater, size, end = _inflater(), 0, offset
    while not inflater.eof:
        if size >= _PIECE_BYTES:
            yield Piece(b"".join(texts), offset, end)
            texts, size = [], 0
        data = file.read(_READ_BYTES) if inflater.needs_input else b""
        end += len(data)
        if inflater.needs_input and not data:
            yield Piece(b"".join(texts), offset, end, fault="a cut gzip member")
            return None
        try:
            texts.append(inflater.decompress(data, 8 * _READ_BYTES))
        except _InflateError:
            yield Piece(b"", offset, end, fault="a damaged gzip member")
            return None
        size += len(texts[-1])
    end -= len(inflater.unused_data)
    yield Piece(b"".join(texts), offset, end, last=True)
    return end


def _inflater() -> igzip_lib.IgzipDecompressor:
    return igzip_lib.IgzipDecompressor(flag=igzip_lib.DECOMP_GZIP)


def _is_text(file: BinaryIO) -> bool:
    """Tell a plain file that kept the name `.gz` from a gzip file whose first bytes are damaged."""
    file.seek(0)
    return _TEXT.fullmatch(file.read(256)) is not None
