"""The question of how links are spread over the nodes."""

from typing import Annotated, Any
from weakref import WeakKeyDictionary

from msgspec import Meta, Struct

from api.asking.lookup import AtLevel
from api.asking.query import Rows
from graphbuild.analysis.degrees import degree_counts
from graphbuild.analysis.structure import covered
from graphbuild.snapshot.graph import Graph
from graphbuild.snapshot.level import Level

All = Annotated[bool, Meta(description="Also cover what was linked to but not fetched.")]


class Degree(Struct):
    degree: int
    in_count: int  # nodes with this in-degree
    out_count: int


_counted: WeakKeyDictionary[Level[Any, Any], dict[bool, list[Degree]]] = WeakKeyDictionary()


def degrees(graph: Graph, level: AtLevel = "page", all: All = False) -> Rows[Degree]:
    """How many nodes have each in-degree and each out-degree, lowest degree first."""
    nodes = graph.level(level)
    counted = _counted.setdefault(nodes, {})
    if all not in counted:
        kept = covered(nodes, all)
        ins, outs = degree_counts(nodes.transpose, kept), degree_counts(nodes.forward, kept)
        counted[all] = [Degree(degree, ins[degree], outs[degree]) for degree in sorted(ins | outs)]
    return Rows.of(counted[all])
