"""Exact and near copies among texts, by MinHash with banding (Broder 1997; Li and König 2010 for few bits).

A *sketch* has a byte for each of 128 hash functions. The share of bytes in which two sketches agree estimates
the share of three-word phrases that the two texts have in common, out of all that either has.
"""

from collections.abc import Sequence

import numpy as np
from xxhash import xxh32_intdigest

from graphbuild.storage.columns import Array

SKETCH_BYTES = 128
RESEMBLANCE = 0.85  # From which a text is a near copy.
NO_SKETCH = bytes(SKETCH_BYTES)

_FACTORS = np.array([xxh32_intdigest(bytes([number])) | 1 for number in range(SKETCH_BYTES)], np.uint32)
_PHRASES, _CHUNK = 1 << 10, 1 << 16  # Worked on at once.


def sketch(words: Sequence[bytes]) -> bytes:
    """Of a text with at least one word."""
    hashes = np.fromiter(map(xxh32_intdigest, [b"", *words, b""]), np.uint32)
    phrases = (hashes[:-2] * _FACTORS[0]) ^ (hashes[1:-1] * _FACTORS[1]) ^ hashes[2:]
    blocks = (phrases[first : first + _PHRASES] for first in range(0, len(phrases), _PHRASES))
    # To multiply by an odd number shuffles the 32-bit numbers, so each factor is a hash function.
    least: Array = np.min([np.outer(block, _FACTORS).min(axis=0) for block in blocks], axis=0)
    mixed: Array = least * _FACTORS[0] >> 24  # A product's top byte depends on every bit.
    return mixed.astype(np.uint8).tobytes()


def originals(sketches: Array, best_first: Array) -> Array:
    """For each sketch, the one of which it is a copy, or else itself. O(n log n).

    Sketches that are equal in one of their 16 bands of eight bytes are compared with the best among them. A
    copy of a copy counts only if it also resembles the original, so that small changes do not add up.
    """
    places = np.arange(len(best_first))  # In `best_first`.
    found = places.copy()
    bands = sketches.view("<u8")
    for band in range(bands.shape[1]):
        values = bands[:, band][best_first]
        # Copies that are known already must not lead their bucket, or originals would have originals.
        free = places[(found == places) & (values != 0)]
        _, firsts, buckets = np.unique(values[free], return_index=True, return_inverse=True)
        leaders = free[firsts][buckets]
        followers, leaders = free[leaders != free], leaders[leaders != free]
        alike = _resemble(sketches, best_first[followers], best_first[leaders])
        found[followers[alike]] = leaders[alike]
        # Those that were copies of a text which has now turned out to be one.
        orphans = np.flatnonzero(found[found] != found)
        heirs = found[found[orphans]]
        found[orphans] = np.where(_resemble(sketches, best_first[orphans], best_first[heirs]), heirs, orphans)
    result = np.empty_like(found)
    result[best_first] = best_first[found]
    return result


def _resemble(sketches: Array, these: Array, those: Array) -> Array:
    alike = np.empty(len(these), bool)
    for first in range(0, len(these), _CHUNK):
        rows = slice(first, first + _CHUNK)
        alike[rows] = (sketches[these[rows]] == sketches[those[rows]]).mean(axis=1) >= RESEMBLANCE
    return alike
