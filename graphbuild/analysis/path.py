"""A shortest path, by breadth-first search from both ends. Each step widens the smaller frontier."""

from typing import Any

import numpy as np

from crawler.common.errors import UsageError
from graphbuild.snapshot.level import Level
from graphbuild.storage.adjacency import Adjacency
from graphbuild.storage.columns import Array

MAX_EDGES = 50_000_000  # Read in one search.
MAX_NODES = 1000  # On a path.


def shortest_path(nodes: Level[Any, Any], source: int, target: int) -> list[int]:
    """The ids along a path, both ends included, or none if there is no path. Two bytes of memory a node."""
    if source == target:
        return [source]
    # 0 if unseen. The source is 1 and the nodes after it count up; the target is -1 and they count down.
    marks = np.zeros(nodes.num_nodes, np.int16)
    marks[source], marks[target] = 1, -1
    frontiers = {1: np.array([source], np.uint32), -1: np.array([target], np.uint32)}
    onward = {1: nodes.forward, -1: nodes.transpose}
    edges = 0
    for _ in range(MAX_NODES - 1):
        side = min(frontiers, key=lambda side: len(frontiers[side]))
        mark = marks.item(frontiers[side][0]) + side
        reached = []
        for neighbours in onward[side].gather(frontiers[side]):
            seen = marks.take(neighbours)
            if len(met := neighbours[seen * side < 0]):
                middle = _best(nodes, met)
                near = _way_back(nodes, onward[-side], marks, middle, mark)
                far = _way_back(nodes, onward[side], marks, middle, marks.item(middle))
                return [*reversed(near), middle, *far][::side]
            if (edges := edges + len(neighbours)) > MAX_EDGES:
                raise _gave_up(f"reading {MAX_EDGES:,} edges")
            fresh = neighbours[seen == 0]
            marks[fresh] = mark
            reached.append(_distinct(fresh))
        if not any(map(len, reached)):
            return []
        frontiers[side] = np.sort(np.concatenate(reached))
    raise _gave_up(f"{MAX_NODES:,} steps")


def _way_back(nodes: Level[Any, Any], lists: Adjacency, marks: Array, id: int, mark: int) -> list[int]:
    """From a node that has or would get `mark` to the end from which that counts, the node left out."""
    side = 1 if mark > 0 else -1
    way = []
    for earlier in range(mark - side, 0, -side):
        neighbours = lists.neighbours(id)
        id = _best(nodes, neighbours[marks.take(neighbours) == earlier])
        way.append(id)
    return way


def _best(nodes: Level[Any, Any], ids: Array) -> int:
    ids = np.sort(ids)
    return int(ids[nodes.scores.take(ids).argmax()])


def _distinct(ids: Array) -> Array:
    """As np.unique, which hashes and is many times slower."""
    ids = np.sort(ids)
    return np.delete(ids, np.flatnonzero(ids[1:] == ids[:-1]))


def _gave_up(effort: str) -> UsageError:
    return UsageError(f"no path was found after {effort}, though one may exist; try nearer ends, or hosts")
