"""List merging (Grabowski and Bieniecki, 2014): pages next to each other in URL order link alike.

A frame holds the lists of up to 128 consecutive nodes, its *rows*. Their edges go by neighbour, then by row:

    steps   a byte for each edge: its row less the last edge's, modulo 128, plus 128 if its neighbour is new
    union   a LEB128 number for each distinct neighbour: how many ids lie between it and the last

A list of over CHUNK edges stands alone and takes a frame for every CHUNK, so no frame is slow to read.
"""

from itertools import pairwise

import numpy as np

from graphbuild.storage.columns import Array, spread

ROWS = 128
CHUNK = 2048
MAX_EDGE_BYTES = 6
FRAME = np.dtype([("node", "<u4"), ("edges", "<u4"), ("least", "<u4"), ("size", "<u4")])
_BATCH_EDGES = 1 << 17  # Coding takes 75 bytes an edge, and one list may have millions.


def group_starts(first: int, degrees: Array) -> Array:
    """Which of the nodes from `first` on start a *group*: lists that are merged, or one long list."""
    long = np.flatnonzero(degrees > CHUNK)
    starts = np.unique(np.concatenate((np.arange(0, len(degrees), ROWS), long, long + 1)))
    return first + starts[starts < len(degrees)]


def merge(starts: Array, offsets: Array, neighbours: Array) -> tuple[Array, list[bytes]]:
    """The frames of consecutive groups, whose lists are given in CSR form: a FRAME for each, and its bytes.

    >>> merge(np.array([0]), np.array([0, 2, 3]), np.array([5, 9, 5]))[1][0].hex(" ")
    '80 01 ff 05 03'
    """
    degrees, firsts = np.diff(offsets), starts - starts[0]
    counts = np.maximum(-(-degrees[firsts] // CHUNK), 1)
    groups, serials = spread(counts)
    bounds = np.append(offsets[firsts][groups] + serials * CHUNK, len(neighbours))
    frames = np.zeros(len(serials), FRAME)
    frames["node"], frames["edges"] = starts[groups], np.diff(bounds)
    is_later_chunk = serials > 0
    frames["least"][is_later_chunk] = neighbours[bounds[:-1][is_later_chunk]]

    _, node_rows = spread(np.diff(firsts, append=len(degrees)))
    rows = np.repeat(node_rows.astype(np.uint8), degrees)
    _, batches = np.unique(bounds[:-1] // _BATCH_EDGES, return_index=True)
    contents = []
    for first, stop in pairwise([*batches, len(frames)]):
        edges = slice(bounds[first], bounds[stop])
        contents += _contents(bounds[first : stop + 1] - bounds[first], rows[edges], neighbours[edges])
    return frames, contents


def split(content: bytes, edges: int, num_nodes: int) -> tuple[Array, Array] | None:
    """The row and the neighbour of each edge in a frame that has some, or None if it is malformed."""
    data = np.frombuffer(content, np.uint8)
    if len(data) <= edges or data[0] < ROWS or data[-1] >= 128:
        return None
    steps = data[:edges]
    places = (steps >> 7).cumsum(dtype=np.intp)
    union = _varint_sums(data[edges:])
    if len(union) != places[-1] or union.view(np.uint64).max() >= num_nodes:
        return None
    return steps.cumsum(dtype=np.uint8) & (ROWS - 1), union.astype(np.uint32)[places - 1]


def _contents(bounds: Array, rows: Array, neighbours: Array) -> list[bytes]:
    """The bytes of each frame, for edges that `bounds` cuts into frames."""
    sizes = np.diff(bounds)
    keys = np.repeat(np.arange(len(sizes)) << 32, sizes)
    keys |= neighbours
    keys *= ROWS
    keys |= rows
    keys.sort()
    rows, heads = keys.astype(np.uint8) % ROWS, bounds[:-1][sizes > 0]
    keys //= ROWS
    is_new = np.diff(keys, prepend=-1) > 0
    steps = np.diff(rows, prepend=np.uint8(0)) % ROWS
    steps[heads] = rows[heads]
    steps[is_new] += ROWS

    union = keys[is_new]
    ids = union & 0xFFFF_FFFF
    gaps = np.where(np.diff(union >> 32, prepend=-1) > 0, ids, np.diff(ids, prepend=0) - 1)
    coded, places = _to_varints(gaps)
    union_bounds = places[union.searchsorted(np.arange(len(bounds)) << 32)]
    spans = zip(pairwise(bounds.tolist()), pairwise(union_bounds.tolist()), strict=True)
    return [steps[a:b].tobytes() + coded[c:d].tobytes() for (a, b), (c, d) in spans]


def _to_varints(numbers: Array) -> tuple[Array, Array]:
    """The numbers' bytes, and the offsets that cut them apart."""
    sizes = np.ones(len(numbers), np.uint8)
    for shift in 7, 14, 21, 28:
        sizes += numbers >= 1 << shift
    offsets = np.concatenate(([0], np.cumsum(sizes, dtype=np.int64)))
    coded = np.empty(offsets[-1], np.uint8)
    places = offsets[:-1]
    while len(numbers):
        goes_on = numbers > 127
        coded[places] = numbers & 127 | goes_on << 7
        numbers, places = numbers[goes_on] >> 7, places[goes_on] + 1
    return coded, offsets


def _varint_sums(coded: Array) -> Array:
    """The ids whose gaps are coded."""
    is_last = coded < 128
    digits = (coded & 127).astype(np.int64)
    later = (~is_last).nonzero()[0] + 1
    while len(later):  # A byte is shifted once for each earlier byte of its number.
        digits[later] <<= 7
        later = later[~is_last[later]] + 1
    digits += is_last
    ids: Array = digits.cumsum()[is_last] - 1
    return ids
