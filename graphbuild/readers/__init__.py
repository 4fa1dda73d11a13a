"""The formats that a build reads, told apart by content. docs/importing.md describes the foreign ones."""

import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal

from crawler.storage import members, webbase
from crawler.storage.webbase import Damage, Record
from graphbuild.readers import link_list, warc
from graphbuild.readers.items import Links, Skipped

__all__ = ["Damage", "Links", "Record", "Skipped", "boundary", "read"]

_WEBBASE_MARK = webbase.SEPARATOR[:-4]
_SEARCHED_BYTES = 1 << 20


def read(path: Path, start: int, end: int) -> Iterator[Record | Links | Damage | Skipped]:
    """Yield what begins in a range of a file. The range must begin at 0 or at a `boundary`."""
    match _format(path):
        case "webbase":
            return webbase.read(path, start, end)
        case "warc":
            return warc.read(path, start, end)
        case "other":
            return link_list.read(path, end)


def boundary(path: Path, offset: int) -> int | None:
    """The first place at or after an offset from which the file can be read. A link list has none."""
    match _format(path):
        case "webbase":
            return webbase.boundary(path, offset)
        case "warc":
            return warc.boundary(path, offset)
        case "other":
            return None


def _format(path: Path) -> Literal["webbase", "warc", "other"]:
    """The first bytes nearly always tell. If they are damaged, the first record after them does."""
    with path.open("rb") as file:
        text = file.read(1024)
        with suppress(zlib.error):
            text = zlib.decompressobj(31).decompress(text, 64) or text
        if text.startswith(_WEBBASE_MARK):
            return "webbase"
        if warc.VERSION_LINE.match(text):
            return "warc"
        text = b""
        for piece in members.read(file):
            text += piece.text[:_SEARCHED_BYTES]
            if len(text) >= _SEARCHED_BYTES:
                break
    if warc.RECORD_START.search(text.partition(_WEBBASE_MARK)[0]):
        return "warc"
    # With no text at all, any reader would report the same damage.
    return "webbase" if _WEBBASE_MARK in text or not text.strip() else "other"
