"""Making glibc give the memory of large bodies back to the system. Elsewhere this does nothing.

glibc maps a large block by itself, and unmaps it when it is freed. But each such block raises its idea of
"large", so after one body of 10 MB the next ones go on the heap, where the small objects between them keep
the space from being returned. A crawl that meets many would hold nearly twice the memory that it uses.
"""

import ctypes
import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # From malloc.h.

_glibc = ctypes.CDLL(None) if sys.platform == "linux" and platform.libc_ver()[0] == "glibc" else None


@contextmanager
def mapping_large_blocks() -> Iterator[None]:
    # Mapping costs page faults, so ordinary pages and batches of them stay on the heap.
    _set_thresholds(map_bytes=2 << 20, trim_bytes=8 << 20)
    try:
        yield
    finally:
        # Once set, they no longer adapt. These are the highest that they would have reached by themselves.
        _set_thresholds(map_bytes=32 << 20, trim_bytes=64 << 20)


def trim() -> None:
    """Return the free pages in the middle of the heap too. It takes about a millisecond."""
    if _glibc:
        _glibc.malloc_trim(0)


def _set_thresholds(map_bytes: int, trim_bytes: int) -> None:
    if _glibc:
        _glibc.mallopt(_M_MMAP_THRESHOLD, map_bytes)
        _glibc.mallopt(_M_TRIM_THRESHOLD, trim_bytes)
