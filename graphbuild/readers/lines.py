"""A text file too large to hold, read as a stream of lines."""

import codecs
import io
from collections.abc import Iterable, Iterator

from crawler.common.errors import FormatError

MAX_LINE_BYTES = 1 << 20


def read_lines(blocks: Iterable[bytes], encoding: str) -> Iterator[str]:
    """Decode blocks that were cut anywhere. Raise FormatError at what is not text."""
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)("replace"), translate=True)
    rest = ""
    for text in map(decoder.decode, blocks):
        if "\0" in text:
            raise FormatError("NUL bytes show that it is not text")
        *complete, rest = (rest + text).split("\n")
        yield from complete
        if len(rest) > MAX_LINE_BYTES:
            raise FormatError(f"a line is longer than {MAX_LINE_BYTES >> 20} MB")
    yield rest + decoder.decode(b"", final=True).removesuffix("\n")
