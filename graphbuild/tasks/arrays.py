"""Sorting and grouping, for numpy's numbers and Arrow's strings."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphbuild.storage.columns import Array, look_up


def pack(high: Array, low: Array) -> Array:
    """Pairs of 32-bit numbers as keys that sort by `high`, then by `low`."""
    keys = high.astype(np.uint64)
    keys <<= np.uint64(32)
    keys |= low.astype(np.uint32, copy=False)
    return keys


def high(keys: Array) -> Array:
    return keys.view(np.uint32)[1::2]


def low(keys: Array) -> Array:
    return keys.view(np.uint32)[::2]


def key_range(keys: Array, first: int, stop: int) -> slice:
    """Where sorted keys have a high half from `first` up to `stop`."""
    return slice(*keys.searchsorted(np.array([first << 32, stop << 32], np.uint64)))


def run_starts(values: Array) -> Array:
    """Where each run of equal values starts.

    >>> run_starts(np.array([5, 5, 7, 9, 9])).tolist()
    [0, 2, 3]
    """
    changes = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=changes[1:])
    return np.flatnonzero(changes)


def sorted_distinct(values: Array) -> Array:
    values = np.sort(values)
    return values[run_starts(values)]


def replaced(values: Array, ordered: Array, replacements: Array) -> Array:
    """Replace those of the values that are in `ordered`.

    >>> replaced(np.array([7, 3, 5]), np.array([5, 7]), np.array([50, 70])).tolist()
    [70, 3, 50]
    """
    present, positions = look_up(ordered, values)
    result = values.copy()
    result[present] = replacements[positions]
    return result


def run_numbers(starts: Array, length: int) -> Array:
    """For each of `length` rows, the number of the run that it lies in."""
    return np.repeat(np.arange(len(starts), dtype=np.uint32), np.diff(starts, append=length))


def least_rows(values: Array, rows: Array, starts: Array) -> Array:
    """In each run, the row with the least value. Of equal values, the least row."""
    return low(np.minimum.reduceat(pack(values, rows), starts)).copy()


def count_distinct(pairs: Array, groups: int) -> Array:
    """For keys of (group, value), which it sorts in place: how many different values each group has."""
    pairs.sort()
    return np.bincount(high(pairs)[run_starts(pairs)], minlength=groups)


def string_run_starts(strings: pa.Array) -> Array:
    changes = np.ones(len(strings), bool)
    changes[1:] = pc.not_equal(strings[1:], strings[:-1]).to_numpy(zero_copy_only=False)
    return np.flatnonzero(changes)


def distinct(values: pa.Array) -> tuple[pa.Array, Array]:
    """The distinct values, and each row's position among them."""
    encoded = values.dictionary_encode()
    return encoded.dictionary, encoded.indices.to_numpy().view(np.uint32)


def rank_strings(strings: pa.Array) -> tuple[pa.Array, Array]:
    """As `distinct`, in bytewise order."""
    values, positions = distinct(strings)
    order = pc.sort_indices(values)
    return values.take(order), inverse(order.to_numpy())[positions]


def inverse(permutation: Array) -> Array:
    positions = np.empty(len(permutation), np.uint32)
    positions[permutation] = np.arange(len(permutation), dtype=np.uint32)
    return positions


def byte_lengths(strings: pa.Array) -> Array:
    lengths: Array = pc.binary_length(strings).to_numpy()
    return lengths


def before(strings: pa.Array, mark: str) -> pa.Array:
    """Each string up to its first `mark`, or all of it."""
    return pc.list_element(pc.split_pattern(strings, mark, max_splits=1), 0)


def reversed_labels(names: pa.Array, separator: str) -> pa.Array:
    """`ku.ac.th` becomes `th`, `ac` and `ku`, with the separator between them."""
    backwards = pc.split_pattern(pc.ascii_reverse(names), ".")
    labels = pa.ListArray.from_arrays(backwards.offsets, pc.ascii_reverse(backwards.values))
    return pc.binary_join(labels, pa.scalar(separator, names.type))


def string_array(values: list[str]) -> pa.Array:
    return pa.array(values, pa.large_string())
