"""A text file too large to hold, read as a stream of lines."""

import codecs
from collections.abc import Iterable, Iterator
from itertools import chain

from w3lib.encoding import read_bom

from crawler.common.errors import FormatError
from crawler.seeds import tables

MAX_LINE_BYTES = 1 << 20

_BLOCK_BYTES = 256 << 10


def read_lines(chunks: Iterable[bytes]) -> Iterator[str]:
    """Decode chunks that were cut anywhere. Raise FormatError at what is not text."""
    rest = ""
    for text in _decode(_blocks(chunks)):
        text = rest + text
        held = "\r" if text.endswith("\r") else ""  # Its \n may be in the next block.
        *complete, rest = text.removesuffix(held).replace("\r\n", "\n").replace("\r", "\n").split("\n")
        rest += held
        yield from complete
        _check_length(len(rest))
    if rest:
        yield rest.removesuffix("\r")


def _blocks(chunks: Iterable[bytes]) -> Iterator[bytes]:
    for chunk in chunks:
        for start in range(0, len(chunk), _BLOCK_BYTES):
            yield chunk[start : start + _BLOCK_BYTES]


def _decode(blocks: Iterator[bytes]) -> Iterator[str]:
    first = next(blocks, b"")
    encoding, mark = read_bom(first)
    if encoding and mark:
        yield from codecs.iterdecode(chain([first[len(mark) :]], blocks), encoding, "replace")
        return
    # Block by block, since the first Thai letter may come after millions of rows.
    rest = b""
    for block in chain([first], blocks):
        rest += block
        cut = max(rest.rfind(b"\n"), rest.rfind(b"\r")) + 1
        yield _text(rest[:cut])
        rest = rest[cut:]
        _check_length(len(rest))
    yield _text(rest)


def _text(data: bytes) -> str:
    if b"\0" in data:
        raise FormatError("NUL bytes show that it is not text")
    return tables.to_text(data)


def _check_length(size: int) -> None:
    if size > MAX_LINE_BYTES:
        raise FormatError(f"a line is longer than {MAX_LINE_BYTES >> 20} MB")
