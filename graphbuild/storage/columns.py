"""A snapshot's columns: flat little-endian files, mapped into memory. docs/formats.md describes each."""

import ctypes
import mmap
import os
from enum import IntEnum
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]

ANCHOR = np.dtype([("count", "<u4"), ("domains", "<u4")])
GROUP = np.dtype([("pages", "<u4"), ("fetched", "<u4"), ("seeds", "<u4"), ("domain", "<u4")])
PAGE_RANGE = np.dtype([("first", "<u4"), ("stop", "<u4")])
CAPTURE = np.dtype(
    [
        ("date", "<i8"),
        ("offset", "<u8"),
        ("input", "<u4"),
        ("merged", "<u4"),
        ("thai_share", "<f4"),
        ("status", "<u2"),
        ("fetched", "?"),
        ("seed", "?"),
    ]
)
# What search needs of a capture: `Capture.digest`, and what it asks of search engines.
FACTS = np.dtype([("digest", "<i8"), ("noindex", "?"), ("snippet", "u1")])
# A capture during a build. Few have a topic or a later attempt, so a snapshot keeps those in files apart.
SCORED_CAPTURE = np.dtype(
    [
        *CAPTURE.descr,
        ("topic", "<f4"),
        ("last_date", "<i8"),
        ("last_status", "<u2"),
        ("confirmed", "<i8"),
        # The rest of its `Standing`.
        ("kind", "u1"),
        ("digest", "<i8"),
        ("in_order", "?"),
        # For aliases: its stem's digest (0 if it is not to be compared), `Page.hop` and the fingerprint.
        ("stem", "<i8"),
        ("hop", "<u2"),
        ("content", "<i8"),
        ("exact", "<i8"),
        ("text", "<i8"),
        ("passage", "<i8"),
        ("links", "<u4"),
        ("has_words", "?"),
        ("is_thin", "?"),
        ("noindex", "?"),
        ("snippet", "u1"),
    ]
)
ATTEMPT = np.dtype([("id", "<u4"), ("date", "<i8"), ("status", "<u2")])
ATTEMPTS_FILE = "attempts.bin"
UNLINKED_FILE = "unlinked.bin"
IDLE_FILE = "idle.json"
TOPIC_FILE = "topic.bin"
CONFIRMED_FILE = "confirmed.bin"
FACTS_FILE = "facts.bin"
# In place of an HTTP status: a link list names the address, robots.txt forbids it, or it gave no page.
LISTED, FORBIDDEN, UNREACHED = 1000, 1001, 1002

_MAP_FIXED = 0x10  # On Linux, macOS and the BSDs.
_mmap = ctypes.CDLL(None, use_errno=True).mmap
_mmap.argtypes = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int, ctypes.c_int, ctypes.c_int, ctypes.c_long
_mmap.restype = ctypes.c_void_p


class AliasReason(IntEnum):
    """Why an address is an alias. The first four hold one way, and the others both ways."""

    PERMANENT_REDIRECT = 0
    TEMPORARY_REDIRECT = 1
    SHORTENER = 2
    WRAPPER = 3
    SPELLING = 4
    PARAMETER = 5
    CANONICAL = 6


def map_file(path: Path) -> mmap.mmap | bytes:
    """Map a file for reading, and keep no descriptor: a snapshot has some eighty files.

    Before Python 3.13 and its `trackfd`, a file's `mmap` holds one. So the file is mapped over an anonymous
    `mmap`, which then reads it and unmaps it as its own.
    """
    with path.open("rb", buffering=0) as file:
        if not (size := os.fstat(file.fileno()).st_size):
            return b""  # mmap refuses an empty file
        mapped = mmap.mmap(-1, size, mmap.MAP_PRIVATE, mmap.PROT_READ)
        address = np.frombuffer(mapped, np.uint8).ctypes.data
        if _mmap(address, size, mmap.PROT_READ, mmap.MAP_SHARED | _MAP_FIXED, file.fileno(), 0) != address:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), str(path))
    return mapped


def map_column(path: Path, dtype: DTypeLike) -> Array:
    return np.frombuffer(map_file(path), dtype)


def spread(sizes: Array) -> tuple[Array, Array]:
    """For lists of these sizes, laid end to end: each item's list, and its place in that list.

    >>> spread(np.array([2, 0, 3]))
    (array([0, 0, 2, 2, 2]), array([0, 1, 0, 1, 2]))
    """
    owners = np.repeat(np.arange(len(sizes)), sizes)
    starts = np.cumsum(sizes) - sizes
    return owners, np.arange(len(owners)) - starts[owners]


def look_up(ordered: Array, wanted: Array) -> tuple[Array, Array]:
    """Which of `wanted` are in `ordered`, and where those are."""
    positions = ordered.searchsorted(wanted)
    present = positions < len(ordered)
    present[present] = ordered[positions[present]] == wanted[present]
    return present, positions[present]


def index_type(last_offset: int) -> str:
    return "<u4" if last_offset < 2**32 else "<u8"


def map_index(path: Path, count: int) -> memoryview:
    """The count + 1 offsets that cut a column into lists, 32 or 64 bits wide as the file's size tells.

    A memoryview, because it gives single items three times as fast as an array does.
    """
    data = memoryview(map_file(path))
    return data.cast("I") if len(data) == 4 * (count + 1) else data.cast("Q")


class Lists:
    """NAME.bin cut by NAME.idx into `count` arrays."""

    def __init__(self, folder: Path, name: str, count: int, dtype: DTypeLike) -> None:
        self.values = map_column(folder / f"{name}.bin", dtype)
        self.offsets = map_index(folder / f"{name}.idx", count)

    def __getitem__(self, row: int) -> Array:
        return self.values[self.offsets[row] : self.offsets[row + 1]]


class Strings:
    """NAME.bin cut by NAME.idx into `count` UTF-8 strings."""

    def __init__(self, folder: Path, name: str, count: int) -> None:
        self.data = map_file(folder / f"{name}.bin")
        self.offsets = map_index(folder / f"{name}.idx", count)

    def __getitem__(self, row: int) -> str:
        return self.data[self.offsets[row] : self.offsets[row + 1]].decode()

    def to_arrow(self, first: int, stop: int) -> Any:
        """Some rows as an Arrow array, which reads them in place."""
        import pyarrow as pa

        offsets = np.asarray(self.offsets[first : stop + 1], np.int64)
        return pa.LargeStringArray.from_buffers(stop - first, pa.py_buffer(offsets), pa.py_buffer(self.data))
