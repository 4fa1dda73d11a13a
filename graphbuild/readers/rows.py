"""A table too large to hold, read as a stream of lines and then of cells."""

import codecs
import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from w3lib.encoding import read_bom

from crawler.errors import FormatError
from crawler.seeds import tables

MAX_LINE_BYTES = 1 << 20
MAX_LINES_IN_CELL = 100

_BLOCK_BYTES = 256 << 10

# Without a scheme it takes a host name to make a URL: 12, n/a and a@b.th are none.
LOOKS_LIKE_URL = re.compile(
    r"""[\s<"\u200b\ufeff]*
    (?: https?:// | (?://)? (?:(?:[^\s/.@:,;|]+\.)+[^\W\d][^\s/.@:,;|?#]+ | \d+(?:\.\d+){3})
        (?::\d+)? (?:[/?#]|[\s>"]*$) )""",
    re.IGNORECASE | re.VERBOSE,
)


def lines(chunks: Iterable[bytes]) -> Iterator[str]:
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


def split(lines: Iterator[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    """Yield each row's first line number and cells. A stray quote is text, and swallows no other row.

    >>> list(split(iter(['a,"b', 'c"', 'd,"e', 'f,g']), ","))
    [(1, ['a', 'b c']), (3, ['d', '"e']), (4, ['f', 'g'])]
    """
    ahead: list[str] = []
    number = 1
    while (line := ahead.pop(0) if ahead else next(lines, None)) is not None:
        cells, more = None, 0
        if '"' in line and (cells := _unquote(line, separator)) is None:
            ahead += islice(lines, MAX_LINES_IN_CELL - len(ahead))
            cells, more = _join_lines(line, ahead, separator)
            del ahead[:more]
        yield number, cells or line.split(separator)
        number += 1 + more


def _join_lines(line: str, ahead: list[str], separator: str) -> tuple[list[str] | None, int]:
    for count, following in enumerate(ahead, 1):
        inside = following.partition('"')[0].split(separator)
        if len(list(filter(LOOKS_LIKE_URL.match, inside))) > 1:  # A row of its own.
            break
        line = f"{line} {following}"
        if '"' in following and (cells := _unquote(line, separator)):
            return cells, count
    return None, 0


def _unquote(line: str, separator: str) -> list[str] | None:
    try:
        return next(csv.reader((line.rstrip(" "),), delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        return None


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
    return tables.decode(data, "a link list")


def _check_length(size: int) -> None:
    if size > MAX_LINE_BYTES:
        raise FormatError(f"a line is longer than {MAX_LINE_BYTES >> 20} MB")
