"""The main texts of a snapshot's pages, kept so that each page is read once. `gather.py` writes them.

texts.bin      a Zstandard frame for each page, with its `PageText` in MessagePack
entries.bin    for each frame: its capture's digest, where it ends, its row of `captures`, its outcome
sketches.bin   for each frame: the sketch of the page's title and text
places.bin     for each row of `captures`: its frame, or -1, and the row of which it is a copy, or its own
"""

from enum import IntEnum
from pathlib import Path

import msgspec
import numpy as np
import zstandard

from graphbuild.storage.columns import Array, map_column, map_file
from graphbuild.text.copies import SKETCH_BYTES

TEXTS, ENTRIES, SKETCHES, PLACES = "texts.bin", "entries.bin", "sketches.bin", "places.bin"
ENTRY = np.dtype([("digest", "<i8"), ("stop", "<u8"), ("row", "<u4"), ("outcome", "u1")])
PLACE = np.dtype([("entry", "<i4"), ("original", "<u4")])


class Outcome(IntEnum):
    READ = 0
    NOT_HTML = 1
    UNPARSABLE = 2
    LOST = 3  # Its capture is no longer where the build found it.


class PageText(msgspec.Struct, array_like=True, gc=False):
    text: str
    quotable: str | None = None  # What a snippet may show of it, if that is less.
    site_names: str = ""  # What a front page's heading or logo calls its site, a line for each.


_decode = msgspec.msgpack.Decoder(PageText).decode


class Texts:
    """Threads may share one."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._data = map_file(folder / TEXTS)
        self.entries = map_column(folder / ENTRIES, ENTRY)
        self.sketches = map_sketches(folder)
        self.places = map_column(folder / PLACES, PLACE)
        self._stops = self.entries["stop"]

    def frame(self, entry: int) -> bytes:
        return self._data[self._stops.item(entry - 1) if entry else 0 : self._stops.item(entry)]

    def read(self, row: int) -> PageText | None:
        """Of a row of `captures`. None if it is no HTML page, or could not be read."""
        entry = self.places["entry"].item(row)
        frame = self.frame(entry) if entry >= 0 else b""
        return _decode(zstandard.decompress(frame)) if frame else None

    def text(self, row: int) -> str | None:
        return stored.text if (stored := self.read(row)) else None


def map_sketches(folder: Path) -> Array:
    return map_column(folder / SKETCHES, np.uint8).reshape(-1, SKETCH_BYTES)
