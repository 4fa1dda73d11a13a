"""Bringing together the rows that have one digest. Each range writes its rows sorted by `digest`."""

from itertools import pairwise

import numpy as np

from graphbuild.tasks.bundles import Bundle
from graphbuild.tasks.job import Job

Bucket = tuple[int, int]  # The first digest, and the last.


def cut(job: Job, weight: int) -> list[Bucket]:
    """Digests are spread evenly, so equal parts of their range hold equal weights."""
    count = -(-weight // job.partition_weight)
    bounds = [2**63 * number // count for number in range(count + 1)] if count else []
    return [(first, stop - 1) for first, stop in pairwise(bounds)]


def slices(job: Job, kind: str, ranges: list[int], bucket: Bucket) -> list[tuple[Bundle, slice]]:
    """The rows of a bucket in the files of some ranges."""
    files = [Bundle(job.path(kind, index)) for index in ranges]
    first, last = map(np.int64, bucket)
    return [
        (file, slice(file["digest"].searchsorted(first), file["digest"].searchsorted(last, "right")))
        for file in files
    ]
