"""urls.db: the Berkeley DB B-tree from URL to id."""

import errno
import hashlib
import os
from itertools import pairwise
from pathlib import Path

import numpy as np
from berkeleydb import db

from crawler.common.files import replacing
from graphbuild.storage.columns import Array, Strings, spread
from graphbuild.tasks import bundles
from graphbuild.tasks.job import Job

PAGE_BYTES = 8192
SCRUBBED_PAGES = 512  # At a time.

# Berkeley DB's page layout, from its db_page.h.
_FILE_ID, _META_BYTES = slice(52, 72), 512
_ENTRIES_HALF, _FREE_END_HALF, _TYPE_BYTE, _HEADER_BYTES = 10, 11, 25, 26
_INTERNAL_PAGE, _LEAF_PAGE, _OVERFLOW_PAGE = 3, 5, 7
_OVERFLOW_ITEM, _LEAF_ITEM_BYTES, _LINK_ITEM_BYTES = 3, 3, 12


def write_url_database(job: Job, snapshot: Path, nodes: int) -> None:
    """Load in key order, which is quickest and fills the pages: origin by origin, each by id."""
    column, origins = Strings(snapshot, "urls", nodes), bundles.Bundle(job.path("origins"))
    data, offsets = column.data, column.offsets
    with replacing(snapshot / "urls.db", durable=False) as draft:
        try:
            database = db.DB()
            database.set_pagesize(PAGE_BYTES)
            database.open(str(draft), dbtype=db.DB_BTREE, flags=db.DB_CREATE, mode=0o666)
            for stop, size in zip(origins["stop"].data, origins["size"].data, strict=True):
                for id, (start, end) in enumerate(pairwise(offsets[stop - size : stop + 1]), stop - size):
                    database[data[start:end]] = id.to_bytes(4, "little")
            database.close()
        except db.DBError as error:
            code = error.args[0] if error.args[0] in errno.errorcode else errno.EIO
            raise OSError(code, os.strerror(code), str(draft)) from error
        _make_reproducible(draft, hashlib.sha256(data).digest())


def _make_reproducible(path: Path, digest: bytes) -> None:
    """The library takes the file's id from the clock, and leaves stray process memory in unused bytes."""
    # Not through a memory map, where a full copy-on-write disk would be a SIGBUS.
    with path.open("r+b") as file:
        header = bytearray(file.read(_META_BYTES))
        header[_FILE_ID] = digest[: _FILE_ID.stop - _FILE_ID.start]
        file.seek(0)
        file.write(header.ljust(PAGE_BYTES, b"\0"))
        buffer = np.empty((SCRUBBED_PAGES, PAGE_BYTES), np.uint8)
        while size := file.readinto(buffer.data):
            pages = buffer[: size // PAGE_BYTES]
            _zero_unused(pages)
            file.seek(-size, os.SEEK_CUR)
            file.write(pages.data)


def _zero_unused(pages: Array) -> None:
    """A tree page has a header, its items' offsets, free space, and the items, each padded to 4 bytes."""
    halves, kinds = pages.view(np.uint16), pages[:, _TYPE_BYTE]
    entries = np.where(np.isin(kinds, (_INTERNAL_PAGE, _LEAF_PAGE)), halves[:, _ENTRIES_HALF], 0).astype(int)
    for page, count, free_end in zip(pages, entries, halves[:, _FREE_END_HALF].tolist(), strict=True):
        if page[_TYPE_BYTE] == _OVERFLOW_PAGE:  # Part of a long key, whose length stands in that field.
            page[_HEADER_BYTES + free_end :] = 0
        else:
            page[_HEADER_BYTES + 2 * count : free_end] = 0

    owners, slots = spread(entries)
    items = owners * PAGE_BYTES + halves[owners, _HEADER_BYTES // 2 + slots]
    data = pages.reshape(-1)
    internal, overflows = kinds[owners] == _INTERNAL_PAGE, data[items + 2] == _OVERFLOW_ITEM
    ends = items + halves.reshape(-1)[items // 2] + np.where(internal, _LINK_ITEM_BYTES, _LEAF_ITEM_BYTES)
    ends = ends[~overflows]
    for _ in range(3):
        ends = ends[ends % 4 > 0]
        data[ends] = 0
        ends += 1
    # A link to a child page or to a long key has fields that are never set.
    data[items[internal] + 3] = 0
    links = (items + _LINK_ITEM_BYTES * internal)[overflows]
    data[links] = data[links + 1] = data[links + 3] = 0
