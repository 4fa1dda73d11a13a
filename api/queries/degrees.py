"""The question of how links are spread over the nodes."""

from typing import Any
from weakref import WeakKeyDictionary

from msgspec import Struct

from api.lookup import AtLevel
from api.query import Rows
from graphbuild.analysis.degrees import degree_counts
from graphbuild.graph import Graph
from graphbuild.level import Level


class Degree(Struct):
    degree: int
    in_count: int  # nodes with this in-degree
    out_count: int


_counted: WeakKeyDictionary[Level[Any, Any], list[Degree]] = WeakKeyDictionary()


def degrees(graph: Graph, level: AtLevel = "page") -> Rows[Degree]:
    """How many nodes have each in-degree and each out-degree, lowest degree first."""
    nodes = graph.level(level)
    if nodes not in _counted:
        ins, outs = degree_counts(nodes.transpose), degree_counts(nodes.forward)
        _counted[nodes] = [Degree(degree, ins[degree], outs[degree]) for degree in sorted(ins | outs)]
    return Rows.of(_counted[nodes])
