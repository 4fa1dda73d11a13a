"""Dividing `--memory` among a build's processes."""

import re
from typing import NamedTuple

from crawler.common.errors import UsageError

MIN_BYTES = 300_000_000

_MAIN_SHARE, _MAIN_BYTES = 0.15, 70_000_000  # The main process holds a few numbers for each node.
_IDLE_WORKER_BYTES = 70_000_000
_BYTES_PER_WEIGHT = 2  # A task's weight is an estimate, and allocators keep some of what is freed.
# Under this, the many small files between tasks cost more than another worker gains.
_LEAST_WEIGHT = 24 << 20
_SIZE = re.compile(r"\s*(\d{1,9}(?:\.\d+)?)\s*([MGT])(i?)B?\s*", re.IGNORECASE)


class Budget(NamedTuple):
    ranking_bytes: int  # For the main process, once the workers are gone.
    workers: int
    partition_weight: int


def divide(memory: str, workers: int) -> Budget:
    """Use as many of the workers as fit, with tasks as large as then fit.

    >>> divide("1GB", 2).workers, divide("1GB", 64).workers, divide("8 GiB", 64).workers
    (2, 6, 60)
    """
    total = parse_size(memory)
    spare = int(total * (1 - _MAIN_SHARE)) - _MAIN_BYTES
    workers = min(workers, spare // (_IDLE_WORKER_BYTES + _BYTES_PER_WEIGHT * _LEAST_WEIGHT))
    weight = (spare // workers - _IDLE_WORKER_BYTES) // _BYTES_PER_WEIGHT
    return Budget(spare, workers, weight)


def parse_size(memory: str) -> int:
    if not (size := _SIZE.fullmatch(memory)):
        raise UsageError(
            f"--memory cannot be {memory[:40]!r}; give a size with its unit, such as 512MB or 4GB"
        )
    total = int(float(size[1]) * (1024 if size[3] else 1000) ** ("MGT".index(size[2].upper()) + 2))
    if total < MIN_BYTES:
        raise UsageError(f"a build cannot run in {memory}; give --memory {MIN_BYTES // 10**6}MB or more")
    return total
