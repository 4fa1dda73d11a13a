"""Runs of merged frames back to CSR arrays, in a compiled counting sort.

Indices are unsigned so that numba does not test each for being negative.
"""

import numpy as np

from graphbuild.jit import kernel
from graphbuild.storage.columns import Array
from graphbuild.storage.compressed.merging import ROWS


@kernel
def unmerge(
    data: Array, nodes: Array, bounds: Array, num_nodes: int, offsets: Array, neighbours: Array
) -> bool:
    """Fill `offsets` and `neighbours` from the frames in `data`. Return False if one is malformed.

    Frame i starts at node `nodes[i]` and has the edges from `bounds[i]` up to `bounds[i + 1]`, both counted
    from the run's start. Nothing in `data` can lead outside an array.
    """
    one, last_row = np.uint64(1), np.uint64(ROWS - 1)
    union = np.empty(np.diff(bounds).max() + 1, np.uint32)
    cursors = np.empty(ROWS, np.uint64)
    at = np.uint64(0)
    for frame in range(len(bounds) - 1):
        edges = np.uint64(bounds[frame + 1] - bounds[frame])
        steps = data[at : at + edges]
        if len(steps) < edges or (edges and steps[0] < ROWS):
            return False
        at += edges

        cursors[:] = 0
        row = distinct = np.uint64(0)
        for step in steps:
            row += step
            cursors[row & last_row] += one
            distinct += np.uint64(step >> 7)
        # The chunks of a long list all start at its node, so only the last of them ends a row.
        rows, end = nodes[frame + 1] - nodes[frame], np.uint64(bounds[frame])
        for each in range(ROWS):
            if each and each >= rows and cursors[each]:
                return False
            cursors[each], end = end, end + cursors[each]
            if each < rows:
                offsets[nodes[frame] + each + 1] = end

        id = -1
        for place in range(distinct):
            byte, shift = 128, 0
            while byte >= 128:
                if at >= len(data) or shift > 28:
                    return False
                byte = data[at]
                at += one
                id += (byte & 127) << shift
                shift += 7
            id += 1
            union[np.uint64(place) + one] = id
        if id >= num_nodes:
            return False

        row = distinct = np.uint64(0)
        for step in steps:
            row += step
            distinct += np.uint64(step >> 7)
            cursor = cursors[row & last_row]
            neighbours[cursor] = union[distinct]
            cursors[row & last_row] = cursor + one
    return bool(at == len(data))
