"""The kernels of gauss_seidel.py.

Only *linking* nodes, those with an outlink, are iterated on, and they are numbered among themselves. A node's
*share* is its score over its out-degree. Indexes are unsigned, which spares numba a test for negative ones.
"""

import numpy as np

from graphbuild.jit import kernel
from graphbuild.storage.columns import Array

LOCAL_SWEEPS = 2
_SORTED_DEGREE = 64

# A segment's rows: each one's node and linking number, both counted from the segment's first; whether it
# links to itself; the edges from within, as each row's end and the source rows; and those from outside, as
# the rows and the sources' linking numbers.
Rows = tuple[Array, Array, Array, Array, Array, Array, Array]


@kernel
def number_linking(degrees: Array, numbers: Array, linking_degrees: Array, count: int) -> int:
    """Give each node the count of linking nodes before it, and list their degrees. Returns the new count."""
    for node in range(len(degrees)):
        numbers[node] = count
        linking_degrees[count] = degrees[node]
        count += degrees[node] > 0
    return count


@kernel
def arrange(first: int, offsets: Array, sources: Array, numbers: Array) -> Rows:
    """Make a row of each linking node of a segment, in order of their in-degrees from within it.

    The processor can then predict how long each row is, which is most of the cost of a short one.
    """
    size, low = len(offsets) - 1, np.int64(numbers[first])
    count = numbers[first + size] - low
    nodes = np.empty(count + 1, np.uint16)
    for node in range(size):
        nodes[numbers[first + node] - low] = node

    inside, edges = np.zeros(count, np.uint32), 0
    places = np.zeros(_SORTED_DEGREE + 2, np.int64)
    for member in range(count):
        node, found = nodes[member], 0
        for edge in range(np.uint64(offsets[node]), np.uint64(offsets[node + 1])):
            found += int(np.uint32(sources[edge] - first) < size)
        inside[member] = found
        places[min(found, _SORTED_DEGREE) + 1] += 1
        edges += int(offsets[node + 1] - offsets[node])
    for degree in range(_SORTED_DEGREE):
        places[degree + 1] += places[degree]
    row_of, row_nodes = np.empty(size, np.uint16), np.empty(count, np.uint16)
    local_edges = 0
    for member in range(count):
        degree = min(inside[member], _SORTED_DEGREE)
        row_of[nodes[member]], row_nodes[places[degree]] = places[degree], nodes[member]
        places[degree] += 1
        local_edges += inside[member]

    loops, ends = np.zeros(count, np.bool_), np.empty(count, np.uint32)
    local = np.empty(local_edges, np.uint16)
    far_rows, far_sources = np.empty(edges - local_edges, np.uint16), np.empty(edges - local_edges, np.uint32)
    near = far = 0
    for row in range(count):
        node = row_nodes[row]
        for edge in range(np.uint64(offsets[node]), np.uint64(offsets[node + 1])):
            source = np.uint32(sources[edge] - first)
            if source >= size:
                far_rows[far], far_sources[far] = row, sources[edge]
                far += 1
            elif source == node:
                loops[row] = True
            else:
                local[np.uint64(near)] = row_of[source]
                near += 1
        ends[row] = near
    for pair in range(far):
        far_sources[pair] = numbers[far_sources[pair]]
    members = np.empty(count, np.uint16)
    for row in range(count):
        members[row] = numbers[first + row_nodes[row]] - low
    return row_nodes, members, loops, ends, local, far_rows, far_sources


@kernel
def sweep(
    rows: Rows, low: int, teleport: Array, damping: float, degrees: Array, shares: Array, steps: Array
) -> tuple[float, float]:
    """Find how a segment's scores should move while all others stand still, and write that to `steps`.

    Its linking nodes are numbered from `low`. Returns the step's L1 length and the sum of the new scores.
    """
    nodes, members, loops, ends, local, far_rows, far_sources = rows
    count = len(nodes)
    own_degrees, own_shares, own_steps = degrees[low:], shares[low:], steps[low:]
    inflow, scale, new = np.zeros(count), np.empty(count), np.empty(count)
    for pair in range(len(far_rows)):
        inflow[far_rows[pair]] += shares[far_sources[pair]]
    for row in range(count):
        inverse = 1 / (own_degrees[members[row]] - damping * loops[row])
        inflow[row] = (teleport[nodes[row]] + damping * inflow[row]) * inverse
        scale[row], new[row] = damping * inverse, own_shares[members[row]]

    one, two, three, four = np.uint64(1), np.uint64(2), np.uint64(3), np.uint64(4)
    for _ in range(LOCAL_SWEEPS):
        edge = np.uint64(0)
        for row in range(count):
            end, pulled = np.uint64(ends[row]), 0.0
            while edge + four <= end:
                pulled += (new[local[edge]] + new[local[edge + one]]) + (
                    new[local[edge + two]] + new[local[edge + three]]
                )
                edge += four
            while edge < end:
                pulled += new[local[edge]]
                edge += one
            new[row] = inflow[row] + scale[row] * pulled

    length = total = 0.0
    for row in range(count):
        member = members[row]
        own_steps[member] = step = (new[row] - own_shares[member]) * own_degrees[member]
        length += abs(step)
        total += new[row] * own_degrees[member]
    return length, total


@kernel
def advance(shares: Array, degrees: Array, step: Array, factor: float) -> None:
    for node in range(len(shares)):
        shares[node] += factor * step[node] / degrees[node]


@kernel
def dot_products(steps: Array, start: int, stop: int) -> Array:
    """The dot products of the steps with each other, over the nodes from `start` up to `stop`."""
    products = np.empty((len(steps), len(steps)))
    for a in range(len(steps)):
        for b in range(a + 1):
            left, right, product = steps[a, start:stop], steps[b, start:stop], 0.0
            for node in range(len(left)):
                product += np.float64(left[node]) * right[node]
            products[a, b] = products[b, a] = product
    return products


@kernel
def pull(
    offsets: Array, sources: Array, numbers: Array, shares: Array, teleport: Array, damping: float, out: Array
) -> None:
    """Compute the scores of a block's nodes, dangling ones included, from the linking nodes' shares."""
    for node in range(len(out)):
        pulled = 0.0
        for edge in range(np.uint64(offsets[node]), np.uint64(offsets[node + 1])):
            pulled += shares[numbers[sources[edge]]]
        out[node] = teleport[node] + damping * max(pulled, 0.0)  # Extrapolation can pass zero by a hair.
